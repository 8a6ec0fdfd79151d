"""Refuse a change that alters an entry it did not name, loses text, or gives agents more rights.

`gate`, which runs the safety checks on each change, applies these to each entry before a write.
"""

from collections.abc import Sequence

from orgagent.change.draft import Draft, EditPermit, Revision
from orgagent.change.parts import GOAL, parts_of
from orgagent.change.refusals import require
from orgagent.org.notes import without_notes
from orgagent.org.syntax import COOKIE, PROPERTY_DRAWER
from orgagent.plan.task import Task

_CARRY_AUTHORITY = ("ACTION", "VERIFY", "AGENT", "TRIGGER", "HEADER-ARGS", "ARCHIVE")
_NEED_REVIEW = ("DEADLINE", "property DONE_WHEN", "property VERIFY", "property BUDGET")


def check_entries(draft: Draft, revisions: Sequence[Revision], reviewed: bool) -> None:
    """Compare each node of the draft with the entry that is read back from the new text."""
    for revision in revisions:
        nodes, tasks = revision.nodes, revision.after.nodes
        same_count = len(nodes) == len(tasks)
        require(same_count, revision.after.root, "gain or lose a headline by accident")
        for node, after in zip(nodes, tasks, strict=True):
            parent = nodes[after.parent.index] if after.parent else None
            require(node.parent is parent, after, "get the wrong parent")
            _check_entry(node.origin, after, draft.permits.get(node), reviewed)


def _check_entry(
    before: Task | None, after: Task, permit: EditPermit | None, reviewed: bool
) -> None:
    """`before` is None for a new entry, and `permit` for one that no operation named."""
    if permit is None:
        unchanged = before and before.text.rstrip("\n") == after.text.rstrip("\n")
        require(unchanged, after, "change, though it is no target")
        return
    check_not_protected(before or after)
    if before:
        _check_nothing_lost(before, after, permit)
    if "model" in permit.actors:
        _check_model_edit(before, after)
    if before and not reviewed:
        require(GOAL not in permit.replaces, before, "have its goal changed without review")
        _check_needs_no_review(before, after)


def check_not_protected(task: Task) -> None:
    """Refuse to touch an entry that the user has closed to us, as with `:AGENT: off`."""
    require(not task.is_protected, task, "change, though it is closed to orgagent")


def _check_nothing_lost(before: Task, after: Task, permit: EditPermit) -> None:
    # The stars are left out, since a move may change them.
    old_text = before.text[before.level :]
    new_text = after.text[after.level :]
    if old_text == new_text:
        return
    excused = permit.replaces
    # An archive may not know the keyword, and then reads the same line as a longer title.
    if old_text.partition("\n")[0] == new_text.partition("\n")[0]:
        excused = excused | {"title", "keyword", "priority"}
    kept = parts_of(after)
    for name, value in parts_of(before).items():
        require(name in excused or kept.get(name) == value, before, f"lose its {name}")
    check_lines_kept(before, after, excused)


def check_lines_kept(before: Task, after: Task, excused: set[str]) -> None:
    """The user's lines must all be in the new body, and in order, unless they are `excused`."""
    body = before.body
    if not before.level and before.properties:  # these are checked one by one, as a headline's are
        body = PROPERTY_DRAWER.sub("", body, count=1)
    own_text = COOKIE.sub("", without_notes(body))
    # Each `in` consumes the iterator up to its match, which is what checks the order.
    remaining = iter(COOKIE.sub("", after.body).split("\n"))
    for line in own_text.split("\n"):
        if line.strip() and f"line {line}" not in excused:
            require(line in remaining, before, "lose a line of its text")


def _check_model_edit(before: Task | None, after: Task) -> None:
    """A model may not close a task, nor set a property that runs code or grants rights."""
    task = before or after
    if after.status in ("done", "closed"):
        require(before and before.status == after.status, task, "be marked done by a model")
    old = before.properties if before else {}
    for name in _CARRY_AUTHORITY:
        unchanged = after.properties.get(name) == old.get(name)
        require(unchanged, task, f"have its {name} set by a model")


def _check_needs_no_review(before: Task, after: Task) -> None:
    if before.text == after.text:
        return
    guarded = list(_NEED_REVIEW)
    if before.has_tag("plan"):  # its title is the goal
        guarded.append("title")
    old, new = parts_of(before), parts_of(after)
    for name in guarded:
        require(old.get(name) == new.get(name), before, f"have its {name} changed without review")
