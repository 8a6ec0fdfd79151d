"""Operations for maintenance in bulk: renaming, shifting dates, and repairs."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Literal, NamedTuple

from orgagent.change.attachments import folder_by_id
from orgagent.change.draft import Draft
from orgagent.change.operations import state_changes
from orgagent.change.operations.add_dependency import fresh_id
from orgagent.change.operations.base import TAG, Operation, checked, headline
from orgagent.change.operations.rename import (
    DECLARATIONS,
    renamed_in_declaration,
    renamed_in_reference,
)
from orgagent.change.parts import line_parts, tag_parts
from orgagent.change.refusals import refusal_at
from orgagent.org import syntax
from orgagent.org.blocks import containers
from orgagent.org.entry import Entry
from orgagent.org.inline_tasks import starred_lines
from orgagent.org.outline import is_inherited, read_properties
from orgagent.org.settings import keyword_lines
from orgagent.org.tag_groups import TagGroups
from orgagent.org.timestamps import STAMP, datetime_of, moved_to, shifted
from orgagent.plan.task import PlanFile, Task

_KEYWORD = re.compile(r"[^\s|()\[\]:*]+")
_PLANNING_LINE = re.compile(
    rf"^[ \t]*(?:(?:CLOSED|DEADLINE|SCHEDULED): *{STAMP}[ \t]*)+\r?\n", re.MULTILINE
)


class Rename(Operation, frozen=True):
    """Rename a tag or keyword on a headline, or else in its text.

    With `declared`, that is in `#+` lines. With `referred`, it is in dependencies, dynamic blocks
    and inline tasks.
    """

    kind: Literal["tag", "keyword"]
    old: str
    new: str
    declared: bool = False
    referred: bool = False

    def in_line(self, task: Task, line: str) -> str:
        """A line of the task's text as it will be, unless that is its headline."""
        if self.old not in line:
            return line
        if task.level and line == task.text.partition("\n")[0]:
            return line
        if self.declared:
            line = renamed_in_declaration(line, self.kind, self.old, self.new)
        if self.referred:
            line = renamed_in_reference(line, self.kind, self.old, self.new)
        return line

    def apply(self, draft: Draft) -> None:
        task = draft.task(self.task)
        draft.renames.add(self.old)
        if self.kind == "tag":
            checked(self.new, TAG, "tag")
            _check_same_inheritance(task, self.old, self.new)
            _check_same_groups(task, self.old, self.new)
            _check_not_from_setup_file(task, self.old)
        else:
            checked(self.new, _KEYWORD, "keyword")
        if self.declared or self.referred:
            self._rename_in_text(draft, task)
        else:
            self._rename_on_headline(draft, task)

    def _rename_in_text(self, draft: Draft, task: Task) -> None:
        draft.rewrite(draft.node(task), partial(self.in_line, task))
        # The tags of #+FILETAGS are the root's, wherever that line stands.
        draft.edit(draft.node(task.file.root), tag_parts([self.old]))
        if self.declared and DECLARATIONS[self.kind].search(task.text):
            draft.new_settings.add(task.file.path)
        if self.kind == "keyword":
            _check_known(draft, task, self.new)

    def _rename_on_headline(self, draft: Draft, task: Task) -> None:
        node = draft.node(task)
        if self.kind == "tag" and self.old in task.tags:
            entry = draft.edit(node, tag_parts([self.old]))
            renamed = [self.new if tag == self.old else tag for tag in entry.tags]
            entry.replace_tags(list(dict.fromkeys(renamed)))
        elif self.kind == "keyword" and task.keyword == self.old:
            _check_known(draft, task, self.new)
            draft.edit(node, ["keyword"]).set_keyword(self.old, self.new)


def _check_known(draft: Draft, task: Task, keyword: str) -> None:
    """The keyword must be declared already, unless this change rewrites the declarations."""
    file = task.file
    if keyword not in file.settings.writable_keywords and file.path not in draft.new_settings:
        cause = f"Emacs does not know the keyword {keyword} here"
        raise refusal_at(task, cause, "add it to your keywords first")


def _check_same_inheritance(task: Task, old: str, new: str) -> None:
    defaults = task.file.settings.defaults
    if task.children and is_inherited(old, defaults) != is_inherited(new, defaults):
        cause = f"Emacs would let subtasks inherit only one of {old} and {new}"
        raise refusal_at(task, cause, "give both the same inheritance first")


def _check_same_groups(task: Task, old: str, new: str) -> None:
    for group, members in task.file.derived(_groups_from_elsewhere).items():
        if old in members and new not in members:
            cause = f"{old} is in the tag group {group}, which is declared outside this file"
            raise refusal_at(task, cause, f"add {new} to that group first")


def _check_not_from_setup_file(task: Task, tag: str) -> None:
    if tag in task.file.derived(_file_tags_from_elsewhere):
        cause = f"a setup file gives every headline the tag {tag}"
        raise refusal_at(task, cause, "rename it there first")


