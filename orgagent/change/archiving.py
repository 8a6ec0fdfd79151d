"""Move finished subtrees to the archive as `org-archive-subtree` does, and bring them back."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from orgagent.change.draft import Draft, Node
from orgagent.change.moving import why_it_cannot_leave
from orgagent.change.operations import Operation, headline
from orgagent.change.refs import Ref
from orgagent.digest import digest
from orgagent.errors import Refused
from orgagent.org.file_variables import first_line_for
from orgagent.org.notes import read_notes
from orgagent.org.timestamps import format_moment
from orgagent.plan.archives import archive_location, heading_in
from orgagent.plan.forest import Forest
from orgagent.plan.match import category
from orgagent.plan.task import UNQUOTABLE_TAGS, PlanFile, Task

CONTEXT = tuple(f"ARCHIVE_{name}" for name in ("TIME", "FILE", "OLPATH", "CATEGORY", "TODO", "ITAGS"))
_REPLACED = [f"property {name}" for name in CONTEXT]


def why_it_must_stay(forest: Forest, task: Task) -> str | None:
    """What archiving the subtree would break."""
    destination = archive_location(task).path
    for node in task.subtree:
        if node.is_protected:
            return "it is closed to orgagent"
        if node.repeats:
            return "it repeats"
        if node.is_clocked_in:
            return "its clock is running"
    if task.parent and any(tag.lower() in UNQUOTABLE_TAGS for tag in task.parent.all_tags):
        return "it would leave the tag that keeps it private"
    return why_it_cannot_leave(forest, task) if destination != task.file.path else None


class Archive(Operation, frozen=True):
    """Archive children of `task`. With a summary, leave it behind as the record that `restore` reads."""

    children: tuple[Ref, ...]
    summary: tuple[str, ...] = ()

    @property
    def preview(self) -> Sequence[str]:
        return self.summary

    def apply(self, draft: Draft) -> None:
        host = draft.task(self.task)
        children = [headline(draft, child) for child in self.children]
        time = format_moment(draft.now)
        for child in children:
            if reason := why_it_must_stay(draft.forest, child):
                raise Refused(f'"{child.name}" cannot be archived: {reason}', "", child.file.path, child.line)
            node = draft.node(child)
            draft.place(_destination(draft, child), [(node, None)])
            entry = draft.edit(node, _REPLACED)
            entry.set_properties({name: value for name, value in _context(child, time).items() if value})
        if self.summary:
            leaving = set(children)
            positions = [position for position, child in enumerate(host.children) if child in leaving]
            batch = _batch(_context(children[0], time))
            entry = draft.edit(draft.node(host))
            entry.remove_notes("summary")
            entry.put_note("archived", f"{batch}@{_ranges(positions)}", self.summary, replace=False)


class Restore(Operation, frozen=True):
    """Bring archived children back under `task`, where they stood."""

    def apply(self, draft: Draft) -> None:
        host = draft.task(self.task)
        parent = draft.node(host)
        # Each batch recorded its places among the siblings of its day, so the latest goes back first.
        for source, entries in reversed(archived_children(draft.forest, host)):
            draft.place(parent, [(draft.node(task), position) for task, position in entries])
            for task, _ in entries:
                draft.edit(draft.node(task), _REPLACED).set_properties(dict.fromkeys(CONTEXT))
            draft.edit(parent).remove_notes("archived", source)


def archived_children(forest: Forest, host: Task) -> list[tuple[str, list[tuple[Task, int | None]]]]:
    """The host's archived children by batch, oldest first, each with the place that it had if we know it."""
    batches = forest.derived(_Batches)
    found: list[tuple[str, list[tuple[Task, int | None]]]] = []
    for note in read_notes(host.text, "archived"):
        if entries := batches.claimed.get((host, note.start)):
            found.append((note.source, entries))
    if by_org := batches.unclaimed.get((host.file.path.name, "/".join(host.path))):
        found.insert(0, ("", [(task, None) for task in by_org]))
    return found


