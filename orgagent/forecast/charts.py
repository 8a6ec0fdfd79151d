"""What the pictures show, apart from how they are drawn."""

from collections import Counter
from collections.abc import Set
from datetime import date
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from orgagent.forecast.forecaster import quantiles
from orgagent.forecast.outlook import Dates, Outlook, deadline_of
from orgagent.forecast.simulation import Futures
from orgagent.plan.task import Task

CRITICAL = 0.5  # the share of futures in which a task on the critical path decides the date
_FAN_LEVELS = (0.05, 0.2, 0.5, 0.8, 0.95)
_FAN_ROWS = 60


class BurnUp(NamedTuple):
    title: str
    today: date
    done: list[tuple[date, int]]  # tasks, by the end of each day on which that changed
    total: list[tuple[date, int]]
    fan: list[
        tuple[int, list[date]]
    ]  # a number of tasks, and P5, P20, P50, P80 and P95 of when it is reached
    finish: Dates
    deadline: date | None


class Bar(NamedTuple):
    title: str
    people: str
    start: date
    end: date
    late: date  # its P95
    critical: bool
    deadline: date | None


class Gantt(NamedTuple):
    title: str
    today: date
    bars: list[Bar]
    left_out: int
    finish: Dates
    deadline: date | None


def _name(task: Task) -> str:
    """A picture is made to be passed on."""
    return "a private task" if task in task.file.unquotable else task.name


def _heading(outlook: Outlook) -> tuple[str, date | None]:
    if len(outlook.scope) > 1:
        return "All plans", None
    top = outlook.scope[0]
    tops = [child for child in top.children if child in outlook.project.ends]
    goal = tops[0] if not top.level and len(tops) == 1 else top
    return _name(goal), deadline_of(goal)


def burn_up(outlook: Outlook, futures: Futures, dropped: Set[int]) -> BurnUp:
    today, days = outlook.today, futures.days
    work = [index for index in outlook.work if index not in dropped]
    records = [
        r for r in outlook.history.own if r.counts and (outlook.is_whole or outlook.holds(r.task))
    ]
    past = [record for record in records if record.delivered]
    first = min([today, *(record.closed for record in past if record.closed)])
    still = {outlook.project.tasks[index] for index in work}
    added = [
        record.added
        for record in records
        if record.added and (record.delivered or record.task in still)
    ]
    done = _running([record.closed or first for record in past], first, today)
    total = _running([*added, *[first] * (len(past) + len(work) - len(added))], first, today)
    times = np.sort(futures.ends(work), axis=0)
    fan = [(len(past), [today] * len(_FAN_LEVELS))]
    for row in (
        np.unique(np.linspace(0, len(work) - 1, _FAN_ROWS).round().astype(int)).tolist()
        if work
        else ()
    ):
        reached = map(
            days.day_ending, np.quantile(times[row], _FAN_LEVELS, method="inverted_cdf").tolist()
        )
        if len(known := [day for day in reached if day]) == len(_FAN_LEVELS):
            fan.append((len(past) + row + 1, known))
    title, deadline = _heading(outlook)
    return BurnUp(title, today, done, total, fan, outlook.finish(futures), deadline)


def _running(days: list[date], first: date, last: date) -> list[tuple[date, int]]:
    counts = sorted(({first: 0, last: 0} | Counter(max(day, first) for day in days)).items())
    return list(
        zip((day for day, _ in counts), accumulate(count for _, count in counts), strict=True)
    )


def gantt(outlook: Outlook, futures: Futures, dropped: Set[int], most: int) -> Gantt:
    """Of too many tasks, those that most often decide the date are shown, and among equals the longest."""
    shares, typical, days = (
        futures.criticality(outlook.targets),
        outlook.forecaster.typical,
        futures.days,
    )
    work = [index for index in outlook.work if index not in dropped]
    bars = []
    for index in sorted(work, key=lambda index: (-round(float(shares[index]), 1), -typical[index]))[
        :most
    ]:
        task, (end, _, late) = outlook.project.tasks[index], quantiles(futures.finish([index]))
        start = float(np.median(futures.start(index)))
        if (first := days.day_starting(start)) and (last := days.day_ending(end)):
            people = (
                ""
                if task in task.file.unquotable
                else ", ".join(filter(None, outlook.project.steps[index].people))
            )
            last, critical = max(first, last), bool(shares[index] >= CRITICAL)
            bar = Bar(
                _name(task),
                people,
                first,
                last,
                days.day_ending(late) or last,
                critical,
                deadline_of(task),
            )
            bars.append((start, index, bar))
    title, deadline = _heading(outlook)
    shown = [bar for _, _, bar in sorted(bars)]
    return Gantt(
        title, outlook.today, shown, len(work) - len(shown), outlook.finish(futures), deadline
    )
