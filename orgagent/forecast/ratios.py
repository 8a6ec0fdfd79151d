"""How long work takes against its estimate, learnt from one person's finished tasks."""

import math
from collections.abc import Sequence

import numpy as np

from orgagent.forecast.distribution import CHANCES, PRIOR_WEIGHT, SCORES, Spread
from orgagent.forecast.workdays import Floats

RECENT = 200  # tasks
_HALF_LIFE = 100  # tasks
_SIGMA = 0.7  # of the log ratio, before there is any history
_BANDWIDTH = 0.5  # in log size: small tasks overrun more, so tasks of a like size count most
_LEAST_WEIGHT = 0.001
_CORRELATION, _CORRELATION_WEIGHT = (
    0.15,
    30,
)  # before there is any history, and how many tasks that counts as
_CORRELATION_RANGE = 0.01, 0.6
_NEIGHBOURS = 9
_LEAST_VARIANCE = 0.3


class Ratios:
    def __init__(self, finished: Sequence[tuple[float, float]]) -> None:
        """`finished` holds each task's estimate and actual, oldest first."""
        estimates, actuals = np.array(finished[-RECENT:], float).reshape(-1, 2).T
        self.count = len(estimates)
        self._sizes, self._ratios = np.log(estimates), actuals / estimates
        self._recency = 0.5 ** (np.arange(self.count)[::-1] / _HALF_LIFE)
        self._spread = Spread(self._ratios, 1, _SIGMA)
        self._tables: dict[float, Floats] = {}
        self.median = float(np.median(self._ratios)) if self.count else 1.0
        self.correlation = self._fit_correlation()

    def work_left(self, estimate: float, clocked: float = 0) -> Floats:
        """The table of what an open task still needs."""
        size = round(math.log(estimate), 1)
        if clocked:
            # Far past its estimate, the time spent says more of a task's size than the estimate does.
            estimate = max(estimate, clocked / 4)
            return np.maximum(estimate * self._table(size, clocked / estimate) - clocked, 0)
        if size not in self._tables:
            self._tables[size] = self._table(size, 0)
        return estimate * self._tables[size]

    def _table(self, size: float, above: float) -> Floats:
        return self._spread.table(self._likeness(np.array([size]))[0] * self._recency, above)

    def _likeness(self, sizes: Floats) -> Floats:
        likeness: Floats = (
            np.exp(-0.5 * ((self._sizes - sizes[:, None]) / _BANDWIDTH) ** 2) + _LEAST_WEIGHT
        )
        return likeness

    def _fit_correlation(self) -> float:
        """How far overruns come together: score each task by those well before it, and compare neighbours' scores."""
        if self.count <= _NEIGHBOURS:
            return _CORRELATION
        ratios = self._ratios
        weights = self._likeness(self._sizes) * np.tri(self.count, k=-_NEIGHBOURS - 1)
        below = (weights * (np.sign(ratios[:, None] - ratios) + 1) / 2).sum(axis=1)
        below += PRIOR_WEIGHT * np.interp(np.log(ratios) / _SIGMA, SCORES, CHANCES)
        scores = np.interp(below / (weights.sum(axis=1) + PRIOR_WEIGHT), CHANCES, SCORES)
        products = np.concatenate(
            [scores[:-lag] * scores[lag:] for lag in range(1, _NEIGHBOURS + 1)]
        )
        seen = products.mean() / max(scores.var(), _LEAST_VARIANCE)
        blend = (self.count * seen + _CORRELATION_WEIGHT * _CORRELATION) / (
            self.count + _CORRELATION_WEIGHT
        )
        return float(np.clip(blend, *_CORRELATION_RANGE))

    def sharing(self, chances: Floats) -> Floats:
        """The correlation in each future, since it is itself uncertain: a beta law around the fitted one."""
        sharing: Floats = 1 - (1 - chances) ** (self.correlation / (1 - self.correlation))
        return sharing
