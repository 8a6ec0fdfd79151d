"""The user's time: planning horizons, and the hours that can be worked."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from orgagent.errors import OrgagentError

VISION, UNDATED = "vision", "undated"
END_OF_DAY = time(23, 59, 59)
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = 86400
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY, "m": 30 * _DAY, "y": 365 * _DAY}
_SPAN = re.compile(r"\s*([-+]?\d{1,6}(?:\.\d+)?)\s*(s|min|h|d|w|m|y|)\s*")
_LONGEST_SPAN = 1000 * _SECONDS["y"]


def read_span(text: str) -> timedelta:
    """Org's units, where `m` is a month, with `s` and `min` beside them. A bare number counts days."""
    found = _SPAN.fullmatch(text.lower())
    if not found or abs(seconds := float(found[1]) * _SECONDS[found[2] or "d"]) > _LONGEST_SPAN:
        raise OrgagentError(
            f"{text!r} is no length of time", "write it like 45s, 30min, 6h, 7d, 2w, 3m or 5y"
        )
    return timedelta(seconds=seconds)


def read_days(text: str) -> tuple[date, date]:
    first, _, last = text.partition("..")
    try:
        days = date.fromisoformat(first.strip()), date.fromisoformat((last or first).strip())
    except ValueError:
        days = date.max, date.min
    if days[0] > days[1]:
        raise OrgagentError(f"{text!r} is no range of days", "write it like 2027-07-01..2027-07-14")
    return days


class Calendar(NamedTuple):
    horizons: tuple[tuple[str, timedelta], ...]  # nearest first
    hours_per_day: float = 8
    working_days: frozenset[int] = frozenset(range(5))
    days_off: tuple[tuple[date, date], ...] = ()

    @property
    def names(self) -> list[str]:
        return [*(name for name, _ in self.horizons), VISION, UNDATED]

    def limits(self, now: datetime) -> dict[str, datetime]:
        """The last moment of each horizon. One of whole days ends with its day."""
        return {
            name: now + span if span.seconds else datetime.combine(now + span, END_OF_DAY)
            for name, span in self.horizons
        }

    def short_limit(self, now: datetime) -> datetime:
        return next(iter(self.limits(now).values()))

    def is_working_day(self, day: date) -> bool:
        return day.weekday() in self.working_days and not any(
            first <= day <= last for first, last in self.days_off
        )

    def work_minutes(self, now: datetime, until: datetime) -> float:
        if until - now < timedelta(1):
            return min((until - now).total_seconds() / 60, self.hours_per_day * 60)
        days = (now.date() + timedelta(offset) for offset in range((until - now).days))
        return sum(map(self.is_working_day, days)) * self.hours_per_day * 60


def horizon_of(due: datetime | None, limits: Mapping[str, datetime]) -> str:
    return (
        next((name for name, limit in limits.items() if due <= limit), VISION) if due else UNDATED
    )
