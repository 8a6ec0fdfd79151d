"""Parse and represent planning horizons and the user's working hours."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

from orgagent.errors import OrgagentError

VISION = "vision"  # the horizon of what is due after all the configured ones
UNDATED = "undated"  # the horizon of what has no deadline
END_OF_DAY = time(23, 59, 59)
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = 86400
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY, "m": 30 * _DAY, "y": 365 * _DAY}
_SPAN = re.compile(r"\s*([-+]?\d{1,6}(?:\.\d+)?)\s*(s|min|h|d|w|m|y|)\s*")
_LONGEST_SPAN = 1000 * _SECONDS["y"]
_HOURS = re.compile(r"\s*(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d)\s*")
_WHOLE_DAY = timedelta(days=1)
_USUAL_START = timedelta(hours=9)
_USUAL_HOURS = 8


class TimeSpan(NamedTuple):
    """A stretch of local time. It does not include its end."""

    start: datetime
    end: datetime

    @property
    def minutes(self) -> int:
        return int((self.end - self.start).total_seconds()) // 60


class WorkingHours(NamedTuple):
    """A part of every working day, counted from midnight."""

    start: timedelta
    end: timedelta


def midnight(day: date) -> datetime:
    """The moment at which a day begins."""
    return datetime(day.year, day.month, day.day)


def days_from(first: date, last: date) -> list[date]:
    """Each day from the first to the last, both included."""
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def read_hours(text: str) -> WorkingHours:
    """Parse a part of a day, such as `09:00-12:30`."""
    if found := _HOURS.fullmatch(text):
        start = timedelta(hours=int(found[1]), minutes=int(found[2]))
        end = timedelta(hours=int(found[3]), minutes=int(found[4]))
        if start < end <= _WHOLE_DAY:
            return WorkingHours(start, end)
    raise OrgagentError(f"{text!r} is no part of a day", "write it like 09:00-12:30")


def read_span(text: str) -> timedelta:
    """Parse a length of time in Org's units, where `m` is a month, or in `s` and `min`.

    A bare number counts days.
    """
    if found := _SPAN.fullmatch(text.lower()):
        number, unit = found.groups()
        seconds = float(number) * _SECONDS[unit or "d"]
        if abs(seconds) <= _LONGEST_SPAN:
            return timedelta(seconds=seconds)
    raise OrgagentError(
        f"{text!r} is no length of time", "write it like 45s, 30min, 6h, 7d, 2w, 3m or 5y"
    )


def read_days(text: str) -> tuple[date, date]:
    """Parse `FIRST..LAST`, or a single date, into the first and the last day."""
    start, _, end = text.partition("..")
    with suppress(ValueError):
        first = date.fromisoformat(start.strip())
        last = date.fromisoformat((end or start).strip())
        if first <= last:
            return first, last
    raise OrgagentError(f"{text!r} is no range of days", "write it like 2027-07-01..2027-07-14")


class Calendar(NamedTuple):
    """The user's horizons, each a name and how far it reaches, and their working time."""

    horizons: tuple[tuple[str, timedelta], ...]  # nearest first
    hours_per_day: float = _USUAL_HOURS
    working_days: frozenset[int] = frozenset(range(5))  # Monday is 0
    days_off: tuple[tuple[date, date], ...] = ()  # the first and last day of each break
    working_hours: tuple[WorkingHours, ...] = ()  # in order; with none, work starts at nine
    ics_files: tuple[str, ...] = ()
    # The minutes that appointments take of each day, where `schedule.free_time` has added them.
    taken: tuple[tuple[date, int], ...] = ()

    def at_hours(self, texts: Sequence[str]) -> "Calendar":
        """The calendar with these working hours, whose sum becomes its hours a day."""
        if not texts:
            return self
        parts = sorted(map(read_hours, texts))
        if any(earlier.end > later.start for earlier, later in pairwise(parts)):
            raise OrgagentError("the `working_hours` overlap", "give each part of the day once")
        total = sum((part.end - part.start).total_seconds() for part in parts) / 3600
        if self.hours_per_day not in (_USUAL_HOURS, total):
            problem = f"the `working_hours` add up to {total:g}, but `hours_per_day` differs"
            raise OrgagentError(problem, "remove `hours_per_day`")
        return self._replace(working_hours=tuple(parts), hours_per_day=total)

    @property
    def names(self) -> list[str]:
        """The names of all horizons, nearest first."""
        return [*(name for name, _ in self.horizons), VISION, UNDATED]

    def limits(self, now: datetime) -> dict[str, datetime]:
        """The last moment of each horizon. One of whole days ends with its day."""
        limits = {}
        for name, span in self.horizons:
            if span.seconds:
                limits[name] = now + span
            else:
                limits[name] = datetime.combine(now + span, END_OF_DAY)
        return limits

    def short_limit(self, now: datetime) -> datetime:
        """The last moment of the nearest horizon."""
        return next(iter(self.limits(now).values()))

    def is_working_day(self, day: date) -> bool:
        """Whether it is one of the working weekdays, and no day off."""
        if day.weekday() not in self.working_days:
            return False
        return not any(first <= day <= last for first, last in self.days_off)

    def fits_on_day_off(self, day: date, minutes: float) -> bool:
        """Whether work that the user has put on a day is done there, outside working time."""
        return not self.is_working_day(day) and minutes <= self.hours_per_day * 60

    def work_periods(self, day: date) -> list[TimeSpan]:
        """The times of a day that are meant for work."""
        if not self.is_working_day(day):
            return []
        parts = self.working_hours
        if not parts:
            length = timedelta(minutes=round(self.hours_per_day * 60))
            start = min(_USUAL_START, _WHOLE_DAY - length)
            parts = (WorkingHours(start, start + length),)
        return [TimeSpan(midnight(day) + part.start, midnight(day) + part.end) for part in parts]

    def work_minutes(self, now: datetime, until: datetime) -> float:
        """How many minutes can be worked between two moments, outside appointments."""
        span = until - now
        if span < timedelta(days=1):
            days = [now.date()]
        else:
            days = [now.date() + timedelta(offset) for offset in range(span.days)]
            days = list(filter(self.is_working_day, days))
        taken = dict(self.taken)
        free = sum(max(self.hours_per_day * 60 - taken.get(day, 0), 0) for day in days)
        return min(free, span.total_seconds() / 60)


def horizon_of(due: datetime | None, limits: Mapping[str, datetime]) -> str:
    """The name of the horizon that a deadline falls in, given `Calendar.limits`."""
    if due is None:
        return UNDATED
    for name, limit in limits.items():
        if due <= limit:
            return name
    return VISION
