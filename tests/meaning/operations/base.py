"""What all operations share."""

import json
from itertools import chain
from typing import Any, NamedTuple

from tests.meaning.declaration import Declaration
from tests.meaning.emacs import OrgCommand
from tests.meaning.facts import Meaning

DATES = ("SCHEDULED", "DEADLINE")
# What follows from an entry's tags, properties and place.
INHERITED = ("tags", "category", "inherited *", "export", "tangled", "agenda")


class Change(NamedTuple):
    before: Meaning
    after: Meaning
    files: set[str]  # those whose bytes changed

    def changed(self, *aspects: str) -> list[str]:
        """The subjects of which any of these aspects changed."""

        def has_changed(subject: str) -> bool:
            return any(
                self.before.get(subject, name) != self.after.get(subject, name) for name in aspects
            )

        return list(filter(has_changed, self.before.subjects))

    def moved_roots(self) -> list[str]:
        return [
            key
            for key in self.before.entries
            if self.before.parents[key] != self.after.parents.get(key)
        ]

    def subtrees(self, roots: list[str]) -> set[str]:
        return set(chain.from_iterable(map(self.before.subtree, roots)))

    def command(self, name: str, subject: str, *arguments: Any) -> OrgCommand:
        return OrgCommand(name, subject, self.before.get(subject, "file"), arguments)


class Operation:
    def calls(self, before: Meaning) -> list[list[str]]:
        """The command lines, without the folder and --apply."""
        raise NotImplementedError

    def declare(self, change: Change) -> Declaration:
        raise NotImplementedError


def edit(before: Meaning, name: str, subject: str, **fields: Any) -> list[list[str]]:
    return [
        [
            "edit",
            "--operations",
            json.dumps([{"op": name, "task": before.place(subject), **fields}]),
        ]
    ]
