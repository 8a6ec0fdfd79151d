"""The user's routines, which take hours from each day as appointments do."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from orgagent.plan.agenda import PlannedDates
from orgagent.plan.agenda_stamps import Stamp, days_later, read_stamp
from orgagent.plan.appointments import AgendaEntry
from orgagent.plan.calendar import Calendar, days_from
from orgagent.plan.durations import estimate
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import ME, Team
from orgagent.schedule.free_time import (
    KNOWN_DAYS,
    busy_period,
    subtract,
    total_minutes,
    with_appointments,
)


class Routine(NamedTuple):
    """A task, with the stamp that says on which days it takes time."""

    task: Task
    stamp: Stamp


def routines(forest: Forest, team: Team) -> Iterator[Routine]:
    """Yield the user's repeating tasks, and the timed tasks that have no estimate."""
    for file in forest.files.values():
        for routine in file.derived(_timed_or_repeating):
            if _is_routine(forest, routine.task, team.calendar) and ME in team.people(routine.task):
                yield routine


def _timed_or_repeating(file: PlanFile) -> list[Routine]:
    found = []
    for task in file.derived(PlannedDates).timed_or_repeating():
        if task.is_open and (stamp := read_stamp(task.planning.get("SCHEDULED"))):
            found.append(Routine(task, stamp))
    return found


def calendar_ahead(forest: Forest, team: Team, today: date) -> Calendar:
    """Return the calendar with the minutes that appointments and routines take of each day."""
    calendar = with_appointments(team.calendar, forest, today)
    return forest.derived(_with_routines, team._replace(calendar=calendar), today)


def _with_routines(forest: Forest, team: Team, today: date) -> Calendar:
    calendar = team.calendar
    days = list(filter(calendar.is_working_day, days_from(today, days_later(today, KNOWN_DAYS))))
    taken = Counter(dict(calendar.taken))
    for task, stamp in routines(forest, team):
        for day in filter(stamp.falls_on, days):
            taken[day] += round(_minutes(task, stamp, day, calendar))
    minutes_by_day = sorted((day, minutes) for day, minutes in taken.items() if minutes)
    return calendar._replace(taken=tuple(minutes_by_day))


def _is_routine(forest: Forest, task: Task, calendar: Calendar) -> bool:
    if task.open_below or task.status in ("someday", "waiting"):
        return False
    is_booked_already = not task.repeats and estimate(task, calendar.hours_per_day)
    return forest.is_active(task) and not is_booked_already


def _minutes(task: Task, stamp: Stamp, day: date, calendar: Calendar) -> float:
    """Return the working time that one round takes. An evening class takes none."""
    period = busy_period(AgendaEntry(task, "scheduled", day, stamp.time), day, calendar)
    if not period:
        return estimate(task, calendar.hours_per_day) or 0
    hours = calendar.work_periods(day)
    return total_minutes(hours) - total_minutes(subtract(hours, [period]))
