"""The operations that add, move, reorder and merge entries."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from tests.meaning.declaration import Between, Declaration, OneOf, allow_new_places
from tests.meaning.emacs import OrgCommand
from tests.meaning.facts import Meaning, is_container
from tests.meaning.operations.base import DATES, INHERITED, Change, Operation, edit


@dataclass
class AddTasks(Operation):
    parent: str
    key: str
    position: int | None
    details: dict[str, Any]

    def calls(self, before):
        step = {"title": f"Do {self.key}", **self.details}
        return edit(before, "add-tasks", self.parent, steps=[step], position=self.position)

    def declare(self, change):
        declared = Declaration(free={self.key: ["*"]})
        children = _inserted(change.before.children(self.parent), self.key, self.position)
        declared.expect(self.parent, "children", OneOf(children))
        declared.expect(self.key, "title", OneOf(f"Do {self.key}"))
        declared.expect(self.key, "state", OneOf("todo"))
        declared.expect(self.key, "children", OneOf(None))
        declared.expect(self.key, "own tags", OneOf(self.details.get("tags")))
        return declared


def _inserted(siblings: list[str], key: str, position: int | None) -> list[str]:
    result = [each for each in siblings if each != key]
    result.insert(len(result) if position is None else position, key)
    return result


def _allow_new_levels(declared: Declaration, change: Change, parents: list[str]) -> None:
    """Where levels are skipped, a child that now follows a higher one must rise to its level."""
    for parent in parents:
        children = change.before.children(parent)
        if len({change.before.get(child, "stars") for child in children}) > 1:
            for key in change.subtrees(children):
                declared.allow(key, "stars")


@dataclass
class Reorder(Operation):
    parent: str
    children: list[str]

    def calls(self, before):
        return edit(before, "reorder", self.parent, children=list(map(before.place, self.children)))

    def declare(self, change):
        declared = Declaration()
        declared.expect(self.parent, "children", OneOf(self.children))
        _allow_new_levels(declared, change, [self.parent])
        return declared


@dataclass
class Sort(Operation):
    key: str

    def calls(self, before):
        return [["tidy", "--sort", self.key]]

    def declare(self, change):
        declared = Declaration()
        parents = change.changed("children")
        for parent in parents:
            children = change.before.children(parent)
            if letter := self._org_key(change.before, parent):
                declared.commands.append(change.command("sort", parent, letter))
            else:
                declared.expect(parent, "children", Between(children, children))
        _allow_new_levels(declared, change, parents)
        return declared

    def _org_key(self, before: Meaning, parent: str) -> str | None:
        """The key by which `org-sort-entries` makes the same sort, if it has one."""
        children = before.children(parent)

        def all_have(aspect: str) -> bool:
            return all(before.get(child, aspect) for child in children)

        # We sort only tasks, so that the sections of a document keep their order.
        if not all_have("state") or len({before.get(child, "stars") for child in children}) > 1:
            return None
        # Archived and commented trees are no tasks either.
        tags = [tag for child in children for tag in before.get(child, "tags", [])]
        titles = " ".join(before.get(child, "title") for child in children)
        if "ARCHIVE" in tags or "COMMENT" in titles:
            return None
        if self.key in ("deadline", "scheduled"):
            # Org sorts an entry with no date as if it were due this minute. We put it last.
            return self.key[0] if all_have(self.key.upper()) else None
        if self.key == "title":
            # Org sorts by cookies too, which are no part of a task's name.
            return None if "{statistics-cookie}" in titles else "a"
        return "p" if self.key == "priority" else None


def _declare_refile(change: Change, roots: list[str], target: str) -> Declaration:
    before, after = change.before, change.after
    file = before.get(target, "file", target)
    declared = Declaration(
        [change.command("refile", root, target, file) for root in roots], change.subtrees(roots)
    )
    if target not in before.subjects:
        declared.new_files.append(target)
        declared.allow(target, "local variables", "export error", "text", "logs refiling")
    for key in declared.moved:
        # Org would leave a keyword that the other file does not know as a word of the title.
        # We give it one of the same state there, as the user would have to.
        declared.expect(key, "state", OneOf(before.get(key, "state")))
        declared.expect(key, "title", OneOf(before.get(key, "title")))
        old, new = before.get(key, "keyword"), after.get(key, "keyword")
        if old != new and old not in after.get(file, "keywords", []):
            declared.commands.append(OrgCommand("retype", key, file, (old, new)))
    return declared


@dataclass
class Move(Operation):
    task: str
    to: str
    position: int | None

    def calls(self, before):
        return edit(before, "move", self.task, to=before.place(self.to), position=self.position)

    def declare(self, change):
        siblings = change.before.children(self.to)
        if self.task in siblings and self.position is None:
            return Declaration()
        declared = _declare_refile(change, [self.task], self.to)
        declared.expect(self.to, "children", OneOf(_inserted(siblings, self.task, self.position)))
        _allow_new_levels(declared, change, [self.to])
        return declared


@dataclass
class Refile(Operation):
    tag: str
    to: str  # an entry, or a file that may be new

    def calls(self, before):
        target = before.place(self.to) if self.to in before.entries else self.to
        return [["tidy", "--match", self.tag, "--refile", target]]

    def declare(self, change):
        return _declare_refile(change, change.moved_roots(), self.to)


class _ButForRefileNotes(NamedTuple):
    text: list[str] | None

    def accepts(self, value):
        return _without_refile_notes(value) == _without_refile_notes(self.text)

    def __str__(self):
        return f"{self.text!r}, but for notes of the move"


def _without_refile_notes(text: list[str] | None) -> list[str]:
    rest = re.sub(r"(item: )?- Refiled on \[.*?\]", "", " ".join(text or []))
    return re.sub(r"(drawer: )?:\w+: +:END:", "", rest).split()


def _declare_regrouping(change: Change) -> Declaration:
    """The user chose no destination, so all that an entry means goes with it."""
    declared = Declaration(moved=change.subtrees(change.moved_roots()))
    allow_new_places(declared, change.before, change.after)
    for key in declared.moved:
        declared.allow(key, "file", "stars")
        if change.before.get(change.before.get(key, "file"), "logs refiling"):
            for aspect in ("text", "logbook", "export"):
                declared.expect(key, aspect, _ButForRefileNotes(change.before.get(key, aspect)))
        if any(map(is_container, change.before.children(key))):
            declared.allow(key, "children")
    for root in change.moved_roots():
        declared.allow(change.before.parents[root], "children")
    return declared


@dataclass
class Split(Operation):
    def calls(self, before):
        return [["tidy", "--split", "1"]]

    def declare(self, change):
        declared = _declare_regrouping(change)
        for root in change.moved_roots():
            old, new = change.before.get(root, "file"), change.after.get(root, "file")
            for aspect in ("keywords", "done keywords", "tag groups", "local variables"):
                if new:
                    declared.expect(new, aspect, OneOf(change.before.get(old, aspect)))
        return declared


@dataclass
class Regroup(Operation):
    parent: str
    by: str

    def calls(self, before):
        return [["reorganize", "--task", before.place(self.parent), "--by", self.by]]

    def declare(self, change):
        declared = _declare_regrouping(change)
        declared.allow(self.parent, "children")
        for key in change.subtrees([self.parent]):
            children = change.after.children(key)
            if is_container(key) or any(child not in change.before.subjects for child in children):
                declared.allow(key, "children")  # it is a group, or has gained one
        return declared


@dataclass
class Merge(Operation):
    task: str | None
    into: str | None

    def calls(self, before):
        return (
            edit(before, "merge", self.task, into=before.place(self.into))
            if self.task
            else [["tidy", "--merge"]]
        )

    def declare(self, change):
        before, declared = change.before, Declaration()
        heirs = {key: twin_of(key) for key in before.entries if key not in change.after.entries}
        for fact, value in before.values.items():
            if fact.aspect in ("links", "includes", "named data") and heirs.keys() & set(value):
                declared.expect(*fact, OneOf([heirs.get(target, target) for target in value]))
        for gone, heir in heirs.items():
            self._declare_pair(declared, change, gone, heir, heirs)
        return declared

    def _declare_pair(self, declared, change, gone, heir, heirs):
        before = change.before

        def both(aspect: str) -> list:
            values = before.get(heir, aspect, []) + before.get(gone, aspect, [])
            return [heirs.get(value, value) for value in values]

        for fact in [fact for fact in declared.expected if fact.subject == gone]:
            del declared.expected[fact]
        declared.allow(gone, "*")
        declared.allow(
            heir, "property *", "text", "logbook", "summaries", "cookies", "CLOSED", *DATES
        )
        parent = before.parents[gone]
        if parent not in (*heirs, *heirs.values()):
            staying = [key for key in before.children(parent) if key not in heirs]
            declared.expect(parent, "children", OneOf(staying))
        for aspect in ("links", "includes", "footnotes", "named data", "children"):
            # A link in the title that they share is there only once.
            declared.expect(heir, aspect, Between(list(set(both(aspect))), both(aspect)))
        for aspect in ("own tags", "attachments"):
            declared.expect(heir, aspect, OneOf(sorted(set(both(aspect))) or None))
        if minutes := before.get(heir, "clocked", 0) + before.get(gone, "clocked", 0):
            declared.expect(heir, "clocked", OneOf(minutes))
        else:
            declared.allow(heir, "clocked")
        # The one that stays takes the other's tags and properties, and hands them down.
        for key in change.subtrees([gone, heir]):
            declared.allow(key, *INHERITED, "stars")


def twin_of(key: str) -> str:
    return key[:-1] + ("a" if key.endswith("b") else "b")
