"""Translate PDDL's terms, numeric expressions, conditions and effects for orgagent's planner.

That planner is the package `htn` (hierarchical task networks).
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

from orgagent.htn.conditions import (
    ALWAYS,
    NO,
    Arithmetic,
    Atom,
    Compare,
    Condition,
    Effect,
    Not,
    Or,
    Quantified,
    Term,
    Value,
    Var,
    all_of,
)
from orgagent.htn.model import Parameter
from orgagent.importers.forms import VARIABLE, FormReader, Typed
from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import Form, quoted

Scope = Mapping[str, Value]  # what each `?variable` stands for
Parameters = tuple[Parameter, ...]

_NUMBER = re.compile(r"-?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})")
_OPERATORS = ("+", "-", "*", "/")
_UPDATES = {"increase": "+", "decrease": "-", "scale-up": "*", "scale-down": "/"}
_RELATIONS = ("=", "<", "<=", ">", ">=")
_UNSUPPORTED_EFFECTS = ("when", "forall", "oneof", "probabilistic")


def scope_of(parameters: Sequence[Parameter]) -> dict[str, Value]:
    """Map each parameter's `?name` to its variable."""
    return {f"?{each.name}": Var(each.name) for each in parameters}


def type_test(term: Term, types: Sequence[str]) -> Condition:
    """Make the condition that a term has one of the types. With none, it always holds."""
    tests = tuple(Compare("is", term, name) for name in types)
    return Or(tests) if len(tests) > 1 else all_of(*tests)


