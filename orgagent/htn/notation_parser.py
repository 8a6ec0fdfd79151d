"""Read conditions, effects and parameters from the text of a property.

A recursive-descent parser, with one method for each rule:

    condition   = conjunction {"or" conjunction}
    conjunction = clause {"and" clause}
    clause      = "not" clause | "always" | "never" | "done" term | "(" condition ")"
                | ("forall" | "exists") name [types] clause | comparison
    comparison  = value RELATION value | atom
    value       = product {("+" | "-") product}
    product     = factor {("*" | "/") factor}
    factor      = "(" value ")" | NUMBER | STRING | VARIABLE | atom
    atom        = word ["(" [term {"," term}] ")"]
    effect      = "not" atom | atom ["=" value]
    parameter   = name [types] ["=" word]
    types       = ":" word {"|" word}
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NoReturn, TypeVar

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import (
    ALWAYS,
    NEVER,
    NO,
    PLACEHOLDER,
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

WORD = re.compile(r'[^\s(),:|=<>!"{}]+')
NUMBER_OR_DATE = re.compile(r"-?\d+(?:\.\d+)?|\d{4}-\d\d-\d\d")
ORDERINGS = ("<", "<=", ">", ">=")
_RELATIONS = ("=", "!=", "is", *ORDERINGS)
_SUMS = ("+", "-")
_PRODUCTS = ("*", "/")
_OPERATORS = _SUMS + _PRODUCTS
RESERVED = {"and", "or", "not", "is", "done", "forall", "exists", "always", "never", *_OPERATORS}

_TOKEN = re.compile(rf'"(?:\\.|[^"\\])*+"|\{{[\w-]+\}}|[<>!]=|{WORD.pattern}|\S')
_END = ""  # the token after the last
_DEEPEST = 40


class _Parser:
    """A position in the tokens of one text."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Two ends, so that there is always a token to look ahead to.
        self.tokens: list[str] = [*_TOKEN.findall(text), _END, _END]
        self.position = 0
        self.depth = 0

    @property
    def token(self) -> str:
        return self.tokens[self.position]

    @property
    def next_token(self) -> str:
        return self.tokens[self.position + 1]

    def fail(self, wanted: str) -> NoReturn:
        found = "the end" if self.token == _END else repr(self.token[:30])
        cause = f"expected {wanted} but found {found} in {self.text[:80]!r}"
        raise OrgagentError(cause, "see docs/methods.md")

    def accept(self, *choices: str) -> Any:
        """Consume the token if it is among the choices, and return it in lower case."""
        token = self.token.lower()
        if token not in choices:
            return None
        self.position += 1
        return token

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.fail(repr(token))

    def descend(self) -> None:
        """Count a level of nesting, so that no text can overflow Python's stack."""
        self.depth += 1
        if self.depth > _DEEPEST:
            raise OrgagentError(f"a condition is nested more than {_DEEPEST} deep", "split it up")

    def separated(self, read: Callable[[], T], *separators: str) -> tuple[T, ...]:
        """One item or more, with any of the separators between them."""
        items = [read()]
        while self.accept(*separators):
            items.append(read())
        return tuple(items)

    def word(self) -> str:
        """A bare word, or a quoted string without its quotes and escapes."""
        token = self.token
        if len(token) > 1 and token.startswith('"'):
            token = re.sub(r"\\(.)", r"\1", token[1:-1])
        elif not WORD.fullmatch(token):
            self.fail("a word")
        self.position += 1
        return token

    def term(self) -> Term:
        if variable := PLACEHOLDER.fullmatch(self.token):
            self.position += 1
            return Var(variable[1].lower())
        return self.word()

    def name(self) -> str:
        """The name of a variable that is being declared, with or without its braces."""
        term = self.term()
        if isinstance(term, Var):
            return term.name
        return term.lower()

    def types(self) -> tuple[str, ...]:
        if self.accept(":"):
            return self.separated(self.word, "|")
        return ()

    def typed_word(self) -> tuple[str, tuple[str, ...]]:
        return self.word(), self.types()

    def parameter(self) -> Parameter:
        name = self.name()
        types = self.types()
        if self.accept("="):
            return Parameter(name, types, default=self.word())
        return Parameter(name, types)

    def atom(self) -> Atom:
        name = self.word()
        if not self.accept("(") or self.accept(")"):
            return Atom(name)
        arguments = self.separated(self.term, ",")
        self.expect(")")
        return Atom(name, arguments)

    def condition(self) -> Condition:
        parts = self.separated(self.conjunction, "or")
        return Or(parts) if len(parts) > 1 else parts[0]

    def conjunction(self) -> Condition:
        parts = self.separated(self.clause, "and")
        return And(parts) if len(parts) > 1 else parts[0]

    def clause(self) -> Condition:
        depth = self.depth
        self.descend()
        result: Condition
        if self.accept("not"):
            result = Not(self.clause())
        elif self.accept("always"):
            result = ALWAYS
        elif self.accept("never"):
            result = NEVER
        elif self.accept("done"):
            result = self.done()
        elif quantifier := self.accept("forall", "exists"):
            result = Quantified(quantifier, self.name(), self.types(), self.clause())
        elif not self.brackets_a_value() and self.accept("("):
            result = self.condition()
            self.expect(")")
        else:
            result = self.comparison()
        self.depth = depth
        return result

    def done(self) -> Done:
        """The title after `done`, which may stand in brackets."""
        bracketed = self.accept("(")
        title = self.term()
        if bracketed:
            self.expect(")")
        if isinstance(title, Var):
            return Done(f"{{{title.name}}}")
        return Done(title)

    def brackets_a_value(self) -> bool:
        """Whether an operator follows the brackets that open here, as in `(a + b) > 2`."""
        open_brackets = 0
        for index in range(self.position, len(self.tokens) - 1):
            if self.tokens[index] == "(":
                open_brackets += 1
            elif self.tokens[index] == ")":
                open_brackets -= 1
            if open_brackets == 0:
                return self.tokens[index + 1].lower() in _RELATIONS + _OPERATORS
        return False

    def comparison(self) -> Condition:
        left = self.value()
        relation = self.accept(*_RELATIONS)
        if relation in ORDERINGS:
            return Compare(relation, left, self.value())
        if relation:
            return Compare(relation, left, self.right_side())
        if not isinstance(left, Atom):
            self.fail("a comparison such as = or <")
        return left

    def right_side(self) -> Value:
        """A value after `=`, `!=` or `is`. There a lone word is a constant, and not a fact."""
        if self.token == "(" or self.next_token in ("(", *_OPERATORS):
            return self.value()
        return self.term()

    def value(self) -> Value:
        return self.left_associative(self.product, _SUMS)

    def product(self) -> Value:
        return self.left_associative(self.factor, _PRODUCTS)

    def left_associative(self, operand: Callable[[], Value], operators: Sequence[str]) -> Value:
        depth = self.depth
        result = operand()
        while operator := self.accept(*operators):
            self.descend()
            result = Arithmetic(operator, result, operand())
        self.depth = depth
        return result

    def factor(self) -> Value:
        if self.accept("("):
            self.descend()
            inner = self.value()
            self.expect(")")
            return inner
        is_term = self.token.startswith(('"', "{")) or NUMBER_OR_DATE.fullmatch(self.token)
        if is_term and self.next_token != "(":
            return self.term()
        if self.token.lower() in RESERVED:
            self.fail("a fact")
        return self.atom()

    def effect(self) -> Effect:
        if self.accept("not"):
            return Effect(self.atom(), NO)
        atom = self.atom()
        if self.accept("="):
            return Effect(atom, self.right_side())
        return Effect(atom)


