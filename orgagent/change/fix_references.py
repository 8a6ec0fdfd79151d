"""Update links, footnotes and dependencies after subtrees move, so that they keep their targets.

Each rewritten link is recorded in `Draft.new_links`. The gate (the safety checks on each change)
then follows every link again, and refuses the change if one could not be fixed.
"""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from orgagent.change.before_after import BeforeAfter, ChangedWait
from orgagent.change.draft import Draft, Node
from orgagent.change.footnotes import copy_footnote, drop_copied_footnotes, is_footnote
from orgagent.change.operations.add_dependency import depend
from orgagent.change.parts import property_parts
from orgagent.change.relative_paths import keep_attachments, keep_relative_paths
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.links import BRACKET_LINK, INCLUDE, OTHER_FILE, include_link, outside_quotes
from orgagent.plan.task import PlanFile, Task

_POSITIONAL = re.compile(
    r"(?<!\S)(?:self|parent|first-child|(?:next|previous)-sibling(?:-wrap)?)(?:\([^()]*\))?(?!\S)"
)


class _NewLink(NamedTuple):
    text: str
    in_include: str  # which always names the file


def fix_references(draft: Draft, change: BeforeAfter) -> None:
    """Edit the draft further, so that what its moves would break keeps working."""
    drop_copied_footnotes(draft, change)
    broken = list(change.broken_links())
    _fix_paths(draft, change, broken)

    copied: set[tuple[Path, str]] = set()
    retargeted: dict[Task, dict[str, _NewLink]] = defaultdict(dict)
    for source, link, target in broken:
        here = change.now(source).file.path
        there = change.now(target).file.path
        if not is_footnote(link):
            new_link = _new_link(link, here, there)
            retargeted[source][link] = new_link
            draft.new_links[source, link] = new_link.text
            _declare_keywords(draft, target, change.now(target).file)
        elif here != there:
            draft.new_links[source, link] = ""
            if (here, link) not in copied:
                copied.add((here, link))
                copy_footnote(draft, change, source, link, target)
    for source, new_links in retargeted.items():
        if source not in draft.merged:
            _rewrite_links(draft, source, new_links)

    for changed in list(change.changed_waits()):
        _depend_by_id(draft, changed)


def _fix_paths(draft: Draft, change: BeforeAfter, broken: list[tuple[Task, str, Task]]) -> None:
    """See to relative paths and attachments. The `broken` links are left for `_rewrite_links`."""
    links_by_source: dict[Task, set[str]] = defaultdict(set)
    for source, link, _ in broken:
        links_by_source[source].add(link)
    for old, new in change.successors.items():
        folder = new.file.path.parent
        if old.file.path.parent != folder:
            keep_relative_paths(draft, old, folder, skipped=links_by_source[old])
        elif old.file.settings.defaults.attach_id_dir != new.file.settings.defaults.attach_id_dir:
            keep_attachments(draft, old, folder)


def _new_link(link: str, here: Path, there: Path) -> _NewLink:
    """What a link must say that now stands in the file `here`, and whose target is in `there`."""
    with_file = OTHER_FILE.fullmatch(link)
    search = with_file[2] if with_file else link
    path_and_search = f"{os.path.relpath(there, here.parent)}::{search}"
    text = search if here == there else f"file:{path_and_search}"
    return _NewLink(text, path_and_search)


def _rewrite_links(draft: Draft, source: Task, new_links: dict[str, _NewLink]) -> None:
    """Replace an entry's links in one pass, however many it has."""

    def new_bracket_link(found: re.Match[str]) -> str:
        new = new_links.get(found["link"])
        return f"[[{new.text}]" if new else found[0]

    def with_new_link(text: str) -> str:
        return BRACKET_LINK.sub(new_bracket_link, text)

    def new_include(found: re.Match[str]) -> str:
        new = new_links.get(include_link(found))
        return f'{found["opening"]}"{new.in_include}"' if new else found[0]

    node = draft.node(source)
    draft.rewrite(node, lambda line: outside_quotes(line, with_new_link))
    draft.rewrite(node, lambda line: INCLUDE.sub(new_include, line))


def _declare_keywords(draft: Draft, target: Task, archive: PlanFile) -> None:
    """Emacs finds a linked heading in an archive only if it knows the keyword before the title."""
    if not draft.is_archive_move(target) or archive.path in draft.forest.files:
        return
    if target.keyword in (None, "TODO", "DONE"):
        return
    root = draft.node(archive.root)
    for name, value in target.file.settings.sources:
        line = f"#+{name}: {value}\n"
        if name in ("TODO", "SEQ_TODO", "TYP_TODO") and line not in root.entry.text:
            draft.edit(root).append(line)


def _depend_by_id(draft: Draft, changed: ChangedWait) -> None:
    """Name by ID what the task's place no longer says."""
    task, lost, gained = changed
    stated = draft.forest.derived(DependencyGraph).stated.get(task, [])
    node = draft.node(task)
    for dependency in stated:
        is_affected = dependency.positional or dependency.target in lost
        if is_affected and not dependency.firm:
            return  # a condition or a choice cannot be restated, so the gate refuses

    by_position = [each.target for each in stated if each.positional and each.target]
    if gained or not set(by_position).isdisjoint(lost):
        _remove_positional_finders(draft, node)
        lost = by_position + lost
    for target in dict.fromkeys(lost):
        depend(draft, node, draft.node(target), task.file)


def _remove_positional_finders(draft: Draft, node: Node) -> None:
    """Take `previous-sibling` and the like out of a task's dependencies."""
    for name in ("BLOCKER", "DEPENDS"):
        value = node.entry.properties.get(name, "")
        if not _POSITIONAL.search(value):
            continue
        rest = " ".join(_POSITIONAL.sub("", value).split())
        is_empty = rest in ("", "!done?")
        entry = draft.edit(node, property_parts([name]))
        entry.set_property(name, None if is_empty else rest)
