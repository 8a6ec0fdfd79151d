"""Move finished subtrees to the archive as `org-archive-subtree` does, and bring them back."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from orgagent.change import abbreviations
from orgagent.change.draft import Draft, Node
from orgagent.change.operations.archive_batches import (
    BATCH,
    Archived,
    archived_children,
    batch_name,
    has_twin,
    is_taken,
    note_source,
)
from orgagent.change.operations.base import Operation, headline
from orgagent.change.operations.move import id_in_use, why_it_cannot_leave
from orgagent.change.refs import Ref
from orgagent.errors import Refused
from orgagent.org.file_variables import first_line_for
from orgagent.org.notes import read_notes
from orgagent.org.timestamps import format_moment
from orgagent.plan.archives import ARCHIVED_TO, SEPARATOR, archive_location, heading_in
from orgagent.plan.clock_tables import table_that_would_lose
from orgagent.plan.forest import Forest
from orgagent.plan.match import category
from orgagent.plan.source_blocks import is_tangled
from orgagent.plan.task import PlanFile, Task
from orgagent.text.digest import digest

CONTEXT = tuple(
    f"ARCHIVE_{name}" for name in ("TIME", "FILE", "OLPATH", "CATEGORY", "TODO", "ITAGS")
)
_REPLACED = [f"property {name}" for name in (*CONTEXT, BATCH)]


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
        if _holds_open_inline_task(node):
            return "it holds an open inline task"
    if task.parent in task.file.unquotable:
        return "it would leave the tag that keeps it private"
    stays_in_file = destination == task.file.path
    if table := table_that_would_lose(task, stays_in_file):
        hint = "unless it has `:scope file-with-archives`"
        return f"the clock table under line {table.line} would lose its time, {hint}"
    if any(map(is_tangled, task.subtree)):
        return "its source blocks are tangled"
    if stays_in_file:
        return None
    if _alone_names_its_archive(forest, task) and (identifier := id_in_use(forest, task)):
        return f"org-id would not find {identifier}, since only this entry names {destination.name}"
    return why_it_cannot_leave(forest, task)


def _alone_names_its_archive(forest: Forest, task: Task) -> bool:
    """org-id searches the archives that agenda files name. This entry would take the name along."""
    if not task.parent or "ARCHIVE" not in task.properties:
        return False
    destination = archive_location(task).path
    is_plan = destination in forest.files
    return not is_plan and destination != archive_location(task.parent).path


def _holds_open_inline_task(task: Task) -> bool:
    keywords = task.file.settings.keywords
    words = (heading.partition(" ")[0] for heading in task.inline_headings)
    return any(word in keywords and not keywords[word].done for word in words)


def _refuse(task: Task, why: str) -> Refused:
    return Refused(f'"{task.name}" cannot be archived: {why}', "", task.file.path, task.line)


class Archive(Operation, frozen=True):
    """Archive children of `task`. A summary stays behind as the record that `restore` reads."""

    children: tuple[Ref, ...]
    summary: tuple[str, ...] = ()

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (self.task, *self.children)

    @property
    def preview(self) -> Sequence[str]:
        return self.summary

    def apply(self, draft: Draft) -> None:
        host = draft.task(self.task)
        children = [headline(draft, child) for child in self.children]
        if not children:
            raise Refused("name at least one child to archive", "", host.file.path, host.line)
        time = format_moment(draft.now)
        own_batch = {}
        usual_batch = batch_name(_context(children[0], time))
        if self.summary and (has_twin(host) or is_taken(draft.forest, usual_batch)):
            own_batch[BATCH] = digest(time, host.key, host.subtree_fingerprint, length=6)
        for child in children:
            if reason := why_it_must_stay(draft.forest, child):
                raise _refuse(child, reason)
            node = draft.node(child)
            destination = _destination(draft, child)
            if node in destination.lineage():
                raise _refuse(child, "the archive's heading lies inside it")
            draft.place(destination, [(node, None)])
            entry = draft.edit(node, _REPLACED)
            if archive_location(child).path == child.file.path:
                # As Org does, so that searches in this file still find it.
                inherited = [tag for tag in child.inherited_tags if tag not in entry.tags]
                entry.replace_tags([*inherited, *entry.tags])
            else:
                draft.archive_moves.add(child)
            context = _context(child, time) | own_batch
            entry.set_properties({name: value for name, value in context.items() if value})
        if self.summary:
            batch = batch_name(_context(children[0], time) | own_batch)
            entry = draft.edit(draft.node(host))
            entry.remove_notes("summary")
            source = note_source(batch, host, children)
            entry.put_note("archived", source, self.summary, replace=False)
            _record_own_locations(draft, host, children)


def _record_own_locations(draft: Draft, host: Task, children: Sequence[Task]) -> None:
    """Let `restore` find the children that had an ARCHIVE property of their own."""
    if own := list(filter(None, (child.properties.get("ARCHIVE") for child in children))):
        entry = draft.edit(draft.node(host), [f"property {ARCHIVED_TO}"])
        earlier = entry.properties.get(ARCHIVED_TO, "").split(SEPARATOR)
        locations = dict.fromkeys(filter(None, [*earlier, *own]))
        entry.set_property(ARCHIVED_TO, SEPARATOR.join(locations))


class Restore(Operation, frozen=True):
    """Bring archived children back under `task`, where they stood."""

    only_summarised: bool = False  # leave those that were archived without a summary

    def apply(self, draft: Draft) -> None:
        host = draft.task(self.task)
        parent = draft.node(host)
        # Each batch recorded its places among its siblings then, so the latest goes back first.
        for source, entries in reversed(archived_children(draft.forest, host)):
            if self.only_summarised and not source:
                continue
            draft.place(parent, [(draft.node(each.task), each.position) for each in entries])
            for each in entries:
                _unmark(draft, each.task, host)
            draft.edit(parent).remove_notes("archived", source)
            _restore_levels(draft, parent, entries)
        if ARCHIVED_TO in host.properties and not read_notes(parent.entry.text, "archived"):
            draft.edit(parent, [f"property {ARCHIVED_TO}"]).set_property(ARCHIVED_TO, None)


def _unmark(draft: Draft, task: Task, host: Task) -> None:
    """Take off what archiving added."""
    added = task.properties.get("ARCHIVE_ITAGS", "").split() if task.file is host.file else []
    inherited = [tag for tag in added if tag in host.tags_passed_on]
    entry = draft.edit(draft.node(task), [*_REPLACED, *(f"tag {tag}" for tag in inherited)])
    entry.set_tags(remove=inherited)
    entry.set_properties(dict.fromkeys((*CONTEXT, BATCH)))
    draft.archive_moves.add(task)


def _restore_levels(draft: Draft, parent: Node, entries: Sequence[Archived]) -> None:
    """Skip the levels that were skipped, unless one sibling would then fall under another."""
    levels = {child: child.entry.level for child in parent.children}
    for each in entries:
        if each.depth:
            levels[draft.node(each.task)] = parent.entry.level + each.depth
    if list(levels.values()) == sorted(levels.values(), reverse=True):
        for each in entries:
            node = draft.node(each.task)
            draft.set_level(node, levels[node])


def _context(task: Task, time: str) -> dict[str, str]:
    assert task.parent
    inherited = [tag for tag in task.inherited_tags if tag not in task.tags]
    file = task.file.derived(_abbreviated)
    values = (
        time,
        file,
        "/".join(task.parent.path),
        category(task),
        task.keyword or "",
        " ".join(inherited),
    )
    return dict(zip(CONTEXT, values, strict=True))


def _abbreviated(file: PlanFile) -> str:
    path, home = file.path, Path.home()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) and home.name else str(path)


def _destination(draft: Draft, task: Task) -> Node:
    location = archive_location(task)
    file = draft.forest.archive(task.file, location)
    parent = draft.node(file.root)
    if not file.text and not parent.entry.text:
        first_line = f"#    {first_line_for(task.file.text)}"
        origin = f"Archived entries from file {task.file.path}"
        draft.edit(parent).text = f"{first_line}\n\n\n{origin}\n\n\n"
    if file is not task.file:
        if name := abbreviations.in_conflict(task, file):
            raise _refuse(task, f"{file.path.name} has another #+LINK: {name}")
        abbreviations.define_missing(draft, task, file)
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
        node = draft.node(found) if found else _new_heading(draft, root, heading)
        draft.containers[root, heading] = node
    return draft.containers[root, heading]


def _new_heading(draft: Draft, root: Node, heading: str) -> Node:
    """As in Org, it goes at the end of the file with the stars that the location gives it."""
    title = heading.lstrip("*")
    level = len(heading) - len(title)
    parent = root
    while (last := next(reversed(parent.children), None)) and last.entry.level < level:
        parent = last
    node = draft.add(parent, title.strip() + "\n")
    draft.set_level(node, level)
    return node


def _date_titles(day: date) -> tuple[str, str, str]:
    # In English, since Python leaves the locale for times alone.
    return str(day.year), f"{day:%Y-%m %B}", f"{day} {day:%A}"
