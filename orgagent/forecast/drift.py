"""Drift: how far a plan is from its earlier forecast, in that forecast's standard deviations.

The forecast is made again from a baseline and the history up to its day. Schedule, effort and scope
are each compared with their samples, on a log scale. The three are combined as a Mahalanobis
distance, so a delay that an overrun explains counts once and not twice. The forecast for a plan
that moves in bursts is so wide that a stall hardly shows, so its pause is compared too.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from statistics import median
from typing import NamedTuple

import msgspec
import numpy as np

from orgagent.forecast.baselines import LEVELS, Baseline, Level, Work, label
from orgagent.forecast.experience import experience_of
from orgagent.forecast.forecaster import Forecaster
from orgagent.forecast.history import History, history_of
from orgagent.forecast.outlook import Dates, Outlook, dates_of
from orgagent.forecast.project import work_steps
from orgagent.forecast.step_facts import ProjectStep
from orgagent.forecast.task_history import TaskHistory
from orgagent.forecast.workdays import Floats
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.team import Team

_HYSTERESIS = 0.7  # a level is left only when the distance falls to this share of its threshold
_NOISE = 0.1  # in each logarithm: what no simulation can know
_MOST_DRAWS = 25_000_000  # samples times headlines
_FEWEST_SAMPLES = 250
_MONTH = 21  # working days
_PAUSE_NOISE = 0.3  # a pause that is twice the longest so far is small drift by itself
_SHORT_PAUSE = 10  # working days, which a holiday can explain
_EFFORT_OFFSET = 0.25  # hours
_TINY_PROGRESS = 1e-6
_TINY_RESIDUAL = 1e-4


class DriftComponent(msgspec.Struct):
    """One of the things that can drift."""

    name: str
    expected: float
    actual: float
    unit: str
    deviations: float  # above zero is worse


class Drift(NamedTuple):
    """A plan's distance from the forecast of one baseline."""

    since: date
    distance: float
    worse: float  # the distance in the parts that are worse than forecast
    parts: list[DriftComponent]
    forecast: Dates  # as of the baseline


class _Comparison(NamedTuple):
    """An observed quantity, with the samples that the forecast had for it."""

    name: str
    unit: str
    simulated: Floats
    actual: float
    offset: float  # added before the logarithm is taken
    noise: float = _NOISE


def level_of(drift: Drift, thresholds: Sequence[float], before: Level) -> Level:
    """Grade a drift, given its last level. Good news needs no new plan, so it is small at most."""
    limits = list(thresholds)
    for reached in range(LEVELS.index(before)):
        limits[reached] *= _HYSTERESIS
    passed = sum(drift.worse >= limit for limit in limits)
    if not passed and drift.distance >= limits[0]:
        return "small"
    return LEVELS[passed]


class _BaselineProgress:
    """What has become of the baseline's tasks, matched by label and keyed by their step in it."""

    def __init__(self, then: Work, now: Work, history: History, since: date) -> None:
        still_open: dict[str, list[ProjectStep]] = defaultdict(list)
        for name, index in zip(now.labels, work_steps(now.steps), strict=True):
            still_open[name].append(now.steps[index])
        closed: dict[str, list[TaskHistory]] = defaultdict(list)
        for record in sorted(history.own, key=lambda record: record.closed or date.min):
            if record.delivered and (not record.closed or record.closed >= since):
                closed[label(record.task)].append(record)

        self.finished: dict[int, TaskHistory] = {}
        self.unfinished: dict[int, ProjectStep] = {}
        # Of tasks with the same title, the last are taken to be the ones that are still open.
        planned = list(zip(then.labels, work_steps(then.steps), strict=True))
        for name, index in reversed(planned):
            if still_open[name]:
                self.unfinished[index] = still_open[name].pop()
            elif closed[name]:
                self.finished[index] = closed[name].pop()

        self.unplanned: list[TaskHistory] = []  # added and finished since
        finished_tasks = {record.task for record in self.finished.values()}
        for records in closed.values():
            for record in records:
                is_new = record.counts and record.closed and record.closed > since
                if is_new and finished_tasks.isdisjoint(record.task.lineage()):
                    self.unplanned.append(record)


