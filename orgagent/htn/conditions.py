"""The syntax tree of the preconditions and effects that the task planner reasons about.

They are stated by a method (a recipe for decomposing a task) or by one of its steps. A method's own
precondition is called its guard. `notation` writes the tree as text, `notation_parser` reads it,
and `evaluate` works out whether it holds.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, TypeVar, cast

from msgspec import Struct

YES = "yes"
NO = "no"
PLACEHOLDER = re.compile(r"(?<!\{)\{([^\W\d][\w-]*)\}")
Binding = Mapping[str, str]  # a substitution: values by the lower-case name of a variable
UNBOUND: Binding = {}


class Var(Struct, frozen=True):
    """A variable, written `{name}`."""

    name: str  # in lower case


Term = str | Var


class Atom(Struct, frozen=True):
    """A fact. Its value is yes or no as a condition, and any word or number in a comparison."""

    name: str
    arguments: tuple[Term, ...] = ()


class Arithmetic(Struct, frozen=True):
    """A sum, difference, product or quotient of two values."""

    operator: Literal["+", "-", "*", "/"]
    left: "Value"
    right: "Value"


Value = Term | Atom | Arithmetic  # a number is a word such as "2.5"


class Compare(Struct, frozen=True):
    """A comparison. `is` asks whether the left side has the type on the right."""

    operator: Literal["=", "!=", "<", "<=", ">", ">=", "is"]
    left: Value
    right: Value


class Done(Struct, frozen=True):
    """The task of the plan that has this title or ID is done."""

    title: str


class Not(Struct, frozen=True):
    """A negation."""

    part: "Condition"


class And(Struct, frozen=True):
    """A conjunction. With no parts, it is true."""

    parts: "tuple[Condition, ...]"


class Or(Struct, frozen=True):
    """A disjunction. With no parts, it is false."""

    parts: "tuple[Condition, ...]"


class Quantified(Struct, frozen=True):
    """A condition on all, or on some, of the objects of a type."""

    quantifier: Literal["forall", "exists"]
    variable: str
    types: tuple[str, ...]  # any of them; none for every object
    part: "Condition"


Condition = Atom | Compare | Done | Not | And | Or | Quantified
ALWAYS = And(())
NEVER = Or(())


class Effect(Struct, frozen=True):
    """A fact's new value. If a step both adds and deletes a fact, the add wins, as in PDDL."""

    atom: Atom
    value: Value = YES


Part = Condition | Value | Effect
P = TypeVar("P", bound=Part)


def filled(template: str, binding: Binding) -> str:
    """The text with its `{parameters}` replaced, as far as they have values."""
    return PLACEHOLDER.sub(lambda found: binding.get(found[1].lower(), found[0]), template)


def placeholders(template: str) -> list[str]:
    """The names of the `{parameters}` in a text, in lower case."""
    return [name.lower() for name in PLACEHOLDER.findall(template)]


def literal(text: str) -> str:
    """Make a user's text safe as a template, by turning each `{name}` into `(name)`."""
    while PLACEHOLDER.search(text):
        text = PLACEHOLDER.sub(r"(\1)", text)
    return text


def inside(part: Part) -> tuple[Part, ...]:
    """The children of a node of the syntax tree."""
    match part:
        case Atom(_, parts) | And(parts) | Or(parts):
            return parts
        case Arithmetic(_, left, right) | Compare(_, left, right) | Effect(left, right):
            return left, right
        case Not(inner) | Quantified(part=inner):
            return (inner,)
    return ()


def walk(part: Part) -> Iterator[Part]:
    """A node of the syntax tree and all below it."""
    yield part
    for inner in inside(part):
        yield from walk(inner)


def atoms_in(*parts: Part) -> list[Atom]:
    """Every atom that occurs in the parts, in order of appearance."""
    found = []
    for part in parts:
        found += [node for node in walk(part) if isinstance(node, Atom)]
    return found


def predicates_in(*parts: Part) -> set[str]:
    """The names of the atoms that occur in the parts, in lower case."""
    return {atom.name.casefold() for atom in atoms_in(*parts)}


def variables(*parts: Part) -> list[str]:
    """The free variables of the parts, in order of appearance."""
    found: list[str] = []
    for part in parts:
        match part:
            case Var(name):
                found.append(name)
            case Done(title):
                found += placeholders(title)
            case Quantified(variable=bound, part=inner):
                found += [name for name in variables(inner) if name != bound]
            case _:
                found += variables(*inside(part))
    return list(dict.fromkeys(found))


def ground(part: P, binding: Binding) -> P:
    """The part with values in place of its variables, as far as they have them."""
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
    """The conditions that `and` joins, with nested conjunctions flattened."""
    if not isinstance(condition, And):
        return [condition]
    found = []
    for part in condition.parts:
        found += conjuncts(part)
    return found


def all_of(*conditions: Condition) -> Condition:
    """The conjunction of the conditions, in its simplest form."""
    parts = conjuncts(And(conditions))
    if len(parts) == 1:
        return parts[0]
    return And(tuple(parts))
