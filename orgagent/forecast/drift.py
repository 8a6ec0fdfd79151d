"""The distance between what was forecast and what happened, in the forecast's own standard deviations."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from statistics import median
from typing import NamedTuple

import msgspec
import numpy as np

from orgagent.forecast.baselines import LEVELS, Baseline, Level, Work, label
from orgagent.forecast.forecaster import Forecaster
from orgagent.forecast.history import History, TaskHistory
from orgagent.forecast.outlook import Dates, Outlook, dates_of
from orgagent.forecast.project import ProjectStep
from orgagent.forecast.workdays import Floats

_EASING = 0.7  # a level is left only when the distance falls to this share of where it begins
_NOISE = 0.1  # in each logarithm: what no simulation can know
_MONTH = 21  # working days


class DriftComponent(msgspec.Struct):
    """One of the three things that can drift."""

    name: str
    expected: float
    actual: float
    unit: str
    deviations: float  # above zero is worse


class Drift(NamedTuple):
    since: date
    distance: float
    worse: float  # the distance in the parts that are worse than forecast
    parts: list[DriftComponent]
    forecast: Dates  # as of the baseline


class _Measure(NamedTuple):
    name: str
    unit: str
    simulated: Floats
    actual: float
    offset: float  # added before the logarithm is taken
    noise: float = _NOISE


def level_of(drift: Drift, thresholds: Sequence[float], before: Level) -> Level:
    """Good news calls for no new plan, so it is small at most."""
    held = LEVELS.index(before)
    limits = [
        limit * (_EASING if number <= held else 1) for number, limit in enumerate(thresholds, 1)
    ]
    return LEVELS[max(sum(drift.worse >= limit for limit in limits), drift.distance >= limits[0])]


class _Outcome:
    """What has become of the baseline's tasks."""

    def __init__(self, work: Work, now: Work, history: History, since: date) -> None:
        then, self.open = (
            [i for i, step in enumerate(each.steps) if step.people] for each in (work, now)
        )
        still: dict[str, list[ProjectStep]] = defaultdict(list)
        for name, index in zip(now.labels, self.open, strict=True):
            still[name].append(now.steps[index])
        closed: dict[str, list[TaskHistory]] = defaultdict(list)
        for record in sorted(history.own, key=lambda record: record.closed or date.min):
            if record.delivered and (record.closed or since) >= since:
                closed[label(record.task)].append(record)
        self.finished: dict[int, TaskHistory] = {}
        self.going: dict[int, ProjectStep] = {}
        for name, index in reversed(list(zip(work.labels, then, strict=True))):
            if still[name]:
                self.going[index] = still[name].pop()
            elif closed[name]:
                self.finished[index] = closed[name].pop()
        wholes = {record.task for record in self.finished.values()}
        self.unplanned = [  # added and finished since
            record
            for records in closed.values()
            for record in records
            if record.counts
            and (record.closed or since) > since
            and wholes.isdisjoint(record.task.lineage())
        ]


def measure(outlook: Outlook, baseline: Baseline, present: Baseline) -> Drift:
    """Make the forecast that the baseline's day would have given, and compare it with today."""
    work, now = baseline.work, present.work
    past = outlook.history.before(baseline.day)
    then = Forecaster(work.steps, past, outlook.team, baseline.day, share=outlook.stated_share)
    futures, outcome = then.run(), _Outcome(work, now, outlook.history, baseline.day)
    elapsed = then.days.start_of(outlook.today)
    estimates = (
        [minutes / 60 for step in work.steps if (minutes := step.minutes)]
        if then.method == "effort"
        else []
    )
    usual = median(estimates) if estimates else 1

    def size(minutes: float | None) -> float:
        return minutes / 60 if estimates and minutes else usual

    sizes = np.array([size(work.steps[index].minutes) for index in then.work])
    done = sum(size(work.steps[index].minutes) for index in outcome.finished)
    done += sum(size(record.estimate) for record in outcome.unplanned)
    left = sum(size(now.steps[index].minutes) for index in outcome.open)
    measures = [
        _schedule(futures.ends(then.work), sizes, done, elapsed)
        if then.method != "none" and left
        else None,
        _effort(then, outcome) if then.method == "effort" else None,
        _scope(then, sizes, done + left, elapsed, "hours" if estimates else "tasks"),
    ]
    forecast = dates_of(futures.finish(then.work), then.days) if then.method != "none" else Dates()
    return _distance(baseline.day, [each for each in measures if each], forecast)


