"""The audit's checks of a parent task whose state disagrees with that of its subtasks.

The parent is open over closed subtasks, or closed over open ones. Real plans are full of both, and
their owners mostly meant it so. Only a case that is fresh, or still has a date, needs a decision.
"""

import re
from collections.abc import Iterator

from orgagent.api import Context, Finding, Task, evidence, finding
from orgagent.api.plan import (
    checkboxes,
    is_standing_list,
    latest_note,
    named_status,
    was_closed_long_ago,
    was_closed_recently,
)
from orgagent.api.text import COOKIE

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


def has_only_closed_subtasks(task: Task) -> bool:
    """Whether it is open, though nothing under it is."""
    return bool(task.is_open and task.tasks_below and not task.open_below and not task.repeats)


def left_open(context: Context, task: Task) -> Iterator[Finding]:
    """Report an open task that has only closed subtasks, unless it may hold other work."""
    if may_hold_other_work(task):
        return
    message = "every task under it is closed; close it, or add what is left"
    is_minor = is_standing_list(task) or task.status == "waiting" or not _is_plainly_work(task)
    if has_only_a_first_step(task):
        message = "its only subtask is closed; add the next step, or close it"
        is_fresh = any(was_closed_recently(node, context.today) for node in task.subtree[1:])
        is_minor = is_minor or not (is_fresh or context.events)
    yield finding("left-open", task, message, minor=is_minor)


def has_only_a_first_step(task: Task) -> bool:
    """Whether its one subtask may be just its first step. Many people list only the next."""
    is_in_finished_work = any(node.status == "done" for node in task.lineage())
    steps = [child for child in task.children if child.status or child.tasks_below]
    has_one_step = task.tasks_below == 1 or (len(steps) == 1 and steps[0].status is not None)
    return has_one_step and not (COOKIE.search(task.title) or is_in_finished_work)


def done_with_open(context: Context, task: Task) -> Iterator[Finding]:
    """Report a closed task that has open subtasks."""
    left = [node for node in context.forest.active(task) if node.is_open]
    if all(has_only_closed_subtasks(node) and not may_hold_other_work(node) for node in left):
        return  # they are reported as left open, and closing them settles both
    work = [node for node in left if _is_plainly_work(node) and not _has_low_priority(node)]
    first, *others = work or left
    which = f"{first.label(task)} is"
    if others:
        which = f"{first.label(task)} and {len(others)} more are"
    proof = (evidence(first, f"{first.name} is open"),)
    message = f"it is {task.keyword}, but {which} still open under it"
    is_old = was_closed_long_ago(task, context.today)
    is_in_agenda = any(node.day("SCHEDULED") or node.day("DEADLINE") for node in work)
    is_minor = not work or (is_old and not is_in_agenda)
    yield finding("done-with-open", task, message, evidence=proof, minor=is_minor)


def _has_low_priority(task: Task) -> bool:
    return task.priority is not None and task.priority > task.file.default_priority


def _is_plainly_work(task: Task) -> bool:
    """Whether an open task's keyword asks for work, unlike SOMEDAY or a verdict such as APPROVED.

    A keyword that we do not know counts if it is the file's first, with which new tasks start.
    """
    if task.status == "someday" or _OPTIONAL.search(task.name):
        return False
    if not task.keyword or task.keyword == next(iter(task.file.statuses)):
        return True
    return named_status(task.keyword, task.file.vocabulary.statuses) not in (None, "done")


def may_hold_other_work(task: Task) -> bool:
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
