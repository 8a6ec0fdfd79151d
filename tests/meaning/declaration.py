"""How an operation says what it changes, and what to."""

from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from tests.meaning.emacs import OrgCommand
from tests.meaning.facts import Fact, Meaning, is_container


class OneOf:
    def __init__(self, *values: Any):
        self.values = values

    def accepts(self, value: Any) -> bool:
        return value in self.values

    def __str__(self) -> str:
        return " or ".join(dict.fromkeys(map(repr, self.values)))


class Between(NamedTuple):
    """A list, in any order, with all of `least` and nothing beyond `most`."""

    least: list
    most: list

    def accepts(self, value: list | None) -> bool:
        found = Counter(value or [])
        return Counter(self.least) <= found <= Counter(self.most)

    def __str__(self) -> str:
        return f"at least {self.least} and at most {self.most}"


class Cookies(NamedTuple):
    """Each cookie is as Org's command leaves it, or as Org would count it now."""

    old: list[str]
    by_org: list[str]
    old_count: list[str]
    new_count: list[str]

    def accepts(self, value: list[str] | None) -> bool:
        cookies = value or []
        return len(cookies) == len(self.by_org) and all(map(self._is_right, cookies, *self))

    @staticmethod
    def _is_right(cookie: str, old: str, by_org: str, old_count: str, new_count: str) -> bool:
        # A cookie that was stale may stay so, if the operation does not bear on its count.
        return cookie in (by_org, new_count) or (cookie == old and old_count == new_count)

    def __str__(self) -> str:
        return f"{self.by_org} or {self.new_count}"


class Present:
    def accepts(self, value: Any) -> bool:
        return value is not None

    def __str__(self) -> str:
        return "present"


class Anything:
    def accepts(self, value: Any) -> bool:
        return True


Expectation = OneOf | Between | Cookies | Present | Anything


@dataclass
class Declaration:
    """What an operation says that it changes. All else must stay as it was."""

    commands: list[OrgCommand] = field(default_factory=list)  # the same edit, made by Org
    moved: set[str] = field(default_factory=set)  # each entry that moves, and all below it
    new_files: list[str] = field(default_factory=list)  # Org starts with our settings in these
    expected: dict[Fact, Expectation] = field(default_factory=dict)
    free: dict[str, list[str]] = field(default_factory=dict)  # for a subject, patterns of aspects

    def expect(self, subject: str, aspect: str, expectation: Expectation) -> None:
        self.expected[Fact(subject, aspect)] = expectation

    def allow(self, subject: str, *aspects: str) -> None:
        self.free.setdefault(subject, []).extend(aspects)

    def allows(self, fact: Fact) -> bool:
        return any(fnmatchcase(fact.aspect, pattern) for pattern in self.free.get(fact.subject, ()))


def allow_new_places(declared: Declaration, before: Meaning, after: Meaning) -> None:
    """Let files and headings come and go that are there only to hold the moved entries."""
    for subject in set(before.subjects) ^ set(after.subjects):
        if is_container(subject) or subject in after.files:
            declared.allow(subject, "*")
