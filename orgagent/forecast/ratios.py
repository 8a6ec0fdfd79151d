"""How long work takes against its estimate, learnt from one person's finished tasks."""

import math
from collections.abc import Sequence

import numpy as np

from orgagent.forecast.distribution import (
    PRIOR_WEIGHT,
    PROBABILITIES,
    SCORES,
    EmpiricalDistribution,
    recency_weights,
)
from orgagent.forecast.workdays import Floats

_RECENT = 200  # tasks
_HALF_LIFE = 100  # tasks
_PRIOR_SIGMA = 0.7  # of the log ratio
_BANDWIDTH = 0.5  # in log size: small tasks overrun more, so tasks of a like size count most
_LEAST_WEIGHT = 0.001
_MOST_OVERRUN = 4  # past this, the time spent says more of a task's size than its estimate does
_PRIOR_CORRELATION = 0.15
_PRIOR_CORRELATION_WEIGHT = 30  # tasks
_CORRELATION_RANGE = 0.01, 0.6
_NEIGHBOURS = 9  # consecutive tasks whose overruns are compared
_LEAST_VARIANCE = 0.3


class Ratios:
    """The distribution of actual over estimated effort, and its correlation between tasks."""

    def __init__(self, finished: Sequence[tuple[float, float]]) -> None:
        """`finished` holds each task's estimate and actual, oldest first."""
        pairs = np.array(finished[-_RECENT:], float).reshape(-1, 2)
        estimates, actuals = pairs.T
        self.count = len(estimates)
        self._log_sizes = np.log(estimates)
        self._ratios = actuals / estimates
        self._recency = recency_weights(self.count, _HALF_LIFE)
        self._distribution = EmpiricalDistribution(self._ratios, 1, _PRIOR_SIGMA)
        self._tables: dict[tuple[float, float], Floats] = {}  # a cache of `_table`
        self.median = float(np.median(self._ratios)) if self.count else 1.0
        self.correlation = self._fit_correlation()

    def work_left(self, estimate: float, clocked: float = 0) -> Floats:
        """Return the table of the minutes that an open task still needs."""
        log_size = round(math.log(estimate), 1)
        estimate = max(estimate, clocked / _MOST_OVERRUN)
        key = (log_size, clocked / estimate)
        if key not in self._tables:
            self._tables[key] = self._table(*key)
        totals = estimate * self._tables[key]
        return np.maximum(totals - clocked, 0) if clocked else totals

    def sample_correlation(self, uniform: Floats) -> Floats:
        """Turn uniform draws into correlations, from a beta distribution around the fitted one."""
        exponent = self.correlation / (1 - self.correlation)
        correlations: Floats = 1 - (1 - uniform) ** exponent
        return correlations

    def _table(self, log_size: float, above: float) -> Floats:
        weights = self._kernel(np.array([log_size]))[0] * self._recency
        return self._distribution.table(weights, above)

    def _kernel(self, log_sizes: Floats) -> Floats:
        """Return a row for each size, with how near each finished task is to it."""
        distances = (self._log_sizes - log_sizes[:, None]) / _BANDWIDTH
        weights: Floats = np.exp(-0.5 * distances**2) + _LEAST_WEIGHT
        return weights

    def _fit_correlation(self) -> float:
        """Estimate how far overruns come together, from the scores of neighbouring tasks."""
        if self.count <= _NEIGHBOURS:
            return _PRIOR_CORRELATION
        scores = self._normal_scores()
        products = [scores[:-lag] * scores[lag:] for lag in range(1, _NEIGHBOURS + 1)]
        observed = np.concatenate(products).mean() / max(scores.var(), _LEAST_VARIANCE)
        total = self.count * observed + _PRIOR_CORRELATION_WEIGHT * _PRIOR_CORRELATION
        blend = total / (self.count + _PRIOR_CORRELATION_WEIGHT)
        return float(np.clip(blend, *_CORRELATION_RANGE))

    def _normal_scores(self) -> Floats:
        """Rank each task's ratio among those of the tasks well before it, as a normal score."""
        ratios = self._ratios
        well_before = np.tri(self.count, k=-_NEIGHBOURS - 1)
        weights = self._kernel(self._log_sizes) * well_before
        is_smaller = (np.sign(ratios[:, None] - ratios) + 1) / 2  # a tie counts half
        below = (weights * is_smaller).sum(axis=1)
        below += PRIOR_WEIGHT * np.interp(np.log(ratios) / _PRIOR_SIGMA, SCORES, PROBABILITIES)
        ranks = below / (weights.sum(axis=1) + PRIOR_WEIGHT)
        return np.asarray(np.interp(ranks, PROBABILITIES, SCORES))
