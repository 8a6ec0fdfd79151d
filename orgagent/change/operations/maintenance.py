"""Operations for batch upkeep: renaming, shifting dates, and repairs."""

import re
from functools import partial
from typing import Literal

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
from orgagent.errors import Refused
from orgagent.org import syntax
from orgagent.org.blocks import containers
from orgagent.org.inline_tasks import starred_lines
from orgagent.org.outline import is_inherited, read_properties
from orgagent.org.settings import keyword_lines
from orgagent.org.tag_groups import TagGroups
from orgagent.org.timestamps import STAMP, datetime_of, moved_to, shifted
from orgagent.plan.task import PlanFile, Task

_KEYWORD = re.compile(r"[^\s|()\[\]:*]+")
_STRAY_PLANNING = re.compile(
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
        if self.old not in line or (task.level and task.text.partition("\n")[0] == line):
            return line
        if self.declared:
            line = renamed_in_declaration(line, self.kind, self.old, self.new)
        return renamed_in_reference(line, self.kind, self.old, self.new) if self.referred else line

    def apply(self, draft: Draft) -> None:
        task = draft.task(self.task)
        node, new = (
            draft.node(task),
            checked(self.new, TAG if self.kind == "tag" else _KEYWORD, self.kind),
        )
        draft.renames.add(self.old)
        if self.kind == "tag":
            _check_same_inheritance(task, self.old, new)
            _check_same_groups(task, self.old, new)
            _check_not_from_setup_file(task, self.old)
        if self.declared or self.referred:
            draft.rewrite(node, partial(self.in_line, task))
            draft.edit(draft.node(task.file.root), [f"tag {self.old}"])
            if self.declared and DECLARATIONS[self.kind].search(task.text):
                draft.new_settings.add(task.file.path)
            if self.kind == "keyword":
                _check_known(draft, task, new)
        elif self.kind == "tag" and self.old in task.tags:
            entry = draft.edit(node, [f"tag {self.old}"])
            entry.replace_tags(
                list(dict.fromkeys(new if tag == self.old else tag for tag in entry.tags))
            )
        elif self.kind == "keyword" and task.keyword == self.old:
            _check_known(draft, task, new)
            draft.edit(node, ["keyword"]).set_keyword(self.old, new)


def _check_known(draft: Draft, task: Task, keyword: str) -> None:
    file = task.file
    if keyword not in file.settings.writable_keywords and file.path not in draft.new_settings:
        hint = "add it to your keywords first"
        raise Refused(f"Emacs does not know the keyword {keyword} here", hint, file.path, task.line)


def _check_same_inheritance(task: Task, old: str, new: str) -> None:
    defaults = task.file.settings.defaults
    if task.children and is_inherited(old, defaults) != is_inherited(new, defaults):
        cause = f"Emacs would let subtasks inherit only one of {old} and {new}"
        raise Refused(cause, "give both the same inheritance first", task.file.path, task.line)


def _check_same_groups(task: Task, old: str, new: str) -> None:
    for group, members in task.file.derived(_groups_from_elsewhere).items():
        if old in members and new not in members:
            cause = f"{old} is in the tag group {group}, which is declared outside this file"
            raise Refused(cause, f"add {new} to that group first", task.file.path, task.line)


def _check_not_from_setup_file(task: Task, tag: str) -> None:
    if tag in task.file.derived(_file_tags_from_elsewhere):
        cause = f"a setup file gives every headline the tag {tag}"
        raise Refused(cause, "rename it there first", task.file.path, task.line)


def _file_tags_from_elsewhere(file: PlanFile) -> list[str]:
    own = {value for name, value in keyword_lines(file.text) if name == "FILETAGS"}
    others = [line for line in file.settings.lines.get("FILETAGS", ()) if line not in own]
    return " ".join(others).replace(":", " ").split()


def _groups_from_elsewhere(file: PlanFile) -> dict[str, list[str]]:
    """The tag groups of Emacs or a setup file, which a rename does not reach."""
    defaults = file.settings.defaults
    own = {value for name, value in keyword_lines(file.text) if name == "TAGS"}
    declared = file.settings.lines.get("TAGS") or [defaults.tag_alist]
    others = [line for line in declared if line not in own]
    return TagGroups([defaults.tag_persistent_alist, *others]).groups


class ShiftDates(Operation, frozen=True):
    """Move a task's SCHEDULED and DEADLINE dates by some days, weeks, months or years."""

    count: int
    unit: Literal["d", "w", "m", "y"] = "d"

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)

        def shift(found: re.Match[str]) -> str:
            moment = datetime_of(found[0])
            try:
                return (
                    moved_to(found[0], shifted(moment, self.count, self.unit))
                    if moment
                    else found[0]
                )
            except (OverflowError, ValueError):
                raise Refused(
                    "that would shift a date off the calendar", "", task.file.path, task.line
                ) from None

        for name, stamp in task.planning.items():
            if name != "CLOSED" and stamp:
                state_changes.set_date(
                    draft, task, name, re.sub(STAMP, shift, stamp), in_place=True
                )


def strays(task: Task) -> tuple[list[str], dict[str, str], dict[str, str]]:
    """The drawers and dates that Emacs ignores for their place, and what they hold.

    Any that would contradict what the entry already has is left out.
    """
    body = task.body if task.body.endswith("\n") else task.body + "\n"
    if inline := starred_lines(body):
        body = body[: inline[0].start()]  # what follows may be the inline task's
    pieces: list[str] = []
    properties, dates = dict(task.properties), dict(task.planning)
    blocks = list(containers(body))
    for block in blocks:
        drawer = body[block.start : block.end]
        if block.name == ":properties" and (found := read_properties(drawer, 0, len(drawer))):
            names = [name for name, _ in syntax.PROPERTY.findall(drawer)]
            if len(set(names)) == len(names) and all(
                properties.get(name, value) == value for name, value in found.items()
            ):
                pieces.append(drawer)
                properties |= found
    for line in _STRAY_PLANNING.finditer(body):
        found = {name.upper(): stamp for name, stamp in syntax.PLANNING_ITEM.findall(line[0])}
        quoted = any(block.start <= line.start() < block.end for block in blocks)
        if not quoted and all(dates.get(name, stamp) == stamp for name, stamp in found.items()):
            pieces.append(line[0])
            dates |= found
    return pieces, properties, dates


class RepairEntry(Operation, frozen=True):
    """Move a property drawer or dates to where Emacs reads them."""

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        pieces, properties, dates = strays(task)
        lines = [line for piece in pieces for line in piece.split("\n")]
        entry = draft.edit(
            draft.node(task), (f"line {syntax.COOKIE.sub('', line)}" for line in lines)
        )
        spelt = {
            name.upper(): name for piece in pieces for name, _ in syntax.PROPERTY.findall(piece)
        }
        for piece in pieces:
            inline = starred_lines(entry.text)[1:]
            end = inline[0].start() if inline else len(entry.text)
            head, _, tail = entry.text[:end].rpartition(piece)
            entry.text = head + tail + entry.text[end:]
        for name in properties:
            if name not in task.properties:
                entry.set_property(spelt.get(name, name), properties[name])
        for name, stamp in reversed(dates.items()):
            if name not in task.planning:
                entry.set_planning(name, stamp)


class RenewId(Operation, frozen=True):
    """Give a task a new ID in place of one that an earlier task has too."""

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        node = draft.node(task)
        entry = draft.edit(node, ["property ID", "property DIR"])
        if "DIR" not in task.properties and (folder := folder_by_id(task)):
            entry.set_property("DIR", folder)
        entry.set_property("ID", fresh_id(draft, node))
