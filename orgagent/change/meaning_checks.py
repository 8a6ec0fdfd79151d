"""Refuse a move or a rename that would change how Org interprets text that was not edited."""

from collections.abc import Iterable

from orgagent.change.before_after import BeforeAfter
from orgagent.change.refusals import require
from orgagent.org.inline_tasks import fewest_stars
from orgagent.plan import export
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.dialects import Dependency
from orgagent.plan.match import category
from orgagent.plan.source_blocks import has_code, header_arguments
from orgagent.plan.task import Task


def check_relocated(moved: Task, change: BeforeAfter) -> None:
    """A subtree must mean the same where it now stands."""
    for task in moved.subtree:
        after = change.now(task)
        same_state = (task.status, task.done) == (after.status, after.done)
        require(same_state, task, "be read differently where it goes")
        require(after.is_private or not task.is_private, task, "no longer be private")
        fewest = fewest_stars(after.file.settings)
        too_deep = fewest and task.level < fewest <= after.level
        require(not too_deep, task, "become an inline task")
        check_header_arguments(task, after)
    # Filing a capture drops the inbox's category on purpose, and declares that.
    if "property CATEGORY" not in change.draft.permits[change.draft.node(moved)].replaces:
        require(category(moved) == category(change.now(moved)), moved, "change its category")


def check_header_arguments(task: Task, after: Task) -> None:
    """Source blocks inherit header-args, so a move could change how they run."""
    if has_code(task):
        same = header_arguments(task) == header_arguments(after)
        require(same, task, "run its code with other header-args")


def check_export(change: BeforeAfter) -> None:
    """What a file's export left out stays out. Only archives, which nobody exports, are exempt."""
    exempt = {task for root in change.draft.archive_moves for task in root.subtree}
    for revision in change.revisions:
        before = revision.before
        if before.path not in change.before.files:
            continue
        for task in sorted(before.derived(export.left_out) - exempt, key=lambda task: task.index):
            after = change.now(task)
            require(after in after.file.derived(export.left_out), task, "become part of the export")
        newly_selected = revision.after.derived(export.selected)
        if newly_selected and len(before.nodes) > 1 and not before.derived(export.selected):
            outcome = "keep the rest of its file from export"
            require(change.draft.renames, newly_selected[0], outcome)


def check_renamed(change: BeforeAfter) -> None:
    """A new name must leave every dependency, and all that is private, as it was."""
    old, new = change.before.derived(DependencyGraph), change.after.derived(DependencyGraph)
    for task, stated in old.stated.items():
        had = map(change.now, _blocking(stated))
        has = _blocking(new.stated.get(change.now(task), ()))
        require(set(had) <= set(has), task, "no longer wait for what it did")
    for revision in change.revisions:
        for task in revision.before.private:
            require(change.now(task).is_private, task, "no longer be private")


def _blocking(stated: Iterable[Dependency]) -> list[Task]:
    """The tasks that these dependencies are still waiting for."""
    return [each.target for each in stated if each.target and each.truth == "refuted"]
