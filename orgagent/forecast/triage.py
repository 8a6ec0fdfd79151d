"""In an emergency: the least that the essential tasks need, by the shortest way that has not failed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orgagent.forecast.options import ESSENTIAL
from orgagent.forecast.project import is_wanted
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import Graph
from orgagent.plan.durations import duration
from orgagent.plan.failures import is_failing
from orgagent.plan.forest import Forest
from orgagent.plan.network import Event, Network
from orgagent.plan.task import Task
from orgagent.plan.timeline import is_settled


class Triage(NamedTuple):
    essential: list[Task]
    needed: set[Task]  # with the headlines above them
    in_the_way: list[Task]  # they have failed, and there is no way round
    parked: list[Task]  # the top of each branch


def triage(forest: Forest, scope: Sequence[Task], hours_per_day: float) -> Triage:
    # What is essential in another plan still needs what it needs in this one.
    tagged = (
        task for file in forest.files.values() for task in file.tagged(frozenset({ESSENTIAL}))
    )
    essential = [
        task for task in tagged if forest.is_active(task) and (task.is_open or task.open_below)
    ]
    needs = _Needs(forest, essential, hours_per_day)
    pending: list[Event] = [(task, True) for task in essential]
    reached = set(pending)
    while pending:
        new = set(needs.before(pending.pop())) - reached
        reached |= new
        pending += new
    needed = {task for task, _ in reached}
    failed = [
        task for task, finishes in reached if finishes and not task.open_below and is_failing(task)
    ]
    parked, covered = [], None
    for task in (task for root in scope for task in forest.active(root)):
        if task.is_open and task not in needed and not (covered and covered.contains(task)):
            covered = task
            if is_wanted(task) and not (
                task.is_protected or any(node.is_clocked_in for node in task.subtree)
            ):
                parked.append(task)
    return Triage(
        essential, needed, sorted(failed, key=lambda task: (task.file.path, task.index)), parked
    )


class _Needs:
    def __init__(self, forest: Forest, essential: list[Task], hours_per_day: float) -> None:
        self._forest, self._graph = forest, forest.derived(Graph)
        self._waits = self._graph.waits(list(forest.files.values()))
        self._costs: dict[
            Event, tuple[int, float]
        ] = {}  # failed tasks and minutes, by the best way there
        for event in reversed(Network(self._waits, forest.roots).backwards):
            task, finishes = event
            # Alternatives share what their parent waits for, so only their own needs tell them apart.
            costs = [
                self._costs.get(other, (0, 0))
                for other in self.before(event)
                if other != (task.parent, False)
            ]
            if finishes and not task.open_below and task.is_open:
                costs.append((is_failing(task), duration(task, hours_per_day).minutes))
            elif finishes:
                costs.append((task.status == "failed", 0))
            self._costs[event] = (
                min(sum(cost[0] for cost in costs), 1),
                sum(cost[1] for cost in costs),
            )

    def before(self, event: Event) -> Iterator[Event]:
        task, finishes = event
        if not finishes:
            if task.parent:
                yield task.parent, False
            # Where any of several would do, or a condition cannot be read, all of them are kept.
            stated = (each.target for each in self._graph.outside(task) if each.target)
            others = dict.fromkeys([*self._waits.get(task, ()), *stated])
            yield from ((other, True) for other in others if other.is_open or other.open_below)
            return
        yield task, False
        children = (
            [] if is_settled(task) else list(filter(is_wanted, self._forest.active_children(task)))
        )
        if children and task.has_tag(ONE_OF):
            children = [min(children, key=lambda child: self._costs.get((child, True), (0, 0)))]
        yield from ((child, True) for child in children)