class FormulaReader(FormReader):
    """Reads formulas, and checks each name in them against what has been declared so far."""

    def __init__(self, receipt: ReceiptWriter) -> None:
        super().__init__(receipt)
        self.types: Typed = {}  # with their parents
        self.objects: Typed = {}
        self.predicates: dict[str, int] = {}  # with how many arguments each takes
        self.functions: dict[str, int] = {}

    def parameters(self, form: Form) -> Parameters:
        """Read a typed list of variables."""
        typed = self.typed(form, form, VARIABLE)
        self.check_types(typed, form)
        return tuple(Parameter(name.removeprefix("?"), types) for name, types in typed.items())

    def check_types(self, typed: Typed, form: Form) -> None:
        """Refuse a type that has not been declared."""
        for types in typed.values():
            for name in types:
                if name not in self.types:
                    self.fail(form, f"the type {name!r} is not declared", "add it to :types")

    def term(self, item: Form | str, inside: Form, scope: Scope) -> Term:
        """Read a variable or an object."""
        if isinstance(item, str):
            variable = scope.get(item)
            if isinstance(variable, Var):
                return variable
            if item in self.objects:
                return item
        hint = "add it to the parameters, constants or objects"
        raise self.receipt.source.error(f"{quoted(item)} is not declared", hint, inside.line)

    def terms(self, form: Form, count: int, scope: Scope) -> tuple[Term, ...]:
        """Read the arguments of a predicate, function or task."""
        return tuple(self.term(item, form, scope) for item in self.operands(form, count))

    def _atom(self, form: Form, scope: Scope, declared: Mapping[str, int], section: str) -> Atom:
        if form.head not in declared:
            self.fail(form, f"{form.quoted_head()} is not declared", f"add it to {section}")
        return Atom(form.head, self.terms(form, declared[form.head], scope))

    def _predicate(self, form: Form, scope: Scope) -> Atom:
        return self._atom(form, scope, self.predicates, ":predicates")

    def fluent(self, item: Form | str, inside: Form, scope: Scope) -> Atom:
        """Read a use of a function. One with no arguments may lack its parentheses."""
        if isinstance(item, str):
            item = Form([item])
            item.line = inside.line
        return self._atom(item, scope, self.functions, ":functions")

    def value(self, item: Form | str, inside: Form, scope: Scope) -> Value:
        """Read a number, a term, a fluent or arithmetic on those."""
        if isinstance(item, str):
            if _NUMBER.fullmatch(item) and item not in self.objects:
                with_leading_zero = re.sub(r"^(-?)\.", r"\g<1>0.", item)
                return with_leading_zero.removesuffix(".")
            if item not in self.functions:
                return scope.get(item) or self.term(item, inside, scope)
        elif item.head in _OPERATORS and len(item) > 1:
            return self._arithmetic(item, scope)
        return self.fluent(item, inside, scope)

    def _arithmetic(self, form: Form, scope: Scope) -> Value:
        """Fold the operands from the left. A minus with one operand negates it."""
        result, *rest = [self.value(item, form, scope) for item in form[1:]]
        if form.head == "-" and not rest:
            return Arithmetic("-", "0", result)
        for operand in rest:
            result = Arithmetic(cast(Any, form.head), result, operand)
        return result

    def condition(self, form: Form, scope: Scope) -> Condition:
        """Read a precondition or a goal."""
        match form.head:
            case "" if not form:
                return ALWAYS
            case "and":
                return all_of(*self._conditions(form, scope))
            case "or":
                parts = self._conditions(form, scope)
                return parts[0] if len(parts) == 1 else Or(parts)
            case "not":
                return Not(*self._conditions(form, scope, count=1))
            case "imply":
                premise, conclusion = self._conditions(form, scope, count=2)
                return Or((Not(premise), conclusion))
            case "forall" | "exists" as quantifier:
                variables, body = self.forms(form, 2)
                parameters = self.parameters(variables)
                result = self.condition(body, {**scope, **scope_of(parameters)})
                for parameter in reversed(parameters):
                    result = Quantified(quantifier, parameter.name, parameter.types, result)
                return result
            case "sortof":
                tests = []
                for name, types in self.typed(form[1:], form, VARIABLE).items():
                    tests.append(type_test(self.term(name, form, scope), types))
                return all_of(*tests)
            case "preference" if "preference" not in self.predicates:
                self.receipt.skip(form, "plans take no account of preferences")
                return ALWAYS
            case relation if relation in _RELATIONS:
                left, right = [self.value(item, form, scope) for item in self.operands(form, 2)]
                return Compare(cast(Any, relation), left, right)
        return self._predicate(form, scope)

    def _conditions(
        self, form: Form, scope: Scope, count: int | None = None
    ) -> tuple[Condition, ...]:
        return tuple(self.condition(part, scope) for part in self.forms(form, count))

    def effects(self, form: Form, scope: Scope, lost: list[Form]) -> tuple[Effect, ...]:
        """Read a conjunction of effects. Those that cannot be kept are added to `lost`."""
        found: list[Effect] = []
        for part in self.conjuncts(form):
            if part.head == "not":
                (negated,) = self.forms(part, 1)
                found.append(Effect(self._predicate(negated, scope), NO))
            elif part.head in self.predicates:
                found.append(Effect(self._predicate(part, scope)))
            elif part.head in _UNSUPPORTED_EFFECTS:
                note = "an action's effects are fixed"
                self.receipt.lose(part, note, construct=f"{part.head} effect")
                lost.append(part)
            elif part.head == "assign" or part.head in _UPDATES:
                self._add_numeric_effect(part, scope, found)
            else:
                self.fail(part, f"{part.quoted_head()} is not declared", "add it to :predicates")
        return tuple(found)

    def _add_numeric_effect(self, form: Form, scope: Scope, effects: list[Effect]) -> None:
        """Add an assignment or an update to `effects`, as the fluent's new value."""
        target, amount = self.operands(form, 2)
        fluent = self.fluent(target, form, scope)
        value = self.value(amount, form, scope)
        if form.head in _UPDATES:
            # Two updates of one number add up, so this one takes in the earlier one.
            before: Value = fluent
            for earlier in effects:
                if earlier.atom == fluent:
                    before = earlier.value
                    effects.remove(earlier)
                    break
            value = Arithmetic(cast(Any, _UPDATES[form.head]), before, value)
        effects.append(Effect(fluent, value))
