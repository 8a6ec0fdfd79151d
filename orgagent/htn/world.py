"""What is known: facts with their values, and the objects that they speak of. Letter case never matters."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from orgagent.change.proposal import Evidence
from orgagent.htn.conditions import NO, YES
from orgagent.org.outline import lazy
from orgagent.plan.dialects import Truth

Fact = tuple[str, tuple[str, ...]]  # a name and its arguments, in lower case

# Values that no text can spell. LATER is unknown too, but a step of the plan will settle it.
UNKNOWN, LATER, CONFLICTED = "\0unknown", "\0later", "\0conflicted"

_SPELLINGS = dict.fromkeys(("t", "true", "y"), YES) | dict.fromkeys(("nil", "false", "n"), NO)
_SPELLINGS |= dict.fromkeys(("", "?", "unknown", "maybe", "tbd"), UNKNOWN)
_NUMBER = re.compile(r"[-+]?\d{1,60}(?:\.\d{1,60}|/[1-9]\d{0,60})?")
# Types that a word has by its form.
FORMS = {
    "number": _NUMBER,
    "version": re.compile(r"v?\d+(?:\.\d+)+(?:[-+.]?\w+)?(?:[.+-]\w+)*|v\d+", re.IGNORECASE),
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "name": re.compile(r"(?:the )?[^\W\d_a-z].*"),  # it starts with a capital
    "word": re.compile(r"\S+"),
    "text": re.compile(r".+"),
}


def normal(value: str) -> str:
    value = value.casefold()
    return _SPELLINGS.get(value, value)


def number(value: str) -> Fraction | None:
    return Fraction(value) if _NUMBER.fullmatch(value) else None


def fact_text(fact: Fact) -> str:
    return fact[0] + (f"({', '.join(fact[1])})" if fact[1] else "")


@dataclass
class World:
    """What no step changes."""

    objects: Mapping[str, Sequence[str]] = field(default_factory=dict)  # with their types
    types: Mapping[str, Sequence[str]] = field(default_factory=dict)  # with their parents
    closed: bool = False
    done: Callable[[str], Truth] = lambda _: "unknown"
    sources: dict[Fact, tuple[Evidence, ...]] = field(
        default_factory=dict
    )  # a conflicted fact has two
    spelling: dict[str, str] = field(
        default_factory=dict
    )  # of the words in facts, as they were written

    @lazy
    def _members(self) -> dict[str, dict[str, str]]:
        parents = {name.casefold(): above for name, above in self.types.items()}
        members: dict[str, dict[str, str]] = {}
        for name, own in self.objects.items():
            kinds = ["object", *map(str.casefold, own)]
            for kind in kinds:
                if name.casefold() not in members.setdefault(kind, {}):
                    members[kind][name.casefold()] = name
                    kinds += map(str.casefold, parents.get(kind, ()))
        return members

    def of_type(self, types: Sequence[str]) -> list[str]:
        groups = (self._members.get(kind.casefold(), {}).values() for kind in types or ("object",))
        return list(dict.fromkeys(name for group in groups for name in group))

    def fits(self, value: str, types: Sequence[str]) -> bool:
        """In an open world, a type that nobody has defined takes any value."""
        for kind in map(str.casefold, types):
            if kind in self._members:
                if value.casefold() in self._members[kind] or (
                    kind == "object" and not self.closed
                ):
                    return True
            elif FORMS[kind].fullmatch(value) if kind in FORMS else not self.closed:
                return True
        return not types


class State:
    """The facts at one moment. It never changes, and shares what it can with the state that it came from."""

    __slots__ = ("facts", "signature", "world")

    def __init__(self, world: World) -> None:
        self.world = world
        self.facts: dict[str, dict[tuple[str, ...], str]] = {}
        self.signature = 0  # equal for equal facts

    def get(self, fact: Fact) -> str:
        named = self.facts.get(fact[0])
        return (named and named.get(fact[1])) or (NO if self.world.closed else UNKNOWN)

    def changed(self, values: Iterable[tuple[Fact, str]]) -> "State":
        result = State(self.world)
        result.facts, result.signature = dict(self.facts), self.signature
        unstated = NO if self.world.closed else UNKNOWN
        for (name, arguments), value in values:
            named = result.facts.get(name)
            if named is None or named is self.facts.get(name):
                named = result.facts[name] = dict(named or {})
            if old := named.pop(arguments, None):
                result.signature ^= hash((name, arguments, old))
            if value != unstated:
                named[arguments] = value
                result.signature ^= hash((name, arguments, value))
        return result

    def merged(self, other: "State") -> "State":
        """What can be said if it is open which of the two will come about."""
        names = (
            name
            for name in self.facts | other.facts
            if self.facts.get(name) is not other.facts.get(name)
        )
        facts = [
            (name, each)
            for name in names
            for each in self.facts.get(name, {}) | other.facts.get(name, {})
        ]
        return self.changed((fact, LATER) for fact in facts if self.get(fact) != other.get(fact))
