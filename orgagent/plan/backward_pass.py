"""Make each task inherit the deadlines and priorities of the tasks that wait for it.

This is the critical path method's backward pass. It is the second of the two passes by which
`timeline` works out how urgent each task is.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec

from orgagent.plan.durations import duration
from orgagent.plan.file_times import TaskDates
from orgagent.plan.network import Network
from orgagent.plan.planned_times import NEVER
from orgagent.plan.ranking import priority_rank
from orgagent.plan.task import Task

_MOST_UNBLOCKED = 10**6  # a cap: the count follows every path, so it can grow exponentially
_SECONDS_PER_DAY = 86400
_ONE_SECOND = timedelta(seconds=1)


class _Latest(msgspec.Struct):
    """What an event of the network passes on to those before it."""

    moment: datetime
    cause: Task  # the task that sets the moment
    unblocks: int
    priority_from: Task | None  # the waiting task with the highest stated priority


def pull_forward(dates: TaskDates, network: Network, hours_per_day: float) -> dict[Task, int]:
    """Make each task due in time for what waits on it, and as important.

    Return roughly how many tasks wait for each, directly or not.
    """
    unblocks = {}
    latest: list[_Latest | None] = [None] * len(network.successors)
    for event in network.order:
        number, is_finish = divmod(event, 2)
        task = network.tasks[number]
        # A successor is missing only in a cycle.
        later = filter(None, map(latest.__getitem__, network.successors[event]))
        latest[event] = passed = _combined(task, later, is_finish)
        if is_finish:
            unblocks[task] = passed.unblocks = min(passed.unblocks, _MOST_UNBLOCKED)
            _finish_in_time(dates, task, passed)
            continue
        passed.unblocks = min(passed.unblocks + 1, _MOST_UNBLOCKED)
        if source := dates.priority_from.get(task):
            passed.priority_from = _more_important(passed.priority_from, source)
        # A group takes no time beyond that of its subtasks. And guessing a length is costly,
        # so it is not done for a start that nothing comes before.
        is_preceded = task in network.waits or task.parent in network.children
        if passed.moment is not NEVER and is_preceded and not network.children[task]:
            days = duration(task, hours_per_day).minutes / (hours_per_day * 60)
            passed.moment = _days_before(passed.moment, days)
            passed.cause = task
    return unblocks


def _finish_in_time(dates: TaskDates, task: Task, needed: _Latest) -> None:
    """Give a task what later work needs of it, and add its own deadline to that."""
    due = dates.due.get(task, NEVER)
    if needed.moment < due:
        dates.pass_deadline(needed.cause, task, needed.moment)
    else:
        needed.moment = due
    needed.cause = task
    if needed.priority_from:
        _raise_priority(dates, task, needed.priority_from)


def _raise_priority(dates: TaskDates, task: Task, waiter: Task) -> None:
    if priority_rank(waiter) < priority_rank(dates.priority_from.get(task, task)):
        dates.priority_from[task] = waiter


def _combined(task: Task, later: Iterable[_Latest], is_finish: int) -> _Latest:
    """The most pressing of what follows an event.

    The counts of a finish's waiters add up. Those of a group's subtasks overlap, so they do not.
    """
    combined = _Latest(NEVER, task, 0, None)
    for each in later:
        if each.moment < combined.moment:
            combined.moment = each.moment
            combined.cause = each.cause
        if each.priority_from:
            combined.priority_from = _more_important(combined.priority_from, each.priority_from)
        if is_finish:
            combined.unblocks += each.unblocks
        elif each.unblocks > combined.unblocks:
            combined.unblocks = each.unblocks
    return combined


def _more_important(one: Task | None, other: Task) -> Task:
    if one is None or (one is not other and priority_rank(other) < priority_rank(one)):
        return other
    return one


def _days_before(moment: datetime, days: float) -> datetime:
    days = min(days, moment.toordinal() - 2)  # an absurd effort must not leave the calendar
    return moment - _ONE_SECOND * round(_SECONDS_PER_DAY * days)
