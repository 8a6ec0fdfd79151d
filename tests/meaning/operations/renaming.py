"""Renaming a tag or a keyword everywhere."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tests.meaning.declaration import Between, Declaration, OneOf
from tests.meaning.operations.base import Operation


@dataclass
class Rename(Operation):
    kind: str
    old: str
    new: str

    def calls(self, before):
        return [["tidy", f"--rename-{self.kind}", f"{self.old}={self.new}"]]

    def declare(self, change):
        declared = Declaration()
        for fact, value in change.before.values.items():
            if change.before.get(fact.subject, "file") not in change.files:
                continue
            renamed = self.renamed(value)
            if self.kind == "tag" and fact.aspect in ("tags", "own tags"):
                declared.expect(*fact, Between(renamed, renamed))
            elif fact.aspect in self._naming_aspects():
                declared.expect(*fact, OneOf(renamed))
            elif fact.aspect in ("text", "local variables", "export"):
                # The name also stands in the lines that declare it, and in inline tasks.
                declared.expect(*fact, _Renamed(value, self))
        return declared

    def _naming_aspects(self) -> tuple[str, ...]:
        if self.kind == "tag":
            return ("tag groups",)
        in_properties = ("property LOGGING", "inherited LOGGING", "property REPEAT_TO_STATE")
        return ("keyword", "keywords", "done keywords", *in_properties)

    def renamed(self, value):
        if isinstance(value, list):
            return [self.renamed(each) for each in value]
        if isinstance(value, str):
            return re.sub(rf"(?<![\w@]){self.old}\b", self.new, value)
        return value


class _Renamed(NamedTuple):
    """Text in which the new name may stand for the old."""

    text: list[str]
    rename: Rename

    def accepts(self, value):
        return self.rename.renamed(value) == self.rename.renamed(self.text)

    def __str__(self):
        return f"{self.text!r}, but for the name"
