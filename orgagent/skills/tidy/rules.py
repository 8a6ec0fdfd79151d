"""The rules of `tidy`, such as archive, sort and refile: one function for each."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from itertools import groupby
from typing import Any

from orgagent.api import (
    Archive,
    Context,
    Merge,
    Move,
    Output,
    PlanFile,
    RefreshCookies,
    Rename,
    RenewId,
    Reorder,
    RepairEntry,
    ShiftDates,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import archive_location, closed_on, worked_on
from orgagent.change.operations.maintenance import misplaced_metadata
from orgagent.change.operations.merge import why_not_merged
from orgagent.org.cookies import wrong_cookies
from orgagent.org.syntax import COOKIE
from orgagent.plan.durations import estimate
from orgagent.plan.task import topmost
from orgagent.plan.timeline import deadline_moment, priority_rank
from orgagent.skills.shared.finished_work import is_in_archive, why_not_archived
from orgagent.skills.tidy.split import is_movable, split, split_files

__all__ = [
    "SORT_KEYS",
    "archive",
    "cookies",
    "drawers",
    "identifiers",
    "merge",
    "refile",
    "rename",
    "shift",
    "sort",
    "split",
    "split_files",
]

_STATUS_ORDER = (
    "active",
    "open",
    "failed",
    "waiting",
    "someday",
    None,
    "done",
    "closed",
    "cancelled",
)
_HOURS_PER_DAY = 8
SORT_KEYS: dict[str, Callable[[Task], Any]] = {
    "status": lambda task: _STATUS_ORDER.index(task.status),
    "priority": priority_rank,
    "deadline": lambda task: deadline_moment(task.planning.get("DEADLINE")),
    "scheduled": lambda task: deadline_moment(task.planning.get("SCHEDULED")),
    "effort": lambda task: estimate(task, _HOURS_PER_DAY) or math.inf,
    "title": lambda task: task.name.casefold(),
}
# A quick sign of a property drawer, or of a DEADLINE, SCHEDULED or CLOSED date.
_DRAWER_OR_DATE = re.compile(r"(?i:PROPERTIES):|(?:LINE|ULED|OSED): *[<\[]")


def _by_parent(tasks: Iterable[Task]) -> dict[Task, list[Task]]:
    grouped: dict[Task, list[Task]] = {}
    for task in tasks:
        if task.parent:
            grouped.setdefault(task.parent, []).append(task)
    return grouped


def archive(context: Context, tasks: Sequence[Task], before: date) -> Output:
    """Archive the work that ended by a day. Undated work goes only if that day is today."""
    undated: list[Task] = []
    staying: dict[Task, str] = {}

    def goes(task: Task) -> bool:
        if not (task.is_closed and task.is_finished) or is_in_archive(task):
            return False
        if before < context.today:
            last_day = _last_day(task)
            if last_day is None:
                undated.append(task)
            if last_day is None or last_day > before:
                return False
        if why := why_not_archived(context.forest, task):
            staying[task] = why
            return False
        return True

    # In file order, as Org would archive them one by one.
    leaving = list(topmost(tasks, goes))
    for parent, siblings in groupby(leaving, key=lambda task: task.parent):
        assert parent
        children = list(siblings)
        refs = tuple(ref(task, "subtree") for task in children)
        reason = f"{len(refs)} to {archive_location(children[0]).path.name}"
        yield propose("archive", parent, reason, [Archive(ref(parent, "nothing"), refs)], refs)
    for task, why in staying.items():
        yield finding("not-archived", task, f"stays: {why}")
    if undated:
        subject = "it has" if len(undated) == 1 else f"it and {len(undated) - 1} more have"
        message = f"{subject} no date to tell their age by; an age of 0 takes them too"
        yield finding("not-archived", undated[0], message)


def _last_day(top: Task) -> date | None:
    """Return the latest day on which anything in a subtree was closed or, if not, worked on."""
    days = []
    for task in top.subtree:
        closed = closed_on(task)
        days += [closed] if closed else worked_on(task)
    return max(days, default=None)


def sort(context: Context, tasks: Sequence[Task], keys: Sequence[str]) -> Output:
    """Sort siblings. Only tasks change places, so the sections of a document keep theirs."""
    for parent, children in _by_parent(task for task in tasks if task.status).items():
        movable = list(filter(is_movable, children))
        order = sorted(movable, key=lambda task: [SORT_KEYS[key](task) for key in keys])
        if order == movable:
            continue
        if parent.level and parent.flag("ORDERED"):
            yield finding("not-sorted", parent, "its children are ORDERED, so they stay")
        elif not parent.is_protected:
            replacement = dict(zip(movable, order, strict=True))
            refs = tuple(ref(replacement.get(child, child), "nothing") for child in parent.children)
            operation = Reorder(ref(parent, "nothing"), refs)
            reason = f"{len(order)} tasks by {', '.join(keys)}"
            yield propose("sort", parent, reason, [operation], facts=map(ref, order))


def refile(context: Context, tasks: Sequence[Task], target: Task, heading: str) -> Output:
    """Move tasks under the target, or under its child `heading`, which is made if it is missing."""
    destination = target
    new_heading = heading
    for child in target.children:
        if heading and child.name == heading:
            destination = child
            new_heading = ""
            break

    def may_move(task: Task) -> bool:
        is_there = not new_heading and destination.contains(task)
        return not is_there and not task.contains(destination)

    reason = f'to "{heading or target.name}" in {target.file.path.name}'
    for task in topmost(tasks, may_move):
        operation = Move(ref(task, "subtree"), ref(destination, "nothing"), new_heading)
        yield propose("refile", task, reason, [operation])


def merge(context: Context, tasks: Sequence[Task]) -> Output:
    """Merge open siblings of one title. Finished ones are a record of separate occasions."""
    candidates = [task for task in tasks if task.is_open and task.name and is_movable(task)]
    merging: set[Task] = set()  # each task takes part in one merge at most
    for children in _by_parent(candidates).values():
        keepers: dict[str, Task] = {}
        for task in children:
            keeper = keepers.setdefault(task.name, task)
            if keeper is task or keeper in merging or not merging.isdisjoint(task.lineage()):
                continue
            if why := why_not_merged(task, keeper):
                yield finding("not-merged", task, f"stays beside line {keeper.line}: {why}")
                keepers[task.name] = task
                continue
            merging.update((task, keeper))
            operation = Merge(ref(task, "subtree"), ref(keeper, "subtree"))
            reason = f"into the task on line {keeper.line}"
            yield propose("merge", task, reason, [operation], facts=[operation.into])


def cookies(context: Context, tasks: Sequence[Task]) -> Output:
    """Recount wrong cookies, except numbers that may be typed by hand."""
    for task in tasks:
        if not COOKIE.search(task.text):
            continue
        corrected = [cookie.new for cookie in wrong_cookies(task) if not cookie.doubtful]
        if corrected:
            operation = RefreshCookies(ref(task, "nothing"))
            yield propose("recount", task, f"cookie {' '.join(corrected)}", [operation])


def drawers(context: Context, tasks: Sequence[Task]) -> Output:
    """Move property drawers and dates to where Emacs reads them."""
    for task in tasks:
        if task.level and _DRAWER_OR_DATE.search(task.body) and misplaced_metadata(task).pieces:
            reason = "moved what Emacs ignored to its place"
            yield propose("repair", task, reason, [RepairEntry(ref(task))])


def identifiers(context: Context, tasks: Sequence[Task]) -> Output:
    """Give a new ID to each task whose own leads to another task."""
    for task in tasks:
        if not (task.level and task.id):
            continue
        first = context.forest.with_id(task.id)
        if first and first is not task:
            reason = f"a new ID, as {first.file.path.name}:{first.line} has the old one"
            yield propose("repair", task, reason, [RenewId(ref(task))])


def rename(
    context: Context, tasks: Sequence[Task], kind: Any, old: str, new: str, everywhere: bool
) -> Output:
    """Rename a tag or a keyword. Where every use is renamed, so are declarations and references."""
    for file, chosen in groupby(tasks, key=lambda task: task.file):
        candidates = list(chosen)
        if everywhere:
            # COMMENT and ARCHIVE subtrees are no part of the plan, but use the same names.
            candidates = [task for task in file.nodes if not task.is_protected]
        users = [task for task in candidates if _uses(task, kind, old)]
        others = set(file.nodes).difference(users)
        is_still_used = kind == "keyword" and any(task.keyword == old for task in others)

        operations = []
        if everywhere and not is_still_used:
            operations += _rename_mentions(file, kind, old, new)
        operations += [Rename(ref(task), kind, old, new) for task in users]
        if operations:
            reason = f"{kind} {old} to {new}, {len(operations)} times"
            yield propose("rename", file.root, reason, operations)


def _uses(task: Task, kind: str, name: str) -> bool:
    if not task.level:
        return False
    return name in task.tags if kind == "tag" else name == task.keyword


def _rename_mentions(file: PlanFile, kind: Any, old: str, new: str) -> list[Rename]:
    """Rename a name in the lines that declare it or refer to it."""
    # Where the new keyword is known already, the old one stays declared beside it.
    declare = kind == "tag" or new not in file.settings.keywords
    operations = []
    for holder in file.matching(re.compile(re.escape(old))):
        operation = Rename(ref(holder), kind, old, new, declared=declare, referred=True)
        if any(operation.in_line(holder, line) != line for line in holder.text.split("\n")):
            operations.append(operation)
    return operations


def shift(context: Context, tasks: Sequence[Task], amount: int, unit: Any) -> Output:
    """Move the dates of the tasks that are not closed."""
    for task in tasks:
        if not task.is_closed and (task.day("SCHEDULED") or task.day("DEADLINE")):
            operation = ShiftDates(ref(task), amount, unit)
            yield propose("shift", task, f"by {amount:+}{unit}", [operation])
