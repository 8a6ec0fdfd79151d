"""An active timestamp as Org's agenda reads it: its days, its hours, and its warning or delay."""

import math
import re
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from orgagent.org.timestamps import day_of, shifted
from orgagent.plan.calendar import midnight

_CLOCK_TIME = r"\b([012]?\d)(?::([0-5]\d)([ap]m)?|([ap]m))\b"
_TIMES = re.compile(rf"{_CLOCK_TIME}(?:--?{_CLOCK_TIME})?", re.IGNORECASE)
_REPEATER = re.compile(r"\+(\d{1,6})([hdwmy])")
_LEAD = re.compile(r"-(\d{1,6})([hdwmy])[> ]")
_DAYS_IN = {"h": 0.041667, "d": 1, "w": 7, "m": 30.4, "y": 365.25}  # as `org-get-wdays` has them
_AFTER_THE_DATE = len("<YYYY-MM-DD")


class TimeOfDay(NamedTuple):
    """When something starts and ends, counted from midnight. Org allows hours past 24."""

    start: timedelta
    end: timedelta | None = None


def time_in(text: str) -> TimeOfDay | None:
    """The first time of day in some text, such as `9:30-11:00` or `2pm`."""
    found = _TIMES.search(text)
    if not found:
        return None
    start = _since_midnight(found[1], found[2], found[3] or found[4])
    if not found[5]:
        return TimeOfDay(start)
    end = _since_midnight(found[5], found[6], found[7] or found[8])
    if end < start:  # it runs past midnight
        end += timedelta(days=1)
    return TimeOfDay(start, end)


def _since_midnight(hour: str, minute: str | None, half: str | None) -> timedelta:
    hours = int(hour)
    if half and hours <= 12:
        hours %= 12
        if half.lower() == "pm":
            hours += 12
    return timedelta(hours=hours, minutes=int(minute or 0))


class Stamp(NamedTuple):
    """The parts of a timestamp."""

    day: date
    time: TimeOfDay | None
    every: int  # the repeater's count, or 0
    unit: str
    lead_days: int | None  # the `-3d` that is a deadline's warning, or a scheduled task's delay

    def falls_on(self, day: date) -> bool:
        """Whether the day is its own or that of a repeat, as `org-closest-date` counts."""
        elapsed = (day - self.day).days
        if elapsed <= 0 or not self.every:
            return elapsed == 0
        if self.unit in "dw":
            return elapsed % (self.every * _DAYS_IN[self.unit]) == 0
        if self.unit == "h":
            hour = self.time.start // timedelta(hours=1) if self.time else 0
            return (hour - 24 * elapsed) % self.every < 24
        interval = self.every * 12 if self.unit == "y" else self.every
        months = 12 * (day.year - self.day.year) + day.month - self.day.month
        # The 31st of a shorter month runs on into the next one.
        for count in (months, months - 1):
            if count % interval == 0 and shifted(midnight(self.day), count, "m").date() == day:
                return True
        return False

    def lead(self, default: int) -> int:
        """Its days of warning. As in Org, a default that is not positive overrides the stamp."""
        if default <= 0:
            return -default
        return default if self.lead_days is None else self.lead_days

    def delay(self, default: int) -> int:
        """Its days of delay. As in Org, a negative default overrides the stamp."""
        if default < 0:
            return -default
        return default if self.lead_days is None else self.lead_days


@lru_cache(maxsize=16384)
def read_stamp(text: str | None) -> Stamp | None:
    """Parse an active timestamp, or the start of a range. None if it is anything else."""
    day = day_of(text)
    if not (text and day and text.startswith("<")):
        return None
    rest = text[_AFTER_THE_DATE : text.find(">") + 1]
    time = time_in(rest) if ":" in rest else None
    every = 0
    unit = ""
    if repeater := _REPEATER.search(rest):
        every = int(repeater[1])
        unit = repeater[2]
    lead_days = None
    if lead := _LEAD.search(rest):
        lead_days = math.floor(int(lead[1]) * _DAYS_IN[lead[2]])
    return Stamp(day, time, every, unit, lead_days)


def days_later(day: date, days: int) -> date:
    """The day so many days later, or earlier, kept within the calendar."""
    return date.fromordinal(min(max(day.toordinal() + days, 1), date.max.toordinal()))
