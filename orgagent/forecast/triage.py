"""For `replan --emergency`: find the work that essential tasks need, and what can be set aside."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orgagent.forecast.options import ESSENTIAL
from orgagent.forecast.project import FINISH, START, is_wanted
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.durations import duration
from orgagent.plan.failures import is_failing
from orgagent.plan.forest import Forest
from orgagent.plan.network import Network, NetworkEvent
from orgagent.plan.task import Task
from orgagent.plan.timeline import is_settled


class Triage(NamedTuple):
    """The open work, sorted by whether the essential tasks need it."""

    essential: list[Task]
    needed: set[Task]  # with the headlines above them
    failed_blockers: list[Task]  # they are needed but have failed, and there is no alternative
    parked: list[Task]  # the top of each branch


def triage(forest: Forest, scope: Sequence[Task], hours_per_day: float) -> Triage:
    """Find what the essential tasks need, and the rest of the scope, which can be parked."""
    # What is essential in another plan still needs what it needs in this one.
    essential = []
    for file in forest.files.values():
        for task in file.tagged(frozenset({ESSENTIAL})):
            if forest.is_active(task) and (task.is_open or task.open_below):
                essential.append(task)
    needed = set()
    failed = []
    for task, finishes in _CheapestRoutes(forest, hours_per_day).events_needed_by(essential):
        needed.add(task)
        if finishes and not task.open_below and is_failing(task):
            failed.append(task)
    failed.sort(key=lambda task: (task.file.path, task.index))
    parked = list(filter(_may_be_parked, _unneeded_branches(forest, scope, needed)))
    return Triage(essential, needed, failed_blockers=failed, parked=parked)


def _unneeded_branches(forest: Forest, scope: Sequence[Task], needed: set[Task]) -> Iterator[Task]:
    branch = None
    for root in scope:
        for task in forest.active(root):
            if branch and branch.contains(task):
                continue
            if task.is_open and task not in needed:
                branch = task
                yield task


def _may_be_parked(task: Task) -> bool:
    if not is_wanted(task) or task.is_protected:
        return False
    return not any(node.is_clocked_in for node in task.subtree)


class _RouteCost(NamedTuple):
    """What it takes to reach an event. Any route that has not failed beats one that has."""

    has_failure: bool = False
    minutes: float = 0


_FREE = _RouteCost()


class _CheapestRoutes:
    """The dependency network, with each set of alternatives reduced to its cheapest member."""

    def __init__(self, forest: Forest, hours_per_day: float) -> None:
        self._forest = forest
        self._hours = hours_per_day
        self._graph = forest.derived(DependencyGraph)
        self._waits = self._graph.waits(list(forest.files.values()))
        self._costs: dict[NetworkEvent, _RouteCost] = {}
        for event in reversed(Network(self._waits, forest.roots).backwards):
            self._costs[event] = self._cost(event)

    def events_needed_by(self, tasks: list[Task]) -> set[NetworkEvent]:
        """Return the finishes of the tasks, and all that must happen before them."""
        pending: list[NetworkEvent] = [(task, FINISH) for task in tasks]
        reached = set(pending)
        while pending:
            new = set(self._predecessors(pending.pop())) - reached
            reached |= new
            pending += new
        return reached

    def _cost(self, event: NetworkEvent) -> _RouteCost:
        task, finishes = event
        has_failure = False
        minutes = 0.0
        for other in self._predecessors(event):
            # Alternatives share what their parent waits for, so that cannot tell them apart.
            if other != (task.parent, START):
                cost = self._costs.get(other, _FREE)
                has_failure |= cost.has_failure
                minutes += cost.minutes
        if finishes and not task.open_below and task.is_open:
            has_failure |= is_failing(task)
            minutes += duration(task, self._hours).minutes
        elif finishes:
            has_failure |= task.status == "failed"
        return _RouteCost(has_failure, minutes)

    def _predecessors(self, event: NetworkEvent) -> Iterator[NetworkEvent]:
        task, finishes = event
        if finishes:
            yield task, START
            for child in self._needed_children(task):
                yield child, FINISH
            return
        if task.parent:
            yield task.parent, START
        # Where any of several would do, or a condition cannot be read, all of them are kept.
        stated = [each.target for each in self._graph.outside(task) if each.target]
        for other in dict.fromkeys([*self._waits.get(task, ()), *stated]):
            if other.is_open or other.open_below:
                yield other, FINISH

    def _needed_children(self, task: Task) -> list[Task]:
        if is_settled(task):
            return []
        children = list(filter(is_wanted, self._forest.active_children(task)))
        if children and task.has_tag(ONE_OF):
            return [min(children, key=lambda child: self._costs.get((child, FINISH), _FREE))]
        return children
