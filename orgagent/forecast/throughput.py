"""The rate at which tasks close, and how far it can be relied on.

Some people close a task or two every day. Most plans move in bursts, with long pauses between
them, and then the past rate says much less. So each plan gets a burstiness from its own record.
At 0 its rate simply goes on. Towards 1 the forecast widens, and takes on the corrections of
`BurstModel`, which were fitted to public plans as in `benchmarks/finish_dates.py`.

Times are working days.
"""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orgagent.forecast.task_history import TaskHistory
from orgagent.forecast.workdays import Floats, Workdays

FEWEST_CLOSINGS = 5
_RECENT = 5  # a closing so long ago has half of the weight of today's, and a third at twice that
_BURST = 10  # in a burst, a closing so long ago has a quarter of the weight of today's
_DORMANT = 60  # a plan has stopped after so long without a closing, unless it has paused longer
_MOST_CLOSING_DAYS = 40  # from which burstiness and growth are learnt
_BLOCK = 4  # days with closings; the rates of successive blocks show how much the rate varies
_PRIOR_VARIANCE = 1.0  # of the log rate; it counts as one pair of blocks
_HALF_BURSTY = 0.6  # the variance at which burstiness is one half
_LEAST_PART = 0.04  # of the open tasks; the public plans have next to no milestone that is smaller


class BurstModel(NamedTuple):
    """What bursts do to a forecast. Each number applies in full at a burstiness of 1."""

    # At 0 the tasks of a milestone are done first. At 1 they are spread among all the open ones.
    interleaving: float
    slowing: float  # how many times longer a plan takes than its rate says, at one task a day
    fading: float  # the power of the rate by which that grows, since the fastest bursts end first
    date_sigma: float  # of the log of the time to finish
    persistence: float  # the share that is closed of the count that a burst promises
    cooling: float  # the exponent that is lost of that count
    count_sigma: float  # of the log of a count


# These come from the benchmark's plans and some 70 more, so they differ from its own fit.
FITTED = BurstModel(
    interleaving=0.6,
    slowing=2,
    fading=0.45,
    date_sigma=1.8,
    persistence=0.45,
    cooling=0.2,
    count_sigma=1.4,
)


class Throughput(NamedTuple):
    """What a plan's closings show."""

    per_day: float  # lately; for a dormant plan, if it is taken up again
    per_day_now: float  # with the chance that it stays dormant
    per_day_in_burst: float  # over the last few weeks, whether or not the record is that long
    burstiness: float
    noise: float  # the variance of one task's time over its mean squared, apart from bursts
    since: date
    closed: int  # from `since` on
    last: date
    longest_pause: int  # between two closings from `since` on
    is_dormant: bool

    @property
    def is_bursty(self) -> bool:
        """Whether the bursts are worth telling the user of."""
        return self.burstiness > 1 / 2

    def delay(self, tasks: int, open_tasks: int, model: BurstModel) -> float:
        """Return how many times longer some of the open tasks take than the rate alone says."""
        part = max(tasks / open_tasks, _LEAST_PART)
        interleaved = part**-model.interleaving
        # Slow plans that did finish had sped up, but that is nothing to promise the others.
        slowed = max(model.slowing * self.per_day**model.fading, 1)
        return float((interleaved * slowed) ** self.burstiness)

    def date_sigma(self, model: BurstModel) -> float:
        """Return the standard deviation of the log of the time to finish."""
        return model.date_sigma * math.sqrt(self.burstiness)

    def counts_in(self, days: float, scores: Floats, model: BurstModel) -> Floats:
        """Turn standard normal scores into the number of tasks closed within so many days."""
        if_steady = self.per_day_now * days
        if_bursty = model.persistence * (self.per_day_in_burst * days) ** (1 - model.cooling)
        median = if_steady ** (1 - self.burstiness) * if_bursty**self.burstiness
        variance = model.count_sigma**2 * self.burstiness + self.noise / max(if_steady, 1)
        counts: Floats = np.round(median * np.exp(math.sqrt(variance) * scores))
        return counts


def learn_throughput(records: Sequence[TaskHistory], days: Workdays) -> Throughput | None:
    """Learn from the days on which tasks closed, or return None if too few have."""
    closed = sorted(record.closed for record in records if record.counts and record.closed)
    if len(closed) < FEWEST_CLOSINGS:
        return None
    ages = -days.starts_of(closed)
    times, batches = np.unique(-ages, return_counts=True)
    times = times[-_MOST_CLOSING_DAYS:]
    batches = batches[-_MOST_CLOSING_DAYS:]
    pauses = np.diff(times).astype(float)
    present_pause = int(ages[-1])

    variance = _rate_variance(pauses, batches[1:], present_pause)
    burstiness = variance**2 / (variance**2 + _HALF_BURSTY**2)
    longest_pause = int(pauses.max(initial=0))
    dormant_after = max(longest_pause, _DORMANT)
    time_dormant = max(present_pause - dormant_after, 0)
    # The longer it has lain, the less likely it is to be taken up just now.
    chance_to_go_on = dormant_after / (dormant_after + time_dormant)
    return Throughput(
        per_day=_recent_rate(ages - present_pause if time_dormant else ages),
        per_day_now=_recent_rate(ages) * chance_to_go_on,
        per_day_in_burst=_burst_rate(ages),
        burstiness=burstiness,
        noise=_gap_variance(ages) * (1 - burstiness),
        since=closed[-int(batches.sum())],
        closed=int(batches.sum()),
        last=closed[-1],
        longest_pause=longest_pause,
        is_dormant=time_dormant > 0,
    )


def _recent_rate(ages: NDArray[np.int64]) -> float:
    """Return the closings a day. Old ones weigh less, but slowly, since old plans do revive."""
    ages = np.maximum(ages, 1)  # today is not over, so it is not counted as a day of its own
    all_days = np.arange(1, ages[0] + 1)
    return float((1 / (ages + _RECENT)).sum() / (1 / (all_days + _RECENT)).sum())


def _burst_rate(ages: NDArray[np.int64]) -> float:
    """Return the closings a day of late. The time before the first closing counts as idle.

    So one busy day at the start of a plan is not taken for its daily rate.
    """
    weights = (1 + ages / _BURST) ** -2
    return float(weights.sum() / _BURST)  # the weights of all past days add up to about that


def _rate_variance(pauses: Floats, batches: NDArray[np.int64], present_pause: int) -> float:
    """Return the variance of the log rate. Each pause ends with a batch of closings on one day."""
    if not len(pauses):
        return 2 * _PRIOR_VARIANCE
    logs = []
    for block in np.array_split(np.arange(len(pauses)), max(len(pauses) // _BLOCK, 1)):
        logs.append(math.log(pauses[block].sum() / batches[block].sum()))
    changes = np.diff(logs)
    trend = (_PRIOR_VARIANCE + (changes**2).sum() / 2) / (1 + len(changes))
    if present_pause > pauses.max():  # it is a pause too, and at least this long
        pauses = np.append(pauses, present_pause)
    sampling = math.log1p(pauses.var() / pauses.mean() ** 2 / len(pauses))
    return float(trend + sampling)


def _gap_variance(ages: NDArray[np.int64]) -> float:
    """Return how uneven the gaps are: 0 for clockwork, and at most 1, as for pure chance."""
    gaps = -np.diff(ages)
    if not gaps.any():
        return 1
    return min(float(gaps.var() / gaps.mean() ** 2), 1)
