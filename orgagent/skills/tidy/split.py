"""Split a large file: move each top-level subtree to a new file beside it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from orgagent.api import Context, Move, Output, Task, finding, propose, ref
from orgagent.change.operations.other_file import why_it_cannot_leave
from orgagent.plan.clock_tables import table_that_would_lose
from orgagent.workspace import user_dirs

_LONGEST_NAME = 50
_NAME_PART = re.compile(r"[^\W_]+")
_AGENDA_DATE = re.compile(r"<\d{4}-\d\d-\d\d|%%\(")


def is_movable(task: Task) -> bool:
    """Whether nothing in the subtree is closed to orgagent."""
    return not task.file.protected or not any(node.is_protected for node in task.subtree)


def split_files(tasks: Sequence[Task], more_than: int) -> dict[Task, Path]:
    """Choose a new file for each top-level subtree, in files of more than so many headlines."""
    destinations: dict[Task, Path] = {}
    taken: set[Path] = set()
    for task in tasks:
        file = task.file
        is_large = len(file.nodes) - 1 > more_than and len(file.root.children) > 1
        if not (is_large and task.parent is file.root and task.children):
            continue
        # The file's name would show a private title.
        if task.quotable_in(file.root) and is_movable(task):
            destinations[task] = _free_path(task, taken)
            taken.add(destinations[task])
    return destinations


def _free_path(task: Task, taken: Collection[Path]) -> Path:
    slug = "-".join(_NAME_PART.findall(task.name.casefold()))[:_LONGEST_NAME].strip("-")
    stem = f"{task.file.path.stem}-{slug or 'part'}"
    path = task.file.path.with_name(f"{stem}.org")
    number = 1
    while path in taken or path.exists():
        number += 1
        path = path.with_name(f"{stem}-{number}.org")
    return path


def split(context: Context, destinations: dict[Task, Path]) -> Output:
    """Propose each move that breaks nothing. The forest must hold the new files already."""
    for task, path in destinations.items():
        why = why_it_cannot_leave(context.forest, task) or _why_missed(context, task, path)
        if why:
            yield finding("not-moved", task, f"stays: {why}")
            continue
        root = context.forest.files[path].root
        operation = Move(ref(task, "subtree"), ref(root, "nothing"))
        yield propose("split", task, f"to {path.name}", [operation])


def _why_missed(context: Context, task: Task, path: Path) -> str | None:
    """Say what would no longer see the subtree if it went to a new file at `path`."""
    if table := table_that_would_lose(task, stays_in_file=False):
        return f"the clock table under line {table.line} would lose its time"
    if not any(map(_is_looked_for, task.subtree)):
        return None

    source = task.file.path
    setups = context.config.emacs_setups
    # The Emacs set-ups whose agenda has neither the new file nor its folder.
    without = [setup for setup in setups if {str(path), str(path.parent)}.isdisjoint(setup.paths)]
    remedy = "put its folder in org-agenda-files"
    if any(str(source) in setup.paths for setup in without):
        return f"{path.name} would be out of the agenda and of org-id's reach; {remedy}"
    if setups and len(without) == len(setups) and any(node.id for node in task.subtree):
        return f"org-id would not find its IDs in {path.name}; {remedy}"

    configured = [user_dirs.expanded(name).resolve() for name in context.config.paths]
    if source in configured and not any(map(path.is_relative_to, configured)):
        return f"{path.name} would not be among the `paths` of the config; put its folder there"
    return None


def _is_looked_for(task: Task) -> bool:
    """Whether the agenda, a tag search or an ID link could lead to it."""
    return bool(task.keyword or task.tags or task.id or _AGENDA_DATE.search(task.text))
