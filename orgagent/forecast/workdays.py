"""Convert between dates and the simulation's time: working days from the start of today."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import cast

import numpy as np
from numpy.typing import NDArray

from orgagent.org.outline import lazy
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.calendar import Calendar

Floats = NDArray[np.floating]

_HORIZON_DAYS = 36_500  # no forecast reaches further
_TOLERANCE = 1e-3  # working days; it absorbs the rounding of 32-bit times
_EPOCH = date(1970, 1, 1).toordinal()


class Workdays:
    """Converts between dates and working time. The past is negative.

    A day of which appointments take a part is that much shorter, and one that they fill is a
    day off.
    """

    def __init__(self, calendar: Calendar, today: date) -> None:
        self.today = today
        earliest = today.toordinal() - _HORIZON_DAYS
        latest = today + min(timedelta(_HORIZON_DAYS), date.max - today)
        holidays = [np.empty(0, int)]
        for first, last in calendar.days_off:
            start = max(first.toordinal(), earliest)
            stop = min(last, latest).toordinal() + 1
            holidays.append(np.arange(start, stop))
        day_minutes = round(calendar.hours_per_day * 60)
        partly_taken = {}
        for day, minutes in calendar.taken:
            if minutes >= day_minutes:
                holidays.append(np.array([day.toordinal()]))
            elif day >= today:
                partly_taken[day] = minutes / day_minutes
        week = [day in calendar.working_days for day in range(7)]
        self._calendar = np.busdaycalendar(week, _numpy_dates(np.concatenate(holidays)))
        self._dates: dict[int, date] = {}  # a cache, by the number of the working day
        self._times: dict[date, float] = {}  # a cache of `start_of`
        self._days_off_worked: dict[int, date] = {}  # by their time, in units of the tolerance
        # The share that is lost of each working day, up to the last that has appointments.
        numbers = self.starts_of(list(partly_taken))
        is_worked = np.is_busday(np.array(list(partly_taken), "M8[D]"), busdaycal=self._calendar)
        lost = np.bincount(numbers, np.array(list(partly_taken.values())) * is_worked)
        self._lost_before = np.concatenate([[0], np.cumsum(lost)])
        self._first_starts = np.arange(len(self._lost_before)) - self._lost_before
        self._horizon = self.start_of(latest)

    def start_of(self, day: date) -> float:
        """Return when a day begins. One that is not worked begins with the next that is."""
        if day not in self._times:
            self._times[day] = float(self.times_of([day])[0])
        return self._times[day]

    def end_of(self, day: date) -> float:
        """Return when a day ends. One that is not worked takes no time."""
        return self.start_of(days_later(day, 1))

    def note_work_on(self, days_off: Iterable[date]) -> None:
        """Let work end on these days. They take no time, so it would seem to end before them."""
        for day in sorted(days_off):
            self._days_off_worked[round(self.start_of(day) / _TOLERANCE)] = day

    @lazy
    def week_starts(self) -> Floats:
        """When each week begins, up to the horizon. The present one begins now."""
        mondays = range(7 - self.today.weekday(), _HORIZON_DAYS + 14, 7)
        return self.times_of([days_later(self.today, offset) for offset in (0, *mondays)])

    def times_of(self, days: Sequence[date]) -> Floats:
        """Return `start_of` for many days at once."""
        numbers = self.starts_of(days)
        times: Floats = numbers - self._lost_before.take(numbers, mode="clip")
        return times

    def starts_of(self, days: Sequence[date]) -> NDArray[np.int64]:
        """Return how many working days lie before each day, however short they are."""
        dates = _numpy_dates(np.array([day.toordinal() for day in days], int))
        # NumPy counts backwards from the day after, so the past is counted forwards to today.
        today = np.datetime64(self.today)
        earlier = np.minimum(dates, today)
        later = np.maximum(dates, today)
        counts = np.busday_count(earlier, later, busdaycal=self._calendar)
        return np.asarray(np.where(dates < today, -counts, counts))

    def day_starting(self, time: float) -> date | None:
        """Return the date of work that begins at this time, or None beyond the horizon."""
        if not time < self._horizon:  # also true of NaN
            return None
        time += _TOLERANCE
        if 0 <= time < self._first_starts[-1]:
            number = int(np.searchsorted(self._first_starts, time, "right")) - 1
        else:
            number = math.floor(time + self._lost_before[-1])
        if number not in self._dates:
            day = np.busday_offset(self.today, number, "forward", busdaycal=self._calendar)
            self._dates[number] = cast(date, day.item())
        return self._dates[number]

    def day_ending(self, time: float) -> date | None:
        """Return the date of work that ends at this time, or None beyond the horizon."""
        if time < self._horizon and (day := self._days_off_worked.get(round(time / _TOLERANCE))):
            return day
        if time <= 0:
            return self.today
        return self.day_starting(max(time - 2 * _TOLERANCE, 0))

    def chance_by(self, times: Floats, day: date) -> float:
        """Return the share of the sampled times that are no later than the end of this day."""
        if day < self.today:
            return 0.0
        return float(np.mean(times <= self.end_of(day) + _TOLERANCE))


def _numpy_dates(ordinals: NDArray[np.int64]) -> NDArray[np.datetime64]:
    return (ordinals - _EPOCH).astype("datetime64[D]")
