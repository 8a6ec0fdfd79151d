"""Helpers for explaining why a task is blocked, urgent or next: quotes and deadlines."""

from collections.abc import Container, Iterator
from datetime import datetime
from itertools import islice

from orgagent.plan.calendar import END_OF_DAY, Calendar
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.explanation import Fact, at, name_of
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import brief
from orgagent.plan.task import Task
from orgagent.plan.timeline import timeline

_LONGEST_QUOTATION = 140  # characters
_MORE_OBSTACLES = 3  # to mention after the first


class PlanState:
    """A forest at one moment, with its dependencies and deadlines."""

    def __init__(self, forest: Forest, now: datetime, calendar: Calendar) -> None:
        self.forest = forest
        self.now = now
        self.calendar = calendar
        self.short_horizon = calendar.names[0]
        self.graph = forest.derived(DependencyGraph)
        self.timeline = timeline(forest, now, calendar)

    def deadline_chain(self, task: Task) -> list[Task]:
        """The task, those that pass its deadline on to it, and last the one that states it."""
        chain = {task: None}  # an ordered set
        cause = self.timeline.cause(task)
        while cause and cause not in chain:
            chain[cause] = None
            cause = self.timeline.cause(cause)
        return list(chain)

    def supports(
        self, task: Task, with_deadline: bool, named: Container[Task] = ()
    ) -> Iterator[Fact]:
        """Related facts: what it waits for besides the `named`, its deadline, and its waiters."""
        for holder, dependency in islice(self.graph.obstacles(task), 1, 1 + _MORE_OBSTACLES):
            if dependency.target and dependency.target not in named:
                yield Fact(f"it also waits for {name_of(dependency.target)}", at(holder))
        due = self.timeline.due(task)
        if due and with_deadline:
            source = self.deadline_chain(task)[-1]
            yield Fact(f"it must be done by {deadline_text(due)}", at(source))
        if waiters := self.graph.network.waiters.get(task):
            who = name_of(waiters[0])
            if len(waiters) > 1:
                who += f" and {len(waiters) - 1} more"
            yield Fact(f"finishing it lets {who} go ahead", at(waiters[0]))


def quotation(text: str) -> str:
    """The start of a note in parentheses, to append to a clause. Nothing for no note."""
    if not text:
        return ""
    return f" ({brief(text, _LONGEST_QUOTATION).rstrip('.')})"


def deadline_text(due: datetime) -> str:
    """A deadline's date, with its time of day if it has one."""
    if due.time() == END_OF_DAY:
        return str(due.date())
    return f"{due:%Y-%m-%d %H:%M}"
