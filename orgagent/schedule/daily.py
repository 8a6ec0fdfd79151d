"""Build what `today` shows: the agenda's entries, with `day_plan` filling the free time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple

from orgagent.plan.agenda import entries_to_plan
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.appointments import AgendaEntry
from orgagent.plan.calendar import TimeSpan, midnight
from orgagent.plan.durations import is_coarse
from orgagent.plan.forest import Forest
from orgagent.plan.ranking import Urgency
from orgagent.plan.task import Task
from orgagent.plan.team import ME, Team
from orgagent.schedule.day_plan import DayPlanner
from orgagent.schedule.deadline_check import DeadlineCheck
from orgagent.schedule.deadlines import without_deadlines
from orgagent.schedule.free_time import subtract, total_minutes

_CANDIDATES_A_DAY = 40  # of the ready tasks; more than any day holds


class TaskBlock(NamedTuple):
    """A time at which to work on a task."""

    task: Task
    period: TimeSpan


class DailyPlan(DeadlineCheck):
    """The plan of some days from `now` on.

    `wanted` chooses the tasks to plan. All appointments take their time, wanted or not.
    """

    def __init__(
        self,
        forest: Forest,
        team: Team,
        now: datetime,
        day_count: int = 1,
        wanted: Callable[[Task], bool] = lambda _: True,
        excluded: Set[Task] = frozenset(),
    ) -> None:
        super().__init__(forest, team, now, day_count, wanted, excluded)
        self._entries: dict[date, list[AgendaEntry]] = {}
        self._add_jobs()
        self._periods = self._periods_to_fill()
        periods = [period for periods in self._periods.values() for period in periods]
        planner = DayPlanner(without_deadlines(self.jobs.jobs, self.deadlines.missed), periods)
        self.blocks: dict[date, list[TaskBlock]] = defaultdict(list)
        self.first_block_day: dict[Task, date] = {}
        for job, period in planner.blocks(midnight(days_later(self.days[-1], 1))):
            task = self.jobs.tasks[job]
            self.blocks[period.start.date()].append(TaskBlock(task, period))
            self.first_block_day.setdefault(task, period.start.date())

    def entries(self, day: date) -> list[AgendaEntry]:
        """What Org's agenda shows on one of the days, of the wanted tasks."""
        if day not in self._entries:
            entries = self._entries[day] = []
            for file in self.forest.files.values():
                in_file = file.derived(entries_to_plan, day, self.today)
                entries += [entry for entry in in_file if self._wanted(entry.task)]
        return self._entries[day]

    def free_minutes(self, day: date) -> int:
        """The working time of a day that is still ahead, less appointments and set times."""
        return total_minutes(self._periods[day])

    def has_set_time(self, task: Task) -> bool:
        """Whether a timestamp gives it an hour that is still ahead, or that is a habit's."""
        return task in self._hours.fixed

    def is_finished_by(self, task: Task, moment: datetime) -> bool:
        """Whether the plan has all of a task's work end by a moment."""
        if task.open_below:
            steps = [step for step in task.subtree if step.is_open and not step.open_below]
            return all(self.is_finished_by(step, moment) for step in steps)
        periods = []
        for blocks in self.blocks.values():
            periods += [block.period for block in blocks if block.task is task]
        if set_time := self._hours.fixed.get(task):
            periods.append(set_time)
        elif total_minutes(periods) < self.jobs.minutes_left(task):
            return False
        return bool(periods) and all(period.end <= moment for period in periods)

    def _periods_to_fill(self) -> dict[date, list[TimeSpan]]:
        """The hours of each day. On the plan's own days, routines are jobs like any other."""
        unused = self.deadlines.hours_over_allowance()
        periods = {}
        for day, hours in self._hours.periods.items():
            kept_for_routines = self._routine_hours(day) if day > self.days[-1] else []
            periods[day] = subtract(hours, [*unused, *kept_for_routines])
        return periods

    def _add_jobs(self) -> None:
        """Add the best of the ready tasks, what they unblock, and all that is scheduled."""
        count = _CANDIDATES_A_DAY * len(self.days)
        ready = filter(self._is_worth_suggesting, self.times.ready(self.forest.roots, self.now))
        tasks = list(islice(ready, count))
        for task in tasks:  # the list grows
            if len(tasks) < 2 * count:
                waiters = self.times.part_of(task).waiters.get(task, ())
                tasks += filter(self._is_worth_suggesting, waiters)
        for task in (*tasks, *self._starting_later()):
            self.jobs.add(task)

        blocked: list[Task] = []
        for day in self.days:
            for entry in self.entries(day):
                task = entry.task
                if entry.source != "scheduled" or not task.is_open or entry.inner:
                    continue
                if day == self.today:
                    if not (task.open_below or self.times.is_ready(task)) and len(blocked) < count:
                        blocked.append(task)
                        self.jobs.add(task)
                    continue
                self.jobs.add(task)
                if entry.repeats and not entry.time and self._is_later_round(task, day):
                    self.jobs.add_repeat(task, day)
        self.jobs.pass_ranks_back(blocked)

    def _is_later_round(self, task: Task, day: date) -> bool:
        return self.times.part_of(task).not_before.get(task) != day

    def _is_worth_suggesting(self, task: Task) -> bool:
        if not (task.is_open and self._wanted(task)):
            return False
        urgency = self.times.urgency(task)
        if urgency <= Urgency.ACTIVE or task.is_worked_on(self.today):
            return True
        # Org holds back a task whose warning has not begun.
        if urgency != Urgency.ANY_TIME or "DEADLINE" in task.planning:
            return False
        is_too_large = is_coarse(task, self.team.calendar.hours_per_day)
        return not is_too_large and ME in self.team.people(task)

    def _starting_later(self) -> Iterator[Task]:
        """What is held back until one of the days, or later but is under way already."""
        last_day = self.days[-1]
        for part in self.times.parts:
            for task, day in part.not_before.items():
                if (day <= last_day or task in part.worked_on) and self._wanted(task):
                    yield task
