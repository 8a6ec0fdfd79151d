"""The audit's checks of a plan's outline and dates: stuck projects, loose ends, late work."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from orgagent.api import Context, Finding, Task, evidence, finding
from orgagent.api.plan import (
    DependencyGraph,
    checkboxes,
    is_standing_list,
    latest_note,
    named_status,
)
from orgagent.api.text import COOKIE, day_of

_PROJECT_KEYWORDS = ("PROJECT", "PROJ")
# Subheadings that describe a task, and are no work of their own.
_ONLY_TEXT = re.compile(
    r"(?:\w+ )?(?:notes?|context|background|description|summary|overview|goals?|motivation|problem"
    r"|rationale|design|approach|scope|references?|links|files|log|results?|outcome|decisions?):?",
    re.IGNORECASE,
)
_OPTIONAL = re.compile(
    r"[(\[](?:optional|stretch|deferred|later|if (?:desired|needed|wanted|time))\b"
    r"|^(?:optional|stretch|deferred):",
    re.IGNORECASE,
)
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
            if not _only_lacks_closings(context, task):
                yield _done_with_open(context, task)
        if _has_only_closed_subtasks(task):
            if not _may_hold_other_work(task):
                yield _left_open(task)
        elif task not in excused and task not in startable and not task.is_closed:
            reason = _why_stuck(task, dead)
            if reason:
                excused.add(task)
                yield finding("stuck", task, reason, minor=_only_waits(task))


def _has_only_closed_subtasks(task: Task) -> bool:
    return bool(task.is_open and task.tasks_below and not task.open_below and not task.repeats)


def _left_open(task: Task) -> Finding:
    message = "every task under it is closed; close it, or add what is left"
    if has_only_a_first_step(task):
        message = "its only subtask is closed; add the next step, or close it"
    return finding("left-open", task, message, minor=is_standing_list(task))


def has_only_a_first_step(task: Task) -> bool:
    """Whether its one subtask may be just its first step. Many people list only the next."""
    is_in_finished_work = any(node.status == "done" for node in task.lineage())
    return task.tasks_below == 1 and not (COOKIE.search(task.title) or is_in_finished_work)


def _only_lacks_closings(context: Context, task: Task) -> bool:
    """Whether all that is open under it is reported as finished. Closing that settles both."""
    left = [node for node in context.forest.active(task) if node.is_open]
    return all(_has_only_closed_subtasks(node) and not _may_hold_other_work(node) for node in left)


def _done_with_open(context: Context, task: Task) -> Finding:
    left = [node for node in context.forest.active(task) if node.is_open]
    work = [node for node in left if _is_plainly_work(node)]
    first, *others = work or left
    which = f"{first.label(task)} is"
    if others:
        which = f"{first.label(task)} and {len(others)} more are"
    proof = (evidence(first, f"{first.name} is open"),)
    message = f"it is {task.keyword}, but {which} still open under it"
    return finding("done-with-open", task, message, evidence=proof, minor=not work)


def _is_plainly_work(task: Task) -> bool:
    """Whether an open task's keyword asks for work, unlike SOMEDAY or a verdict such as APPROVED.

    A keyword that we do not know counts if it is the file's first, with which new tasks start.
    """
    if task.status == "someday" or _OPTIONAL.search(task.name):
        return False
    if not task.keyword or task.keyword == next(iter(task.file.statuses)):
        return True
    return named_status(task.keyword, task.file.vocabulary.statuses) not in (None, "done")


def _only_waits(task: Task) -> bool:
    """Whether it is held up by waits and no failure. Its owner knows, and each has its verdict."""
    statuses = {node.status for node in task.subtree if node.is_open}
    return "waiting" in statuses and "failed" not in statuses


def _may_hold_other_work(task: Task) -> bool:
    """Plain headings, empty checkboxes and an open question may well be work that is left."""
    if "?" in task.text and latest_note(task).endswith("?"):
        return True
    plain = _plain_subheadings(task)
    if not all(_ONLY_TEXT.fullmatch(child.name) for child in plain):
        return True
    return any(map(_has_open_box, (task, *plain)))


def _plain_subheadings(task: Task) -> list[Task]:
    """The headings with no task in or under them, outside its subtasks."""
    plain = []
    below = list(task.children)
    for node in below:  # the list grows
        if node.status:
            continue
        if node.tasks_below:
            below += node.children
        else:
            plain.append(node)
    return plain


def _has_open_box(task: Task) -> bool:
    return not all(box.is_ticked for box in checkboxes(task))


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
        elif task.is_open and task not in found and _may_hold_other_work(task):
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
