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

_CLOCK = re.compile(
    rf"^[ \t]*CLOCK:(?:[ \t]*({STAMP})(?:-+({STAMP}))?|[ \t]*=>[ \t]*(\d{{1,9}}):(\d\d))",
    re.MULTILINE | re.IGNORECASE,
)
_STAMP_PARTS = re.compile(r".\d{4}-\d\d-\d\d( [^-+.\d\s\]>][^\s\]>]*)?(.*)")
_TIME_OF_DAY = re.compile(r"(?: +[^\]>\d\s+-]+)? +(\d?\d):(\d\d)")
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


def moment_of(stamp: str | None) -> date | datetime | None:
    """A datetime where the stamp has a time of day. orgparse would take ten times as long."""
    day = day_of(stamp)
    if not (stamp and day and (clock := _TIME_OF_DAY.match(stamp, 11))):
        return day
    hour, minute = int(clock[1]), int(clock[2])
    return (
        datetime(day.year, day.month, day.day, hour, minute) if hour < 24 and minute < 60 else day
    )


def datetime_of(stamp: str | None) -> datetime | None:
    moment = moment_of(stamp)
    return (
        moment
        if moment is None or isinstance(moment, datetime)
        else datetime.combine(moment, time())
    )


@lru_cache(maxsize=4096)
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
    return f"{round(minutes) // 60}:{round(minutes) % 60:02}"


def shifted(moment: datetime, count: int, unit: str) -> datetime:
    """As in Emacs, a day that a month lacks runs on into the next month."""
    if unit in "my":
        year, month = divmod(
            moment.year * 12 + moment.month - 1 + count * (12 if unit == "y" else 1), 12
        )
        return moment.replace(year=year, month=month + 1, day=1) + timedelta(moment.day - 1)
    return moment + timedelta(hours=count * {"h": 1, "d": 24, "w": 168}[unit])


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
