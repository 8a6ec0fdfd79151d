"""Backtesting: forecast from what was known on past days, and see how often the ranges held."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from operator import attrgetter
from typing import NamedTuple

import msgspec
import numpy as np

from orgagent.forecast.forecaster import QUANTILE_LEVELS, Forecaster, quantiles
from orgagent.forecast.history import History
from orgagent.forecast.project import is_wanted
from orgagent.forecast.step_facts import ProjectStep
from orgagent.forecast.task_history import TaskHistory
from orgagent.forecast.throughput import FEWEST_CLOSINGS
from orgagent.forecast.workdays import Floats
from orgagent.plan.team import Team

_LEVELS = np.array(QUANTILE_LEVELS)
_TOLERANCE = 1e-6
_BATCH = 10  # tasks in one trial of effort
_SMALL_BATCH = 3
_SHORT_HISTORY = 60  # with fewer tasks than this, the batches are small
_MOST_EFFORT_TRIALS = 100
_MOST_DATE_TRIALS = 10
_FEWEST_TASKS_AHEAD = 2
_FEWEST_CLOSING_DAYS = 3


class Trial(NamedTuple):
    """One past forecast, with its outcome."""

    forecast: Sequence[float]  # P50, P80 and P95
    simple: float  # what the naive method would have said
    actual: float


class BacktestScore(msgspec.Struct):
    """How well the forecasts did, and how well the naive method did on the same trials."""

    trials: int
    held: dict[str, float]  # the share of outcomes within each of p50, p80 and p95
    loss: float  # the mean pinball loss of the logarithm
    error: float  # the factor by which P50 was off, as a geometric mean
    simple_held: float
    simple_loss: float
    simple_error: float


class ForecastOrigin(NamedTuple):
    """A past day to forecast from."""

    today: date
    closed: int  # tasks until then
    ahead: list[TaskHistory]  # the tasks that have closed since
    left_open: list[TaskHistory]  # those that were open then, and still are
    first: date  # of all the closings
    last: date


class _DatedTask(NamedTuple):
    day: date
    record: TaskHistory


def score(trials: Sequence[Trial]) -> BacktestScore | None:
    """Score the trials on a log scale, so that large and small ones count alike."""
    if not trials:
        return None
    actual = np.log([[trial.actual] for trial in trials])
    residuals = actual - np.log([trial.forecast for trial in trials])
    naive_residuals = actual - np.log([[trial.simple] for trial in trials])
    p50, p80, p95 = _coverage(residuals)
    return BacktestScore(
        trials=len(trials),
        held={"p50": p50, "p80": p80, "p95": p95},
        loss=_pinball_loss(residuals),
        error=_error_factor(residuals),
        simple_held=_coverage(naive_residuals)[0],
        simple_loss=_pinball_loss(naive_residuals),
        simple_error=_error_factor(naive_residuals),
    )


def _coverage(residuals: Floats) -> list[float]:
    held = residuals <= _TOLERANCE
    shares: list[float] = held.mean(axis=0).round(4).tolist()
    return shares


def _pinball_loss(residuals: Floats) -> float:
    losses = np.maximum(_LEVELS * residuals, (_LEVELS - 1) * residuals)
    return round(float(losses.mean()), 5)


def _error_factor(residuals: Floats) -> float:
    from_median = np.abs(residuals[:, 0])
    return round(math.exp(from_median.mean()), 2)


def effort_trial(batch: Sequence[TaskHistory], past: History, team: Team, today: date) -> Trial:
    """Forecast the total work of some tasks. The naive method adds up their estimates."""
    steps = [ProjectStep([], record.people, record.estimate) for record in batch]
    forecaster = Forecaster(steps, past, team, today)
    return Trial(
        forecast=quantiles(forecaster.sizes.sum(axis=0)),
        simple=sum(record.estimate or 0 for record in batch),
        actual=sum(record.spent for record in batch),
    )


def effort_trials(history: History, team: Team) -> Iterator[Trial]:
    """Forecast each batch of estimated and clocked tasks, on the day when its first was begun."""
    begun = []
    for record in filter(_is_measured, history.own):
        if record.delivered:
            begun.append(_DatedTask(min(record.active_days), record))
    begun.sort(key=attrgetter("day"))
    size = _SMALL_BATCH if len(begun) < _SHORT_HISTORY else _BATCH
    measured = History(list(filter(_is_measured, history.everything)), others={})
    # The first batch has nothing before it to learn from.
    offsets = range(size, len(begun) - size + 1, size)
    for offset in offsets[-_MOST_EFFORT_TRIALS:]:
        day = begun[offset].day
        batch = [each.record for each in begun[offset : offset + size]]
        yield effort_trial(batch, measured.before(day), team, day)


def _is_measured(record: TaskHistory) -> bool:
    return bool(record.closed and record.estimate and record.spent)


def date_trials(history: History, team: Team) -> Iterator[Trial]:
    """Forecast, from days after a closing, the working days for all that has closed since.

    They are forecast as a milestone is, among the other tasks that were open. The naive method
    assumes that tasks go on closing at their mean rate.
    """
    for origin in date_origins(history):
        steps = [_step_as_of(record, origin.today) for record in origin.ahead + origin.left_open]
        asked = range(len(origin.ahead))
        past = history.before(origin.today)
        forecaster = Forecaster(steps, past, team, origin.today, focus=set(asked))
        finish = forecaster.run(traced=False).finish(asked)
        elapsed = -forecaster.days.start_of(origin.first)
        yield Trial(
            forecast=list(map(_whole_days, quantiles(finish))),
            simple=_whole_days(len(asked) * elapsed / origin.closed),
            actual=_whole_days(forecaster.days.end_of(origin.last)),
        )


def date_origins(history: History) -> Iterator[ForecastOrigin]:
    """Choose evenly spread days to forecast from, each the day after a closing."""
    closings = []
    for record in history.own:
        if record.counts and record.closed:
            closings.append(_DatedTask(record.closed, record))
    closings.sort(key=attrgetter("day"))
    closed_by_day = {each.day: count for count, each in enumerate(closings, 1)}
    counts = list(closed_by_day.values())[_FEWEST_CLOSING_DAYS - 1 :]
    most = len(closings) - _FEWEST_TASKS_AHEAD
    usable = [count for count in counts if FEWEST_CLOSINGS <= count <= most]
    stride = max(math.ceil(len(usable) / _MOST_DATE_TRIALS), 1)
    still_open = list(filter(is_open_work, history.own))
    for count in usable[::stride]:
        today = closings[count - 1].day + timedelta(1)
        yield ForecastOrigin(
            today=today,
            closed=count,
            ahead=[each.record for each in closings[count:]],
            left_open=[record for record in still_open if (record.added or date.min) < today],
            first=closings[0].day,
            last=closings[-1].day,
        )


def is_open_work(record: TaskHistory) -> bool:
    """Whether it is one task that is still to be done, and not put off to someday."""
    if record.closed or not (record.counts and record.task.is_open):
        return False
    return all(map(is_wanted, record.task.lineage()))


def _step_as_of(record: TaskHistory, today: date) -> ProjectStep:
    clocked = sum(minutes for day, minutes in record.clocks if day < today)
    return ProjectStep([], record.people, record.estimate, clocked)


def _whole_days(time: float) -> int:
    return max(math.ceil(time), 1)
