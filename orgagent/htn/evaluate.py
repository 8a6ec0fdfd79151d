"""Judge a condition as satisfied, refuted, unknown or conflicted, and carry out effects."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import (
    NO,
    UNBOUND,
    And,
    Arithmetic,
    Atom,
    Binding,
    Compare,
    Condition,
    Done,
    Effect,
    Not,
    Or,
    Part,
    Quantified,
    Value,
    Var,
    filled,
    ground,
    inside,
    walk,
)
from orgagent.htn.world import CONFLICTED, FORMS, LATER, UNKNOWN, Fact, State, normal, number
from orgagent.plan.dialects import Truth

MOST_CASES = 100_000
_OPPOSITE: dict[Truth, Truth] = {"satisfied": "refuted", "refuted": "satisfied"}
_OF_VALUE: dict[str, Truth] = {
    NO: "refuted",
    UNKNOWN: "unknown",
    LATER: "unknown",
    CONFLICTED: "conflicted",
}
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


def fact_of(atom: Atom, binding: Binding) -> Fact:
    terms = (
        binding.get(term.name, UNKNOWN) if isinstance(term, Var) else term
        for term in atom.arguments
    )
    return atom.name.casefold(), tuple(map(str.casefold, terms))


def evaluate(value: Value, state: State, binding: Binding) -> str:
    if isinstance(value, Atom):
        return state.get(fact_of(value, binding))
    if not isinstance(value, Arithmetic):
        return normal(binding.get(value.name, UNKNOWN) if isinstance(value, Var) else value)
    sides = evaluate(value.left, state, binding), evaluate(value.right, state, binding)
    left, right = map(number, sides)
    if left is None or right is None or (value.operator == "/" and not right):
        return _undecided(sides) or (NO if state.world.closed else UNKNOWN)
    return str(_ARITHMETIC[value.operator](left, right))


def _undecided(values: Sequence[str]) -> str | None:
    return next((value for value in (CONFLICTED, UNKNOWN, LATER) if value in values), None)


def truth(condition: Condition, state: State, binding: Binding = UNBOUND) -> Truth:
    match condition:
        case Atom():
            return _OF_VALUE.get(state.get(fact_of(condition, binding)), "satisfied")
        case Not(part):
            return _OPPOSITE.get(inner := truth(part, state, binding), inner)
        case And(parts):
            return _joined((truth(part, state, binding) for part in parts), "refuted")
        case Or(parts):
            return _joined((truth(part, state, binding) for part in parts), "satisfied")
        case Compare():
            return _compared(condition, state, binding)
        case Done(title):
            return state.world.done(filled(title, binding))
    if _cases(condition, state) > MOST_CASES:
        raise OrgagentError(
            f"a condition ranges over more than {MOST_CASES:,} cases",
            "give its variables narrower types",
        )
    each = (truth(condition.part, state, inner) for inner in _instances(condition, state, binding))
    return _joined(each, "refuted" if condition.quantifier == "forall" else "satisfied")


def _cases(part: Part, state: State) -> int:
    own = len(state.world.of_type(part.types)) if isinstance(part, Quantified) else 1
    return own * max((_cases(inner, state) for inner in inside(part)), default=1)


def _instances(condition: Quantified, state: State, binding: Binding) -> Iterator[Binding]:
    return ({**binding, condition.variable: name} for name in state.world.of_type(condition.types))


def _joined(values: Iterable[Truth], deciding: Truth) -> Truth:
    """Kleene's rule. A conflict beside an unknown stays a conflict, where Belnap's would decide the matter."""
    result = _OPPOSITE[deciding]
    for value in values:
        if value == deciding:
            return value
        if value == "conflicted" or (value == "unknown" and result != "conflicted"):
            result = value
    return result


def _compared(condition: Compare, state: State, binding: Binding) -> Truth:
    sides = condition.left, condition.right
    if any(isinstance(side, Atom | Arithmetic) for side in sides):
        left, right = (evaluate(side, state, binding) for side in sides)
    else:  # two objects, which may well be named `t` and `y`
        left, right = (
            (binding.get(s.name, UNKNOWN) if isinstance(s, Var) else str(s)).casefold()
            for s in sides
        )
    if undecided := _undecided((left, right)):
        return _OF_VALUE[undecided]
    if condition.operator == "is":
        holds = state.world.fits(left, [right])
    elif condition.operator in ("=", "!="):
        # 500 is 500.0, but the version 1.10 is not 1.1.
        numeric = not ("." in left and "." in right) and number(left) is not None
        holds = (left == right or (numeric and number(left) == number(right))) == (
            condition.operator == "="
        )
    elif number(left) is not None and number(right) is not None:
        holds = _ORDERS[condition.operator](number(left), number(right))
    elif FORMS["date"].fullmatch(left) and FORMS["date"].fullmatch(right):
        holds = _ORDERS[condition.operator](left, right)
    else:
        return "refuted" if state.world.closed else "unknown"
    return "satisfied" if holds else "refuted"


def doubts(condition: Condition, state: State, binding: Binding = UNBOUND) -> list[Atom | Done]:
    """The facts that leave it unknown or conflicted."""
    verdict = truth(condition, state, binding)
    found: list[Atom | Done] = []
    if verdict in _OPPOSITE:
        return found
    match condition:
        case Atom() | Done():
            return [ground(condition, binding)]
        case Compare():
            atoms = [ground(part, binding) for part in walk(condition) if isinstance(part, Atom)]
            return [*([atom for atom in atoms if truth(atom, state) == verdict] or atoms)]
        case Not(part):
            return doubts(part, state, binding)
        case Quantified(part=part):
            cases = [(part, inner) for inner in _instances(condition, state, binding)]
        case And(parts) | Or(parts):
            cases = [(part, binding) for part in parts]
    for part, inner in cases:
        found += doubts(part, state, inner) if truth(part, state, inner) == verdict else ()
    return list(dict.fromkeys(found))


def changes(
    effects: Sequence[Effect], state: State, binding: Binding = UNBOUND
) -> list[tuple[Fact, str]]:
    values = [
        (fact_of(effect.atom, binding), evaluate(effect.value, state, binding))
        for effect in effects
    ]
    return sorted(values, key=lambda change: change[1] != NO)


def after(effects: Sequence[Effect], state: State, binding: Binding = UNBOUND) -> State:
    return state.changed(changes(effects, state, binding)) if effects else state
