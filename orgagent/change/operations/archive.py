"""Move finished subtrees to the archive as `org-archive-subtree` does, and bring them back."""

from collections.abc import Sequence
from pathlib import Path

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
from orgagent.change.operations.archive_destination import archive_parent, cannot_archive
from orgagent.change.operations.base import Operation, headline
from orgagent.change.operations.other_file import id_in_use, why_it_cannot_leave
from orgagent.change.parts import property_parts, tag_parts
from orgagent.change.refs import Ref
from orgagent.change.refusals import refusal_at
from orgagent.org.notes import read_notes
from orgagent.org.timestamps import format_moment
from orgagent.plan.archives import ARCHIVED_TO, SEPARATOR, archive_location
from orgagent.plan.clock_tables import table_that_would_lose
from orgagent.plan.forest import Forest
from orgagent.plan.match import category
from orgagent.plan.source_blocks import is_tangled
from orgagent.plan.task import PlanFile, Task
from orgagent.text.digest import digest

# The properties by which an archived entry records where it came from. All but BATCH are Org's.
_CONTEXT = (
    "ARCHIVE_TIME",
    "ARCHIVE_FILE",
    "ARCHIVE_OLPATH",
    "ARCHIVE_CATEGORY",
    "ARCHIVE_TODO",
    "ARCHIVE_ITAGS",
    BATCH,
)
_CONTEXT_PARTS = property_parts(_CONTEXT)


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
    if _alone_names_its_archive(forest, task):
        identifier = id_in_use(forest, task)
        if identifier:
            reason = f"only this entry names {destination.name}"
            return f"org-id would not find {identifier}, since {reason}"
    return why_it_cannot_leave(forest, task)


def _alone_names_its_archive(forest: Forest, task: Task) -> bool:
    """org-id searches the archives that agenda files name. This entry would take the name along."""
    if not task.parent or "ARCHIVE" not in task.properties:
        return False
    destination = archive_location(task).path
    is_plan = destination in forest.files
    return not is_plan and destination != archive_location(task.parent).path


def _holds_open_inline_task(task: Task) -> bool:
    for heading in task.inline_headings:
        keyword = task.file.settings.keywords.get(heading.partition(" ")[0])
        if keyword and not keyword.done:
            return True
    return False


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
            raise refusal_at(host, "name at least one child to archive")
        time = format_moment(draft.now)
        batch = batch_name(_context(children[0], time))
        own_name = ""  # needed where Org's properties would fit another batch too
        if self.summary and (has_twin(host) or is_taken(draft.forest, batch)):
            own_name = digest(time, host.key, host.subtree_fingerprint, length=6)

        for child in children:
            _archive(draft, child, _context(child, time) | {BATCH: own_name})
        if self.summary:
            entry = draft.edit(draft.node(host))
            entry.remove_notes("summary")
            source = note_source(own_name or batch, host, children)
            entry.put_note("archived", source, self.summary, replace=False)
            _record_own_locations(draft, host, children)


def _archive(draft: Draft, task: Task, context: dict[str, str]) -> None:
    """Move one subtree to its archive, and set those `context` properties that have a value."""
    if reason := why_it_must_stay(draft.forest, task):
        raise cannot_archive(task, reason)
    node = draft.node(task)
    parent = archive_parent(draft, task)
    if node in parent.lineage():
        raise cannot_archive(task, "the archive's heading lies inside it")
    draft.place(parent, [(node, None)])

    entry = draft.edit(node, _CONTEXT_PARTS)
    if archive_location(task).path == task.file.path:
        # As Org does, so that searches in this file still find it.
        inherited = [tag for tag in task.inherited_tags if tag not in entry.tags]
        entry.replace_tags([*inherited, *entry.tags])
    else:
        draft.archive_moves.add(task)
    entry.set_properties({name: value for name, value in context.items() if value})


def _record_own_locations(draft: Draft, host: Task, children: Sequence[Task]) -> None:
    """Let `restore` find the children that had an ARCHIVE property of their own."""
    own = [child.properties.get("ARCHIVE", "") for child in children]
    if not any(own):
        return
    entry = draft.edit(draft.node(host), property_parts([ARCHIVED_TO]))
    earlier = entry.properties.get(ARCHIVED_TO, "").split(SEPARATOR)
    locations = dict.fromkeys(filter(None, earlier + own))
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
            draft.edit(parent, property_parts([ARCHIVED_TO])).set_property(ARCHIVED_TO, None)


def _unmark(draft: Draft, task: Task, host: Task) -> None:
    """Take off what archiving added."""
    inherited = []
    if task.file is host.file:  # only there were its inherited tags made its own
        added = task.properties.get("ARCHIVE_ITAGS", "").split()
        inherited = [tag for tag in added if tag in host.tags_passed_on]
    entry = draft.edit(draft.node(task), _CONTEXT_PARTS + tag_parts(inherited))
    entry.set_tags(remove=inherited)
    entry.set_properties(dict.fromkeys(_CONTEXT, None))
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
    """The properties that `org-archive-subtree` would set."""
    assert task.parent
    inherited = [tag for tag in task.inherited_tags if tag not in task.tags]
    return {
        "ARCHIVE_TIME": time,
        "ARCHIVE_FILE": task.file.derived(_abbreviated),
        "ARCHIVE_OLPATH": "/".join(task.parent.path),
        "ARCHIVE_CATEGORY": category(task),
        "ARCHIVE_TODO": task.keyword or "",
        "ARCHIVE_ITAGS": " ".join(inherited),
    }


def _abbreviated(file: PlanFile) -> str:
    """The file's path as `abbreviate-file-name` gives it: with `~`, unless home is `/`."""
    home = Path.home()
    if home.name and file.path.is_relative_to(home):
        return f"~/{file.path.relative_to(home)}"
    return str(file.path)
