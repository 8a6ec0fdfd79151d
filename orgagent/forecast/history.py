"""What the files and their archives record of past work."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from orgagent.org.outline import lazy
from orgagent.org.syntax import plain_title
from orgagent.org.timestamps import STAMP, clocks, day_of
from orgagent.plan.durations import estimate
from orgagent.plan.forest import Forest
from orgagent.plan.status import named_status
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import UNASSIGNED, Team

_LOOSE_STAMP = re.compile(
    rf"^[ \t]*(?:(?i:added|created):?[ \t]*)?(?=\[)({STAMP})[ \t\r]*$", re.MULTILINE
)
_RECENT = 2000  # records of other plans that are learnt from, so that each of many plans is quick to forecast
_DEEPEST = 30  # levels of an archived task's path that are searched for its plan


class TaskHistory(NamedTuple):
    """One headline's past."""

    task: Task
    people: tuple[str, ...]
    counts: bool  # as one task: it has none below it, and does not repeat
    routine: bool  # it repeats, so the time that it takes is not free for the plan
    added: date | None
    closed: date | None
    delivered: bool
    estimate: float | None
    spent: float  # minutes, on it and on subtasks that have no estimate of their own
    clocks: list[tuple[date, float]]
    waits: list[tuple[date, date]]
    latest: date = date.max  # of all those days


class History(NamedTuple):
    """The records of the plans that are being forecast, and those of each other plan."""

    own: list[TaskHistory]
    others: dict[
        Task | None, list[TaskHistory]
    ]  # None holds what belongs to no plan that is still going on

    @property
    def everything(self) -> list[TaskHistory]:
        return [*self.own, *(record for records in self.others.values() for record in records)]

    def before(self, day: date) -> "History":
        """As it stood when the day began."""

        def rewound(record: TaskHistory) -> TaskHistory:
            return record._replace(
                added=record.added if record.added and record.added < day else None,
                closed=record.closed if record.closed and record.closed < day else None,
                clocks=[clock for clock in record.clocks if clock[0] < day],
                waits=[wait for wait in record.waits if wait[1] < day],
            )

        def then(records: list[TaskHistory]) -> list[TaskHistory]:
            return [each if each.latest < day else rewound(each) for each in records]

        return History(
            then(self.own), {plan: then(records) for plan, records in self.others.items()}
        )


def history_of(forest: Forest, pool: Sequence[Task], team: Team, today: date) -> History:
    """Up to the end of today. `pool` holds plans or top-level headlines; a file's root stands for all that is in it."""
    archive, history = forest.derived(_Archive, team), History([], {})
    wanted, ours = set(pool), Counter[Task]()
    for part in wanted:
        ours[part.plan] += part.open_below + part.is_open
    files = dict.fromkeys(part.file for part in pool)
    homes = {
        home: records
        for file in files
        for home, records in archive.by_home[file].items()
        if not wanted.isdisjoint(home.lineage())
    }
    for home, records in homes.items():
        history.own.extend(record for record in records if not record.routine)
        history.others.setdefault(home.plan, []).extend(
            record for record in records if record.routine
        )
    now = bisect_right(archive.by_day, today, key=itemgetter(0))
    for _, home, plan, record in archive.by_day[max(now - _RECENT, 0) : now + _RECENT]:
        if home not in homes:
            history.others.setdefault(plan if plan.open_below > ours[plan] else None, []).append(
                record
            )
    return history.before(today + timedelta(today < date.max))


def plans_in(root: Task) -> list[Task]:
    """The unfinished plans that a subtree holds or is part of. A file is one if it has open work outside the others."""
    tagged = [
        plan for plan in root.file.tagged(frozenset({"plan"})) if plan.level and root.contains(plan)
    ]
    outermost = (plan for plan in tagged if plan.parent and not plan.parent.plan.level)
    loose = root.level or root.open_below > sum(
        plan.open_below + plan.is_open for plan in outermost
    )
    return [
        plan
        for plan in dict.fromkeys([*([root.plan] if loose else []), *tagged])
        if plan.open_below
    ]


def home_of(task: Task) -> Task:
    """Its plan; or where the plan is the whole file, the top-level headline above it, which is often a project."""
    if task.plan.level:
        return task.plan
    return next(
        (node for node in task.lineage() if node.parent is task.file.root and node.tasks_below),
        task.file.root,
    )


class _Archive:
    """Every record of a forest and of its archives."""

    def __init__(self, forest: Forest, team: Team) -> None:
        self.by_home: dict[PlanFile, dict[Task, list[TaskHistory]]] = defaultdict(dict)
        sources = {location.path: source for location, source in forest.locations.items()}
        by_name = {path.name: file for path, file in forest.files.items()}
        for file in (*forest.files.values(), *forest.archives):
            homes = _homes(file, sources.get(file.path, file), by_name)
            for record in file.derived(_records, team):
                home = homes[record.task.index]
                self.by_home[home.file].setdefault(home, []).append(record)

    @lazy
    def by_day(self) -> list[tuple[date, Task, Task, TaskHistory]]:
        """With its home and plan, by when it was last worked on."""
        found = []
        for home, records in (each for homes in self.by_home.values() for each in homes.items()):
            plan = home.plan
            found += [
                (each.latest, home, plan, each)
                for each in records
                if each.closed or each.clocks or each.waits
            ]
        return sorted(found, key=itemgetter(0))


