"""Write conditions, effects and parameters as the text of a property.

`notation_parser` reads all that is written here back to an equal value, so a word is quoted
wherever the parser would otherwise take it for something else.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from orgagent.htn.conditions import (
    NO,
    YES,
    And,
    Arithmetic,
    Atom,
    Compare,
    Condition,
    Done,
    Effect,
    Not,
    Or,
    Quantified,
    Term,
    Value,
    Var,
)
from orgagent.htn.model import Parameter
from orgagent.htn.notation_parser import NUMBER_OR_DATE, ORDERINGS, RESERVED, WORD


def write_condition(condition: Condition) -> str:
    """A condition, as in `budget >= 500 and not abroad`."""
    match condition:
        case Compare(relation, left, right) if relation in ORDERINGS:
            return f"{write_value(left)} {relation} {write_value(right)}"
        case Compare(relation, left, right):
            return f"{write_value(left)} {relation} {_right_side(right)}"
        case Done(title):
            return f"done {_quoted(title)}"
        case Not(inner):
            return f"not {_clause(inner)}"
        case And(()):
            return "always"
        case Or(()):
            return "never"
        case And(parts):
            return " and ".join(map(_clause, parts))
        case Or(parts):
            return " or ".join(map(_clause, parts))
        case Quantified(quantifier, variable, types, inner):
            return f"{quantifier} {{{variable}}}{_types(types)} ({write_condition(inner)})"
    return write_value(condition)


def write_value(value: Value) -> str:
    """An atom, a constant or a calculation, where a bare word would name a fact."""
    match value:
        case Atom(name, arguments):
            head = _term(name)
            is_plain_word = head == name and not NUMBER_OR_DATE.fullmatch(name)
            if is_plain_word and not arguments:
                return head
            return f"{head}({write_words(arguments)})"
        case Arithmetic(operator, left, right):
            return f"{_operand(left)} {operator} {_operand(right)}"
    if isinstance(value, Var) or NUMBER_OR_DATE.fullmatch(value):
        return _term(value)
    return _quoted(value)


def write_effects(effects: Iterable[Effect]) -> str:
    """Effects, as in `packed, not at-home, bags = 2`."""
    return ", ".join(map(_effect, effects))


def write_parameters(parameters: Iterable[Parameter]) -> str:
    """Parameters, as in `version: version, channel = stable`."""
    return ", ".join(map(_parameter, parameters))


def write_words(words: Iterable[Term]) -> str:
    """A list with commas, quoted where needed."""
    return ", ".join(map(_term, words))


def write_typed(names: Mapping[str, Sequence[str]]) -> str:
    """Objects with their types, or types with their parents."""
    return ", ".join(_term(name) + _types(types) for name, types in names.items())


def _clause(condition: Condition) -> str:
    """A condition inside another."""
    text = write_condition(condition)
    if isinstance(condition, And | Or) and condition.parts:
        return f"({text})"
    return text


def _operand(value: Value) -> str:
    text = write_value(value)
    if isinstance(value, Arithmetic):
        return f"({text})"
    return text


def _right_side(value: Value) -> str:
    """A value after `=`, `!=` or `is`, where a bare word is a constant and a fact needs `()`."""
    if isinstance(value, str):
        return _term(value)
    if isinstance(value, Atom) and not value.arguments:
        return f"{_term(value.name)}()"
    return write_value(value)


def _effect(effect: Effect) -> str:
    fact = write_value(effect.atom)
    if effect.value == YES:
        return fact
    if effect.value == NO:
        return f"not {fact}"
    return f"{fact} = {_right_side(effect.value)}"


def _parameter(parameter: Parameter) -> str:
    text = parameter.name + _types(parameter.types)
    if parameter.default is not None:
        text += f" = {_term(parameter.default)}"
    return text


def _types(types: Sequence[str]) -> str:
    if not types:
        return ""
    return ": " + "|".join(map(_term, types))


def _term(term: Term) -> str:
    if isinstance(term, Var):
        return f"{{{term.name}}}"
    if WORD.fullmatch(term) and term.lower() not in RESERVED:
        return term
    return _quoted(term)


def _quoted(text: str) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", text)
    return f'"{escaped}"'
