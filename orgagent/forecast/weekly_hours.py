"""Simulate the working time of a person who has a weekly limit on their hours.

As in TaskJuggler, they work full days until the week's hours are used up, and then wait for Monday.
"""

import numpy as np

from orgagent.forecast.workdays import Floats

_TOLERANCE = 1e-4  # weeks; rounding must not push the end of a week's work into the next


class WeeklyHours:
    """One person's use of the weeks. Work must be booked in the order in which it is done.

    A length is given in working days at the person's average rate, with the week spread evenly.
    """

    def __init__(self, week_starts: Floats, allowance: float, speed: float, samples: int) -> None:
        """Full days are `speed` times as quick, and a week has `allowance` days of length."""
        self._starts = week_starts
        self._speed = speed
        self._tolerance = _TOLERANCE * allowance
        holds = np.minimum(np.diff(week_starts) * speed, allowance)
        self._held_before = np.concatenate([[0], np.cumsum(holds)])
        self._allowance = allowance
        self._week = np.zeros(samples, int)  # of the latest work
        self._used = np.zeros(samples)  # of that week's allowance

    def book(self, start: Floats, length: Floats) -> Floats:
        """Take the hours for work that may begin at `start`, and return when it ends."""
        last_week = len(self._starts) - 2
        week = np.minimum(np.searchsorted(self._starts, start, "right") - 1, last_week)
        used = np.where(week == self._week, self._used, 0)
        until_monday = (self._starts[week + 1] - start) * self._speed
        room = np.minimum(self._allowance - used, until_monday)
        fits = length <= room + self._tolerance

        # The rest takes all that the following weeks hold.
        total = self._held_before[week + 1] + length - room
        final_week = np.searchsorted(self._held_before, total - self._tolerance) - 1
        final_week = np.clip(final_week, 0, last_week)
        in_final_week = total - self._held_before[final_week]

        self._week = np.where(fits, week, final_week)
        self._used = np.where(fits, used + length, in_final_week)
        late_end = self._starts[final_week] + in_final_week / self._speed
        return np.where(fits, start + length / self._speed, late_end)
