"""Hold the task planner's state: facts with their values, and the objects they refer to.

Letter case never matters.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from orgagent.change.proposal import Evidence
from orgagent.htn.conditions import NO, YES
from orgagent.org.outline import lazy
from orgagent.plan.dialects import Truth

# A ground atom: a name and its arguments, in lower case. It is a plain tuple because the search
# makes one for every atom that it judges.
Fact = tuple[str, tuple[str, ...]]

# Values that no text can spell.
UNKNOWN = "\0unknown"
LATER = "\0later"  # unknown too, but a step of the plan will settle it
CONFLICTED = "\0conflicted"

_ROOT_TYPE = "object"
_SYNONYMS = {
    **dict.fromkeys(("t", "true", "y"), YES),
    **dict.fromkeys(("nil", "false", "n"), NO),
    **dict.fromkeys(("", "?", "unknown", "maybe", "tbd"), UNKNOWN),
}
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
    """A value as a state holds it: in lower case, with one spelling of yes, no and unknown."""
    value = value.casefold()
    return _SYNONYMS.get(value, value)


def number(value: str) -> Fraction | None:
    """The exact number that a value spells, if it spells one."""
    if _NUMBER.fullmatch(value):
        return Fraction(value)
    return None


def fact_text(fact: Fact) -> str:
    """A fact as messages show it."""
    name, arguments = fact
    if arguments:
        return f"{name}({', '.join(arguments)})"
    return name


@dataclass
class World:
    """The part of a problem that no step changes."""

    objects: Mapping[str, Sequence[str]] = field(default_factory=dict)  # with their types
    types: Mapping[str, Sequence[str]] = field(default_factory=dict)  # with their parents
    closed: bool = False  # the closed-world assumption: what is not stated is false
    done: Callable[[str], Truth] = lambda _: "unknown"  # judges `done "Title"`
    # Where each fact was stated. A conflicted fact has several sources.
    sources: dict[Fact, tuple[Evidence, ...]] = field(default_factory=dict)
    # The words in facts as they were written, by their lower-case form.
    spelling: dict[str, str] = field(default_factory=dict)

    @lazy
    def _members(self) -> dict[str, dict[str, str]]:
        """For each type, its objects and those of its subtypes, by their lower-case names."""
        parents = {name.casefold(): above for name, above in self.types.items()}
        members: dict[str, dict[str, str]] = {}
        for name, own_types in self.objects.items():
            pending = [_ROOT_TYPE, *own_types]
            while pending:
                kind = pending.pop().casefold()
                of_kind = members.setdefault(kind, {})
                if name.casefold() not in of_kind:
                    of_kind[name.casefold()] = name
                    pending += parents.get(kind, ())
        return members

    def as_written(self, word: str) -> str:
        """A word of a fact, in the letter case in which the user wrote it."""
        return self.spelling.get(word, word)

    def of_type(self, types: Sequence[str]) -> list[str]:
        """The objects that have any of the types. With no types, all objects."""
        names: list[str] = []
        for kind in types or (_ROOT_TYPE,):
            names += self._members.get(kind.casefold(), {}).values()
        return list(dict.fromkeys(names))

    def fits(self, value: str, types: Sequence[str]) -> bool:
        """Whether a value has any of the types. With no types, every value fits."""
        for kind in types:
            if self._has_type(value, kind.casefold()):
                return True
        return not types

    def _has_type(self, value: str, kind: str) -> bool:
        if kind in self._members:
            is_member = value.casefold() in self._members[kind]
            return is_member or (kind == _ROOT_TYPE and not self.closed)
        if kind in FORMS:
            return bool(FORMS[kind].fullmatch(value))
        # In an open world, a type that nobody has defined takes any value.
        return not self.closed


class State:
    """The facts at one moment.

    A state never changes, and shares what it can with the state that it came from. Its methods are
    the search's innermost loop.
    """

    __slots__ = ("facts", "signature", "unstated", "world")

    def __init__(self, world: World) -> None:
        self.world = world
        self.facts: dict[str, dict[tuple[str, ...], str]] = {}  # values by name, then arguments
        self.signature = 0  # a Zobrist hash: equal for equal facts, however they came about
        self.unstated = NO if world.closed else UNKNOWN  # the value of any other fact

    def get(self, fact: Fact) -> str:
        """The value of a fact."""
        name, arguments = fact
        values = self.facts.get(name)
        if values is None:
            return self.unstated
        return values.get(arguments) or self.unstated

    def changed(self, changes: Iterable[tuple[Fact, str]]) -> "State":
        """The state in which these facts have these values. Of two for one fact, the last wins."""
        result = State(self.world)
        result.facts = dict(self.facts)
        result.signature = self.signature
        for (name, arguments), value in changes:
            values = result.facts.get(name)
            if values is None or values is self.facts.get(name):
                values = dict(values or {})  # copy on write
                result.facts[name] = values
            if old := values.pop(arguments, None):
                result.signature ^= hash((name, arguments, old))
            if value != self.unstated:
                values[arguments] = value
                result.signature ^= hash((name, arguments, value))
        return result

    def merged(self, other: "State") -> "State":
        """What is known while it is open which of two states will come about."""
        differing = []
        for name in self.facts | other.facts:
            ours = self.facts.get(name, {})
            theirs = other.facts.get(name, {})
            if ours is theirs:
                continue
            for arguments in ours | theirs:
                fact = (name, arguments)
                if self.get(fact) != other.get(fact):
                    differing.append((fact, LATER))
        return self.changed(differing)
