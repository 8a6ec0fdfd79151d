"""Timestamps, clocks and durations. A value that cannot be read is None, never an error."""

import re
from datetime import date, datetime, time
from functools import lru_cache
from typing import NamedTuple

from orgagent.org.blocks import without_verbatim

STAMP = r"[<\[]\d{4}-\d\d-\d\d(?: [^\]>\n]{0,80})?[>\]]"
REPEATING = re.compile(r"<\d{4}-\d\d-\d\d [^>\n]{0,40}?([.+]?\+)(0*[1-9]\d{0,5})([hdwmy])[^>\n]{0,40}>")

_CLOCK = re.compile(
    rf"^[ \t]*CLOCK:(?:[ \t]*({STAMP})(?:-+({STAMP}))?|[ \t]*=>[ \t]*(\d{{1,9}}):(\d\d))", re.MULTILINE | re.IGNORECASE
)
_SHORT_HOUR = re.compile(r" (?=\d:\d\d)")
_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_LONGEST_DURATION = 60


class Clock(NamedTuple):
    start: datetime | None
    minutes: int | None  # None while it runs


def day_of(stamp: str | None) -> date | None:
    try:
        return date.fromisoformat(stamp[1:11]) if stamp else None
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def moment_of(stamp: str | None) -> date | datetime | None:
    """A datetime where the stamp has a time of day."""
    from orgparse.date import OrgDate

    try:
        return OrgDate.list_from_str(_SHORT_HOUR.sub(" 0", stamp or ""))[0].start
    except (ValueError, IndexError):
        return day_of(stamp)


def datetime_of(stamp: str | None) -> datetime | None:
    moment = moment_of(stamp)
    return moment if moment is None or isinstance(moment, datetime) else datetime.combine(moment, time())


def duration_minutes(text: str | None) -> float | None:
    from orgparse.node import parse_duration_to_minutes

    try:
        return parse_duration_to_minutes(text) if text and len(text) <= _LONGEST_DURATION else None
    except ValueError:
        return None


def clocks(body: str) -> list[Clock]:
    found = []
    for first, last, hours, minutes in _CLOCK.findall(without_verbatim(body)):
        start, end = datetime_of(first), datetime_of(last)
        if hours:
            found.append(Clock(None, int(hours) * 60 + int(minutes)))
        elif start and end:
            found.append(Clock(start, int((end - start).total_seconds()) // 60))
        elif start and not last:
            found.append(Clock(start, None))
    return found


def format_moment(moment: date | datetime) -> str:
    """The inside of a timestamp."""
    day = f"{moment.isoformat()[:10]} {_DAYS[moment.weekday()]}"
    return f"{day} {moment:%H:%M}" if isinstance(moment, datetime) else day


def format_minutes(minutes: float) -> str:
    return f"{round(minutes) // 60}:{round(minutes) % 60:02}"
