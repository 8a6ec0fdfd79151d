"""Do forecast dates and counts hold on real plans? This protocol was fixed before any fitting.

Plans. The public histories, and each other plan of the corpus that has five dated closings.

Moments. From the day when a plan's fifth closing is known to its last change, up to 12 evenly
spaced days on which it changed, and up to 12 days of a weekly grid, whatever happened on them. A
history is checked out as it was that evening. In a plan of the corpus, what was closed later is
reopened and what says it was added later is removed; undated later additions cannot be.

Three questions go to the product's own forecaster:

- Counts. At each moment with an open task: how many tasks will close in the next 30 days?
- Milestones. At each moment, up to four headlines (or the file) over two or more open tasks, asked
  as `forecast --task` does: when will nothing be open under it, later additions included? One that
  never finishes in the record, or whose tasks are cleared out or moved away, has no date to score.
  These are counted, and a second figure takes each whose P80 passed within the record as a miss.
- Backtests. `forecast --backtest` on each plan's whole record: when will as many tasks have closed
  as did close from then on?

Holding. A date holds if the finish is on or before it, and "never" always holds. Counts tie, above
all at zero, where the P50, the P80 and the outcome may all be the same. So a tie holds by the share
of the tied samples that lies below the quantile. The plain share, with ties as held, is given too.

Loss. The mean pinball loss at 50, 80 and 95%, on the logarithm of the working days, or of one plus
the count. "Never" counts as 100 years. Each trial has the same weight.

Peer. A constant rate: all the closings known at the moment, over the working days since the first.
Its one answer stands for all three quantiles. It gives the whole rate to the milestone asked about.

Fitting. The forecaster's constants are fitted anew for each repository, on all the others, to
milestones and backtests together and to counts. The form of its model was chosen on these same
plans and on others, so expect a little less elsewhere.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import product
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.measure import row
from benchmarks.replays import TEAM, Moment, all_moments, closings_in
from orgagent.forecast import throughput
from orgagent.forecast.backtest import date_origins, date_trials
from orgagent.forecast.closings import PERIOD_DAYS, closing_counts, gets_new_tasks
from orgagent.forecast.forecaster import QUANTILE_LEVELS, quantiles
from orgagent.forecast.history import History
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.throughput import BurstModel
from orgagent.forecast.workdays import Workdays

LEVELS = np.array(QUANTILE_LEVELS)
SCORES = np.array([NormalDist().inv_cdf(level) for level in QUANTILE_LEVELS])
NEVER = 26_000  # working days
# The values that a fit chooses from.
DATE_GRID = {
    "interleaving": np.arange(0.3, 1.01, 0.1),
    "slowing": np.arange(1, 4.01, 0.5),
    "fading": np.arange(0, 0.76, 0.15),
    "date_sigma": np.arange(1, 2.21, 0.1),
}
COUNT_GRID = {
    "persistence": np.arange(0.2, 1.01, 0.05),
    "cooling": np.arange(0, 0.51, 0.1),
    "count_sigma": np.arange(0.8, 2.01, 0.1),
}


class Outcome(NamedTuple):
    """One forecast against what happened. The sizes are logarithms."""

    forecast: np.ndarray  # P50, P80 and P95
    held: np.ndarray  # of each, with ties shared out
    peer: float
    actual: float


class Example(NamedTuple):
    """What a fit needs of a trial: the median and spread under a model, without sampling."""

    project: str
    forecast: Callable[[BurstModel], np.ndarray]
    actual: float


def pinball(residuals: np.ndarray) -> np.ndarray:
    return np.maximum(LEVELS * residuals, (LEVELS - 1) * residuals).mean(axis=-1)


def log_days(days: object) -> np.ndarray:
    return np.log(np.clip(np.ceil(days), 1, NEVER))


def constant_rate(moment: Moment) -> float:
    whole = Outlook(moment.forest, moment.forest.roots, TEAM, moment.today)
    closed = [each.closed for each in whole.history.everything if each.counts and each.closed]
    return len(closed) / max(-Workdays(TEAM.calendar, moment.today).start_of(min(closed)), 1)


def closed_in_period(moment: Moment) -> int:
    last_day = moment.today + timedelta(PERIOD_DAYS)
    return sum(moment.today < day <= last_day for day in closings_in(moment.record))


def count_outcome(moment: Moment) -> Outcome:
    outlook = Outlook(moment.forest, moment.forest.roots, TEAM, moment.today)
    last_day = moment.today + timedelta(PERIOD_DAYS)
    counts = closing_counts(outlook, last_day)
    actual = closed_in_period(moment)
    below = np.mean(counts < actual)
    tied = max(np.mean(counts == actual), 1e-9)
    held = np.clip((LEVELS - below) / tied, 0, 1)
    peer = constant_rate(moment) * outlook.forecaster.days.end_of(last_day)
    return Outcome(np.log1p(quantiles(counts)), held, math.log1p(peer), math.log1p(actual))


def count_example(moment: Moment) -> Example:
    outlook = Outlook(moment.forest, moment.forest.roots, TEAM, moment.today)
    rate = outlook.forecaster.throughput
    days = outlook.forecaster.days.end_of(moment.today + timedelta(PERIOD_DAYS))
    most = math.inf if gets_new_tasks(outlook) else len(outlook.work)

    def forecast(model: BurstModel) -> np.ndarray:
        return np.log1p(np.minimum(rate.counts_in(days, SCORES, model), most))

    return Example(moment.project, forecast, math.log1p(closed_in_period(moment)))


def date_outcome(forecast: Sequence[float], peer: float, actual: float) -> Outcome:
    held = log_days(forecast) >= log_days(actual)
    return Outcome(log_days(forecast), held, log_days(peer), log_days(actual))


def milestone_outcomes(moment: Moment, finished: bool) -> Iterator[Outcome]:
    """For a milestone that never finished, the outcome is the day after the record ends."""
    for milestone in moment.milestones:
        if bool(milestone.finished) == finished:
            outlook = Outlook(moment.forest, [milestone.task], TEAM, moment.today)
            samples = outlook.forecaster.run()
            peer = len(outlook.work) / constant_rate(moment)
            actual = samples.days.end_of(milestone.finished or moment.record_ends + timedelta(1))
            yield date_outcome(quantiles(samples.finish(outlook.targets)), peer, actual)


def date_example(
    project: str, rate: throughput.Throughput, tasks: int, open_tasks: int, actual: float
) -> Example:
    def forecast(model: BurstModel) -> np.ndarray:
        median = tasks / rate.per_day * rate.delay(tasks, open_tasks, model)
        return log_days(median * np.exp(rate.date_sigma(model) * SCORES))

    return Example(project, forecast, log_days(actual))


def milestone_examples(moment: Moment) -> Iterator[Example]:
    for task, finished in moment.milestones:
        outlook = Outlook(moment.forest, [task], TEAM, moment.today)
        if finished and outlook.forecaster.method == "throughput":
            forecaster = outlook.forecaster
            sizes = len(outlook.work), len(forecaster.work)
            actual = forecaster.days.end_of(finished)
            yield date_example(moment.project, forecaster.throughput, *sizes, actual)


def backtest_examples(project: str, history: History) -> Iterator[Example]:
    for trial in date_origins(history):
        days = Workdays(TEAM.calendar, trial.today)
        rate = throughput.learn_throughput(history.before(trial.today).own, days)
        tasks = len(trial.ahead)
        open_tasks = tasks + len(trial.left_open)
        yield date_example(project, rate, tasks, open_tasks, days.end_of(trial.last))


def fits(examples: Sequence[Example], grid: dict) -> Callable[[str | None], dict]:
    """Gives the values with the least loss, over all projects but the one that is named."""
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    actual = np.array([[example.actual] for example in examples])
    losses = []
    for choice in choices:
        model = throughput.FITTED._replace(**choice)
        losses.append(pinball(actual - [example.forecast(model) for example in examples]))

    def best(left_out: str | None) -> dict:
        counted = [example.project != left_out for example in examples]
        choice = choices[np.argmin(np.array(losses) @ counted)]
        return {name: round(float(value), 2) for name, value in choice.items()}

    return best


def percentages(shares: np.ndarray) -> str:
    return "/".join(f"{share * 100:.0f}" for share in shares) + "%"


def report(work: str, outcomes: Sequence[Outcome]) -> None:
    forecast, held, peer, actual = map(np.array, zip(*outcomes, strict=True))
    loss = pinball(actual[:, None] - forecast).mean()
    peer_loss = pinball((actual - peer)[:, None]).mean()
    ours = f"P50/P80/P95 held {percentages(held.mean(axis=0))}"
    plain = (actual[:, None] <= forecast).mean(axis=0)
    if not np.allclose(plain, held.mean(axis=0)):
        ours += f" ({percentages(plain)} with ties as held)"
    ours += f", loss {loss * 100:.1f}, {loss / peer_loss:.2f} of the peer's"
    row(f"{work}, {len(outcomes)} forecasts", ours, f"constant rate: loss {peer_loss * 100:.1f}")


def finish_dates(folder: Path) -> None:
    moments = all_moments(folder)
    # Each plan's whole record, once.
    records = {id(moment.record): (moment.project, moment.record) for moment in moments}.values()
    dated = [example for moment in moments for example in milestone_examples(moment)]
    for project, history in records:
        dated += backtest_examples(project, history)
    date_fit = fits(dated, DATE_GRID)
    count_fit = fits(list(map(count_example, moments)), COUNT_GRID)

    def without(project: str | None) -> BurstModel:
        return BurstModel(**date_fit(project), **count_fit(project))

    models = {project: without(project) for project, _ in records}
    counts, milestones, unfinished, backtests = [], [], [], []
    for moment in moments:
        with patch.object(throughput, "FITTED", models[moment.project]):
            counts.append(count_outcome(moment))
            milestones += milestone_outcomes(moment, finished=True)
            unfinished += milestone_outcomes(moment, finished=False)
    for project, history in records:
        with patch.object(throughput, "FITTED", models[project]):
            backtests += [date_outcome(*trial) for trial in date_trials(history, TEAM)]

    report("finish of a milestone", milestones)
    missed = sum(not outcome.held[1] for outcome in unfinished)
    kept = sum(outcome.held[1] for outcome in milestones)
    row(
        f"milestones that never finished, {len(unfinished)} forecasts",
        f"{missed} outlived their P80; with those as misses, "
        f"P80 held {kept / (len(milestones) + missed):.0%}",
    )
    report(f"tasks closed in {PERIOD_DAYS} days, {len(records)} public plans", counts)
    for is_active, days in ((True, "on days with a change"), (False, "on other days")):
        chosen = zip(counts, moments, strict=True)
        report(f"of those, {days}", [each for each, at in chosen if at.is_active == is_active])
    report("`forecast --backtest`, finish dates", backtests)
    row("the constants, fitted to all plans", without(None))


BENCHMARKS = (finish_dates,)
