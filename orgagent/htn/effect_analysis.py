"""Find the facts that a planning step might read or change, under any of its decompositions.

The planner uses this to avoid trying other orders of independent steps, and to know which facts a
goal that is not yet decomposed may change.
"""

from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

from orgagent.htn.conditions import ALWAYS, Atom, Binding, Condition, filled, ground, predicates_in
from orgagent.htn.method_selection import MethodSelector
from orgagent.htn.model import Method, MethodStep


class _ReachableStep(NamedTuple):
    step: MethodStep
    binding: Binding
    guard: Condition  # of the method whose body it is, if it is one


def _reachable(
    chooser: MethodSelector, step: MethodStep, binding: Binding, caller: Method | None
) -> Iterator[_ReachableStep]:
    """The step, and each that may come to stand under it. A method is looked at once."""
    pending = deque([(step, binding, caller)])
    seen = set()
    while pending:
        top, values, method = pending.popleft()
        for each in top.walk():
            guard = method.guard if method and each is method.body else ALWAYS
            yield _ReachableStep(each, values, guard)
            if each.kind != "goal":
                continue
            goal = filled(each.title, values)
            for match in chooser.library.serving(goal, chooser.scope_in(method)):
                if id(match.method) not in seen:
                    seen.add(id(match.method))
                    pending.append((match.method.body, match.readings[0], match.method))


def possible_changes(
    chooser: MethodSelector, step: MethodStep, binding: Binding, caller: Method | None
) -> list[Atom]:
    """The facts that some decomposition of the step sets. Variables stand for what is not known."""
    atoms = []
    for reachable in _reachable(chooser, step, binding, caller):
        for atom in reachable.step.changed_atoms:
            atoms.append(ground(atom, reachable.binding))
    return atoms


def independent(
    chooser: MethodSelector, group: MethodStep, binding: Binding, method: Method | None
) -> set[int]:
    """The indexes of the group's steps whose place in the order cannot matter.

    Such a step changes no predicate that another touches, and reads none that another changes.
    """
    if len(group.steps) < 2 or _has_unbound_goal(group, binding):
        return set()
    touched_by_step = []
    step_counts: Counter[str] = Counter()  # by predicate, how many steps touch it
    changed: set[str] = set()
    for subtask in group.steps:
        touched: set[str] = set()
        for step, _, guard in _reachable(chooser, subtask, binding, method):
            written = predicates_in(*step.changed_atoms)
            changed |= written
            touched |= written | predicates_in(guard, *step.inputs)
        touched_by_step.append(touched)
        step_counts.update(touched)
    shared = {name for name in changed if step_counts[name] > 1}
    return {index for index, touched in enumerate(touched_by_step) if shared.isdisjoint(touched)}


def _has_unbound_goal(group: MethodStep, binding: Binding) -> bool:
    """With a free variable in a goal, there is no telling which methods serve it."""
    for step in group.walk():
        if step.kind == "goal" and not binding.keys() >= set(step.variables()):
            return True
    return False