def _parse(text: str, rule: Callable[[_Parser], T]) -> T:
    """Read the whole text by one rule."""
    parser = _Parser(text)
    result = rule(parser)
    if parser.token != _END:
        parser.fail("the end (put a value of several words in quotes)")
    return result


def _parse_list(
    text: str, rule: Callable[[_Parser], T], separators: Sequence[str] = (",",)
) -> tuple[T, ...]:
    """Read the whole text as a list, which may be empty."""

    def items(parser: _Parser) -> tuple[T, ...]:
        return parser.separated(lambda: rule(parser), *separators)

    if not text.strip():
        return ()
    return _parse(text, items)


@lru_cache(maxsize=4096)
def read_condition(text: str) -> Condition:
    """A condition. An empty one always holds."""
    if not text.strip():
        return ALWAYS
    return _parse(text, _Parser.condition)


def read_value(text: str) -> Value:
    """A fact, a constant or a calculation."""
    return _parse(text, _Parser.value)


def read_atom(text: str) -> Atom:
    """A single fact, as in `at({place})`."""
    return _parse(text, _Parser.atom)


def read_effects(text: str) -> tuple[Effect, ...]:
    """Effects, separated by commas or by `and`."""
    return _parse_list(text, _Parser.effect, separators=(",", "and"))


def read_parameters(text: str) -> tuple[Parameter, ...]:
    """Parameters, with their types and defaults."""
    return _parse_list(text, _Parser.parameter)


def read_words(text: str) -> tuple[str, ...]:
    """Words or quoted strings, separated by commas."""
    return _parse_list(text, _Parser.word)


def read_typed(text: str) -> dict[str, tuple[str, ...]]:
    """Objects with their types, or types with their parents."""
    return dict(_parse_list(text, _Parser.typed_word))
