"""Replay the history: forecast from what was known at the time, and see how often the ranges held."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import msgspec
import numpy as np

from orgagent.forecast import pace
from orgagent.forecast.forecaster import Forecaster, quantiles
from orgagent.forecast.history import History, TaskHistory
from orgagent.forecast.project import ProjectStep
from orgagent.forecast.workdays import Workdays
from orgagent.plan.team import Team

LEVELS = np.array([0.5, 0.8, 0.95])
_BUNDLE, _SMALL_BUNDLE, _MANY = 10, 3, 60
_ORIGINS, _MOST_BUNDLES = 10, 100
_FEWEST_AHEAD = 2


class Trial(NamedTuple):
    forecast: Sequence[float]  # P50, P80 and P95
    simple: float  # what the plain method would have said
    actual: float


class BacktestScore(msgspec.Struct):
    trials: int
    held: dict[str, float]  # the share of outcomes within each of p50, p80 and p95
    loss: float  # the mean pinball loss of the logarithm
    error: float  # the factor by which P50 was off, as a geometric mean
    simple_held: float
    simple_loss: float
    simple_error: float


def score(trials: Sequence[Trial]) -> BacktestScore | None:
    if not trials:
        return None
    actual = np.log([[trial.actual] for trial in trials])
    ours, simple = (
        actual - np.log([trial.forecast for trial in trials]),
        actual - np.log([[t.simple] for t in trials]),
    )

    def loss(misses: np.ndarray) -> float:
        return round(float(np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean()), 5)

    def error(misses: np.ndarray) -> float:
        return round(math.exp(np.abs(misses[:, 0]).mean()), 2)

    held, simply = ((misses <= 1e-6).mean(axis=0).round(4).tolist() for misses in (ours, simple))
    shares = dict(zip(("p50", "p80", "p95"), held, strict=True))
    return BacktestScore(
        len(trials), shares, loss(ours), error(ours), simply[0], loss(simple), error(simple)
    )


def effort_trial(bundle: Sequence[TaskHistory], past: History, team: Team, today: date) -> Trial:
    """The total work of some tasks, beside the sum of their estimates."""
    forecaster = Forecaster(
        [ProjectStep([], record.people, record.estimate) for record in bundle], past, team, today
    )
    estimated, spent = (
        sum(record.estimate or 0 for record in bundle),
        sum(record.spent for record in bundle),
    )
    return Trial(quantiles(forecaster.sizes.sum(axis=0)), estimated, spent)


def effort_trials(history: History, team: Team) -> Iterator[Trial]:
    """Consecutive tasks that have an estimate and a clock, forecast on the day when the first of them was begun."""
    begun = [
        (min([record.closed, *(day for day, _ in record.clocks)]), record)
        for record in history.own
        if record.closed and record.delivered and record.estimate and record.spent
    ]
    begun.sort(key=lambda pair: pair[0])
    size = _BUNDLE if len(begun) >= _MANY else _SMALL_BUNDLE
    measured = History([r for r in history.everything if r.closed and r.estimate and r.spent], {})
    for first in range(size, len(begun) - size + 1, size)[-_MOST_BUNDLES:]:
        day, bundle = begun[first][0], [record for _, record in begun[first : first + size]]
        yield effort_trial(bundle, measured.before(day), team, day)


def date_trials(history: History, team: Team) -> Iterator[Trial]:
    """On days after a closing: the working days until all that has been closed since was, beside a constant rate."""
    closed = sorted(
        ((r.closed, r) for r in history.own if r.counts and r.closed), key=lambda pair: pair[0]
    )
    counts = {day: count for count, (day, _) in enumerate(closed, 1)}  # by the end of each day
    usable = [
        day
        for day, count in list(counts.items())[pace.FEWEST_CLOSING_DAYS - 1 :]
        if pace.FEWEST_CLOSINGS <= count <= len(closed) - _FEWEST_AHEAD
    ]
    for day in usable[:: math.ceil(len(usable) / _ORIGINS) or 1]:
        today, ahead = day + timedelta(1), [record for _, record in closed[counts[day] :]]
        steps = [
            ProjectStep(
                [], record.people, record.estimate, sum(m for d, m in record.clocks if d < today)
            )
            for record in ahead
        ]
        forecaster, days = (
            Forecaster(steps, history.before(today), team, today),
            Workdays(team.calendar, today),
        )
        if forecaster.method != "none":
            finish = forecaster.run().finish(range(len(steps)))
            constant = len(ahead) * -days.start_of(closed[0][0]) / counts[day]
            whole = [
                max(math.ceil(time), 1)
                for time in (*quantiles(finish), constant, days.end_of(closed[-1][0]))
            ]
            yield Trial(whole[:3], *whole[3:])
