"""Let `next` list a parent task beside its open subtasks, where OFFER_PARENTS is set.

In Org a parent waits for its subtasks. In an issue tracker such as beads, someone can take on the
parent as a whole. Org's NOBLOCKING cannot express this, since it also waives the parent's
dependencies.
"""

from collections.abc import Iterator, Sequence
from heapq import merge

from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.timeline import RANK, SET_ASIDE, Timeline

OFFER_PARENTS = "OFFER_PARENTS"  # an inherited property


def offered_parents(forest: Forest, scope: Sequence[Task], times: Timeline) -> list[Task]:
    """The parents that nobody has started, and that only their own subtasks hold back."""
    graph = forest.derived(DependencyGraph)
    parents = []
    for top in scope:
        if not top.file.mentions(OFFER_PARENTS):
            continue
        for task in forest.active(top):
            if not (task.status == "open" and task.open_below):
                continue
            if task.inherited(OFFER_PARENTS) in (None, "nil") or _is_put_off(task, times):
                continue
            if not any(graph.obstacles(task)):
                parents.append(task)
    return parents


def with_parents(ready: Iterator[Task], parents: list[Task], times: Timeline) -> Iterator[Task]:
    """Put the parents among the ready tasks by urgency. What is being clocked stays first."""

    def rank(task: Task) -> tuple[object, ...]:
        part = times.part_of(task)
        return task not in part.clocked, RANK(part.ranked(task))

    return merge(ready, sorted(parents, key=rank), key=rank)


def _is_put_off(task: Task, times: Timeline) -> bool:
    not_before = times.part_of(task).not_before
    return any(node.status in SET_ASIDE or node in not_before for node in task.lineage())
