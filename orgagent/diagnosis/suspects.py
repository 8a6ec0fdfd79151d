"""Work out which tasks would explain the failures in a plan.

A failure shows that the task, or something upstream of it, is at fault: those tasks are its
conflict. A diagnosis is a minimal set of tasks with one in each conflict.

A passing check clears its task and all that is upstream. But a pass that a failed task had to wait
for clears nothing: the fault got past it, or came later.

Sets of suspects are integers, with one bit for each suspect.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from orgagent.diagnosis.hitting_sets import hitting_sets, members
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.failures import failures, is_failing
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.verification import NOT_A_FAULT, checks_of

MOST_FAULTS = 4
MOST_DIAGNOSES = 200

_SUCCEEDED = ("done", "closed")


class FailureCase(NamedTuple):
    """Failures that share suspects. Other cases have other causes."""

    conflicts: dict[Task, set[Task]]  # each failure, and its suspects
    diagnoses: list[list[Task]]  # the smallest first
    cut_short: str | None  # why there may be more diagnoses
    # Each task whose check tells the diagnoses apart, and how many of them a pass rules out.
    probes: dict[Task, int]


def is_excused(task: Task) -> bool:
    """Whether it last failed for want of a binding or a permission."""
    attempts = failures(task)
    return bool(attempts and NOT_A_FAULT.search(attempts[-1].text))


def failing(tasks: Iterable[Task]) -> list[Task]:
    """Those of the tasks whose failure still matters, since their branch is not cancelled."""
    found = []
    for task in tasks:
        if is_failing(task) and not any(node.is_cancelled for node in task.lineage()):
            found.append(task)
    return found


def diagnose(
    forest: Forest,
    failed: Sequence[Task],
    fresh: Mapping[Task, bool] | None = None,
    trust_old: bool = True,
    most_faults: int = MOST_FAULTS,
    most: int = MOST_DIAGNOSES,
) -> list[FailureCase]:
    """Group the failures into cases, and find up to `most` diagnoses for each.

    `fresh` says which tasks' checks have passed or failed since. Without `trust_old`, no earlier
    pass clears anything.
    """
    fresh = fresh or {}
    broken = _still_broken(failed, fresh)
    if not broken:
        return []
    checked = [task for task in forest if _has_passed(task) and task not in fresh]
    awaited = _upstream_graph(forest, broken)
    suspects = _Suspects(broken, awaited, _upstream_graph(forest, [*broken, *fresh, *checked]))

    cleared = 0
    for task, passed in fresh.items():
        if passed:
            cleared |= suspects.upstream[task]
    if trust_old:
        for task in checked:
            if task not in awaited and not suspects.upstream[task] & suspects.broken:
                cleared |= suspects.upstream[task]
    cleared &= ~suspects.broken  # no pass outweighs a task's own failure
    conflicts = {task: suspects.upstream[task] & ~cleared for task in broken}

    cases = []
    for group in _group_overlapping(conflicts):
        found = hitting_sets([conflicts[task] for task in group], most_faults, most)
        case = FailureCase(
            conflicts={task: set(suspects.tasks_in(conflicts[task])) for task in group},
            diagnoses=list(map(suspects.tasks_in, found.sets)),
            cut_short=found.cut_short,
            probes=suspects.probes(checked, found.sets),
        )
        cases.append(case)
    return cases


def _still_broken(failed: Sequence[Task], fresh: Mapping[Task, bool]) -> list[Task]:
    """The failed tasks that have not passed since, and those whose check has just failed."""
    return [task for task in dict.fromkeys([*failed, *fresh]) if not fresh.get(task)]


def _has_passed(task: Task) -> bool:
    return task.status in _SUCCEEDED and bool(checks_of(task))


class _Suspects:
    """The tasks that may be at fault, each with its bit, and which are upstream of any task."""

    def __init__(
        self, broken: list[Task], awaited: dict[Task, list[Task]], graph: dict[Task, list[Task]]
    ) -> None:
        has_failed = set(broken)
        # Low bits are tried first: the tasks nearest to a failure, and of those the ones that no
        # check of their own has looked at.
        unchecked = []
        checked = []
        for task in reversed(awaited):
            has_product = task.status in _SUCCEEDED and not task.tasks_below
            if task in has_failed or (has_product and not checks_of(task)):
                unchecked.append(task)
            elif has_product:
                checked.append(task)
        self._tasks = unchecked + checked
        bits = {task: 1 << position for position, task in enumerate(self._tasks)}
        self.broken = _union(bits[task] for task in broken)
        self.upstream = _propagate(graph, bits)  # a suspect counts as upstream of itself

    def tasks_in(self, bits: int) -> list[Task]:
        return [self._tasks[position] for position in members(bits)]

    def probes(self, checked: Sequence[Task], diagnoses: Sequence[int]) -> dict[Task, int]:
        """The tasks whose passing again would rule out some diagnoses but not all, and how many."""
        probes = {}
        for task in checked:
            would_clear = self.upstream[task] & ~self.broken
            ruled_out = sum(1 for diagnosis in diagnoses if diagnosis & would_clear)
            if 0 < ruled_out < len(diagnoses):
                probes[task] = ruled_out
        return probes


def _upstream_graph(forest: Forest, starts: Sequence[Task]) -> dict[Task, list[Task]]:
    """The tasks and all that is upstream of them, each with its direct inputs.

    Cycles aside, each task comes after its inputs. There is no recursion, since chains are long.
    """
    dependencies = forest.derived(DependencyGraph)
    entered: dict[Task, list[Task]] = {}
    graph: dict[Task, list[Task]] = {}
    # Each task is on the stack twice: to enter it, and to add it once its inputs are added.
    pending = [(task, False) for task in reversed(starts)]
    while pending:
        task, inputs_added = pending.pop()
        if inputs_added:
            graph[task] = entered[task]
        elif task not in entered:
            entered[task] = _inputs(dependencies, task)
            pending.append((task, True))
            for other in entered[task]:
                pending.append((other, False))
    return graph


def _inputs(dependencies: DependencyGraph, task: Task) -> list[Task]:
    """What a task's result is made from: its prerequisites, and the subtasks that count."""
    inputs = [each.target for each in dependencies.prerequisites(task) if each.target]
    if not task.is_cancelled:
        inputs += [child for child in task.children if not child.is_cancelled]
    return inputs


def _propagate(graph: dict[Task, list[Task]], bits: dict[Task, int]) -> dict[Task, int]:
    """For each task, its own bit and those upstream. Only a cycle takes more than two rounds."""
    upstream = {task: bits.get(task, 0) for task in graph}
    changed = True
    while changed:
        changed = False
        for task, inputs in graph.items():
            total = upstream[task]
            for other in inputs:
                total |= upstream[other]
            if total != upstream[task]:
                upstream[task] = total
                changed = True
    return upstream


def _group_overlapping(conflicts: dict[Task, int]) -> list[list[Task]]:
    """Group the failures whose conflicts share a suspect, directly or through other failures."""
    groups: dict[int, list[Task]] = {}  # by all the suspects of the group
    seen = 0
    for task, conflict in conflicts.items():
        merged_suspects = conflict
        merged_tasks = []
        if seen & conflict:  # spares the search among many unrelated failures
            for suspects in list(groups):
                if suspects & conflict:
                    merged_suspects |= suspects
                    merged_tasks += groups.pop(suspects)
        groups[merged_suspects] = [*merged_tasks, task]
        seen |= conflict
    return list(groups.values())


def _union(sets: Iterable[int]) -> int:
    total = 0
    for each in sets:
        total |= each
    return total
