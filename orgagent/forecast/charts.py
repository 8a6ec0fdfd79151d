"""The data of the burn-up and Gantt charts. `commands.render` draws them."""

from collections import Counter
from collections.abc import Iterator, Set
from datetime import date
from typing import NamedTuple

import numpy as np

from orgagent.forecast.forecaster import quantiles
from orgagent.forecast.outlook import Dates, Outlook
from orgagent.forecast.simulation import Samples
from orgagent.forecast.step_facts import deadline_of
from orgagent.plan.task import Task

_CRITICAL = 0.5  # a bar is marked if its task is on the critical path in this share of samples
_FAN_LEVELS = (0.05, 0.2, 0.5, 0.8, 0.95)
_FAN_ROWS = 60


class FanRow(NamedTuple):
    """When a number of finished tasks is likely to be reached."""

    tasks: int
    days: list[date]  # P5, P20, P50, P80 and P95


class BurnUp(NamedTuple):
    """Finished tasks and all tasks over time, and a fan chart of what is to come."""

    title: str
    today: date
    done: list[tuple[date, int]]  # tasks, by the end of each day on which that changed
    total: list[tuple[date, int]]
    fan: list[FanRow]
    finish: Dates
    deadline: date | None


class Bar(NamedTuple):
    """One task in a Gantt chart, from its median start to its median end."""

    title: str
    people: str
    start: date
    end: date
    late: date  # its P95
    critical: bool
    deadline: date | None


class Gantt(NamedTuple):
    """The open tasks in the order of their start."""

    title: str
    today: date
    bars: list[Bar]
    left_out: int  # tasks that have no bar
    finish: Dates
    deadline: date | None


def _public_name(task: Task) -> str:
    """Hide a private title, since a chart is made to be passed on."""
    return "a private task" if task in task.file.unquotable else task.name


def _title_and_deadline(outlook: Outlook) -> tuple[str, date | None]:
    if len(outlook.scope) > 1:
        return "All plans", None
    goal = outlook.scope[0]
    parts = [child for child in goal.children if child in outlook.project.ends]
    if not goal.level and len(parts) == 1:  # a file with one top-level headline
        goal = parts[0]
    return _public_name(goal), deadline_of(goal)


def burn_up(outlook: Outlook, samples: Samples, dropped: Set[int]) -> BurnUp:
    """Chart the scope without the `dropped` steps. What has no date counts from the first day."""
    today = outlook.today
    work = [index for index in outlook.work if index not in dropped]
    open_tasks = {outlook.project.tasks[index] for index in work}
    is_whole = outlook.is_whole
    closed = []
    added = []
    for record in outlook.history.own:
        if not record.counts or not (is_whole or outlook.holds(record.task)):
            continue
        if record.delivered:
            closed.append(record.closed)
        if record.added and (record.delivered or record.task in open_tasks):
            added.append(record.added)
    first = min([today, *filter(None, closed)])
    undated = len(closed) + len(work) - len(added)
    fan = [FanRow(len(closed), [today] * len(_FAN_LEVELS))]
    fan += _fan(samples, work, done=len(closed))
    title, deadline = _title_and_deadline(outlook)
    return BurnUp(
        title=title,
        today=today,
        done=_running_total([day or first for day in closed], first, today),
        total=_running_total(added + [first] * undated, first, today),
        fan=fan,
        finish=outlook.finish(samples),
        deadline=deadline,
    )


def _fan(samples: Samples, work: list[int], done: int) -> Iterator[FanRow]:
    if not work:
        return
    # Row n holds when each sample finishes its next n + 1 tasks, whichever those are.
    times = np.sort(samples.ends(work), axis=0)
    rows = np.linspace(0, len(work) - 1, _FAN_ROWS).round().astype(int)
    for row in np.unique(rows).tolist():
        levels = np.quantile(times[row], _FAN_LEVELS, method="inverted_cdf")
        days = list(filter(None, map(samples.days.day_ending, levels.tolist())))
        if len(days) == len(_FAN_LEVELS):
            yield FanRow(done + row + 1, days)


def _running_total(days: list[date], first: date, last: date) -> list[tuple[date, int]]:
    counts = Counter(max(day, first) for day in days)
    points = []
    total = 0
    for day in sorted({first, last, *counts}):
        total += counts[day]
        points.append((day, total))
    return points


def gantt(outlook: Outlook, samples: Samples, dropped: Set[int], most: int) -> Gantt:
    """Chart up to `most` tasks: the most critical, and among equals the longest."""
    criticality = samples.criticality(outlook.targets).tolist()
    sizes = outlook.forecaster.typical_sizes
    work = [index for index in outlook.work if index not in dropped]
    work.sort(key=lambda index: (-round(criticality[index], 1), -sizes[index]))
    starts = {index: float(np.median(samples.start(index))) for index in work[:most]}
    bars = []
    for index in sorted(starts, key=lambda index: (starts[index], index)):
        p50, _, p95 = quantiles(samples.finish([index]))
        start = samples.days.day_starting(starts[index])
        end = samples.days.day_ending(p50)
        if not start or not end:
            continue
        end = max(start, end)
        task = outlook.project.tasks[index]
        people = ""
        if task not in task.file.unquotable:
            people = ", ".join(filter(None, outlook.project.steps[index].people))
        bar = Bar(
            title=_public_name(task),
            people=people,
            start=start,
            end=end,
            late=samples.days.day_ending(p95) or end,
            critical=criticality[index] >= _CRITICAL,
            deadline=deadline_of(task),
        )
        bars.append(bar)
    title, deadline = _title_and_deadline(outlook)
    return Gantt(
        title=title,
        today=outlook.today,
        bars=bars,
        left_out=len(work) - len(bars),
        finish=outlook.finish(samples),
        deadline=deadline,
    )
