"""Archiving and restoring."""

from dataclasses import dataclass

from tests.meaning.declaration import Declaration, OneOf, Present, allow_new_places
from tests.meaning.facts import is_container
from tests.meaning.operations.base import INHERITED, Change, Operation, edit


def _declare_archiving(change: Change) -> Declaration:
    before, after = change.before, change.after
    roots = change.moved_roots()
    # An entry that is archived to the place where it stands does not change its parent.
    roots += [
        key for key in change.changed("property ARCHIVE_TIME") if key not in change.subtrees(roots)
    ]
    # A user could archive them in any order, so Org takes them in ours.
    roots = [key for key in after.entries if key in roots]
    declared = Declaration(
        [change.command("archive", root) for root in roots], change.subtrees(roots)
    )
    for root in roots:
        # By these, `restore` finds the way back.
        declared.allow(before.parents[root], "summaries", "property ARCHIVED_TO")
        declared.allow(root, "property ARCHIVE_BATCH")
    for file in {after.get(root, "file") for root in roots}:
        if file not in before.files or file.endswith("_archive"):
            # An archive is given the #+TODO and #+LINK lines that its entries need.
            declared.allow(file, "text", "keywords", "done keywords", "export")
    return declared


@dataclass
class Archive(Operation):
    task: str

    def calls(self, before):
        return edit(
            before, "archive", before.parents[self.task], children=[before.place(self.task)]
        )

    def declare(self, change):
        declared = _declare_archiving(change)
        declared.expect(self.task, "property ARCHIVE_FILE", Present())
        return declared


@dataclass
class ArchiveFinished(Operation):
    arguments: list[str]

    def calls(self, before):
        return [self.arguments]

    def declare(self, change):
        return _declare_archiving(change)


@dataclass
class Restore(Operation):
    parent: str | None
    by_edit: bool = False

    def calls(self, before):
        if self.by_edit:
            return edit(before, "restore", self.parent)
        return [["restore", "--task", before.place(self.parent)] if self.parent else ["restore"]]

    def declare(self, change):
        roots = change.moved_roots()
        declared = Declaration(moved=change.subtrees(roots))
        for key in declared.moved:
            # The archive may not have known its keyword.
            declared.allow(
                key, "file", "stars", "keyword", "state", "title", "priority", *INHERITED
            )
        for root in roots:
            declared.allow(root, "property ARCHIVE_*")
            declared.allow(change.before.parents[root], "children")
            declared.allow(change.after.parents.get(root), "children", "summaries")
            declared.allow(change.after.parents.get(root), "property ARCHIVED_TO")
        return declared


@dataclass
class ArchiveAndRestore(Operation):
    """What comes back means what it meant."""

    def calls(self, before):
        return [["compress", "--archive", "--again"], ["restore", "--again"]]

    def declare(self, change):
        declared = Declaration()
        allow_new_places(declared, change.before, change.after)
        for subject in change.before.subjects:
            declared.allow(subject, "summaries")
            if "[X]" in " ".join(change.before.get(subject, "text", [])):
                # With both boxes and subtasks, Org's cookie shows whichever it counted last.
                declared.allow(subject, "cookies")
            children = change.after.children(subject)
            new_places = [
                key for key in children if key not in change.before.subjects and is_container(key)
            ]
            if new_places:
                declared.expect(
                    subject, "children", OneOf(change.before.children(subject) + new_places)
                )
        return declared
