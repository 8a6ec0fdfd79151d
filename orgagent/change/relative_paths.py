"""Keep relative links, includes and attachments working when an entry moves to another folder."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from orgagent.change.attachments import folder_by_id
from orgagent.change.draft import Draft
from orgagent.change.refusals import require
from orgagent.org.blocks import VERBATIM, without
from orgagent.plan.links import INCLUDE, include_link, outside_quotes
from orgagent.plan.source_blocks import relative_path_argument
from orgagent.plan.task import Task

_FILE = r"file(?:\+sys|\+emacs)?:(?![/~:])"
# In square brackets, in angle brackets, and bare.
_RELATIVE_LINKS = [
    re.compile(rf"(?P<opening>\[\[(?:{_FILE}|(?=\.\.?/)))(?P<path>[^][]+?)(?=\]|::)"),
    re.compile(rf"(?P<opening><{_FILE})(?P<path>[^<>]+?)(?=>|::)"),
    re.compile(rf"(?<![\w\[<])(?P<opening>{_FILE})(?P<path>[^][\s:]*[\w/])"),
]
_NOT_RELATIVE = re.compile(r"[/~]|\w+://")
_BRACKETED = re.compile(r"\[\[([^][]+)\]")


def rebased(text: str, old_folder: Path, folder: Path, skipped: Collection[str] = ()) -> str:
    """Spell the relative links in some text from another folder, except the `skipped` ones."""

    def new_link(found: re.Match[str]) -> str:
        for link in skipped:
            if found.string.startswith(f"[[{link}]", found.start()):
                return found[0]
        opening = found["opening"]
        if opening == "[[":  # the new path may not start with a dot
            opening = "[[file:"
        path = os.path.relpath(old_folder / found["path"], folder)
        if found["path"].endswith("/"):
            path += "/"
        return opening + path

    if old_folder != folder:
        for pattern in _RELATIVE_LINKS:
            text = pattern.sub(new_link, text)
    return text


def keep_relative_paths(draft: Draft, task: Task, folder: Path, skipped: set[str]) -> None:
    """Rewrite an entry that moves to `folder`. Refuse if its source blocks name relative paths."""
    old_folder = task.file.path.parent
    node = draft.node(task)
    # The headline is taken from the draft, since the move may have changed it.
    prose = set(without(task.text, VERBATIM).split("\n")[1:])
    prose.add(node.entry.text.partition("\n")[0])

    def with_new_links(text: str) -> str:
        return rebased(text, old_folder, folder, skipped)

    def new_include(found: re.Match[str]) -> str:
        link = include_link(found)
        if link in skipped or _NOT_RELATIVE.match(found["path"]):
            return found[0]
        path = os.path.relpath(old_folder / found["path"], folder) + (found["search"] or "")
        draft.new_links[task, link] = f"file:{path}"
        return f'{found["opening"]}"{path}"'

    for link in set(_BRACKETED.findall(task.text)) - skipped:
        bracketed = with_new_links(f"[[{link}]")
        draft.new_links[task, link] = bracketed.removeprefix("[[").removesuffix("]")
    draft.rewrite(
        node, lambda line: outside_quotes(line, with_new_links) if line in prose else line
    )
    draft.rewrite(node, lambda line: INCLUDE.sub(new_include, line) if line in prose else line)
    if not draft.is_archive_move(task):  # nobody runs archived code
        argument = relative_path_argument(task)
        require(not argument, task, f"have its {argument} lead elsewhere from another folder")
    keep_attachments(draft, task, folder)


def keep_attachments(draft: Draft, task: Task, folder: Path) -> None:
    """Name the folder of its attachments, which org-attach would now look for elsewhere."""
    stated = task.properties.get("DIR") or task.properties.get("ATTACH_DIR")
    place = stated or folder_by_id(task)
    if place and not place.startswith(("/", "~")):
        relative = os.path.relpath(task.file.path.parent / place, folder)
        entry = draft.edit(draft.node(task), ["property DIR"])
        entry.set_property("DIR", relative)
