"""Read what `work` needs to know of a task: its workers, its resources and whether it may start.

Nothing here reads a clock or a disk.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from orgagent.plan.alternatives import ONE_OF, winner
from orgagent.plan.dependencies import ORDERED, DependencyGraph
from orgagent.plan.forest import Forest
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.timeline import Timeline, deadline_moment
from orgagent.plan.verification import checks_of, names_in
from orgagent.workspace.work_settings import WorkSettings

DEFAULT_WORKER = "default"
SUCCEEDED = ("done", "closed")  # the statuses of a task that is neither open nor cancelled

_NO_WORKER = "none"  # as the value of ACTION


def active_tasks(forest: Forest, scope: Sequence[Task]) -> Iterator[Task]:
    """The active headlines of all the subtrees in `scope`."""
    for top in scope:
        yield from forest.active(top)


def is_within(task: Task, scope: Sequence[Task]) -> bool:
    """Whether the task lies in one of the subtrees in `scope`."""
    return any(node in scope for node in task.lineage())


def inputs_of(forest: Forest, task: Task) -> list[Task]:
    """The tasks whose results this one builds on: its prerequisites and its children."""
    prerequisites = forest.derived(DependencyGraph).prerequisites(task)
    targets = [each.target for each in prerequisites if each.target]
    return [*targets, *task.children]


def workers_of(task: Task, settings: WorkSettings) -> list[str]:
    """The workers that are to do a task. Each is the fallback of the one before."""
    if is_group(task):
        return []
    return workers_under(task, settings)


def workers_under(task: Task, settings: WorkSettings) -> list[str]:
    """The workers that a subtask with no ACTION of its own would get."""
    named = names_in(task.inherited("ACTION"))
    if named and named[0].lower() == _NO_WORKER:
        return []
    if not named and DEFAULT_WORKER in settings.workers:
        return [DEFAULT_WORKER]
    return named


def is_group(task: Task) -> bool:
    """Whether its subtasks are all the work in it.

    An ACTION that none of them inherits is work of the task's own.
    """
    if not task.tasks_below:
        return False
    if task.properties.get("ACTION", _NO_WORKER).lower() == _NO_WORKER:
        return True
    return _has_leaf_that_inherits_action(task)


def _has_leaf_that_inherits_action(task: Task) -> bool:
    skip_until = 0  # the end of the latest subtree with an ACTION of its own
    for node in task.subtree[1:]:
        if node.index < skip_until:
            continue
        if "ACTION" in node.properties:
            skip_until = node.stop
        elif node.status and not node.tasks_below:
            return True
    return False


def resources_of(task: Task) -> list[str]:
    """What the task must have to itself while it runs, as it, its ancestors and its file say."""
    names = list(names_in(task.file.settings.properties.get("RESOURCE")))
    for node in task.lineage():
        names += names_in(node.properties.get("RESOURCE"))
    return sorted({name.casefold() for name in names})


def attempt_limit(task: Task, settings: WorkSettings) -> int:
    """How often one worker may try the task."""
    stated = stated_attempts(task)
    if stated:
        return min(stated, settings.max_attempts)
    return settings.attempts


def stated_attempts(task: Task) -> int:
    """The number in the task's ATTEMPTS, or 0 if there is none."""
    stated = task.properties.get("ATTEMPTS", "")
    return int(stated) if re.fullmatch(r"\d{1,9}", stated) else 0


def unbound_check(task: Task, settings: WorkSettings) -> str | None:
    """The reason to block a task that names a check with no command."""
    for name in checks_of(task):
        if name not in settings.checks:
            return f"no check is bound to the name {name}"
    return None


def unbound_worker(task: Task, settings: WorkSettings) -> str | None:
    """The reason to block a task that names a worker with no command."""
    for name in workers_of(task, settings):
        if name not in settings.workers:
            return f"no worker is bound to the name {name}"
    return None


def missed_deadline(task: Task, now: datetime) -> str | None:
    """The reason to block a task whose deadline, or an ancestor's, has passed."""
    for node in task.lineage():
        if not node.is_closed and deadline_moment(node.planning.get("DEADLINE")) < now:
            whose = "its deadline" if node is task else f"the deadline of {node.label(task)}"
            return f"{whose}, {node.day('DEADLINE')}, has passed"
    return None


def is_unwanted(task: Task) -> bool:
    """Whether it, or a branch that holds it, is cancelled or has lost to an alternative."""
    for node in task.lineage():
        if node.is_cancelled:
            return True
        parent = node.parent
        if parent and parent.has_tag(ONE_OF) and winner(parent) not in (None, node):
            return True
    return False


def is_startable(task: Task, times: Timeline) -> bool:
    """Whether a worker may be given the task now.

    This is stricter than `next`: alternatives are tried one at a time, and order holds below plain
    headings too.
    """
    if not times.is_ready(task) or task.is_protected:
        return False
    for node in task.lineage():
        parent = node.parent
        if not parent:
            continue
        if parent.has_tag(ONE_OF) and node is not node.file.derived(_first_option, parent):
            return False
        is_ordered = parent.flag(ORDERED) and not task.flag("NOBLOCKING")
        if is_ordered and node.index > node.file.derived(_first_unfinished, parent):
            return False
    return True


def _first_option(_: PlanFile, choice: Task) -> Task | None:
    """The first alternative that can still be tried."""
    options: list[Task] = choice.children
    for option in options:
        has_work = option.is_open or (option.open_below and not option.status)
        if has_work and option.status not in ("failed", "someday") and not option.is_inactive:
            return option
    return None


def _first_unfinished(_: PlanFile, parent: Task) -> int:
    """The index of the child whose turn it is, or else one past the subtree."""
    children: list[Task] = parent.children
    for child in children:
        has_work = child.is_open or child.open_below
        if has_work and not child.is_inactive and not is_unwanted(child):
            return child.index
    return parent.stop


def doubt_about(group: Task, was_worked_on: Callable[[Task], object]) -> str | None:
    """Why closed subtasks alone do not close a group that has no check."""
    if "DONE_WHEN" in group.properties:
        return "its tasks are closed, but no check covers its DONE_WHEN"
    below = group.subtree[1:]
    if not any(checks_of(task) or task.flag("AUTOMATIC") or was_worked_on(task) for task in below):
        return "its tasks were closed by hand, and no check covers it"
    if group.has_tag(ONE_OF):
        return None if winner(group) else "none of its alternatives was done"
    if not any(task.status in SUCCEEDED for task in below):
        return "none of its tasks was done"
    if any(map(_was_given_up, group.children)):
        return "one of its tasks was given up after failures"
    return None


def _was_given_up(task: Task) -> bool:
    return task.is_cancelled and NoteKind.CANCELLED.occurs_in(task.text, "failed")
