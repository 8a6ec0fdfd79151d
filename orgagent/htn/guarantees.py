"""What a plan can promise, found by playing it through for every answer to its questions."""

from collections.abc import Iterable
from typing import get_args

from orgagent.htn.conditions import ALWAYS, Condition, ground
from orgagent.htn.evaluate import after, fact_of, truth
from orgagent.htn.model import ANY_ANSWER, Guarantee
from orgagent.htn.notation import write_condition
from orgagent.htn.result import PlanNode
from orgagent.htn.world import LATER, State, normal

WORDS: dict[Guarantee, str] = {
    "always": "always succeeds",
    "retry": "succeeds if a retry eventually does",
    "may": "may succeed",
}
_STRONGEST_FIRST: tuple[Guarantee, ...] = get_args(Guarantee)
_MOST_STATES = (
    64  # beyond them, facts that differ count as unknown, which can only weaken the result
)
_UNDECIDED = {
    "waiting": "is broken down when more is known",
    "again": "goes round again",
    "stuck": "has no plan yet",
}
Weakness = tuple[Guarantee, str]


def guarantee_of(tree: PlanNode, state: State) -> tuple[Guarantee, list[str]]:
    """With the reasons why it is no stronger. A step does what it declares, unless it says that it may fail."""
    weaknesses, _ = _play(tree, [state])
    level = _level(weaknesses)
    return level, list(dict.fromkeys(reason for each, reason in weaknesses if each == level))


def _level(weaknesses: Iterable[Weakness]) -> Guarantee:
    return max((level for level, _ in weaknesses), key=_STRONGEST_FIRST.index, default="always")


def _play(node: PlanNode, states: list[State]) -> tuple[list[Weakness], list[State]]:
    step, binding = node.step, node.binding
    passing = [
        state for state in states if node.branch and truth(step.when, state, binding) != "satisfied"
    ]
    if not (
        states := [
            s for s in states if not node.branch or truth(step.when, s, binding) != "refuted"
        ]
    ):
        return [], passing
    found = _declared(node)

    def require(condition: Condition) -> None:
        if condition != ALWAYS and any(
            truth(condition, state, binding) != "satisfied" for state in states
        ):
            found.append(
                ("may", f'"{node.title}" depends on {write_condition(ground(condition, binding))}')
            )

    require(step.needs)
    states = [after(step.start_effects, state, binding) for state in states]
    require(step.holds)
    inner: list[Weakness] = []
    if step.kind == "oneof":
        options = [_play(child, states) for child in node.children]
        sure = [
            each
            for c, (each, _) in zip(node.children, options, strict=True)
            if c.index >= 0 and not c.branch
        ]
        inner = min(
            sure or [[("may", f'no way of "{node.title}" is sure to be open')]], key=_strength
        )
        states = _distinct(state for _, ends in options for state in ends)
    else:
        for child in node.children:
            more, states = _play(child, states)
            inner += more
    found += inner
    require(step.needs_at_end)
    states = [after(step.effects, state, binding) for state in states]
    if step.observe:
        values = [LATER] if ANY_ANSWER in step.answers else list(map(normal, step.answers))
        states = [
            state.changed([(fact_of(step.observe, binding), value)])
            for state in states
            for value in values
        ]
    return found, _distinct(passing + states)


def _strength(weaknesses: list[Weakness]) -> int:
    return _STRONGEST_FIRST.index(_level(weaknesses))


def _declared(node: PlanNode) -> list[Weakness]:
    step, title = node.step, f'"{node.title}"'
    found: list[Weakness] = []
    if node.undecided:
        found.append(
            (
                "retry" if node.undecided == "again" else "may",
                f"{title} {_UNDECIDED[node.undecided]}",
            )
        )
    elif step.kind == "goal" and not node.children:
        found.append(("may", f"no method serves {title}"))
    if step.tries:
        found.append(
            ("retry", f"{title} has {step.tries} attempts")
            if step.tries > 1
            else ("may", f"{title} may fail")
        )
    if step.guarantee != "always":
        found.append((step.guarantee, f"{title} may fail"))
    if "LOSS" in step.properties:
        found.append(("may", f"{title} lost part of its meaning on import"))
    return found


def _distinct(states: Iterable[State]) -> list[State]:
    found = list({state.signature: state for state in states}.values())
    if len(found) > _MOST_STATES:
        merged = found[0]
        for state in found[1:]:
            merged = merged.merged(state)
        return [merged]
    return found