def measure(outlook: Outlook, baseline: Baseline, now: Work) -> Drift:
    """Make the forecast that the baseline's day would have given, and compare it with today."""
    then = baseline.work
    eve = days_later(baseline.day, -1)
    forecaster = Forecaster(
        then.steps,
        history_of(outlook.forest, outlook.pool, outlook.team, eve),
        _with_affordable_samples(outlook),
        baseline.day,
        experience=experience_of(outlook.forest, outlook.team, eve),
        share=outlook.stated_share,
        limits=outlook.limits,
    )
    samples = forecaster.run(traced=False)
    progress = _BaselineProgress(then, now, outlook.history, baseline.day)
    elapsed = forecaster.days.start_of(outlook.today)

    # Work is measured in estimated hours, or where there are none, in tasks.
    estimates = []
    if forecaster.method == "effort":
        estimates = [step.minutes / 60 for step in then.steps if step.minutes]
    unit = "hours" if estimates else "tasks"
    usual = median(estimates or [1])

    def size(minutes: float | None) -> float:
        return minutes / 60 if estimates and minutes else usual

    sizes = np.array([size(then.steps[index].minutes) for index in forecaster.work])
    done = sum(size(then.steps[index].minutes) for index in progress.finished)
    done += sum(size(record.estimate) for record in progress.unplanned)
    left = sum(size(step.minutes) for step in now.steps if step.people)

    comparisons = []
    forecast = Dates()
    if forecaster.method != "none":
        forecast = dates_of(samples.finish(forecaster.work), forecaster.days)
        if left:
            comparisons.append(_schedule(samples.ends(forecaster.work), sizes, done, elapsed))
    if forecaster.method == "effort":
        comparisons += _effort(forecaster, progress)
    if forecaster.method == "throughput" and left and not done:
        comparisons += _stall(forecaster, outlook.history, elapsed)
    comparisons.append(_scope(forecaster, sizes, done + left, elapsed, unit))
    return _combine(baseline.day, comparisons, forecast)