def _homes(file: PlanFile, source: PlanFile, by_name: dict[str, PlanFile]) -> list[Task]:
    """The home of each headline. An archived one belongs where it came from."""
    homes = [source.root]
    own, archived = (
        set(file.derived(_homes_by_path).values()),
        set(file.with_property("ARCHIVE_OLPATH", "ARCHIVE_FILE")),
    )
    for task in file.nodes[1:]:
        assert task.parent
        home = task if task in own and file is source else homes[task.parent.index]
        if task in archived:
            name = Path(task.properties.get("ARCHIVE_FILE", "")).name
            origin = source if name == source.path.name else by_name.get(name, source)
            paths, steps = (
                origin.derived(_homes_by_path),
                task.properties.get("ARCHIVE_OLPATH", "").split("/")[:_DEEPEST],
            )
            prefixes = (
                "/".join(map(plain_title, steps[:length])) for length in range(len(steps), 0, -1)
            )
            home = next((paths[prefix] for prefix in prefixes if prefix in paths), origin.root)
        homes.append(home)
    return homes


def _homes_by_path(file: PlanFile) -> dict[str, Task]:
    homes = [
        *(top for top in file.root.children if home_of(top) is top),
        *file.tagged(frozenset({"plan"})),
    ]
    return {"/".join(home.path): home for home in homes if home.level}


def _records(file: PlanFile, team: Team) -> list[TaskHistory]:
    records, assignments = [], team.assignments(file)
    spent = [0.0] * len(file.nodes)
    estimated_below = set()
    for task in reversed(file.nodes[1:]):
        assert task.parent
        body = task.body
        clocked = (
            [clock for clock in clocks(body) if (clock.minutes or 0) > 0]
            if "=>" in body or "]-" in body
            else []
        )
        spent[task.index] += sum(clock.minutes or 0 for clock in clocked)
        spent[task.parent.index] += spent[task.index]
        minutes = estimate(task, team.calendar.hours_per_day)
        if minutes or task in estimated_below:
            estimated_below.add(task.parent)
        if task.status or clocked:
            routine = task.repeats
            once = bool(task.status) and not routine
            closed = closing_day(task) if once and task.is_closed else None
            added, waits = (
                _added(task, body),
                list(_waits(task, closed)) if "- State" in body else [],
            )
            work = [
                (clock.start.date(), float(clock.minutes or 0)) for clock in clocked if clock.start
            ]
            days = [
                added or date.min,
                closed or date.min,
                *(day for day, _ in work),
                *(end for _, end in waits),
            ]
            counts = once and not (
                task.stop > task.index + 1 and any(c.status or c.tasks_below for c in task.children)
            )
            own = minutes if once and task not in estimated_below else None
            delivered = task.status in ("done", "closed")
            people = assignments.get(task, UNASSIGNED).people
            records.append(
                TaskHistory(
                    task,
                    people,
                    counts,
                    routine,
                    added,
                    closed,
                    delivered,
                    own,
                    spent[task.index],
                    work,
                    waits,
                    max(days),
                )
            )
    return records[::-1]


def closing_day(task: Task) -> date | None:
    """Its CLOSED stamp, else its last logged change of state, else the end of its clocks, else its archiving."""
    if day := task.day("CLOSED"):
        return day
    if "[" in task.body:
        logged = [
            entry.when for entry in task.prose.log if entry.closing or entry.state == task.keyword
        ]
        if moments := list(filter(None, logged)) or [
            clock.start for clock in clocks(task.body) if clock.start
        ]:
            return max(moments).date()
    return day_of(f"[{task.properties.get('ARCHIVE_TIME', '')}")


def _added(task: Task, body: str) -> date | None:
    """From a CREATED property, or the stamp on a line of its own that capture templates leave."""
    stated = task.properties.get("CREATED") or task.properties.get("ADDED")
    if stated:
        return day_of(stated if stated[0] in "[<" else f"[{stated}")
    return day_of(found[1]) if (found := _LOOSE_STAMP.search(body)) else None


def _states(task: Task) -> list[tuple[date, bool]]:
    """Each logged change of state, and whether it was to one of waiting."""
    statuses = task.file.vocabulary.statuses
    changes = ((entry.when, entry.state) for entry in task.prose.log)
    return [
        (when.date(), named_status(state, statuses) == "waiting")
        for when, state in changes
        if when and state
    ]


def _waits(task: Task, closed: date | None) -> Iterator[tuple[date, date]]:
    # Often only entering the wait is logged, and then the task's closing is all that bounds it.
    for (start, waiting), (end, _) in pairwise(
        [*_states(task), *([(closed, False)] if closed else [])]
    ):
        if waiting and start <= end:
            yield start, end


def waiting_since(task: Task) -> date | None:
    return (
        next((day for day, waiting in _states(task)[-1:] if waiting), None)
        if "- State" in task.text
        else None
    )
