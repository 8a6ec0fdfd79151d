"""What guards, conditions and effects are made of. `notation` reads and writes them, and `truth` judges them."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, TypeVar, cast

from msgspec import Struct

YES, NO = "yes", "no"
PLACEHOLDER = re.compile(r"(?<!\{)\{([^\W\d][\w-]*)\}")
Binding = Mapping[str, str]  # by the lower-case name of a parameter
UNBOUND: Binding = {}


class Var(Struct, frozen=True):
    name: str  # in lower case


Term = str | Var


class Atom(Struct, frozen=True):
    """A fact. It has a value: yes or no as a condition, or any word or number in a comparison."""

    name: str
    arguments: tuple[Term, ...] = ()


class Arithmetic(Struct, frozen=True):
    operator: Literal["+", "-", "*", "/"]
    left: "Value"
    right: "Value"


Value = Term | Atom | Arithmetic  # a number is a word such as "2.5"


class Compare(Struct, frozen=True):
    """`is` asks whether the left side has the type on the right."""

    operator: Literal["=", "!=", "<", "<=", ">", ">=", "is"]
    left: Value
    right: Value


class Done(Struct, frozen=True):
    """The task of the plan that has this title or ID is done."""

    title: str


class Not(Struct, frozen=True):
    part: "Condition"


class And(Struct, frozen=True):
    parts: "tuple[Condition, ...]"


class Or(Struct, frozen=True):
    parts: "tuple[Condition, ...]"


class Quantified(Struct, frozen=True):
    quantifier: Literal["forall", "exists"]
    variable: str
    types: tuple[str, ...]  # any of them; none for every object
    part: "Condition"


Condition = Atom | Compare | Done | Not | And | Or | Quantified
ALWAYS = And(())
NEVER = Or(())


class Effect(Struct, frozen=True):
    """A fact's new value. Among a step's effects, those that say no come first, so an add beats a delete."""

    atom: Atom
    value: Value = YES


Part = Condition | Value | Effect
P = TypeVar("P", bound=Part)


def filled(template: str, binding: Binding) -> str:
    """The text with its `{parameters}` replaced, as far as they have values."""
    return PLACEHOLDER.sub(lambda found: binding.get(found[1].lower(), found[0]), template)


def placeholders(template: str) -> list[str]:
    return [name.lower() for name in PLACEHOLDER.findall(template)]


def literal(text: str) -> str:
    """Foreign text that names no parameter."""
    while PLACEHOLDER.search(text):
        text = PLACEHOLDER.sub(r"(\1)", text)
    return text


def inside(part: Part) -> tuple[Part, ...]:
    match part:
        case Atom(_, parts) | And(parts) | Or(parts):
            return parts
        case Arithmetic(_, left, right) | Compare(_, left, right) | Effect(left, right):
            return left, right
        case Not(inner) | Quantified(part=inner):
            return (inner,)
    return ()


def walk(part: Part) -> Iterator[Part]:
    yield part
    for inner in inside(part):
        yield from walk(inner)


def variables(*parts: Part) -> list[str]:
    """The free ones, in order of appearance."""
    found: list[str] = []
    for part in parts:
        if isinstance(part, Var | Done):
            found += [part.name] if isinstance(part, Var) else placeholders(part.title)
        else:
            bound = part.variable if isinstance(part, Quantified) else None
            found += (name for name in variables(*inside(part)) if name != bound)
    return list(dict.fromkeys(found))


def ground(part: P, binding: Binding) -> P:
    """The same with values in place of its variables, as far as they have them."""
    result: Part = part
    match result:
        case Var(name):
            result = binding.get(name, result)
        case Done(title):
            result = Done(filled(title, binding))
        case Atom(name, arguments):
            result = Atom(name, tuple(ground(term, binding) for term in arguments))
        case Arithmetic(operator, left, right):
            result = Arithmetic(operator, ground(left, binding), ground(right, binding))
        case Compare(relation, left, right):
            result = Compare(relation, ground(left, binding), ground(right, binding))
        case Effect(atom, value):
            result = Effect(ground(atom, binding), ground(value, binding))
        case Not(inner):
            result = Not(ground(inner, binding))
        case And(parts) | Or(parts):
            result = type(result)(tuple(ground(inner, binding) for inner in parts))
        case Quantified(quantifier, variable, types, inner):
            outer = {name: value for name, value in binding.items() if name != variable}
            result = Quantified(quantifier, variable, types, ground(inner, outer))
    return cast(P, result)


def conjuncts(condition: Condition) -> list[Condition]:
    if isinstance(condition, And):
        return [inner for part in condition.parts for inner in conjuncts(part)]
    return [condition]


def all_of(*conditions: Condition) -> Condition:
    parts = [part for condition in conditions for part in conjuncts(condition)]
    return parts[0] if len(parts) == 1 else And(tuple(parts))