class _Batches:
    """Which archived entries belong to which of our notes, and where the others came from."""

    def __init__(self, forest: Forest) -> None:
        entries: dict[str, list[Task]] = defaultdict(list)
        for file in (*forest.files.values(), *forest.archives):
            archived = forest.history if file.path in forest.files else None
            covered = 0
            for task in file.with_property("ARCHIVE_TIME"):
                if task.index >= covered and (archived is None or task in archived):
                    entries[_batch(task.properties)].append(task)
                    covered = task.stop
        queues = {batch: iter(tasks) for batch, tasks in entries.items()}
        self.claimed: dict[tuple[Task, int], list[tuple[Task, int | None]]] = {}
        for host in forest:
            for note in read_notes(host.text, "archived"):
                batch, _, ranges = note.source.partition("@")
                pairs = zip(_positions(ranges), queues.get(batch, ()), strict=False)
                self.claimed[host, note.start] = [(task, position) for position, task in pairs]
        self.unclaimed: dict[tuple[str, str], list[Task]] = defaultdict(list)
        for task in (task for queue in queues.values() for task in queue):
            origin = Path(task.properties.get("ARCHIVE_FILE", "")).name, task.properties.get("ARCHIVE_OLPATH", "")
            self.unclaimed[origin].append(task)


def _context(task: Task, time: str) -> dict[str, str]:
    assert task.parent
    inherited = [tag for tag in task.parent.all_tags if tag not in task.tags]
    file = task.file.derived(_abbreviated)
    values = (time, file, "/".join(task.parent.path), category(task), task.keyword or "", " ".join(inherited))
    return dict(zip(CONTEXT, values, strict=True))


def _abbreviated(file: PlanFile) -> str:
    path, home = file.path, Path.home()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) and home.name else str(path)


def _batch(properties: dict[str, str]) -> str:
    """Names the entries that left one parent together, whatever that parent is called later."""
    time, file, path = (properties.get(name, "") for name in CONTEXT[:3])
    return digest(time, Path(file).name, path, length=6)


def _ranges(positions: list[int]) -> str:
    present = set(positions)
    starts = [position for position in positions if position - 1 not in present]
    ends = [position for position in positions if position + 1 not in present]
    return ",".join(str(start) if start == end else f"{start}-{end}" for start, end in zip(starts, ends, strict=True))


def _positions(ranges: str) -> Iterator[int]:
    for start, end in re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", ranges):
        yield from range(int(start), int(end or start) + 1)


def _destination(draft: Draft, task: Task) -> Node:
    location = archive_location(task)
    file = draft.forest.archive(task.file, location)
    parent = draft.node(file.root)
    if not file.text and not parent.entry.text:
        first_line = f"#    {first_line_for(task.file.text)}"
        origin = f"Archived entries from file {task.file.path}"
        draft.edit(parent).text = f"{first_line}\n\n\n{origin}\n\n\n"
    heading = location.heading
    if heading.startswith("datetree/"):
        for title in _date_titles(task.day("CLOSED") or draft.now.date()):
            parent = draft.heading(parent, title, in_order=True)
        title = heading.removeprefix("datetree/").lstrip("* ")
        return draft.heading(parent, title) if title else parent
    return _heading(draft, file, heading) if heading.startswith("*") else parent


def _heading(draft: Draft, file: PlanFile, heading: str) -> Node:
    root = draft.node(file.root)
    if (root, heading) not in draft.containers:
        found = heading_in(file, heading)
        draft.containers[root, heading] = draft.node(found) if found else draft.heading(root, heading.lstrip("* "))
    return draft.containers[root, heading]


def _date_titles(day: date) -> tuple[str, str, str]:
    # In English, since Python leaves the locale for times alone.
    return str(day.year), f"{day:%Y-%m %B}", f"{day} {day:%A}"
