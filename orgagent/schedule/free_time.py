"""The hours that are free for work: the working hours, less the appointments.

Appointments are the plain timestamps of the Org files and the events of the config's .ics files.
The day plan, `horizons`, levelling and forecasts all get their time from here.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from orgagent.errors import OrgagentError
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.appointments import AgendaEntry, Appointments
from orgagent.plan.calendar import Calendar, TimeSpan, days_from, midnight
from orgagent.plan.durations import UNKNOWN_MINUTES, estimate
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

if TYPE_CHECKING:
    from orgagent.schedule.ics import CalendarEvent

FREE_TAG = "free"  # an appointment with this tag takes no time
KNOWN_DAYS = 120  # how far ahead appointments are counted, where no range of days is asked for
_LONGEST_ABSENCE = 23  # days; a longer range is a period such as a term, in which work goes on
_MINUTES_A_DAY = 24 * 60
_ONE_DAY = timedelta(days=1)


class FreeTime:
    """The free time of each day from the first to the last."""

    def __init__(self, forest: Forest, calendar: Calendar, first: date, last: date) -> None:
        self.calendar = calendar
        self.days = days_from(first, last)
        self.warnings: list[str] = []  # about calendar files that cannot be read
        self.events: list[CalendarEvent] = []
        for name in calendar.ics_files:
            self._read_events(name, first, last)
        self._files = []
        for file in forest.files.values():
            if appointments := file.derived(Appointments):
                self._files.append(appointments)
        self._busy: dict[date, list[TimeSpan]] = {}

    def _read_events(self, name: str, first: date, last: date) -> None:
        from orgagent.schedule.ics import events_between  # its libraries are slow to import

        try:
            self.events += events_between(name, first, last)
        except OrgagentError as error:
            self.warnings.append(f"skipped {error}")

    def hide_events(self) -> None:
        """Keep only the hours of the calendar files' events, for a reader who is not the user."""
        busy = [event for event in self.events if event.is_busy]
        self.events = [event._replace(file="", title="Busy") for event in busy]
        self.warnings = []

    def events_on(self, day: date) -> list["CalendarEvent"]:
        """The events of the .ics files that touch a day."""
        start = midnight(day)
        return [
            event
            for event in self.events
            if event.period.start < start + _ONE_DAY
            and (event.period.end > start or event.period.start == start)
        ]

    def busy(self, day: date) -> list[TimeSpan]:
        """The time that the appointments of a day take. It may run on into the next."""
        if day not in self._busy:
            periods = [event.period for event in self.events_on(day) if event.is_busy]
            periods += [period for _, period in self._appointments(day)]
            self._busy[day] = periods
        return self._busy[day]

    def minutes_by_task(self, day: date, within: TimeSpan) -> Iterator[tuple[Task, int]]:
        """The working minutes that each of a day's Org appointments takes of a period."""
        outside = [TimeSpan(datetime.min, within.start), TimeSpan(within.end, datetime.max)]
        hours = subtract(self.calendar.work_periods(day), outside)
        for task, period in self._appointments(day):
            if minutes := total_minutes(hours) - total_minutes(subtract(hours, [period])):
                yield task, minutes

    def _appointments(self, day: date) -> Iterator[tuple[Task, TimeSpan]]:
        for appointments in self._files:
            for entry in appointments.on(day):
                if period := busy_period(entry, day, self.calendar):
                    yield entry.task, period

    def periods(self, day: date, after: datetime = datetime.min) -> list[TimeSpan]:
        """The free times of a day, in order."""
        past = TimeSpan(datetime.min, after)
        taken = [past, *self.busy(days_later(day, -1)), *self.busy(day)]
        return subtract(self.calendar.work_periods(day), taken)

    def minutes(self, day: date, after: datetime = datetime.min) -> int:
        """How many minutes of a day are free."""
        return total_minutes(self.periods(day, after))


def busy_period(entry: AgendaEntry, day: date, calendar: Calendar) -> TimeSpan | None:
    """The time that an appointment takes of a day. One with no end lasts its Effort, or an hour."""
    task = entry.task
    if task.is_cancelled or task.status == "someday" or FREE_TAG in task.all_tags:
        return None
    if entry.last_day and entry.last_day > entry.day:
        # A task's range says when it can be done.
        is_window = task.status is not None and entry.time is None
        if is_window or (entry.last_day - entry.day).days >= _LONGEST_ABSENCE:
            return None
        if entry.time is None:
            return TimeSpan(midnight(day), midnight(day) + _ONE_DAY)
    if entry.time is None:
        return None
    start = midnight(day) + entry.time.start
    if entry.time.end is not None:
        return TimeSpan(start, midnight(day) + entry.time.end)
    minutes = estimate(task, calendar.hours_per_day) or UNKNOWN_MINUTES
    return TimeSpan(start, start + timedelta(minutes=round(min(minutes, _MINUTES_A_DAY))))


def subtract(periods: Iterable[TimeSpan], taken: Iterable[TimeSpan]) -> list[TimeSpan]:
    """What is left of some periods that are in order, outside others that may overlap."""
    in_order = sorted(other for other in taken if other.start < other.end)
    left = []
    for start, end in periods:
        for other in in_order:
            if other.start >= end:
                break
            if other.start > start:
                left.append(TimeSpan(start, other.start))
            start = max(start, other.end)
        if start < end:
            left.append(TimeSpan(start, end))
    return left


def total_minutes(periods: Iterable[TimeSpan]) -> int:
    """The length of some periods together."""
    return sum(period.minutes for period in periods)


def last_minutes(period: TimeSpan, minutes: int) -> TimeSpan:
    """The end of a period."""
    return TimeSpan(period.end - timedelta(minutes=minutes), period.end)


def shortened(periods: Sequence[TimeSpan], minutes: int) -> list[TimeSpan]:
    """The first minutes of some periods."""
    kept = []
    for period in periods:
        length = min(period.minutes, minutes)
        if length > 0:
            kept.append(TimeSpan(period.start, period.start + timedelta(minutes=length)))
        minutes -= length
    return kept


def with_appointments(calendar: Calendar, forest: Forest, today: date) -> Calendar:
    """The calendar with the minutes that appointments take of each of the coming days."""
    return forest.derived(_with_appointments, calendar, today, _versions(calendar))


def periods_of_day(calendar: Calendar, forest: Forest, day: date) -> list[TimeSpan]:
    """The free times of one day, for a caller that asks often."""
    return forest.derived(_periods_of_day, calendar, day, _versions(calendar))


def _periods_of_day(forest: Forest, calendar: Calendar, day: date, _: object) -> list[TimeSpan]:
    return FreeTime(forest, calendar, days_later(day, -1), day).periods(day)


def minutes_before(periods: Iterable[TimeSpan], moment: datetime) -> int:
    """How much of some periods has passed at a moment."""
    return total_minutes(subtract(periods, [TimeSpan(moment, datetime.max)]))


def _versions(calendar: Calendar) -> tuple[int, ...]:
    """A key that changes with the .ics files, which are no part of a forest."""
    paths = map(Path, calendar.ics_files)
    return tuple(path.stat().st_mtime_ns for path in paths if os.access(path, os.R_OK))


def _with_appointments(forest: Forest, calendar: Calendar, today: date, _: object) -> Calendar:
    free = FreeTime(forest, calendar, today, days_later(today, KNOWN_DAYS))
    taken = []
    for day in free.days:
        if minutes := total_minutes(calendar.work_periods(day)) - free.minutes(day):
            taken.append((day, minutes))
    return calendar._replace(taken=tuple(taken))
