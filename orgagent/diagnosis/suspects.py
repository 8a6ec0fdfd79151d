"""Which tasks would explain the failures.

A failure shows that the task, or something that it rests on, is at fault. A passing check clears the task and all
that it rests on. A pass that a failed task had to wait for clears nothing: the fault got past it, or came later.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from orgagent.diagnosis.hitting_sets import hitting_sets, members
from orgagent.plan.dependencies import Graph
from orgagent.plan.failures import failures, is_failing
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.verification import NOT_A_FAULT, checks_of

MOST_FAULTS = 4
MOST_DIAGNOSES = 200


class Case(NamedTuple):
    """Failures that share suspects. Other cases have other causes."""

    conflicts: dict[Task, set[Task]]  # each failure, and its suspects
    diagnoses: list[list[Task]]  # the smallest first
    cut_short: str | None
    probes: dict[
        Task, int
    ]  # each task whose check tells them apart, and how many of them a pass rules out


def is_excused(task: Task) -> bool:
    """Whether it last failed for want of a binding or a permission."""
    return any(NOT_A_FAULT.search(entry.text) for entry in failures(task)[-1:])


def failing(tasks: Iterable[Task]) -> list[Task]:
    return [
        task
        for task in tasks
        if is_failing(task) and not any(node.is_cancelled for node in task.lineage())
    ]


def diagnose(
    forest: Forest,
    failed: Sequence[Task],
    fresh: Mapping[Task, bool] | None = None,
    trust_old: bool = True,
    most_faults: int = MOST_FAULTS,
    most: int = MOST_DIAGNOSES,
) -> list[Case]:
    """`fresh` says which checks have passed or failed since. Unless `trust_old`, no other pass counts."""
    fresh = fresh or {}
    broken = list(
        dict.fromkeys(
            [*(t for t in failed if not fresh.get(t)), *(t for t in fresh if not fresh[t])]
        )
    )
    if not broken:
        return []
    checked = [
        task
        for task in forest
        if task.status in ("done", "closed") and checks_of(task) and task not in fresh
    ]
    order, needs = _upstream(forest, [*broken, *fresh, *checked])
    faulty, awaited = set(broken), dict.fromkeys(_upstream(forest, broken)[0])
    # Low bits are tried first: the nearest to a failure, and those that no check of their own has looked at.
    suspects = [task for task in reversed(awaited) if task in faulty or _has_product(task)]
    suspects.sort(key=lambda task: task not in faulty and bool(checks_of(task)))
    bits = {task: 1 << place for place, task in enumerate(suspects)}
    cones = _cones(order, needs, bits)
    failures_ = _union(bits[task] for task in broken)
    trusted = {
        task
        for task in checked
        if trust_old and task not in awaited and not cones[task] & failures_
    }
    cleared = _union(cones[task] for task in (*trusted, *filter(fresh.get, fresh))) & ~failures_
    conflicts = {task: cones[task] & ~cleared for task in broken}
    cases = []
    for group in _overlapping(conflicts):
        found, cut_short = hitting_sets([conflicts[task] for task in group], most_faults, most)
        probes = {
            task: sum(bool(cones[task] & each & ~failures_) for each in found) for task in checked
        }
        cases.append(
            Case(
                {task: {suspects[bit] for bit in members(conflicts[task])} for task in group},
                [[suspects[bit] for bit in members(each)] for each in found],
                cut_short,
                {task: count for task, count in probes.items() if 0 < count < len(found)},
            )
        )
    return cases


def _has_product(task: Task) -> bool:
    return task.status in ("done", "closed") and not task.tasks_below


def _upstream(forest: Forest, starts: Sequence[Task]) -> tuple[list[Task], dict[Task, list[Task]]]:
    """The tasks and all that they rest on, each after what it rests on, cycles aside; and those direct needs."""
    graph = forest.derived(Graph)
    order: list[Task] = []
    needs: dict[Task, list[Task]] = {}
    pending = [(task, False) for task in reversed(starts)]
    while pending:
        task, expanded = pending.pop()
        if expanded:
            order.append(task)
        elif task not in needs:
            needs[task] = [each.target for each in graph.prerequisites(task) if each.target]
            needs[task] += (
                child for child in task.children if not (child.is_cancelled or task.is_cancelled)
            )
            pending += [(task, True), *((other, False) for other in needs[task])]
    return order, needs


def _cones(
    order: list[Task], needs: dict[Task, list[Task]], bits: dict[Task, int]
) -> dict[Task, int]:
    """For each task, the suspects that it is or rests on. Only a cycle takes more than two rounds."""
    cones = {task: bits.get(task, 0) for task in order}
    changed = True
    while changed:
        changed = False
        for task in order:
            if (cone := cones[task] | _union(cones[other] for other in needs[task])) != cones[task]:
                cones[task], changed = cone, True
    return cones


def _overlapping(conflicts: dict[Task, int]) -> list[list[Task]]:
    groups: dict[int, list[Task]] = {}
    seen = 0
    for task, conflict in conflicts.items():
        joined = [bits for bits in groups if bits & conflict] if seen & conflict else []
        tasks = [other for bits in joined for other in groups.pop(bits)]
        groups[conflict | _union(joined)] = [*tasks, task]
        seen |= conflict
    return list(groups.values())


def _union(sets: Iterable[int]) -> int:
    total = 0
    for each in sets:
        total |= each
    return total
