"""A probability distribution as a table: its quantile at each of many standard normal scores.

Sampling is then one lookup, and correlated normal draws give correlated values (a Gaussian copula).
"""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from orgagent.forecast.workdays import Floats

_MAX_SCORE = 4  # standard deviations
_ROWS_PER_UNIT = 64
_MIDDLE_ROW = _MAX_SCORE * _ROWS_PER_UNIT
SCORES = np.linspace(-_MAX_SCORE, _MAX_SCORE, 2 * _MIDDLE_ROW + 1)
PROBABILITIES = np.array([NormalDist().cdf(score) for score in SCORES])
_BELL = np.exp(-(SCORES**2) / 2)
_DENSITY = _BELL / _BELL.sum()

PRIOR_WEIGHT = 3  # the prior counts as so many observations


class EmpiricalDistribution:
    """Observed values, mixed with a lognormal prior that stands for what has not been seen yet."""

    def __init__(self, observed: Floats, median: float, sigma: float) -> None:
        prior = median * np.exp(sigma * SCORES)
        values = np.concatenate([observed, prior])
        self._count = len(observed)
        self._order = np.argsort(values)
        self._values = values[self._order].astype(np.float32)

    def table(self, weights: Floats | None = None, above: float = -1) -> Floats:
        """Return the quantiles, given that the value is known to be larger than `above`."""
        if weights is None:
            weights = np.ones(self._count)
        masses = np.concatenate([weights, PRIOR_WEIGHT * _DENSITY])[self._order]
        cumulative = np.cumsum(np.where(self._values > above, masses, 0))
        total = cumulative[-1]
        if not total:
            return self._values[-1:].repeat(len(SCORES))
        rows = np.searchsorted(cumulative, PROBABILITIES * total)
        return np.asarray(self._values[rows])


@lru_cache(maxsize=512)
def lognormal_table(median: float, sigma: float) -> Floats:
    """Return the quantiles of the prior alone, for a quantity with no observations."""
    return EmpiricalDistribution(np.empty(0), median, sigma).table()


def median_of(table: Floats) -> float:
    """Return the value at a score of zero."""
    return float(table[_MIDDLE_ROW])


def look_up(table: Floats, scores: Floats) -> Floats:
    """Turn standard normal draws into draws from the table's distribution."""
    rows = scores * _ROWS_PER_UNIT + (_MIDDLE_ROW + 0.5)
    return table.take(rows.astype(np.intp), mode="clip")


def recency_weights(count: int, half_life: float) -> Floats:
    """Weigh observations, oldest first, so that the newest counts 1 and older ones decay."""
    ages = np.arange(count)[::-1]
    weights: Floats = 0.5 ** (ages / half_life)
    return weights
