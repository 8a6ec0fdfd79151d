"""The rules of `tidy`. Each looks at the headlines that were chosen, and proposes."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from itertools import count, groupby
from pathlib import Path
from typing import Any

from orgagent.api import (
    Archive,
    Context,
    Merge,
    Move,
    Output,
    RefreshCookies,
    Reorder,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.change.operations.archive import why_it_must_stay
from orgagent.change.operations.maintenance import Rename, RenewId, RepairEntry, ShiftDates, strays
from orgagent.change.operations.move import why_it_cannot_leave, why_not_merged
from orgagent.errors import Refused
from orgagent.org.cookies import wrong_cookies
from orgagent.org.syntax import COOKIE
from orgagent.plan.archives import archive_location
from orgagent.plan.clock_tables import table_that_would_lose
from orgagent.plan.durations import estimate
from orgagent.plan.outcomes import closed_on, worked_on
from orgagent.plan.task import topmost
from orgagent.plan.timeline import deadline_moment, priority_rank
from orgagent.workspace import user_dirs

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
SORT_KEYS: dict[str, Callable[[Task], Any]] = {
    "status": lambda task: _STATUS_ORDER.index(task.status),
    "priority": priority_rank,
    "deadline": lambda task: deadline_moment(task.planning.get("DEADLINE")),
    "scheduled": lambda task: deadline_moment(task.planning.get("SCHEDULED")),
    "effort": lambda task: estimate(task, 8) or float("inf"),
    "title": lambda task: task.name.casefold(),
}
_LONGEST_NAME = 50
_DATED = re.compile(r"<\d{4}-\d\d-\d\d|%%\(")


def _by_parent(tasks: Sequence[Task]) -> dict[Task, list[Task]]:
    grouped: dict[Task, list[Task]] = {}
    for task in tasks:
        if task.parent:
            grouped.setdefault(task.parent, []).append(task)
    return grouped


def _is_free(task: Task) -> bool:
    return not task.file.protected or not any(node.is_protected for node in task.subtree)


def _finishing_days(task: Task) -> list[date]:
    return [closed] if (closed := closed_on(task)) else worked_on(task)


def archive(context: Context, tasks: Sequence[Task], before: date) -> Output:
    """Work with no date at all has no known age, and goes only when the age asked for is zero."""
    undated: list[Task] = []
    stays: dict[Task, str] = {}

    def is_old(task: Task) -> bool:
        if not (task.is_closed and task.is_finished) or task.file.path.name.endswith("_archive"):
            return False
        if before < context.today:
            days = [day for node in task.subtree for day in _finishing_days(node)]
            if not days:
                undated.append(task)
            if not days or max(days) > before:
                return False
        try:
            context.forest.archive(task.file, archive_location(task))
            why = why_it_must_stay(context.forest, task)
        except Refused as error:
            why = f"{error.cause}; {error.hint}"
        if why:
            stays[task] = why
        return not why

    # In file order, as Org would archive them one by one.
    for parent, run in groupby(list(topmost(tasks, is_old)), key=lambda task: task.parent):
        assert parent
        children = list(run)
        refs = tuple(ref(task, "subtree") for task in children)
        reason = f"{len(refs)} to {archive_location(children[0]).path.name}"
        yield propose("archive", parent, reason, [Archive(ref(parent, "nothing"), refs)], refs)
    yield from (finding("not-archived", task, f"stays: {why}") for task, why in stays.items())
    if undated:
        advice = f"it and {len(undated) - 1} more have no date to tell their age by; an age of 0 takes them too"
        yield finding("not-archived", undated[0], advice.replace("it and 0 more have", "it has"))


def sort(context: Context, tasks: Sequence[Task], keys: Sequence[str]) -> Output:
    """Only tasks change places, so the sections of a document keep theirs."""
    for parent, children in _by_parent([task for task in tasks if task.status]).items():
        movable = list(filter(_is_free, children))
        order = sorted(movable, key=lambda task: [SORT_KEYS[key](task) for key in keys])
        if order == movable:
            continue
        if parent.level and parent.flag("ORDERED"):
            yield finding("not-sorted", parent, "its children are ORDERED, so they stay")
        elif not parent.is_protected:
            placed = dict(zip(movable, order, strict=True))
            refs = tuple(ref(placed.get(child, child), "nothing") for child in parent.children)
            reason = f"{len(order)} tasks by {', '.join(keys)}"
            yield propose(
                "sort", parent, reason, [Reorder(ref(parent, "nothing"), refs)], map(ref, order)
            )


def refile(context: Context, tasks: Sequence[Task], target: Task, heading: str) -> Output:
    there = (
        next((child for child in target.children if child.name == heading), None)
        if heading
        else target
    )
    for task in topmost(
        tasks,
        lambda task: not (there and there.contains(task)) and not task.contains(there or target),
    ):
        where = heading or target.name
        if there is None and task.parent is target and task.name == heading:
            continue
        operation = Move(
            ref(task, "subtree"), ref(there or target, "nothing"), "" if there else heading
        )
        yield propose("refile", task, f'to "{where}" in {target.file.path.name}', [operation])


def split_files(tasks: Sequence[Task], more_than: int) -> dict[Task, Path]:
    """A new file beside the old for each top-level subtree, in files with more than so many headlines."""
    paths: dict[Path, Task] = {}
    for task in tasks:
        file = task.file
        large = len(file.nodes) - 1 > more_than and len(file.root.children) > 1
        if (
            large
            and task.parent is file.root
            and task.children
            and task.quotable_in(file.root)
            and _is_free(task)
        ):
            slug = (
                "-".join(re.findall(r"[^\W_]+", task.name.casefold()))[:_LONGEST_NAME].strip("-")
                or "part"
            )
            names = (
                file.path.with_name(f"{file.path.stem}-{slug}{f'-{n}' * (n > 1)}.org")
                for n in count(1)
            )
            paths[next(path for path in names if path not in paths and not path.exists())] = task
    return {task: path for path, task in paths.items()}


def split(context: Context, destinations: dict[Task, Path]) -> Output:
    for task, path in destinations.items():
        why = why_it_cannot_leave(context.forest, task)
        if why := why or _why_it_would_be_missed(context, task, path):
            yield finding("not-moved", task, f"stays: {why}")
        else:
            root = context.forest.files[path].root
            yield propose(
                "split", task, f"to {path.name}", [Move(ref(task, "subtree"), ref(root, "nothing"))]
            )


def _why_it_would_be_missed(context: Context, task: Task, path: Path) -> str | None:
    """What would no longer see the subtree if it went to a new file at `path`."""
    if table := table_that_would_lose(task, stays_in_file=False):
        return f"the clock table under line {table.line} would lose its time"
    nodes = task.subtree
    if not any(node.keyword or node.tags or node.id or _DATED.search(node.text) for node in nodes):
        return None
    source = task.file.path
    setups = context.config.emacs_setups
    blind = [setup for setup in setups if {str(path), str(path.parent)}.isdisjoint(setup.paths)]
    remedy = "put its folder in org-agenda-files"
    if any(str(source) in setup.paths for setup in blind):
        return f"{path.name} would be out of the agenda and of org-id's reach; {remedy}"
    if setups and len(blind) == len(setups) and any(node.id for node in task.subtree):
        return f"org-id would not find its IDs in {path.name}; {remedy}"
    paths = [user_dirs.expanded(name).resolve() for name in context.config.paths]
    if source in paths and not any(map(path.is_relative_to, paths)):
        return f"{path.name} would not be among the `paths` of the config; put its folder there"
    return None


def merge(context: Context, tasks: Sequence[Task]) -> Output:
    """Open siblings of one title. Finished ones are a record of separate occasions."""
    busy: set[Task] = set()
    for children in _by_parent(
        [task for task in tasks if task.is_open and task.name and _is_free(task)]
    ).values():
        first: dict[str, Task] = {}
        for task in children:
            keeper = first.setdefault(task.name, task)
            if keeper is task or not busy.isdisjoint(task.lineage()) or keeper in busy:
                continue
            if why := why_not_merged(task, keeper):
                yield finding("not-merged", task, f"stays beside line {keeper.line}: {why}")
                first[task.name] = task
            else:
                busy.update((task, keeper))
                operation = Merge(ref(task, "subtree"), ref(keeper, "subtree"))
                yield propose(
                    "merge",
                    task,
                    f"into the task on line {keeper.line}",
                    [operation],
                    [operation.into],
                )


def cookies(context: Context, tasks: Sequence[Task]) -> Output:
    for task in tasks:
        if COOKIE.search(task.text) and (
            wrong := [each.new for each in wrong_cookies(task) if not each.doubtful]
        ):
            yield propose(
                "recount", task, f"cookie {' '.join(wrong)}", [RefreshCookies(ref(task, "nothing"))]
            )


def drawers(context: Context, tasks: Sequence[Task]) -> Output:
    for task in tasks:
        if (
            task.level
            and re.search(r"(?i:PROPERTIES):|(?:LINE|ULED|OSED): *[<\[]", task.body)
            and strays(task)[0]
        ):
            yield propose(
                "repair", task, "moved what Emacs ignored to its place", [RepairEntry(ref(task))]
            )


def identifiers(context: Context, tasks: Sequence[Task]) -> Output:
    for task in tasks:
        if (
            task.level
            and task.id
            and (first := context.forest.with_id(task.id))
            and first is not task
        ):
            reason = f"a new ID, as {first.file.path.name}:{first.line} has the old one"
            yield propose("repair", task, reason, [RenewId(ref(task))])


def rename(
    context: Context, tasks: Sequence[Task], kind: Any, old: str, new: str, everywhere: bool
) -> Output:
    """Where every use is renamed, so are the declaration and what refers to it."""
    for file, members in groupby(tasks, key=lambda task: task.file):
        # COMMENT and ARCHIVE subtrees are no part of the plan, but use the same names.
        chosen = [task for task in file.nodes if not task.is_protected] if everywhere else members
        users = [
            task
            for task in chosen
            if task.level and old in (task.tags if kind == "tag" else [task.keyword])
        ]
        operations = []
        left = any(node.keyword == old for node in set(file.nodes).difference(users))
        if everywhere and not (kind == "keyword" and left):
            # Where the new keyword is known already, the old one stays declared beside it.
            declare = kind == "tag" or new not in file.settings.keywords
            for holder in file.matching(re.compile(re.escape(old))):
                operation = Rename(ref(holder), kind, old, new, declared=declare, referred=True)
                if any(operation.in_line(holder, line) != line for line in holder.text.split("\n")):
                    operations.append(operation)
        if operations := operations + [Rename(ref(task), kind, old, new) for task in users]:
            yield propose(
                "rename", file.root, f"{kind} {old} to {new}, {len(operations)} times", operations
            )


def shift(context: Context, tasks: Sequence[Task], amount: int, unit: Any) -> Output:
    for task in tasks:
        if not task.is_closed and (task.day("SCHEDULED") or task.day("DEADLINE")):
            yield propose(
                "shift", task, f"by {amount:+}{unit}", [ShiftDates(ref(task), amount, unit)]
            )
