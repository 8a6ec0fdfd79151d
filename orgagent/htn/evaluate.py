"""Evaluate the planner's conditions against the known facts, and apply a step's effects to them.

A condition is satisfied, refuted, unknown, or conflicted (its sources contradict each other).
"""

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
    Term,
    Value,
    Var,
    atoms_in,
    filled,
    ground,
    inside,
)
from orgagent.htn.world import CONFLICTED, FORMS, LATER, UNKNOWN, Fact, State, normal, number
from orgagent.plan.dialects import Truth

MOST_CASES = 100_000
_OPPOSITE: dict[Truth, Truth] = {"satisfied": "refuted", "refuted": "satisfied"}
# Any other value makes an atom true.
_TRUTH_OF_VALUE: dict[str, Truth] = {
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


def fact_of(atom: Atom, binding: Binding = UNBOUND) -> Fact:
    """The fact that an atom names. A variable with no value becomes UNKNOWN."""
    arguments = [_word(term, binding) for term in atom.arguments]
    return atom.name.casefold(), tuple(arguments)


def _word(term: Term, binding: Binding) -> str:
    if isinstance(term, Var):
        term = binding.get(term.name, UNKNOWN)
    return term.casefold()


def evaluate(value: Value, state: State, binding: Binding) -> str:
    """The word or number that an expression stands for."""
    if isinstance(value, Atom):
        return state.get(fact_of(value, binding))
    if isinstance(value, Arithmetic):
        return _calculate(value, state, binding)
    return normal(_word(value, binding))


def _calculate(expression: Arithmetic, state: State, binding: Binding) -> str:
    left_value = evaluate(expression.left, state, binding)
    right_value = evaluate(expression.right, state, binding)
    if undecided := _undecided(left_value, right_value):
        return undecided
    left = number(left_value)
    right = number(right_value)
    if left is None or right is None or (expression.operator == "/" and right == 0):
        return state.unstated
    return str(_ARITHMETIC[expression.operator](left, right))


def _undecided(*values: str) -> str | None:
    """The value that an operation passes on, if one of its operands is not known."""
    for undecided in (CONFLICTED, UNKNOWN, LATER):
        if undecided in values:
            return undecided
    return None


def truth(condition: Condition, state: State, binding: Binding = UNBOUND) -> Truth:
    """Judge a condition in a state, in four-valued logic."""
    match condition:
        case Atom():
            value = state.get(fact_of(condition, binding))
            return _TRUTH_OF_VALUE.get(value, "satisfied")
        case Not(part):
            verdict = truth(part, state, binding)
            return _OPPOSITE.get(verdict, verdict)
        case And(parts):
            return _combined((truth(part, state, binding) for part in parts), "refuted")
        case Or(parts):
            return _combined((truth(part, state, binding) for part in parts), "satisfied")
        case Compare():
            return _compared(condition, state, binding)
        case Done(title):
            return state.world.done(filled(title, binding))
    return _quantified(condition, state, binding)


def _quantified(condition: Quantified, state: State, binding: Binding) -> Truth:
    if _case_count(condition, state) > MOST_CASES:
        raise OrgagentError(
            f"a condition ranges over more than {MOST_CASES:,} cases",
            "give its variables narrower types",
        )
    instances = _instances(condition, state, binding)
    verdicts = (truth(condition.part, state, instance) for instance in instances)
    if condition.quantifier == "forall":
        return _combined(verdicts, "refuted")
    return _combined(verdicts, "satisfied")


def _case_count(part: Part, state: State) -> int:
    """How many combinations of objects the deepest nest of quantifiers goes through."""
    count = max((_case_count(inner, state) for inner in inside(part)), default=1)
    if isinstance(part, Quantified):
        count *= len(state.world.of_type(part.types))
    return count


def _instances(condition: Quantified, state: State, binding: Binding) -> Iterator[Binding]:
    for name in state.world.of_type(condition.types):
        yield {**binding, condition.variable: name}


def _combined(verdicts: Iterable[Truth], deciding: Truth) -> Truth:
    """Join verdicts by Kleene's rule: one `deciding` verdict settles the whole.

    A conflict beside an unknown stays a conflict, where Belnap's logic would decide the matter.
    """
    result = _OPPOSITE[deciding]
    for verdict in verdicts:
        if verdict == deciding:
            return verdict
        if verdict == "conflicted" or (verdict == "unknown" and result != "conflicted"):
            result = verdict
    return result


def _compared(condition: Compare, state: State, binding: Binding) -> Truth:
    if isinstance(condition.left, Term) and isinstance(condition.right, Term):
        # Two objects, which may well be named `t` and `y`, so neither is taken for yes.
        left = _word(condition.left, binding)
        right = _word(condition.right, binding)
    else:
        left = evaluate(condition.left, state, binding)
        right = evaluate(condition.right, state, binding)
    if undecided := _undecided(left, right):
        return _TRUTH_OF_VALUE[undecided]

    relation = condition.operator
    if relation == "is":
        holds = state.world.fits(left, [right])
    elif relation == "=":
        holds = _are_equal(left, right)
    elif relation == "!=":
        holds = not _are_equal(left, right)
    elif number(left) is not None and number(right) is not None:
        holds = _ORDERS[relation](number(left), number(right))
    elif FORMS["date"].fullmatch(left) and FORMS["date"].fullmatch(right):
        holds = _ORDERS[relation](left, right)
    else:  # other words have no order
        return _TRUTH_OF_VALUE[state.unstated]
    return "satisfied" if holds else "refuted"


def _are_equal(left: str, right: str) -> bool:
    """Whether two values are the same. 500 is 500.0, but the version 1.10 is not 1.1."""
    if left == right:
        return True
    if "." in left and "." in right:
        return False
    amount = number(left)
    return amount is not None and amount == number(right)


def doubts(condition: Condition, state: State, binding: Binding = UNBOUND) -> list[Atom | Done]:
    """The facts that leave a condition unknown or conflicted."""
    verdict = truth(condition, state, binding)
    if verdict in ("satisfied", "refuted"):
        return []
    match condition:
        case Atom() | Done():
            return [ground(condition, binding)]
        case Compare():
            atoms = atoms_in(ground(condition, binding))
            to_blame = [atom for atom in atoms if truth(atom, state) == verdict]
            return list(to_blame or atoms)
        case Not(part):
            return doubts(part, state, binding)
        case Quantified(part=part):
            cases = [(part, instance) for instance in _instances(condition, state, binding)]
        case And(parts) | Or(parts):
            cases = [(part, binding) for part in parts]
    found = []
    for part, instance in cases:
        if truth(part, state, instance) == verdict:
            found += doubts(part, state, instance)
    return list(dict.fromkeys(found))


def changes(
    effects: Sequence[Effect], state: State, binding: Binding = UNBOUND
) -> list[tuple[Fact, str]]:
    """The facts that effects set, with their new values. Deletes come first, so an add wins."""
    deletes = []
    adds = []
    for effect in effects:
        fact = fact_of(effect.atom, binding)
        value = evaluate(effect.value, state, binding)
        if value == NO:
            deletes.append((fact, value))
        else:
            adds.append((fact, value))
    return deletes + adds


def after(effects: Sequence[Effect], state: State, binding: Binding = UNBOUND) -> State:
    """The state that results from the effects."""
    if not effects:
        return state
    return state.changed(changes(effects, state, binding))
