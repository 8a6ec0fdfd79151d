"""Compare the work that is dated in the coming week with the hours that are free for it."""

from collections.abc import Iterator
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
    """One day, with the work that falls on it."""

    day: date
    free_minutes: int
    dated: list[Task]  # scheduled for it, or else due on it
    work: dict[Task, Duration]


class _DatedWork(NamedTuple):
    task: Task
    day: date
    is_deadline: bool


def days_ahead(today: date) -> int:
    """How many days a review looks at: seven, or from Friday on, up to the end of next week."""
    if today.weekday() < _FRIDAY:
        return _WEEK
    return 2 * _WEEK - today.weekday()


def coming_load(forest: Forest, calendar: Calendar, now: datetime) -> list[DayLoad]:
    """The load of each coming day.

    Scheduled work counts for its day, or if that has passed, for the first with free time. What is
    longer than a day runs on. Work that has only a deadline takes the earliest hours that are left.
    """
    today = now.date()
    free = FreeTime(forest, calendar, today, today + timedelta(days_ahead(today) - 1))
    days = {day: DayLoad(day, free.minutes(day, after=now), [], {}) for day in free.days}
    room = {day: float(load.free_minutes) for day, load in days.items()}
    first_free = next((day for day in days if room[day]), today)
    dated = []
    for work in _dated_work(forest, today):
        if work.day < today:
            dated.append(work._replace(day=first_free))
        elif work.day in days:
            dated.append(work)
    day_minutes = calendar.hours_per_day * 60
    for task, its_day, is_deadline in sorted(dated, key=lambda each: (each.is_deadline, each.day)):
        days[its_day].dated.append(task)
        left, estimated = duration(task, calendar.hours_per_day)
        runs_on = not is_deadline and left > day_minutes
        for day in days:
            minutes = 0.0
            if runs_on:
                minutes = min(left, days[day].free_minutes) if day >= its_day else 0
            elif day == its_day:
                minutes = left
            elif is_deadline:
                minutes = min(left, room[day])
            if minutes > 0:
                days[day].work[task] = Duration(minutes, estimated)
                room[day] -= minutes
                left -= minutes
    return list(days.values())


def _dated_work(forest: Forest, today: date) -> Iterator[_DatedWork]:
    for task in forest:
        is_work = task.status in ("open", "active") and not task.open_below
        if is_work and (dated := _date_of_work(task, today)):
            yield dated


def _date_of_work(task: Task, today: date) -> _DatedWork | None:
    """Its own date, or else that of what it is part of.

    A project that was scheduled long ago is under way, and not all wanted today.
    """
    for node in task.lineage():
        scheduled = node.day("SCHEDULED")
        day = scheduled or node.day("DEADLINE")
        if day and (node is task or day >= today):
            return _DatedWork(task, day, is_deadline=not scheduled)
    return None
