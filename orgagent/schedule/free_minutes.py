"""Convert clock times into counts of free minutes, to work out how much work fits between them.

Appointments and nights are not counted. The day plan and the deadline check both use this.
"""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from orgagent.plan.calendar import TimeSpan


class Allowance(NamedTuple):
    """The most minutes that may be worked in a week, on whichever of its days."""

    week: TimeSpan
    minutes: int


class _CountedWeek(NamedTuple):
    start: int
    end: int
    allowed: int


class FreeMinutes:
    """Converts moments into the number of free minutes before them."""

    def __init__(self, periods: Sequence[TimeSpan], allowances: Sequence[Allowance] = ()) -> None:
        self.periods = periods
        self.allowances = allowances
        self.offsets = [0, *accumulate(period.minutes for period in periods)]
        self._ends = [period.end for period in periods]
        self._weeks = [
            _CountedWeek(self.before(week.start), self.before(week.end), minutes)
            for week, minutes in allowances
        ]
        self.room = cache(self._room)

    def before(self, moment: datetime) -> int:
        """How many free minutes lie before a moment."""
        index = bisect_right(self._ends, moment)
        if index == len(self.periods) or moment <= self.periods[index].start:
            return self.offsets[index]
        return self.offsets[index] + TimeSpan(self.periods[index].start, moment).minutes

    def _room(self, start: int, end: int) -> int:
        """How many of the free minutes from `start` to `end` the allowances leave for work."""
        minutes = end - start
        for week in self._weeks:
            in_week = min(end, week.end) - max(start, week.start)
            minutes -= max(in_week - week.allowed, 0)
        return minutes
