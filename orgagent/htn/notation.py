"""Conditions, effects and parameters as the text of a property, and back."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NoReturn, TypeVar

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import (
    ALWAYS,
    NEVER,
    NO,
    PLACEHOLDER,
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

T = TypeVar("T")
DEEPEST = 40

_WORD = r'[^\s(),:|=<>!"{}]+'
_TOKEN = re.compile(rf'"(?:\\.|[^"\\])*+"|\{{[\w-]+\}}|[<>!]=|{_WORD}|\S')
_RELATIONS = ("=", "!=", "<", "<=", ">", ">=", "is")
_SUMS, _PRODUCTS = ("+", "-"), ("*", "/")
_RESERVED = {
    "and",
    "or",
    "not",
    "is",
    "done",
    "forall",
    "exists",
    "always",
    "never",
    *_SUMS,
    *_PRODUCTS,
}
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?|\d{4}-\d\d-\d\d")  # or a date


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = [*_TOKEN.findall(text), "", ""]
        self.at = self.depth = 0

    def fail(self, wanted: str) -> NoReturn:
        found = repr(self.tokens[self.at][:30]) if self.tokens[self.at] else "the end"
        raise OrgagentError(
            f"expected {wanted} but found {found} in {self.text[:80]!r}", "see docs/methods.md"
        )

    def sees(self, *tokens: str) -> bool:
        return self.tokens[self.at].lower() in tokens

    def take(self, *tokens: str) -> Any:
        if not self.sees(*tokens):
            return None
        self.at += 1
        return self.tokens[self.at - 1].lower()

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.fail(repr(token))

    def deeper(self) -> None:
        self.depth += 1
        if self.depth > DEEPEST:
            raise OrgagentError(f"a condition is nested more than {DEEPEST} deep", "split it up")

    def whole(self, read: Callable[[], T]) -> T:
        result = read()
        if not self.sees(""):
            self.fail("the end (put a value of several words in quotes)")
        return result

    def several(self, read: Callable[[], T], *separators: str) -> tuple[T, ...]:
        found = [read()]
        while self.take(*separators):
            found.append(read())
        return tuple(found)

    def word(self) -> str:
        token = self.tokens[self.at]
        if len(token) > 1 and token[0] == '"':
            token = re.sub(r"\\(.)", r"\1", token[1:-1])
        elif not re.fullmatch(_WORD, token):
            self.fail("a word")
        self.at += 1
        return token

    def term(self) -> Term:
        if found := PLACEHOLDER.fullmatch(self.tokens[self.at]):
            self.at += 1
            return Var(found[1].lower())
        return self.word()

    def name(self) -> str:
        term = self.term()
        return term.name if isinstance(term, Var) else term

    def types(self) -> tuple[str, ...]:
        return self.several(self.word, "|") if self.take(":") else ()

    def parameter(self) -> Parameter:
        return Parameter(self.name().lower(), self.types(), self.word() if self.take("=") else None)

    def atom(self) -> Atom:
        name = self.word()
        if not self.take("(") or self.take(")"):
            return Atom(name)
        arguments = self.several(self.term, ",")
        self.expect(")")
        return Atom(name, arguments)

    def condition(self) -> Condition:
        parts = self.several(self.conjunction, "or")
        return Or(parts) if len(parts) > 1 else parts[0]

    def conjunction(self) -> Condition:
        parts = self.several(self.clause, "and")
        return And(parts) if len(parts) > 1 else parts[0]

    def clause(self) -> Condition:
        depth = self.depth
        self.deeper()
        result: Condition
        if self.take("not"):
            result = Not(self.clause())
        elif constant := self.take("always", "never"):
            result = ALWAYS if constant == "always" else NEVER
        elif self.take("done"):
            bracket = self.take("(")
            result = Done(f"{{{term.name}}}" if isinstance(term := self.term(), Var) else term)
            if bracket:
                self.expect(")")
        elif quantifier := self.take("forall", "exists"):
            result = Quantified(quantifier, self.name().lower(), self.types(), self.clause())
        elif not self.brackets_a_value() and self.take("("):
            result = self.condition()
            self.expect(")")
        else:
            result = self.comparison()
        self.depth = depth
        return result

    def brackets_a_value(self) -> bool:
        opened = 0
        for index in range(self.at, len(self.tokens) - 1):
            opened += (self.tokens[index] == "(") - (self.tokens[index] == ")")
            if not opened:
                return self.tokens[index + 1].lower() in (*_RELATIONS, *_SUMS, *_PRODUCTS)
        return False

    def comparison(self) -> Condition:
        left = self.value()
        if relation := self.take(*_RELATIONS):
            return Compare(
                relation, left, self.value() if relation[0] in "<>" else self.right_side()
            )
        if not isinstance(left, Atom):
            self.fail("a comparison such as = or <")
        return left

    def right_side(self) -> Value:
        """There a word that stands alone is itself, and not the fact of that name."""
        alone = not self.sees("(") and self.tokens[self.at + 1] not in ("(", *_SUMS, *_PRODUCTS)
        return self.term() if alone else self.value()

    def value(self, operators: Sequence[str] = _SUMS) -> Value:
        def operand() -> Value:
            return self.value(_PRODUCTS) if operators is _SUMS else self.factor()

        depth, result = self.depth, operand()
        while operator := self.take(*operators):
            self.deeper()
            result = Arithmetic(operator, result, operand())
        self.depth = depth
        return result

    def factor(self) -> Value:
        if self.take("("):
            self.deeper()
            inner = self.value()
            self.expect(")")
            return inner
        token = self.tokens[self.at]
        if self.tokens[self.at + 1] != "(" and (
            token[:1] in ('"', "{") or _NUMBER.fullmatch(token)
        ):
            return self.term()
        if token.lower() in _RESERVED:
            self.fail("a fact")
        return self.atom()

    def effect(self) -> Effect:
        if self.take("not"):
            return Effect(self.atom(), NO)
        return Effect(self.atom(), self.right_side() if self.take("=") else YES)


@lru_cache(maxsize=4096)
def read_condition(text: str) -> Condition:
    parser = _Parser(text)
    return parser.whole(parser.condition) if text.strip() else ALWAYS


def read_value(text: str) -> Value:
    parser = _Parser(text)
    return parser.whole(parser.value)


def read_atom(text: str) -> Atom:
    parser = _Parser(text)
    return parser.whole(parser.atom)


def _listed(text: str, read: Callable[[_Parser], T], *separators: str) -> tuple[T, ...]:
    parser = _Parser(text)
    return (
        parser.whole(lambda: parser.several(lambda: read(parser), ",", *separators))
        if text.strip()
        else ()
    )


def read_effects(text: str) -> tuple[Effect, ...]:
    return _listed(text, _Parser.effect, "and")


def read_parameters(text: str) -> tuple[Parameter, ...]:
    return _listed(text, _Parser.parameter)


def read_words(text: str) -> tuple[str, ...]:
    return _listed(text, _Parser.word)


def read_typed(text: str) -> dict[str, tuple[str, ...]]:
    """Objects with their types, or types with their parents."""
    return dict(_listed(text, lambda parser: (parser.word(), parser.types())))


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _term(term: Term) -> str:
    if isinstance(term, Var):
        return f"{{{term.name}}}"
    return term if re.fullmatch(_WORD, term) and term.lower() not in _RESERVED else _quoted(term)


def _types(types: Sequence[str]) -> str:
    return f": {'|'.join(map(_term, types))}" if types else ""


def write_value(value: Value) -> str:
    match value:
        case Atom(name, arguments):
            head = _term(name)
            bare = not arguments and head == name and not _NUMBER.fullmatch(name)
            return head if bare else f"{head}({', '.join(map(_term, arguments))})"
        case Arithmetic(operator, left, right):
            sides = (
                f"({write_value(s)})" if isinstance(s, Arithmetic) else write_value(s)
                for s in (left, right)
            )
            return f" {operator} ".join(sides)
    return _term(value) if isinstance(value, Var) or _NUMBER.fullmatch(value) else _quoted(value)


def _right_side(value: Value) -> str:
    if isinstance(value, str):
        return _term(value)
    return (
        f"{_term(value.name)}()"
        if isinstance(value, Atom) and not value.arguments
        else write_value(value)
    )


def write_condition(condition: Condition) -> str:
    def part(inner: Condition) -> str:
        return (
            f"({write_condition(inner)})"
            if isinstance(inner, And | Or) and inner.parts
            else write_condition(inner)
        )

    match condition:
        case Compare(relation, left, right):
            return f"{write_value(left)} {relation} {write_value(right) if relation[0] in '<>' else _right_side(right)}"
        case Done(title):
            return f"done {_quoted(title)}"
        case Not(inner):
            return f"not {part(inner)}"
        case And(parts):
            return " and ".join(map(part, parts)) or "always"
        case Or(parts):
            return " or ".join(map(part, parts)) or "never"
        case Quantified(quantifier, variable, types, inner):
            return f"{quantifier} {{{variable}}}{_types(types)} ({write_condition(inner)})"
    return write_value(condition)


def write_effects(effects: Iterable[Effect]) -> str:
    def one(effect: Effect) -> str:
        fact = write_value(effect.atom)
        if effect.value in (YES, NO):
            return fact if effect.value == YES else f"not {fact}"
        return f"{fact} = {_right_side(effect.value)}"

    return ", ".join(map(one, effects))


def write_parameters(parameters: Iterable[Parameter]) -> str:
    return ", ".join(
        each.name
        + _types(each.types)
        + ("" if each.default is None else f" = {_term(each.default)}")
        for each in parameters
    )


def write_words(words: Iterable[str]) -> str:
    return ", ".join(map(_term, words))


def write_typed(names: Mapping[str, Sequence[str]]) -> str:
    return ", ".join(_term(name) + _types(types) for name, types in names.items())
