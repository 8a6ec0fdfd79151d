"""The audit's checks of a plan's outline and dates: stuck projects, loose ends, late work."""

from collections.abc import Iterator, Sequence
from datetime import date

from orgagent.api import Context, Finding, Task, finding
from orgagent.api.plan import DependencyGraph
from orgagent.api.text import day_of
from orgagent.skills.audit.parents import (
    done_with_open,
    has_only_closed_subtasks,
    left_open,
    may_hold_other_work,
)

_PROJECT_KEYWORDS = ("PROJECT", "PROJ")
_HELD_UP = ("waiting", "failed")


def check_structure(context: Context, tasks: Sequence[Task], dead: set[Task]) -> Iterator[Finding]:
    """Report parents whose state disagrees with their subtasks', and projects that are stuck."""
    excused: set[Task] = set()  # subtrees that are parked, or already reported as stuck
    contradicted: set[Task] = set()  # subtrees that are already reported as done with open tasks
    startable = _with_startable_work(context, tasks)
    for task in tasks:
        if not task.level or task in dead:
            continue
        if task.status in ("someday", "waiting") or task.is_cancelled or task.parent in excused:
            excused.add(task)
        if task.parent in contradicted:
            contradicted.add(task)
        elif task.status in ("done", "closed") and task.open_below:
            contradicted.add(task)
            yield from done_with_open(context, task)
        if has_only_closed_subtasks(task):
            yield from left_open(context, task)
        elif task not in excused and task not in startable and not task.is_closed:
            reason = _why_stuck(task, dead)
            if reason:
                excused.add(task)
                yield finding("stuck", task, reason, minor=_only_waits(task))


def _only_waits(task: Task) -> bool:
    """Whether it is held up by waits and no failure. Its owner knows, and each has its verdict."""
    statuses = {node.status for node in task.subtree if node.is_open}
    return "waiting" in statuses and "failed" not in statuses


def _why_stuck(task: Task, dead: set[Task]) -> str | None:
    """Say what is wrong with a headline that has nothing startable under it, if anything is."""
    if task.open_below:
        if all(node in dead for node in task.subtree[1:] if node.is_open):
            return None  # it is reported as dead branches
        if not task.status and all(
            node.status == "waiting" for node in task.subtree if node.is_open
        ):
            return None  # a list of waits, each of which has its verdict
        if any(node.is_open and node.status in _HELD_UP for node in task.subtree):
            return "nothing under it can be started"
    is_empty_project = task.keyword in _PROJECT_KEYWORDS and not task.children
    if task.is_open and (task.open_below or is_empty_project):
        return "it has no next action"
    return None


def _with_startable_work(context: Context, tasks: Sequence[Task]) -> set[Task]:
    """Find the headlines over something that can be started, now or once other work is done."""
    graph = context.forest.derived(DependencyGraph)
    found: set[Task] = set()
    for task in reversed(tasks):  # children before their parents
        if task.status in ("waiting", "someday", "failed"):
            continue
        is_action = task.is_open and not task.open_below and task.keyword not in _PROJECT_KEYWORDS
        if is_action:
            blocker = graph.held_by(task)
            if not (blocker and blocker.status in _HELD_UP):
                found.add(task)
        elif task.is_open and task not in found and may_hold_other_work(task):
            found.add(task)
        if task.parent and task in found:
            found.add(task.parent)
    return found


def check_dates(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    """Report work that is scheduled after it is needed, and then overdue work, oldest first."""
    due = context.timeline.due
    today = context.today
    overdue: dict[Task, date] = {}
    for task in tasks:
        needed = due(task) if task.is_open else None
        if not needed:
            continue
        planning = task.planning
        deadline = day_of(planning.get("DEADLINE"))
        if deadline and deadline < today:
            overdue[task] = deadline
            continue
        start = day_of(planning.get("SCHEDULED"))
        if start and start > needed.date() >= today:
            message = f"is scheduled for {start}, but needed by {needed.date()}"
            yield finding("scheduled-late", task, message)
    for task in sorted(overdue, key=lambda task: overdue[task]):
        message = f"was due on {overdue[task]}"
        planned = _next_scheduled(task, today)
        if planned:
            message += f", and work on it is scheduled for {planned}"
        yield finding("overdue", task, message, minor=bool(planned))


def _next_scheduled(task: Task, today: date) -> date | None:
    """The first day from today on which it, or an open task under it, is scheduled."""
    days = [node.day("SCHEDULED") for node in task.subtree if node.is_open]
    return min((day for day in days if day and day >= today), default=None)
