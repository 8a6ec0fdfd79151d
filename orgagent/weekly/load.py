"""The work that is dated in the coming week, against the hours that are free for it."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from orgagent.plan.calendar import Calendar
from orgagent.plan.durations import Duration, duration
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.schedule.free_time import FreeTime

_FRIDAY = 4
_WEEK = 7


class DayLoad(NamedTuple):
    """One day, with the tasks that are scheduled for it, or else due on it."""

    day: date
    free_minutes: int
    work: dict[Task, Duration]


def days_ahead(today: date) -> int:
    """How many days a review looks at: seven, or from Friday on, up to the end of next week."""
    if today.weekday() < _FRIDAY:
        return _WEEK
    return 2 * _WEEK - today.weekday()


def coming_load(forest: Forest, calendar: Calendar, now: datetime) -> list[DayLoad]:
    """The load of each coming day. Work whose date has passed counts for the first."""
    today = now.date()
    free = FreeTime(forest, calendar, today, today + timedelta(days_ahead(today) - 1))
    days = {day: DayLoad(day, free.minutes(day, after=now), {}) for day in free.days}
    for task in forest:
        if task.status not in ("open", "active") or task.open_below:
            continue
        day = _day_of_work(task, today)
        if day and (load := days.get(day)):
            load.work[task] = duration(task, calendar.hours_per_day)
    return list(days.values())


def _day_of_work(task: Task, today: date) -> date | None:
    """Its own date, or else that of what it is part of.

    A project that was scheduled long ago is under way, and not all wanted today.
    """
    for node in task.lineage():
        day = node.day("SCHEDULED") or node.day("DEADLINE")
        if day and node is task:
            return max(day, today)
        if day and day >= today:
            return day
    return None
