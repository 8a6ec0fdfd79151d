"""What a plan says about carrying a task out. Nothing here reads a clock or a disk."""

import re
from collections.abc import Callable
from datetime import datetime

from orgagent.plan.alternatives import ONE_OF, winner
from orgagent.plan.dependencies import ORDERED
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.timeline import Timeline, deadline_moment
from orgagent.plan.verification import checks_of, names_in
from orgagent.workspace.work_settings import WorkSettings

DEFAULT_WORKER = "default"


def workers_of(task: Task, settings: WorkSettings) -> list[str]:
    """Each is the fallback of the one before."""
    return [] if is_group(task) else workers_under(task, settings)


def workers_under(task: Task, settings: WorkSettings) -> list[str]:
    if named := names_in(task.inherited("ACTION")):
        return [] if named[0].lower() == "none" else named
    return [DEFAULT_WORKER] if DEFAULT_WORKER in settings.workers else []


def is_group(task: Task) -> bool:
    """Whether its subtasks are all the work in it. An ACTION that none of them inherits is work of its own."""
    if not task.tasks_below or task.properties.get("ACTION", "none").lower() == "none":
        return task.tasks_below > 0
    skip_until = 0
    for node in task.subtree[1:]:
        if node.index >= skip_until and "ACTION" in node.properties:
            skip_until = node.stop
        elif node.index >= skip_until and node.status and not node.tasks_below:
            return True
    return False


def resources_of(task: Task) -> list[str]:
    stated = [
        task.file.settings.properties.get("RESOURCE"),
        *(n.properties.get("RESOURCE") for n in task.lineage()),
    ]
    return sorted({name.casefold() for value in stated for name in names_in(value)})


def attempts_at(task: Task, settings: WorkSettings) -> int:
    return min(stated_attempts(task), settings.max_attempts) or settings.attempts


def stated_attempts(task: Task) -> int:
    stated = task.properties.get("ATTEMPTS", "")
    return int(stated) if re.fullmatch(r"\d{1,9}", stated) else 0


def unbound_check(task: Task, settings: WorkSettings) -> str | None:
    return next(
        (f"no check is bound to the name {n}" for n in checks_of(task) if n not in settings.checks),
        None,
    )


def unbound_worker(task: Task, settings: WorkSettings) -> str | None:
    unbound = (name for name in workers_of(task, settings) if name not in settings.workers)
    return next((f"no worker is bound to the name {name}" for name in unbound), None)


def missed_deadline(task: Task, now: datetime) -> str | None:
    for node in task.lineage():
        if not node.is_closed and deadline_moment(node.planning.get("DEADLINE")) < now:
            whose = "its deadline" if node is task else f"the deadline of {node.label(task)}"
            return f"{whose}, {node.day('DEADLINE')}, has passed"
    return None


def is_unwanted(task: Task) -> bool:
    """Whether it, or a branch that holds it, is cancelled or has lost to an alternative."""
    return any(
        node.is_cancelled
        or (node.parent and node.parent.has_tag(ONE_OF) and winner(node.parent) not in (None, node))
        for node in task.lineage()
    )


def options_left(choice: Task) -> list[Task]:
    return [
        option
        for option in choice.children
        if (option.is_open or (option.open_below and not option.status))
        and option.status not in ("failed", "someday")
        and not option.is_inactive
    ]


def is_startable(task: Task, times: Timeline) -> bool:
    """Stricter than `next`: alternatives are tried one at a time, and order holds below plain headings too."""
    if not times.is_ready(task) or task.is_protected:
        return False
    for node in task.lineage():
        if (
            node.parent
            and node.parent.has_tag(ONE_OF)
            and node is not node.file.derived(_first_option, node.parent)
        ):
            return False
        ordered = node.parent and node.parent.flag(ORDERED) and not task.flag("NOBLOCKING")
        if ordered and node.index > node.file.derived(_first_unfinished, node.parent):
            return False
    return True


def _first_option(_: PlanFile, choice: Task) -> Task | None:
    return next(iter(options_left(choice)), None)


def _first_unfinished(_: PlanFile, parent: Task) -> int:
    unfinished = (
        child
        for child in parent.children
        if (child.is_open or child.open_below) and not child.is_inactive
    )
    return next((child.index for child in unfinished if not is_unwanted(child)), parent.stop)


def doubt_about(group: Task, was_worked_on: Callable[[Task], object]) -> str | None:
    """Why closed subtasks alone do not close a group that has no check."""
    if "DONE_WHEN" in group.properties:
        return "its tasks are closed, but no check covers its DONE_WHEN"
    if not any(
        checks_of(task) or task.flag("AUTOMATIC") or was_worked_on(task)
        for task in group.subtree[1:]
    ):
        return "its tasks were closed by hand, and no check covers it"
    if group.has_tag(ONE_OF):
        return None if winner(group) else "none of its alternatives was done"
    if not any(task.status in ("done", "closed") for task in group.subtree[1:]):
        return "none of its tasks was done"
    given_up = any(
        task.is_cancelled and "orgagent: Cancelled: failed" in task.text for task in group.children
    )
    return "one of its tasks was given up after failures" if given_up else None