def _with_affordable_samples(outlook: Outlook) -> Team:
    """Return the team with fewer samples for a huge forest, all of whose plans may be measured.

    A distance rests on a median and a variance, which need fewer samples than a P95 does.
    """
    settings = outlook.team.settings
    affordable = max(_MOST_DRAWS // outlook.forest.size, _FEWEST_SAMPLES)
    settings = msgspec.structs.replace(settings, futures=min(settings.futures, affordable))
    return outlook.team._replace(settings=settings)


def _schedule(ends: Floats, sizes: Floats, done: float, elapsed: float) -> _Comparison:
    """Compare the days that have passed with those that this much progress should have taken.

    This is earned schedule. Any time until the next task should have ended counts as on time.
    """
    # Tasks end in much the same order in every sample, and a stable sort is quick on such data.
    usual_order = ends[:, 0].argsort()
    ends = ends[usual_order]
    sizes = sizes[usual_order]
    order = ends.argsort(axis=0, kind="stable")
    progress = sizes[order].cumsum(axis=0)
    samples = np.arange(ends.shape[1])

    def time_to_reach(amount: float) -> Floats:
        ranks = np.minimum(np.count_nonzero(progress < amount, axis=0), len(sizes) - 1)
        beyond_plan = max(amount / sizes.sum(), 1)
        reached: Floats = ends[order[ranks, samples], samples] * beyond_plan
        return reached

    last_end = time_to_reach(done - _TINY_PROGRESS)
    next_end = time_to_reach(done + _TINY_PROGRESS)
    next_due = float(np.median(next_end))
    actual = elapsed
    if done > 0 and elapsed + 1 < np.median(last_end):  # early, even by the end of today
        simulated = last_end
        actual += 1
    elif elapsed < next_due:  # on time: shown as the days that have passed
        simulated = next_end * (elapsed / next_due)
    else:
        simulated = next_end
    noise = math.hypot(_NOISE, 0.5 / (1 + elapsed))  # a date is exact only to half a day
    unit = "working days for this much progress" if done else "working days with nothing finished"
    return _Comparison("schedule", unit, simulated, actual, offset=1, noise=noise)


def _stall(forecaster: Forecaster, now: History, elapsed: float) -> list[_Comparison]:
    """Compare the time since the last closing with the longest pause before, if it is longer."""
    rate = forecaster.throughput
    assert rate
    if not rate.is_bursty or rate.is_dormant or forecaster.uses_all_plans:
        return []
    last = max(record.closed or rate.last for record in now.own)
    pause = elapsed - forecaster.days.start_of(last)
    longest = max(rate.longest_pause, _SHORT_PAUSE)
    # A new baseline, as `--accept` makes, is given some time.
    if pause <= longest or elapsed < _SHORT_PAUSE:
        return []
    expected = np.full(forecaster.count, float(longest))
    unit = "working days with nothing closed"
    return [_Comparison("pause", unit, expected, pause, offset=0, noise=_PAUSE_NOISE)]


def _effort(forecaster: Forecaster, progress: _BaselineProgress) -> list[_Comparison]:
    """Compare the hours, if any, on finished tasks and on open ones that have already run over."""
    spent = {}
    for index, record in progress.finished.items():
        minutes = record.spent - forecaster.steps[index].clocked
        if minutes > 0:
            spent[index] = minutes
    for index, step in progress.unfinished.items():
        minutes = step.clocked - forecaster.steps[index].clocked
        if minutes > forecaster.typical_sizes[index]:
            spent[index] = minutes
    if not spent:
        return []
    simulated = forecaster.sizes[list(spent)].sum(axis=0) / 60
    actual = sum(spent.values()) / 60
    return [_Comparison("effort", "hours", simulated, actual, _EFFORT_OFFSET)]


def _scope(
    forecaster: Forecaster, sizes: Floats, total: float, elapsed: float, unit: str
) -> _Comparison:
    """Compare the amount of all work, done or not."""
    usual = float(np.median(sizes))
    simulated = sizes.sum() + _tasks_added(forecaster, elapsed) * usual
    # The noise grows with time, and is at least half of a task.
    noise = math.hypot(_NOISE * math.sqrt(1 + elapsed / _MONTH), usual / 2 / sizes.sum())
    return _Comparison("scope", unit, simulated, total, offset=usual / 100, noise=noise)


def _tasks_added(forecaster: Forecaster, elapsed: float) -> Floats:
    """Sample how many tasks would have been added, had they kept coming at their past rate."""
    throughput = forecaster.throughput
    if not throughput or forecaster.uses_all_plans:
        return np.zeros(forecaster.count)
    count = 0
    for record in forecaster.history.own:
        if record.counts and record.added and record.added > throughput.since:
            count += 1
    period = -forecaster.days.start_of(throughput.since)
    rng = np.random.default_rng(forecaster.team.settings.seed)
    expected = rng.gamma(count, size=forecaster.count) * elapsed / period
    return rng.poisson(expected).astype(float)


def _combine(since: date, comparisons: list[_Comparison], forecast: Dates) -> Drift:
    simulated = np.array([np.log(each.simulated + each.offset) for each in comparisons])
    actual = np.log([each.actual + each.offset for each in comparisons])
    residuals = actual - np.median(simulated, axis=1)
    noise = np.diag([each.noise**2 for each in comparisons])
    covariance = np.atleast_2d(np.cov(simulated)) + noise

    def mahalanobis(chosen: np.ndarray) -> float:
        block = covariance[np.ix_(chosen, chosen)]
        return math.sqrt(residuals[chosen] @ np.linalg.solve(block, residuals[chosen]))

    scores = residuals / np.sqrt(covariance.diagonal())
    parts = []
    for comparison, score in zip(comparisons, scores.tolist(), strict=True):
        part = DriftComponent(
            name=comparison.name,
            expected=round(float(np.median(comparison.simulated)), 1),
            actual=round(comparison.actual, 1),
            unit=comparison.unit,
            deviations=round(score, 1) + 0,  # adding zero turns -0.0 into 0.0
        )
        parts.append(part)
    return Drift(
        since=since,
        distance=mahalanobis(np.abs(residuals) > _TINY_RESIDUAL),
        worse=mahalanobis(residuals > _TINY_RESIDUAL),
        parts=parts,
        forecast=forecast,
    )
