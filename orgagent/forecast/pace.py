"""How fast work gets done, learnt from history: hours a day, and time spent waiting.

Times are working days from the start of today, so those of the past are negative.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from orgagent.forecast.distribution import EmpiricalDistribution, lognormal_table
from orgagent.forecast.history import History
from orgagent.forecast.task_history import DailyWork, TaskHistory
from orgagent.forecast.workdays import Floats, Workdays

# Capacity
FEWEST_DAYS = 5  # with work recorded, before a capacity is learnt
_WINDOW = 60  # working days
_LONGEST_IDLE = 10  # working days without a record that count against the capacity
_WEEK = 5
_PRIOR_SHARE_WEIGHT = 300  # the assumption of equal shares counts as so many minutes
_OWN, _ENDED, _FIRST_COMPETING = range(3)  # the numbers of the plans that work went to

# Waiting
_PRIOR_WAIT = 5  # working days
_PRIOR_WAIT_SIGMA = 1.0


class Capacity(NamedTuple):
    """How much one person works."""

    minutes: float  # a working day, on all plans
    share: float  # of them that goes to this one
    days: int = 0  # of history; none if the figure is the configured one
    variation: float = 0  # the standard deviation of a week's work over its mean

    def sigma(self, minutes_ahead: float) -> float:
        """Return the standard deviation of the log rate over the work ahead.

        The past mean is uncertain, and so are the weeks to come.
        """
        if not self.days:
            return 0
        weekly = self.minutes * self.share * _WEEK
        weeks_ahead = max(minutes_ahead / weekly, 1)
        variance = self.variation**2 * (_WEEK / self.days + 1 / weeks_ahead)
        return math.sqrt(math.log1p(variance))


def capacities(history: History, days: Workdays, ratio: float, usual: float) -> dict[str, Capacity]:
    """Learn the capacity of each person who has recorded enough.

    A task that was finished with no clock counts as `ratio` times its estimate, or else, in our
    own plan, as `usual` minutes.
    """
    own = _work_by_person(history.own, ratio, usual, days.today)
    ended: dict[str, DailyWork] = {}
    competing: dict[str, list[DailyWork]] = defaultdict(list)
    for plan, other in history.others.items():
        for person, work in other.derived(_work_by_person, ratio, 0, days.today).items():
            if plan:
                competing[person].append(work)
            else:
                ended[person] = work
    found = {}
    for person in {*own, *ended, *competing}:
        by_plan = [own.get(person, []), ended.get(person, []), *competing[person]]
        if capacity := _capacity(by_plan, days):
            found[person] = capacity
    return found


def _work_by_person(
    records: Iterable[TaskHistory], ratio: float, usual: float, today: date
) -> dict[str, DailyWork]:
    work: dict[str, DailyWork] = defaultdict(list)
    for record in records:
        entries = record.clocks
        if record.closed and record.delivered and not record.spent:
            entries = [(record.closed, _likely_minutes(record, ratio, usual))]
        for day, minutes in entries:
            if minutes and day < today:
                for person in record.people:
                    work[person].append((day, minutes / len(record.people)))
    return work


def _likely_minutes(record: TaskHistory, ratio: float, usual: float) -> float:
    if record.estimate:
        return record.estimate * ratio
    parent = record.task.parent
    if not record.counts or (parent and "EFFORT" in parent.properties):
        return 0  # its subtasks or its parent account for the time
    return usual


def _capacity(by_plan: list[DailyWork], days: Workdays) -> Capacity | None:
    """Learn from one person's work on our own plan, on ended ones, and on each competing one."""
    entries = []
    for work in by_plan:
        entries += work
    dates, amounts = zip(*entries, strict=True)
    plans = np.repeat(np.arange(len(by_plan)), list(map(len, by_plan)))
    times = np.minimum(days.starts_of(dates), -1)
    minutes = np.array(amounts)

    end = min(0, times.max() + 1 + _LONGEST_IDLE)
    start = max(times.min(), end - _WINDOW)
    recent = times >= start
    daily = np.bincount(times[recent] - start, minutes[recent], end - start)
    if np.count_nonzero(daily) < FEWEST_DAYS:
        return None
    weekly = np.convolve(daily, np.ones(_WEEK), "valid")
    variation = max(weekly.std() / weekly.mean(), 1 / math.sqrt(len(daily)))

    # Before the plan was begun it could have no share, and the time of ended plans is free.
    if by_plan[_OWN]:
        recent &= times >= times[plans == _OWN].min()
    spent = np.bincount(plans[recent], minutes[recent], len(by_plan))
    competing = spent[_FIRST_COMPETING:]
    share = 1 / (1 + np.count_nonzero(competing))
    if by_plan[_OWN]:
        total = spent[_OWN] + competing.sum() + _PRIOR_SHARE_WEIGHT
        share = (spent[_OWN] + _PRIOR_SHARE_WEIGHT * share) / total
    return Capacity(
        minutes=float(daily.mean()),
        share=float(share),
        days=len(daily),
        variation=float(variation),
    )


class WaitingTime(NamedTuple):
    """How often and how long tasks wait for others, in working days."""

    distribution: EmpiricalDistribution
    observed: int  # past waits
    chance: float  # that a task has to wait at all
    median: float
    tables: dict[float, Floats]  # a cache of `time_left`

    def time_left(self, waited: float) -> Floats:
        """Return the table of the rest of a wait, given how long it has lasted."""
        if waited not in self.tables:
            table = self.distribution.table(above=waited) - waited
            if table[0] < 0:
                # A wait that has outlasted all others is likely to go on about as long again.
                table = lognormal_table(median=waited, sigma=1)
            self.tables[waited] = table
        return self.tables[waited]


def waiting(records: Sequence[TaskHistory], days: Workdays) -> WaitingTime:
    """Learn the waiting time from the logged changes of state."""
    starts = []
    ends = []
    for record in records:
        for start, end in record.waits:
            starts.append(start)
            ends.append(end)
    lengths = (days.starts_of(ends) - days.starts_of(starts)).astype(float)
    median = float(np.median(lengths)) if starts else _PRIOR_WAIT
    had_to_wait = [bool(record.waits) for record in records if record.counts and record.closed]
    return WaitingTime(
        distribution=EmpiricalDistribution(lengths, max(median, 1), _PRIOR_WAIT_SIGMA),
        observed=len(starts),
        chance=sum(had_to_wait) / (len(had_to_wait) + 1),
        median=median,
        tables={},
    )