def _file_tags_from_elsewhere(file: PlanFile) -> list[str]:
    declared = file.settings.lines.get("FILETAGS", ())
    others = _not_in_file(file, "FILETAGS", declared)
    return " ".join(others).replace(":", " ").split()


def _groups_from_elsewhere(file: PlanFile) -> dict[str, list[str]]:
    """The tag groups of Emacs or a setup file, which a rename does not reach."""
    defaults = file.settings.defaults
    declared = file.settings.lines.get("TAGS") or [defaults.tag_alist]
    others = _not_in_file(file, "TAGS", declared)
    return TagGroups([defaults.tag_persistent_alist, *others]).groups


def _not_in_file(file: PlanFile, setting: str, values: Iterable[str]) -> list[str]:
    """Those values of a `#+` setting that the file's own text does not give."""
    own = {value for name, value in keyword_lines(file.text) if name == setting}
    return [value for value in values if value not in own]


class ShiftDates(Operation, frozen=True):
    """Move a task's SCHEDULED and DEADLINE dates by some days, weeks, months or years."""

    count: int
    unit: Literal["d", "w", "m", "y"] = "d"

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        for name, old in task.planning.items():
            if name == "CLOSED" or not old:
                continue
            try:
                new = re.sub(STAMP, self._shifted, old)  # both ends of a range
            except (OverflowError, ValueError):
                raise refusal_at(task, "that would shift a date off the calendar") from None
            state_changes.set_date(draft, task, name, new, in_place=True)

    def _shifted(self, found: re.Match[str]) -> str:
        stamp = found[0]
        moment = datetime_of(stamp)
        if not moment:
            return stamp
        return moved_to(stamp, shifted(moment, self.count, self.unit))


class MisplacedMetadata(NamedTuple):
    """Property drawers and planning lines that Emacs ignores, since they are in the body."""

    pieces: list[str]  # the text of each
    properties: dict[str, str]  # the entry's own, with those in the pieces
    dates: dict[str, str]  # likewise


def misplaced_metadata(task: Task) -> MisplacedMetadata:
    """Find what `RepairEntry` would move. A piece that contradicts the entry is left out."""
    body = task.body.removesuffix("\n") + "\n"
    if inline := starred_lines(body):
        body = body[: inline[0].start()]  # what follows may be the inline task's
    found = MisplacedMetadata([], dict(task.properties), dict(task.planning))
    blocks = list(containers(body))

    for block in blocks:
        if block.name != ":properties":
            continue
        drawer = body[block.start : block.end]
        properties = read_properties(drawer, 0, len(drawer))
        names = _property_names(drawer)
        repeats_a_name = len(set(names)) < len(names)
        if properties and not repeats_a_name and _agree(found.properties, properties):
            found.pieces.append(drawer)
            found.properties.update(properties)

    for line in _PLANNING_LINE.finditer(body):
        dates = syntax.read_planning(line[0])
        quoted = any(block.start <= line.start() < block.end for block in blocks)
        if not quoted and _agree(found.dates, dates):
            found.pieces.append(line[0])
            found.dates.update(dates)
    return found


def _property_names(text: str) -> list[str]:
    return [name for name, _ in syntax.PROPERTY.findall(text)]


def _agree(known: dict[str, str], more: dict[str, str]) -> bool:
    return all(known.get(name, value) == value for name, value in more.items())


class RepairEntry(Operation, frozen=True):
    """Move a property drawer or dates to where Emacs reads them."""

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        pieces, properties, dates = misplaced_metadata(task)
        entry = draft.edit(draft.node(task))
        as_written = {}
        for piece in pieces:
            draft.edit(draft.node(task), line_parts(piece))
            _cut_out(entry, piece)
            for name in _property_names(piece):
                as_written[name.upper()] = name

        for name, value in properties.items():
            if name not in task.properties:
                entry.set_property(as_written.get(name, name), value)
        for name, stamp in reversed(dates.items()):  # each new one goes first
            if name not in task.planning:
                entry.set_planning(name, stamp)


def _cut_out(entry: Entry, piece: str) -> None:
    """Remove the last copy of some text that stands before the entry's first inline task."""
    inline = starred_lines(entry.text)[1:]  # the first is its own headline
    end = inline[0].start() if inline else len(entry.text)
    head, _, tail = entry.text[:end].rpartition(piece)
    entry.text = head + tail + entry.text[end:]


class RenewId(Operation, frozen=True):
    """Give a task a new ID in place of one that an earlier task has too."""

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        node = draft.node(task)
        entry = draft.edit(node, ["property ID", "property DIR"])
        folder = folder_by_id(task)  # its attachments are filed under the old ID
        if folder and "DIR" not in task.properties:
            entry.set_property("DIR", folder)
        entry.set_property("ID", fresh_id(draft, node))
