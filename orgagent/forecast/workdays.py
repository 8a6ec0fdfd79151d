"""Time as the simulation counts it: working days from the start of today."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from typing import cast

import numpy as np
from numpy.typing import NDArray

from orgagent.plan.calendar import Calendar

Floats = NDArray[np.floating]

_SIGHT = 36_500  # days; no forecast reaches further
_ROUNDING = 1e-3


class Workdays:
    def __init__(self, calendar: Calendar, today: date) -> None:
        self.today = today
        now, latest = today.toordinal(), today + min(timedelta(_SIGHT), date.max - today)
        off = [
            np.arange(max(first.toordinal(), now - _SIGHT), min(last, latest).toordinal() + 1)
            for first, last in calendar.days_off
        ]
        week = [day in calendar.working_days for day in range(7)]
        self._calendar = np.busdaycalendar(week, _stamps(np.concatenate([np.empty(0, int), *off])))
        self._days: dict[int, date] = {}
        self._sight = self.start_of(latest)

    def start_of(self, day: date) -> int:
        """When a day begins. One that is not worked begins with the next that is."""
        return int(self.starts_of([day])[0])

    def end_of(self, day: date) -> int:
        return self.start_of(day) + bool(np.is_busday(day, busdaycal=self._calendar))

    def starts_of(self, days: Sequence[date]) -> NDArray[np.int64]:
        stamps = _stamps(np.array([day.toordinal() for day in days], int))
        # NumPy counts backwards from the day after, so the past is counted forwards to today.
        today = np.datetime64(self.today)
        counts = np.busday_count(
            np.minimum(stamps, today), np.maximum(stamps, today), busdaycal=self._calendar
        )
        return np.asarray(np.where(stamps < today, -counts, counts))

    def day_starting(self, time: float) -> date | None:
        """The day of work that begins at this time; None if that is out of sight."""
        if not time < self._sight:
            return None
        if (number := math.floor(time + _ROUNDING)) not in self._days:
            day = np.busday_offset(self.today, number, "forward", busdaycal=self._calendar)
            self._days[number] = cast(date, day.item())
        return self._days[number]

    def day_ending(self, time: float) -> date | None:
        """The day of work that ends at this time."""
        return self.today if time <= 0 else self.day_starting(max(time - 2 * _ROUNDING, 0))

    def chance_by(self, times: Floats, day: date) -> float:
        return float(np.mean(times <= self.end_of(day) + _ROUNDING)) if day >= self.today else 0.0


def _stamps(ordinals: NDArray[np.int64]) -> NDArray[np.datetime64]:
    return (ordinals - date(1970, 1, 1).toordinal()).astype("datetime64[D]")
