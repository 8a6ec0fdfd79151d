"""What PDDL, HDDL and Golog share: types, objects, formulas, effects and actions."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NoReturn, cast

from orgagent.htn.conditions import (
    ALWAYS,
    NEVER,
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
from orgagent.htn.model import Method, MethodStep, Parameter, Problem
from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import Form
from orgagent.text.words import counted

Typed = dict[str, tuple[str, ...]]
Scope = Mapping[str, Value]  # what each `?variable` stands for
Handler = Callable[[Form], None]

_NAME = re.compile(r"\w[\w-]*")
_VARIABLE = re.compile(r"\?[^\W\d][\w-]*")
_NUMBER = re.compile(r"-?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})")
_UPDATES = {"increase": "+", "decrease": "-", "scale-up": "*", "scale-down": "/"}
_RELATIONS = ("=", "<", "<=", ">", ">=")


class Domain:
    """The declarations so far, and the reading of what uses them. `ledger` is that of the file being read."""

    def __init__(self, ledger: ReceiptWriter) -> None:
        self.ledger = ledger
        self.types: Typed = {}
        self.objects: Typed = {}
        self.predicates: dict[str, int] = {}  # with how many arguments each takes
        self.functions: dict[str, int] = {}
        self.callable: dict[
            str, tuple[Parameter, ...]
        ] = {}  # actions, compound tasks and procedures
        self.methods: list[Method] = []

    def fail(self, form: Form, cause: str, hint: str = "") -> NoReturn:
        raise self.ledger.source.error(cause, hint, form.line)

    # Syntax

    def form(self, item: Form | str, inside: Form) -> Form:
        if isinstance(item, str):
            self.fail(inside, f"expected a list in parentheses but found {item[:40]!r}")
        return item

    def forms(self, form: Form, count: int | None = None) -> list[Form]:
        """What follows its head."""
        return [self.form(item, form) for item in self.operands(form, count)]

    def operands(self, form: Form, count: int | None = None) -> list[Form | str]:
        if count is not None and len(form) - 1 != count:
            self.fail(
                form, f"`{form.head}` takes {counted(count, 'argument')}, not {len(form) - 1}"
            )
        return form[1:]

    def parts(self, form: Form) -> Iterator[Form]:
        """The members of a conjunction, which may be empty or lack its `and`."""
        if form.head == "and":
            for part in self.forms(form):
                yield from self.parts(part)
        elif form:
            yield form

    def name(self, item: Form | str, inside: Form, pattern: re.Pattern[str] = _NAME) -> str:
        if not isinstance(item, str) or not pattern.fullmatch(item):
            wanted = "a name" if pattern is _NAME else "a ?variable"
            self.fail(inside, f"expected {wanted} but found {str(item)[:40]!r}")
        return item

    def title(self, form: Form) -> str:
        return self.name(form[1] if form[1:] else "", form)

    def options(self, form: Form, known: Collection[str], start: int = 2) -> dict[str, Form]:
        """Its `:keyword (value)` pairs. One that is absent is an empty list."""
        found = {key: Form() for key in known}
        seen = set()
        if len(form[start:]) % 2:
            self.fail(form, f"a keyword of this `{form.head}` has no value")
        for key, value in zip(form[start::2], form[start + 1 :: 2], strict=True):
            if not isinstance(key, str) or key in seen:
                self.fail(form, f"expected a new keyword but found {str(key)[:40]!r}")
            seen.add(key)
            if key in known:
                found[key] = self.form(value, form)
            else:
                self.ledger.lose(form, "this keyword is not known", construct=key)
        return found

    def typed(
        self, items: Sequence[Form | str], inside: Form, pattern: re.Pattern[str] = _NAME
    ) -> Typed:
        """`a b - t c`. A name that comes twice has both types."""
        found: Typed = {}
        waiting: list[str] = []
        rest = iter(items)
        for item in rest:
            if isinstance(item, Form) or not item.startswith("-"):
                waiting.append(self.name(item, inside, pattern))
                found.setdefault(waiting[-1], ())
                continue
            kind = item[1:] or next(rest, "")
            kinds = [
                self.name(each, inside) for each in (kind[1:] if _is(kind, "either") else [kind])
            ]
            for name in waiting:
                found[name] += tuple(
                    each for each in kinds if each != "object" and each not in found[name]
                )
            waiting = []
        return found

    def parameters(self, form: Form) -> tuple[Parameter, ...]:
        typed = self._of_known_types(self.typed(form, form, _VARIABLE), form)
        return tuple(Parameter(name[1:], types) for name, types in typed.items())

    def _of_known_types(self, typed: Typed, form: Form) -> Typed:
        for kind in (kind for kinds in typed.values() for kind in kinds if kind not in self.types):
            self.fail(form, f"the type {kind!r} is not declared", "add it to :types")
        return typed

    # Sections

    def read(self, definition: Form, handlers: Mapping[str, Handler]) -> None:
        """Read the sections in the order of the handlers, so that each name is declared before it is used."""
        sections = [self.form(item, definition) for item in definition[2:]]
        for section in sections:
            if section.head not in handlers:
                self.ledger.lose(
                    section, "this section is not imported", construct=section.head or "list"
                )
        for head, handler in handlers.items():
            for section in sections:
                if section.head == head:
                    self.ledger.keep(section)
                    handler(section)

    @property
    def declarations(self) -> dict[str, Handler]:
        return {
            ":requirements": lambda _: None,  # what is used counts, whether or not it was announced
            ":types": self._types,
            ":constants": self._objects,
            ":objects": self._objects,
            ":predicates": self._predicates,
            ":functions": self._functions,
        }

    def _types(self, form: Form) -> None:
        for name, parents in self.typed(form[1:], form).items():
            self.types[name] = self.types.get(name, ()) + parents
            for parent in parents:
                self.types.setdefault(parent, ())

    def _objects(self, form: Form) -> None:
        for name, types in self._of_known_types(self.typed(form[1:], form), form).items():
            self.objects[name] = tuple(dict.fromkeys(self.objects.get(name, ()) + types))

    def _predicates(self, form: Form) -> None:
        self.predicates |= dict(map(self._signature, self.forms(form)))

    def _functions(self, form: Form) -> None:
        for item in form[1:]:
            if isinstance(item, Form):
                name, count = self._signature(item)
                if self.predicates.get(name) == count:
                    self.fail(item, f"{name!r} is both a predicate and a function", "rename one")
                self.functions[name] = count
            elif item not in ("-", "number"):
                self.ledger.lose(form, "functions give only numbers", construct="object fluent")

    def _signature(self, form: Form) -> tuple[str, int]:
        return self.name(form.head, form), sum(
            isinstance(item, str) and item.startswith("?") for item in form
        )

    def declare(self, form: Form, parameters: tuple[Parameter, ...]) -> str:
        """The wording of the goal that calls it."""
        if (name := self.title(form)) in self.callable:
            self.fail(form, f"{name!r} is defined twice", "rename one")
        self.callable[name] = parameters
        return wording(name, [Var(each.name) for each in parameters])

    def add_action(
        self, form: Form, parameters: tuple[Parameter, ...], lost: Sequence[Form], **fields: Any
    ) -> None:
        """One that lacks a part is shown, but is never planned with: the plan could be wrong."""
        if lost:
            fields["needs"] = all_of(fields["needs"], NEVER)
            fields["notes"] = f"Never planned with, for want of: {' '.join(map(str, lost))}"
        body = MethodStep(
            self.declare(form, parameters),
            properties={"IMPORTED_ACTION": self.title(form)},
            **fields,
        )
        self.methods.append(
            Method(body, parameters=parameters, primitive=True, interchangeable=True)
        )

    def action(self, form: Form) -> None:
        options = self.options(form, (":parameters", ":precondition", ":effect"))
        parameters, lost = self.parameters(options[":parameters"]), list[Form]()
        scope = scope_of(parameters)
        needs, effects = (
            self.condition(options[":precondition"], scope),
            self.effects(options[":effect"], scope, lost),
        )
        self.add_action(form, parameters, lost, needs=needs, effects=effects)

    def call(self, form: Form, scope: Scope) -> str:
        if form.head not in self.callable:
            self.fail(form, f"{form.head or str(form)[:40]!r} is not defined", "check its spelling")
        arguments = self.operands(form, len(self.callable[form.head]))
        return wording(form.head, [self.term(item, form, scope) for item in arguments])

    def facts(self, form: Form) -> tuple[Effect, ...]:
        found = []
        for fact in self.forms(form):
            if fact.head == "=":
                target, value = self.operands(fact, 2)
                found.append(Effect(self.fluent(target, fact, {}), self.value(value, fact, {})))
            elif fact.head == "at" and isinstance(fact[-1], Form):
                self.ledger.lose(
                    fact, "facts do not change by the clock", construct="timed initial literal"
                )
            else:
                found += self.effects(fact, {}, [])
        return tuple(found)

    def problem(self, goal: str, facts: Sequence[Effect], achieve: Condition = ALWAYS) -> Problem:
        return Problem(
            goal, achieve, tuple(facts), dict(self.objects), dict(self.types), closed=True
        )

    # Formulas

    def term(self, item: Form | str, inside: Form, scope: Scope) -> Term:
        if isinstance(item, str) and isinstance(variable := scope.get(item), Var):
            return variable
        if isinstance(item, Form) or item not in self.objects:
            self.fail(
                inside,
                f"{str(item)[:40]!r} is not declared",
                "add it to the parameters, constants or objects",
            )
        return item

    def atom(self, form: Form, scope: Scope, declared: Mapping[str, int]) -> Atom:
        if form.head not in declared:
            section = ":predicates" if declared is self.predicates else ":functions"
            self.fail(
                form, f"{form.head or str(form)[:40]!r} is not declared", f"add it to {section}"
            )
        return Atom(
            form.head,
            tuple(
                self.term(item, form, scope) for item in self.operands(form, declared[form.head])
            ),
        )

    def fluent(self, item: Form | str, inside: Form, scope: Scope) -> Atom:
        if isinstance(item, str):
            item = Form([item])
            item.line = inside.line
        return self.atom(item, scope, self.functions)

    def value(self, item: Form | str, inside: Form, scope: Scope) -> Value:
        if isinstance(item, str):
            if _NUMBER.fullmatch(item) and item not in self.objects:
                return re.sub(r"^(-?)\.", r"\g<1>0.", item).removesuffix(".")
            if item not in self.functions:
                return scope.get(item) or self.term(item, inside, scope)
        elif item.head in ("+", "-", "*", "/") and item[1:]:
            result, *rest = (self.value(each, item, scope) for each in item[1:])
            if item.head == "-" and not rest:
                result, rest = "0", [result]
            for operand in rest:
                result = Arithmetic(cast(Any, item.head), result, operand)
            return result
        return self.fluent(item, inside, scope)

    def condition(self, form: Form, scope: Scope) -> Condition:
        match form.head:
            case "" if not form:
                return ALWAYS
            case "and":
                return all_of(*(self.condition(part, scope) for part in self.forms(form)))
            case "or":
                parts = tuple(self.condition(part, scope) for part in self.forms(form))
                return parts[0] if len(parts) == 1 else Or(parts)
            case "not":
                return Not(self.condition(self.forms(form, 1)[0], scope))
            case "imply":
                premise, conclusion = (self.condition(part, scope) for part in self.forms(form, 2))
                return Or((Not(premise), conclusion))
            case "forall" | "exists" as quantifier:
                variables, body = self.forms(form, 2)
                parameters = self.parameters(variables)
                result = self.condition(body, {**scope, **scope_of(parameters)})
                for each in reversed(parameters):
                    result = Quantified(quantifier, each.name, each.types, result)
                return result
            case "sortof":
                typed = self.typed(form[1:], form, _VARIABLE)
                return all_of(
                    *(is_of(self.term(name, form, scope), types) for name, types in typed.items())
                )
            case "preference" if "preference" not in self.predicates:
                self.ledger.skip(form, "plans take no account of preferences")
                return ALWAYS
            case relation if relation in _RELATIONS:
                left, right = (self.value(item, form, scope) for item in self.operands(form, 2))
                return Compare(cast(Any, relation), left, right)
        return self.atom(form, scope, self.predicates)

    def effects(self, form: Form, scope: Scope, lost: list[Form]) -> tuple[Effect, ...]:
        """Those that cannot be kept are added to `lost`."""
        found: list[Effect] = []
        for part in self.parts(form):
            if part.head == "not":
                found.append(Effect(self.atom(self.forms(part, 1)[0], scope, self.predicates), NO))
            elif part.head in self.predicates:
                found.append(Effect(self.atom(part, scope, self.predicates)))
            elif part.head in ("when", "forall", "oneof", "probabilistic"):
                self.ledger.lose(
                    part, "an action's effects are fixed", construct=f"{part.head} effect"
                )
                lost.append(part)
            elif part.head == "assign" or part.head in _UPDATES:
                target, amount = self.operands(part, 2)
                fluent, value = self.fluent(target, part, scope), self.value(amount, part, scope)
                if part.head != "assign":
                    # Two updates of one number add up.
                    earlier = next((each for each in found if each.atom == fluent), None)
                    found = [each for each in found if each is not earlier]
                    value = Arithmetic(
                        cast(Any, _UPDATES[part.head]), earlier.value if earlier else fluent, value
                    )
                found.append(Effect(fluent, value))
            else:
                self.atom(part, scope, self.predicates)
        return tuple(found)


def _is(item: Form | str, head: str) -> bool:
    return isinstance(item, Form) and item.head == head


def is_of(term: Term, types: Sequence[str]) -> Condition:
    tests = tuple(Compare("is", term, kind) for kind in types)
    return Or(tests) if len(tests) > 1 else all_of(*tests)


def scope_of(parameters: Sequence[Parameter]) -> dict[str, Value]:
    return {f"?{each.name}": Var(each.name) for each in parameters}


def wording(name: str, arguments: Sequence[Term]) -> str:
    return " ".join(
        [name, *(f"{{{each.name}}}" if isinstance(each, Var) else each for each in arguments)]
    )
