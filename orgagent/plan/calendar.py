"""The user's time: planning horizons, and the hours that can be worked."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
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
    hours_per_day: float = 8
    working_days: frozenset[int] = frozenset(range(5))  # Monday is 0
    days_off: tuple[tuple[date, date], ...] = ()  # the first and last day of each break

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

    def work_minutes(self, now: datetime, until: datetime) -> float:
        """How many minutes can be worked between two moments."""
        span = until - now
        if span < timedelta(days=1):
            return min(span.total_seconds() / 60, self.hours_per_day * 60)
        days = (now.date() + timedelta(offset) for offset in range(span.days))
        working_days = sum(map(self.is_working_day, days))
        return working_days * self.hours_per_day * 60


def horizon_of(due: datetime | None, limits: Mapping[str, datetime]) -> str:
    """The name of the horizon that a deadline falls in, given `Calendar.limits`."""
    if due is None:
        return UNDATED
    for name, limit in limits.items():
        if due <= limit:
            return name
    return VISION
