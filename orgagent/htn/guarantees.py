"""Work out whether a plan is sure to succeed, by simulating every outcome of its unknown facts.

The simulation carries a belief state: the list of states that are possible at that point. A step
does what it declares, unless it says that it may fail.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple, get_args

from orgagent.htn.conditions import ALWAYS, Condition, ground
from orgagent.htn.evaluate import after, fact_of, truth
from orgagent.htn.model import ANY_ANSWER, Guarantee
from orgagent.htn.notation import write_condition
from orgagent.htn.result import NO_INDEX, PlanNode
from orgagent.htn.world import LATER, State, normal

GUARANTEE_TEXT: dict[Guarantee, str] = {
    "always": "always succeeds",
    "retry": "succeeds if a retry eventually does",
    "may": "may succeed",
}
_STRONGEST_FIRST: tuple[Guarantee, ...] = get_args(Guarantee)
# Beyond so many states, facts that differ count as unknown, which can only weaken the result.
_MOST_STATES = 64


class _Weakness(NamedTuple):
    """A reason why the plan can promise no more than `level`."""

    level: Guarantee
    reason: str


class _SimulatedStep(NamedTuple):
    weaknesses: list[_Weakness]
    states: list[State]  # those that are possible afterwards


def guarantee_of(tree: PlanNode, state: State) -> tuple[Guarantee, list[str]]:
    """The strongest guarantee of a plan, with the reasons why it is no stronger."""
    weaknesses = _simulate(tree, [state]).weaknesses
    level = _STRONGEST_FIRST[_severity(weaknesses)]
    reasons = [weakness.reason for weakness in weaknesses if weakness.level == level]
    return level, list(dict.fromkeys(reasons))


def _severity(weaknesses: Iterable[_Weakness]) -> int:
    """The place of the worst weakness among the guarantees. With none it is 0."""
    return max((_STRONGEST_FIRST.index(weakness.level) for weakness in weaknesses), default=0)


def _simulate(node: PlanNode, states: list[State]) -> _SimulatedStep:
    """Run a node in the states that take it, and let the others pass it by."""
    taking = []
    passing = []
    for state in states:
        verdict = truth(node.step.when, state, node.binding) if node.branch else "satisfied"
        if verdict != "refuted":
            taking.append(state)
        if verdict != "satisfied":
            passing.append(state)
    if not taking:
        return _SimulatedStep([], passing)
    weaknesses, results = _run(node, taking)
    return _SimulatedStep(weaknesses, _distinct(passing + results))


def _run(node: PlanNode, states: list[State]) -> _SimulatedStep:
    step = node.step
    weaknesses = _declared_weaknesses(node)
    weaknesses += _unless_certain(step.needs, node, states)
    states = [after(step.start_effects, state, node.binding) for state in states]
    weaknesses += _unless_certain(step.holds, node, states)
    if step.kind == "oneof":
        inner, states = _run_alternatives(node, states)
        weaknesses += inner
    else:
        for child in node.children:
            inner, states = _simulate(child, states)
            weaknesses += inner
    weaknesses += _unless_certain(step.needs_at_end, node, states)
    states = [after(step.effects, state, node.binding) for state in states]
    return _SimulatedStep(weaknesses, _with_each_answer(node, states))


def _run_alternatives(node: PlanNode, states: list[State]) -> _SimulatedStep:
    """A choice is as strong as the best alternative that is sure to be open."""
    always_open = []
    results = []
    for child in node.children:
        simulated = _simulate(child, states)
        results += simulated.states
        if child.index != NO_INDEX and not child.branch:
            always_open.append(simulated.weaknesses)
    none_open = [_Weakness("may", f'no way of "{node.title}" is sure to be open')]
    best = min(always_open, key=_severity, default=none_open)
    return _SimulatedStep(best, _distinct(results))


def _unless_certain(condition: Condition, node: PlanNode, states: list[State]) -> list[_Weakness]:
    """A weakness, unless the condition holds in all the states."""
    if condition == ALWAYS:
        return []
    for state in states:
        if truth(condition, state, node.binding) != "satisfied":
            text = write_condition(ground(condition, node.binding))
            return [_Weakness("may", f'"{node.title}" depends on {text}')]
    return []


def _with_each_answer(node: PlanNode, states: list[State]) -> list[State]:
    """Split each state by the answers that the step may find."""
    step = node.step
    if not step.observe:
        return states
    fact = fact_of(step.observe, node.binding)
    values = [LATER] if ANY_ANSWER in step.answers else list(map(normal, step.answers))
    results = []
    for state in states:
        for value in values:
            results.append(state.changed([(fact, value)]))
    return results


def _declared_weaknesses(node: PlanNode) -> list[_Weakness]:
    """The weaknesses that a node has in any state."""
    step = node.step
    title = f'"{node.title}"'
    found = []
    if node.undecided == "waiting":
        found.append(_Weakness("may", f"{title} is broken down when more is known"))
    elif node.undecided == "again":
        found.append(_Weakness("retry", f"{title} goes round again"))
    elif node.undecided == "stuck":
        found.append(_Weakness("may", f"{title} has no plan yet"))
    elif step.kind == "goal" and not node.children:
        found.append(_Weakness("may", f"no method serves {title}"))

    if step.tries > 1:
        found.append(_Weakness("retry", f"{title} has {step.tries} attempts"))
    elif step.tries:
        found.append(_Weakness("may", f"{title} may fail"))
    if step.guarantee != "always":
        found.append(_Weakness(step.guarantee, f"{title} may fail"))
    if "LOSS" in step.properties:
        found.append(_Weakness("may", f"{title} lost part of its meaning on import"))
    return found


def _distinct(states: Sequence[State]) -> list[State]:
    """The states without repeats, or merged into one if they are too many."""
    by_signature = {state.signature: state for state in states}
    distinct = list(by_signature.values())
    if len(distinct) > _MOST_STATES:
        return [reduce(State.merged, distinct)]
    return distinct
