"""How fast work gets done, learnt from history: hours a day, tasks a day, and time spent waiting."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from orgagent.forecast.distribution import Spread
from orgagent.forecast.history import History, TaskHistory
from orgagent.forecast.workdays import Floats, Workdays

FEWEST_DAYS = 5  # with work recorded, before a capacity is learnt
FEWEST_CLOSINGS, FEWEST_CLOSING_DAYS = 5, 3
_WINDOW = 60  # working days
_LONGEST_IDLE = 10  # working days without a record that count against the capacity
_WEEK = 5
_SHARE_WEIGHT = 300  # the assumption of equal shares counts as so many minutes
_CLOSING_DAYS = 40
_LONGEST_PAUSE = 260  # working days; after a year with no closing, the old rate says nothing
_BLOCK = 4  # days with closings; the rates of successive blocks show how much the rate wanders
_WANDER = 0.6  # of the log rate, before there are blocks to compare
_HALF_LIFE = 20  # days with closings
_USUAL_WAIT, _WAIT_SIGMA = 5, 1.0  # working days, before there is any history

_Work = list[tuple[date, float]]


class Capacity(NamedTuple):
    minutes: float  # a working day, on all plans
    share: float  # of them that goes to this one
    days: int = 0  # of history; none if the figure is the configured one
    unevenness: float = 0  # the standard deviation of a week's work over its mean

    def sigma(self, minutes_ahead: float) -> float:
        """Of the log rate over the work ahead: the mean is uncertain, and so are the weeks to come."""
        if not self.days:
            return 0
        weeks_ahead = max(minutes_ahead / (self.minutes * self.share * _WEEK), 1)
        return math.sqrt(math.log1p(self.unevenness**2 * (_WEEK / self.days + 1 / weeks_ahead)))


def capacities(history: History, days: Workdays, ratio: float, usual: float) -> dict[str, Capacity]:
    """Of those who have recorded enough. A task that was finished with no clock counts at its likely size."""
    own = _work(history.own, ratio, usual, days.today)
    others = {
        plan: _work(records, ratio, 0, days.today) for plan, records in history.others.items()
    }
    found = {}
    for person in {person for work in (own, *others.values()) for person in work}:
        rivals = [work[person] for plan, work in others.items() if plan and person in work]
        if capacity := _capacity(
            own.get(person, []), rivals, others.get(None, {}).get(person, []), days
        ):
            found[person] = capacity
    return found


def _work(
    records: Iterable[TaskHistory], ratio: float, usual: float, today: date
) -> dict[str, _Work]:
    work: dict[str, _Work] = defaultdict(list)
    for record in records:
        entries = record.clocks
        if record.closed and record.delivered and not record.spent:
            covered = not record.counts or (
                record.task.parent and "EFFORT" in record.task.parent.properties
            )
            entries = [
                (
                    record.closed,
                    record.estimate * ratio if record.estimate else 0 if covered else usual,
                )
            ]
        for day, minutes in entries:
            for person in record.people if minutes and day < today else ():
                work[person].append((day, minutes / len(record.people)))
    return work


def _capacity(own: _Work, rivals: list[_Work], ended: _Work, days: Workdays) -> Capacity | None:
    sources = [own, ended, *rivals]
    source = np.repeat(np.arange(len(sources)), [len(work) for work in sources])
    dates, amounts = zip(*(entry for work in sources for entry in work), strict=True)
    times, minutes = np.minimum(days.starts_of(dates), -1), np.array(amounts)
    end = min(0, times.max() + 1 + _LONGEST_IDLE)
    start = max(times.min(), end - _WINDOW)
    recent = times >= start
    daily = np.bincount(times[recent] - start, minutes[recent], end - start)
    if np.count_nonzero(daily) < FEWEST_DAYS:
        return None
    weeks = np.convolve(daily, np.ones(_WEEK), "valid")
    # Before the plan was begun it could have no share, and the time of plans that have ended is free.
    since = max(start, times[source == 0].min()) if own else start
    spent = np.bincount(source[times >= since], minutes[times >= since], len(sources))
    equal = 1 / (1 + np.count_nonzero(spent[2:]))
    share = (
        (spent[0] + _SHARE_WEIGHT * equal) / (spent[0] + spent[2:].sum() + _SHARE_WEIGHT)
        if own
        else equal
    )
    unevenness = max(weeks.std() / weeks.mean(), 1 / math.sqrt(len(daily)))
    return Capacity(float(daily.mean()), float(share), len(daily), float(unevenness))


class Throughput(NamedTuple):
    """The working days from each closing of a task to the next."""

    gaps: Floats
    weights: Floats
    sigma: float  # of the log rate to come
    freedom: (
        int  # how well `sigma` is known: with few blocks, a rate far from the past one is likelier
    )
    since: date
    closed: int  # after `since`

    @property
    def per_day(self) -> float:
        return float(1 / np.average(self.gaps, weights=self.weights))


def throughput(records: Sequence[TaskHistory], days: Workdays) -> Throughput | None:
    closed = sorted(record.closed for record in records if record.counts and record.closed)
    times, counts = (
        part[-_CLOSING_DAYS:] for part in np.unique(days.starts_of(closed), return_counts=True)
    )
    if (
        counts.sum() < FEWEST_CLOSINGS
        or len(times) < FEWEST_CLOSING_DAYS
        or -times[-1] > _LONGEST_PAUSE
    ):
        return None
    pauses, batches = np.diff(times).astype(float), counts[1:]
    since, total = closed[-int(counts.sum())], int(batches.sum())
    blocks = np.array_split(np.arange(len(pauses)), max(len(pauses) // _BLOCK, 1))
    changes = np.diff([math.log(pauses[block].sum() / batches[block].sum()) for block in blocks])
    wander = (_WANDER**2 + (changes**2).sum() / 2) / (1 + len(changes))
    if -times[-1] > pauses.max():  # the present pause is a gap too, and at least this long
        pauses, batches = np.append(pauses, min(-times[-1], pauses.sum())), np.append(batches, 1)
    gaps = np.zeros(batches.sum())
    gaps[np.cumsum(batches) - batches] = pauses
    weights = np.repeat(0.5 ** (np.arange(len(pauses))[::-1] / _HALF_LIFE), batches)
    sampling = math.log1p(pauses.var() / pauses.mean() ** 2 / len(pauses))
    return Throughput(
        gaps, weights / weights.sum(), math.sqrt(wander + sampling), 2 + len(changes), since, total
    )


class WaitingTime(NamedTuple):
    spread: Spread  # in working days
    spells: int
    chance: float  # that a task has to wait at all
    median: float


def waiting(records: Sequence[TaskHistory], days: Workdays) -> WaitingTime:
    spells = [spell for record in records for spell in record.waits]
    lengths = (
        days.starts_of([end for _, end in spells]) - days.starts_of([start for start, _ in spells])
    ) * 1.0
    finished = [bool(record.waits) for record in records if record.counts and record.closed]
    median = float(np.median(lengths)) if spells else _USUAL_WAIT
    chance = sum(finished) / (len(finished) + 1)
    return WaitingTime(Spread(lengths, max(median, 1), _WAIT_SIGMA), len(spells), chance, median)
