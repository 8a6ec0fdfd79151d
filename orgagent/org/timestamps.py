"""Timestamps, clocks and durations. A value that cannot be read is None, never an error."""

import re
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from orgagent.org.blocks import without_verbatim

STAMP = r"[<\[]\d{4}-\d\d-\d\d(?: [^\]>\n]{0,80})?[>\]]"
REPEATING = re.compile(
    r"<\d{4}-\d\d-\d\d [^>\n]{0,40}?([.+]?\+)(0*[1-9]\d{0,5})([hdwmy])[^>\n]{0,40}>"
)
HOURS_PER_UNIT = {"h": 1, "d": 24, "w": 168}

# It starts with a line feed, to which the search can skip.
_CLOCK = re.compile(
    rf"\n[ \t]*+(?i:CLOCK):[ \t]*+(?:({STAMP})(?:-+({STAMP}))?|=>[ \t]*(\d{{1,9}}):(\d\d))"
)
_STAMP_PARTS = re.compile(r".\d{4}-\d\d-\d\d( [^-+.\d\s\]>][^\s\]>]*)?(.*)")
_TIME_OF_DAY = re.compile(r"(?: ++[^\]>\d\s+-]++)? ++((?:[01]?[0-9]|2[0-3]):[0-5][0-9])")
_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_LONGEST_DURATION = 60  # in characters


class Clock(NamedTuple):
    """One CLOCK line. It has no start if it gives only a duration."""

    start: datetime | None
    minutes: int | None  # None while it runs


def day_of(stamp: str | None) -> date | None:
    """The date of a stamp, which is given with its brackets."""
    try:
        return date.fromisoformat(stamp[1:11]) if stamp else None
    except ValueError:
        return None


def moment_of(stamp: str | None) -> date | datetime | None:
    """A datetime where the stamp has a time of day. orgparse would take ten times as long."""
    clock = _TIME_OF_DAY.match(stamp, 11) if stamp else None
    if not (stamp and clock):
        return day_of(stamp)
    try:
        return datetime.fromisoformat(f"{stamp[1:11]} {clock[1].zfill(5)}")
    except ValueError:
        return None


def datetime_of(stamp: str | None) -> datetime | None:
    """The stamp's moment, which is midnight if it has no time of day."""
    moment = moment_of(stamp)
    if moment is None or isinstance(moment, datetime):
        return moment
    return datetime.combine(moment, time())


@lru_cache(maxsize=4096)
def duration_minutes(text: str | None) -> float | None:
    """Read a duration as `org-duration-to-minutes` does, such as `1:30` or `2d 4h`."""
    from orgparse.node import parse_duration_to_minutes

    if not text or len(text) > _LONGEST_DURATION:
        return None
    try:
        return parse_duration_to_minutes(text)
    except ValueError:
        return None


def clocks(body: str) -> list[Clock]:
    """Read the CLOCK lines of a body, outside verbatim blocks."""
    found = []
    for first, last, hours, minutes in _CLOCK.findall("\n" + without_verbatim(body)):
        start, end = datetime_of(first), datetime_of(last)
        if hours:
            found.append(Clock(None, int(hours) * 60 + int(minutes)))
        elif start and end:
            found.append(Clock(start, minutes_between(start, end)))
        elif start and not last:
            found.append(Clock(start, None))
    return found


def minutes_between(start: datetime, end: datetime) -> int:
    """As Org counts them: in local time, so a night on which the clocks change is an hour off."""
    if 1970 < start.year <= end.year < 9999:
        return int(end.timestamp() - start.timestamp()) // 60
    return int((end - start).total_seconds()) // 60


def format_moment(moment: date | datetime) -> str:
    """The inside of a timestamp."""
    day = f"{moment.isoformat()[:10]} {_DAYS[moment.weekday()]}"
    return f"{day} {moment:%H:%M}" if isinstance(moment, datetime) else day


def format_minutes(minutes: float) -> str:
    """A duration as Org writes it, such as `1:05`."""
    return f"{round(minutes) // 60}:{round(minutes) % 60:02}"


def shifted(moment: datetime, count: int, unit: str) -> datetime:
    """Move a moment by some units. As in Emacs, a day that a month lacks runs on into the next."""
    if unit in HOURS_PER_UNIT:
        return moment + timedelta(hours=count * HOURS_PER_UNIT[unit])
    months = 12 * count if unit == "y" else count
    years, month = divmod(moment.month - 1 + months, 12)
    first_of_month = moment.replace(year=moment.year + years, month=month + 1, day=1)
    return first_of_month + timedelta(days=moment.day - 1)


def moved_to(stamp: str, moment: datetime) -> str:
    """The stamp at another moment, with its range of hours, repeater and warning kept."""
    parts, before = _STAMP_PARTS.fullmatch(stamp), datetime_of(stamp)
    if not (parts and before):
        return stamp

    def new_time(old: re.Match[str]) -> str:
        hour, minute = int(old[1]), int(old[2])
        if later := (moment - before).seconds // 60:
            hour, minute = divmod((hour * 60 + minute + later) % (24 * 60), 60)
        return f"{hour:02}:{minute:02}"

    return stamp[0] + format_moment(moment.date()) + re.sub(r"(\d?\d):(\d\d)", new_time, parts[2])
