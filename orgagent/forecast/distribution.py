"""An uncertain quantity as a table: its value at each of many standard normal scores.

Drawing is then one lookup, and normal draws that are correlated give values that are.
"""

from statistics import NormalDist

import numpy as np

from orgagent.forecast.workdays import Floats

_REACH, _PER_UNIT = 4, 64
SCORES = np.linspace(-_REACH, _REACH, 2 * _REACH * _PER_UNIT + 1)
CHANCES = np.array([NormalDist().cdf(score) for score in SCORES])
_DENSITY = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()

PRIOR_WEIGHT = 3  # what is assumed without history counts as so many observations


class Spread:
    """Observed values, mixed with a lognormal that stands for what has not been seen yet."""

    def __init__(self, observed: Floats, median: float, sigma: float) -> None:
        values = np.concatenate([observed, median * np.exp(sigma * SCORES)])
        self._count = len(observed)
        self._order = np.argsort(values)
        self._values = values[self._order].astype(np.float32)

    def table(self, weights: Floats | None = None, above: float = -1) -> Floats:
        """With `above`, the quantity given that it is already known to be larger."""
        weights = np.ones(self._count) if weights is None else weights
        mass = np.cumsum(
            np.concatenate([weights, PRIOR_WEIGHT * _DENSITY])[self._order] * (self._values > above)
        )
        if not mass[-1]:
            return self._values[-1:].repeat(len(SCORES))
        return np.asarray(self._values[np.searchsorted(mass, CHANCES * mass[-1])])


def middle(table: Floats) -> float:
    return float(table[len(table) // 2])


def look_up(table: Floats, scores: Floats) -> Floats:
    return table.take(
        (scores * _PER_UNIT + (_REACH * _PER_UNIT + 0.5)).astype(np.intp), mode="clip"
    )