def _schedule(ends: Floats, sizes: Floats, done: float, elapsed: int) -> _Measure:
    """The working days that this much progress should have taken. Any time until the next task ends is on time."""
    order = ends.argsort(axis=0)
    times, progress = np.take_along_axis(ends, order, 0), sizes[order].cumsum(axis=0)

    def reaching(amount: float) -> Floats:
        rows = np.minimum((progress < amount).sum(axis=0), len(sizes) - 1)
        reached: Floats = times[rows, np.arange(len(rows))] * max(amount / sizes.sum(), 1)
        return reached

    last, following = reaching(done - 1e-6) * (done > 0), reaching(done + 1e-6)
    ahead = elapsed + 1 < np.median(last)
    actual = elapsed + 1 if ahead else max(elapsed, float(np.median(following)))
    if not ahead and elapsed < actual:  # on time: shown as the days that have passed
        following, actual = following * (elapsed / actual), elapsed
    return _Measure(
        "schedule",
        "working days for this much progress",
        last if ahead else following,
        actual,
        1,
        math.hypot(_NOISE, 0.5 / (1 + elapsed)),
    )


def _effort(then: Forecaster, outcome: _Outcome) -> _Measure | None:
    """The hours clocked on what was finished, and on open tasks that have already run over."""
    spent = {
        index: record.spent - then.steps[index].clocked
        for index, record in outcome.finished.items()
    }
    for index, step in outcome.going.items():
        if (minutes := step.clocked - then.steps[index].clocked) > then.typical[index]:
            spent[index] = minutes
    if not (spent := {index: minutes for index, minutes in spent.items() if minutes > 0}):
        return None
    return _Measure(
        "effort", "hours", then.sizes[list(spent)].sum(axis=0) / 60, sum(spent.values()) / 60, 0.25
    )


def _scope(then: Forecaster, sizes: Floats, total: float, elapsed: int, unit: str) -> _Measure:
    """All the work, done or not. Tasks are expected to go on being added as they were."""
    rate, usual = then.throughput, float(np.median(sizes))
    added: Floats = np.zeros(then.count)
    if rate and not then.borrowed:
        count = sum(
            record.added > rate.since
            for record in then.history.own
            if record.counts and record.added
        )
        chance = np.random.default_rng(then.team.settings.seed)
        added = (
            chance.poisson(
                chance.gamma(count, size=then.count) * elapsed / -then.days.start_of(rate.since)
            )
            * 1.0
        )
    noise = math.hypot(_NOISE * math.sqrt(1 + elapsed / _MONTH), usual / 2 / sizes.sum())
    return _Measure("scope", unit, sizes.sum() + added * usual, total, usual / 100, noise)


def _distance(since: date, measures: list[_Measure], forecast: Dates) -> Drift:
    """Mahalanobis's: a delay that an overrun explains counts once, and not twice."""
    simulated = np.array([np.log(each.simulated + each.offset) for each in measures])
    misses = np.log([each.actual + each.offset for each in measures]) - np.median(simulated, axis=1)
    covariance = np.atleast_2d(np.cov(simulated)) + np.diag([each.noise**2 for each in measures])

    def over(chosen: np.ndarray) -> float:
        return math.sqrt(
            misses[chosen] @ np.linalg.solve(covariance[np.ix_(chosen, chosen)], misses[chosen])
        )

    parts = [
        DriftComponent(
            each.name,
            round(float(np.median(each.simulated)), 1),
            round(each.actual, 1),
            each.unit,
            round(miss, 1) + 0,
        )
        for each, miss in zip(
            measures, (misses / np.sqrt(covariance.diagonal())).tolist(), strict=True
        )
    ]
    return Drift(since, over(np.abs(misses) > 1e-4), over(misses > 1e-4), parts, forecast)
