"""Keep `#+LINK` abbreviations working in text that goes to another file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orgagent.change.draft import Draft
from orgagent.plan.task import PlanFile, Task

_RELATIVE = re.compile(r"(?:file:(?![/~])|(?=\.\.?/))((?:[^%]*/)?)(.*)")


class Abbreviation(NamedTuple):
    """What one `#+LINK` line defines."""

    name: str
    expansion: str


def needed_in(task: Task, file: PlanFile) -> Iterator[Abbreviation]:
    """The abbreviations that a subtree uses, as `file` would have to define them."""
    source = task.file
    for name, expansion in defined_in(source).items():
        use = re.compile(rf"\[\[{re.escape(name)}[]:]")
        if use.search(source.text, task.start, task.subtree_end):
            yield Abbreviation(name, _from_folder(expansion, source.path.parent, file.path.parent))


def defined_in(file: PlanFile) -> dict[str, str]:
    """The expansion of each abbreviation in a file, by name."""
    lines = (line.split(None, 1) for line in file.settings.lines.get("LINK", ()))
    return {words[0]: words[1] for words in lines if len(words) == 2}


def define_missing(draft: Draft, task: Task, file: PlanFile) -> None:
    """Add those that the file lacks to its top."""
    root = draft.node(file.root)
    for name, expansion in needed_in(task, file):
        line = f"#+LINK: {name} {expansion}\n"
        if name not in defined_in(file) and line not in root.entry.text:
            draft.edit(root).append(line)


def in_conflict(task: Task, file: PlanFile) -> str | None:
    """An abbreviation that the subtree uses, and that means something else in the file."""
    defined = defined_in(file)
    for name, expansion in needed_in(task, file):
        if defined.get(name, expansion) != expansion:
            return name
    return None


def _from_folder(expansion: str, old: Path, new: Path) -> str:
    """Spell an expansion from another folder, if it is a relative path."""
    found = _RELATIVE.fullmatch(expansion)
    if old == new or not found:
        return expansion
    return f"file:{os.path.relpath(old / found[1], new)}/{found[2]}"
