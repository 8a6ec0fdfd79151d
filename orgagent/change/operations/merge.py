"""Merge a duplicate task into its sibling, where nothing that either says would be lost."""

import re

from orgagent.change.draft import Draft
from orgagent.change.refusals import refusal_at
from orgagent.org.entry import Entry
from orgagent.org.inert import inert
from orgagent.org.syntax import COOKIE
from orgagent.plan.task import Task

_CHECKBOX = re.compile(r"[-+*.)] +\[[ X-]\]")
_EMPTY_COOKIES = ("[/]", "[%]", "[0/0]", "[0%]")
# Where two tasks differ in one of these, a remark in the body could not stand in for it.
_DATES = ("DEADLINE", "SCHEDULED")
_PROPERTIES = ("ID", "CUSTOM_ID", "TASK_ID", "BLOCKER", "DEPENDS", "ACTION", "VERIFY", "DIR")


def merge(draft: Draft, task: Task, keeper: Task) -> None:
    """Give the keeper all that the task has, and remove the task's headline."""
    if why := why_not_merged(task, keeper):
        raise refusal_at(task, f'"{task.name}" cannot be merged: {why}')
    node = draft.node(task)
    kept = draft.node(keeper)
    _copy_text(task, keeper, draft.edit(kept))

    assert node.parent
    draft.place(kept, [(child, None) for child in node.children])
    del node.parent.children[node]
    draft.recount(node.parent)
    draft.merged[task] = kept


def _copy_text(task: Task, keeper: Task, entry: Entry) -> None:
    """Add the task's tags, properties, dates and body to the keeper's entry."""

    def remark(name: str, value: str) -> None:
        entry.append(f"{entry.indent}A merged copy had {name} {inert(value)}.\n")

    entry.set_tags(task.tags)
    for name, value in task.properties.items():
        if name not in entry.properties:
            entry.set_property(name, value)
        elif entry.properties[name] != value:
            remark(name, value)
    for name, stamp in task.planning.items():
        if name not in keeper.planning and f"{name}:" not in entry.text:
            entry.set_planning(name, stamp)
        elif stamp not in entry.text:
            remark(name, stamp)
    if task.body.strip():
        entry.append(task.body.rstrip("\n") + "\n")


def why_not_merged(task: Task, keeper: Task) -> str | None:
    """What sets two tasks apart; None if one can be merged into the other."""
    if task is keeper or task.parent is not keeper.parent or task.name != keeper.name:
        return "they are not two siblings of one title"
    same_state = task.keyword == keeper.keyword and task.is_inactive == keeper.is_inactive
    if not same_state or task.priority != keeper.priority:
        return "their states or priorities differ"
    if task.title != keeper.title and "[[" in task.title:
        return "their titles link to different places"
    if _own_numbers(task) != _own_numbers(keeper):
        return "the numbers in their titles differ"
    if name := _first_conflict(_DATES, task.planning, keeper.planning):
        return f"each has its own {name}"
    if name := _first_conflict(_PROPERTIES, task.properties, keeper.properties):
        return f"each has its own {name}"
    equally_private = task.quotable_in(keeper) and keeper.quotable_in(task)
    is_ordered = task.parent and task.parent.flag("ORDERED")
    if not equally_private or is_ordered:
        return "one is private, or their order matters"
    return None


def _first_conflict(
    names: tuple[str, ...], ours: dict[str, str], theirs: dict[str, str]
) -> str | None:
    for name in names:
        if name in ours and name in theirs and ours[name] != theirs[name]:
            return name
    return None


def _own_numbers(task: Task) -> list[str]:
    """What looks like a cookie but has nothing to count, as in "Watch episode [2/8]"."""
    if task.tasks_below or _CHECKBOX.search(task.body):
        return []
    return [each for each in COOKIE.findall(task.title) if each not in _EMPTY_COOKIES]
