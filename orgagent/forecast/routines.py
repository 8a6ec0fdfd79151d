"""The hours that the day plan gives to work which levelling never moves, and the gate ignores."""

import re
from collections.abc import Iterator
from datetime import date

from orgagent.plan.agenda_stamps import Stamp, days_later, read_stamp
from orgagent.plan.appointments import AgendaEntry
from orgagent.plan.calendar import Calendar, days_from
from orgagent.plan.durations import estimate
from orgagent.plan.forest import Forest
from orgagent.plan.limits import Booking
from orgagent.plan.task import Task
from orgagent.plan.team import Team
from orgagent.schedule.free_time import KNOWN_DAYS, busy_period, subtract, total_minutes

_TIMED_OR_REPEATING = re.compile(r"SCHEDULED: *<[^>\n:+]{10,30}[:+]")


def routine_bookings(forest: Forest, team: Team, today: date) -> Iterator[Booking]:
    """Yield each coming round of the repeating tasks, and the timed tasks with no estimate."""
    calendar = team.calendar
    days = list(filter(calendar.is_working_day, days_from(today, days_later(today, KNOWN_DAYS))))
    for file in forest.files.values():
        for task in file.matching(_TIMED_OR_REPEATING):
            stamp = read_stamp(task.planning.get("SCHEDULED"))
            if not (stamp and _is_routine(forest, task, calendar)):
                continue
            for day in filter(stamp.falls_on, days):
                if minutes := _minutes(task, stamp, day, calendar):
                    yield Booking(task, team.people(task), day, minutes)


def _is_routine(forest: Forest, task: Task, calendar: Calendar) -> bool:
    if not task.is_open or task.open_below or task.status in ("someday", "waiting"):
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
