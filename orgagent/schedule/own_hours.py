"""The hours that the user has left for tasks, after appointments, timed tasks and limits."""

import math
from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime

from orgagent.plan.agenda import has_timed_entries, is_habit, timed_entries
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.appointments import AgendaEntry
from orgagent.plan.calendar import TimeSpan, days_from, midnight
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import ME, Team
from orgagent.plan.timeline import timeline
from orgagent.schedule.free_minutes import Allowance
from orgagent.schedule.free_time import FreeTime, busy_period, shortened, subtract, total_minutes
from orgagent.schedule.resource_limits import ResourceLimit, monday_of, resource_limits


class OwnHours:
    """The periods of each day, from `now` to the last day, in which tasks can be placed."""

    def __init__(self, forest: Forest, team: Team, now: datetime, last: date) -> None:
        self._team = team
        self._now = now
        self._today = now.date()
        self._times = timeline(forest, now, team.calendar)
        self._timed_files = list(filter(has_timed_entries, forest.files.values()))
        usual = ResourceLimit(team.minutes_a_day(ME), math.inf)
        self._limit = resource_limits(forest, team).get(ME, usual)
        self.free_time = FreeTime(forest, team.calendar, days_later(self._today, -1), last)
        self.fixed: dict[Task, TimeSpan] = {}  # the first set time of each task
        self._set_minutes: dict[date, int] = {}
        self.periods = {day: self._periods(day) for day in days_from(self._today, last)}

    def _periods(self, day: date) -> list[TimeSpan]:
        set_times = self._set_times(day)
        free = self.free_time.periods(day)
        unbooked = subtract(free, set_times)
        self._set_minutes[day] = total_minutes(free) - total_minutes(unbooked)
        taken = total_minutes(self._team.calendar.work_periods(day)) - total_minutes(unbooked)
        ahead = subtract(unbooked, [TimeSpan(datetime.min, self._now)])
        return shortened(ahead, round(self._limit.daily) - taken)

    def allowances(self, other_work: Mapping[date, int]) -> list[Allowance]:
        """What a weekly limit leaves of each week, beside set times and some other minutes."""
        if self._limit.weekly == math.inf:
            return []
        used: Counter[date] = Counter()
        for day, minutes in self._set_minutes.items():
            used[monday_of(day)] += minutes + other_work.get(day, 0)
        found = []
        for monday, minutes in used.items():
            week = TimeSpan(midnight(monday), midnight(days_later(monday, 7)))
            found.append(Allowance(week, max(round(self._limit.weekly) - minutes, 0)))
        return found

    def _set_times(self, day: date) -> list[TimeSpan]:
        """The hours that are still ahead of the tasks that are scheduled for a time of this day."""
        periods = []
        for file in self._timed_files:
            for entry in timed_entries(file, day, self._today):
                task = entry.task
                if not task.is_open or task.status == "waiting" or entry.inner:
                    continue
                period = busy_period(entry, day, self._team.calendar)
                if not period or ME not in self._team.people(task):
                    continue
                # A habit's hour is when it is done, so it is not planned for another.
                if period.end <= self._now and not is_habit(task):
                    continue
                if self._was_begun_early(entry, period):
                    continue
                if self._is_its_time(entry):
                    self.fixed.setdefault(task, period)
                if entry.source == "scheduled":  # the free time allows for the others
                    periods.append(period)
        return periods

    def _was_begun_early(self, entry: AgendaEntry, period: TimeSpan) -> bool:
        """Whether the task's clock runs before its scheduled time, which then no longer holds."""
        if entry.source != "scheduled" or (entry.repeats and period.start.date() > self._today):
            return False
        return self._now < period.start and entry.task.is_worked_on(self._today)

    def _is_its_time(self, entry: AgendaEntry) -> bool:
        """Whether an entry says when its task is done, and not a later round or a related event."""
        if entry.source == "appointment":
            return not entry.task.planning
        if entry.repeats and entry.day > self._today and entry.task.is_worked_on(self._today):
            return False
        is_late = entry.task in self._times.part_of(entry.task).planned_by
        return not (entry.repeats and is_late and entry.day > self._today)
