"""Backtest the forecast of how many tasks will close in the next 30 days.

It forecasts from past days, and counts how often the actual number fell in the forecast range.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from statistics import NormalDist
from typing import NamedTuple

import msgspec
import numpy as np

from orgagent.forecast import throughput
from orgagent.forecast.backtest import is_open_work
from orgagent.forecast.closings import PERIOD_DAYS, RANGE
from orgagent.forecast.history import History
from orgagent.forecast.workdays import Workdays
from orgagent.plan.team import Team

_SCORES = np.array([NormalDist().inv_cdf(level) for level in RANGE])
_WEEK = 7  # days between two trials, at least
_MOST_TRIALS = 24


class CountTrial(NamedTuple):
    """The range that a past day would have been given, and how many tasks then closed."""

    low: float
    high: float
    actual: int


class CountScore(msgspec.Struct):
    """Where the counts fell, as shares of the trials."""

    trials: int
    below: float
    within: float
    above: float


def count_score(trials: Sequence[CountTrial]) -> CountScore | None:
    """Score the trials. A count at either end of its range lies within it."""
    if not trials:
        return None
    below = sum(trial.actual < trial.low for trial in trials) / len(trials)
    above = sum(trial.actual > trial.high for trial in trials) / len(trials)
    return CountScore(len(trials), round(below, 4), round(1 - below - above, 4), round(above, 4))


def count_trials(history: History, team: Team, today: date) -> Iterator[CountTrial]:
    """Forecast the next 30 days from the end of each of some past days."""
    records = [record for record in history.own if record.counts]
    closings = sorted(record.closed for record in records if record.closed)
    still_open = sum(map(is_open_work, records))
    for origin in _origins(closings, today):
        past = [record.before(origin + timedelta(1)) for record in records]
        days = Workdays(team.calendar, origin)
        rate = throughput.learn_throughput(past, days)
        assert rate
        last_day = origin + timedelta(PERIOD_DAYS)
        counts = rate.counts_in(days.end_of(last_day), _SCORES, throughput.FITTED)
        closed = bisect_right(closings, origin)
        if not any(record.added for record in records):  # no more can close than were open
            counts = np.minimum(counts, still_open + len(closings) - closed)
        low, _, high = counts.tolist()
        yield CountTrial(low, high, bisect_right(closings, last_day) - closed)


def _origins(closings: Sequence[date], today: date) -> list[date]:
    """Choose evenly spaced days up to the last closing. The calendar picks them, not the work."""
    if len(closings) < throughput.FEWEST_CLOSINGS:
        return []
    first = closings[throughput.FEWEST_CLOSINGS - 1]
    span = min((closings[-1] - first).days, (today - first).days - PERIOD_DAYS)
    stride = max(math.ceil((span + 1) / _MOST_TRIALS), _WEEK)
    return [first + timedelta(days) for days in range(0, span + 1, stride)]
