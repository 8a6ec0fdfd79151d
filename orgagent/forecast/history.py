"""Collect records of past work from Org files and their archives, for forecasts to learn from.

Records are grouped by their `home`. That is the task's plan or, where the plan is a whole file, the
top-level headline above the task. An archived task's home is the place that it was archived from.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from datetime import date
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from orgagent.forecast.task_history import TaskHistory, of_deleted, read_records, with_commits
from orgagent.git.history import whole_history
from orgagent.org.outline import lazy
from orgagent.org.syntax import plain_title
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import Team

# Only so many records of other plans are used, so that each of many plans is quick to forecast.
_RECENT = 2000
_DEEPEST = 30  # levels of an archived task's path that are searched for its plan
_PLAN_TAG = frozenset({"plan"})

T = TypeVar("T")


class PlanRecords:
    """The records of one plan, as the forecasts of all the others share them."""

    def __init__(self, records: list[TaskHistory]) -> None:
        self.records = records
        self._derived: dict[object, Any] = {}

    def derived(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """Return `build(records, *arguments)`, which is worked out once."""
        key = (build, arguments)
        if key not in self._derived:
            self._derived[key] = build(self.records, *arguments)
        return cast(T, self._derived[key])


class History(NamedTuple):
    """The records of the plans that are being forecast, and those of each other plan."""

    own: list[TaskHistory]
    # The key None holds what belongs to no plan that is still going on.
    others: dict[Task | None, PlanRecords]

    @property
    def everything(self) -> list[TaskHistory]:
        """The records of all plans, with our own first."""
        records = list(self.own)
        for other in self.others.values():
            records += other.records
        return records

    def before(self, day: date) -> "History":
        """Return the history as it stood when the day began."""
        own = [record.before(day) for record in self.own]
        others = {}
        for plan, other in self.others.items():
            others[plan] = PlanRecords([record.before(day) for record in other.records])
        return History(own, others)


def history_of(forest: Forest, pool: Sequence[Task], team: Team, today: date) -> History:
    """Return the history up to the end of today, with the records under `pool` as its own.

    `pool` holds plans or top-level headlines. A file's root stands for all that is in it.
    """
    index = _index(forest, team)
    roots = set(pool)
    own = []
    others: dict[Task | None, list[TaskHistory]] = {}
    own_homes = set()
    tomorrow = days_later(today, 1)
    for file in dict.fromkeys(root.file for root in pool):
        for home, records in index.by_home[file].items():
            if roots.isdisjoint(home.lineage()):
                continue
            own_homes.add(home)
            # Routines compete with the plan for time, as another plan would.
            routines = others.setdefault(home.plan, [])
            for record in records:
                if record.routine:
                    routines.append(record.before(tomorrow))
                else:
                    own.append(record.before(tomorrow))
    open_in_pool = Counter[Task]()
    for root in roots:
        open_in_pool[root.plan] += _open_count(root)
    # Only the plans that the pool has a part in need their records sorted out again.
    recent = index.around(today)
    touched = dict.fromkeys([*others, *(root.plan for root in pool)])
    unsorted = list(recent.of_ended_plans)
    shared: dict[Task | None, PlanRecords] = dict(recent.shared)
    for touched_plan in touched:
        unsorted += recent.of_ongoing_plans.get(touched_plan, ())
        shared.pop(touched_plan, None)
    for _, home, plan, record in unsorted:
        if home not in own_homes:
            ongoing = plan if plan.open_below > open_in_pool[plan] else None
            others.setdefault(ongoing, []).append(record)
    return History(own, shared | {plan: PlanRecords(records) for plan, records in others.items()})


def active_days(forest: Forest, homes: Sequence[Task], team: Team, today: date) -> set[date]:
    """Return the days up to today on which work is recorded under these homes."""
    index = _index(forest, team)
    days: set[date] = set()
    for home in homes:
        by_home = index.by_home[home.file]
        for inner in by_home.keys() & home.subtree:
            for record in by_home[inner]:
                if not record.routine:
                    days.update(day for day in record.active_days if day <= today)
    return days


def _open_count(root: Task) -> int:
    return root.open_below + int(root.is_open)


def plans_in(root: Task) -> list[Task]:
    """Return the unfinished plans that a subtree holds or is part of.

    A file is a plan itself if it has open work outside the tagged ones.
    """
    plans = []
    open_in_plans = 0
    for plan in root.file.tagged(_PLAN_TAG):
        if plan.level and root.contains(plan):
            plans.append(plan)
            is_outermost = plan.parent and not plan.parent.plan.level
            if is_outermost:
                open_in_plans += _open_count(plan)
    if root.level or root.open_below > open_in_plans:
        plans.insert(0, root.plan)
    return [plan for plan in dict.fromkeys(plans) if plan.open_below]


def home_of(task: Task) -> Task:
    """Return its plan, or if that is the whole file, the top-level headline above it."""
    if task.plan.level:
        return task.plan
    root = task.file.root
    for node in task.lineage():
        if node.parent is root and node.tasks_below:
            return node
    return root


class _DatedRecord(NamedTuple):
    day: date  # when it was last worked on
    home: Task
    plan: Task
    record: TaskHistory


class _RecentWork:
    """The records of the work that was done near one day, by plan."""

    def __init__(self, found: Sequence[_DatedRecord]) -> None:
        self.of_ended_plans: list[_DatedRecord] = []
        self.of_ongoing_plans: dict[Task | None, list[_DatedRecord]] = defaultdict(list)
        for dated in found:
            if dated.plan.open_below:
                self.of_ongoing_plans[dated.plan].append(dated)
            else:
                self.of_ended_plans.append(dated)
        self.shared: dict[Task | None, PlanRecords] = {}
        for plan, of_plan in self.of_ongoing_plans.items():
            self.shared[plan] = PlanRecords([dated.record for dated in of_plan])


def _index(forest: Forest, team: Team) -> "_RecordIndex":
    return forest.derived(_RecordIndex, team, whole_history(forest).version)


class _RecordIndex:
    """Every record of a forest and of its archives and commits, by home and by date."""

    def __init__(self, forest: Forest, team: Team, commits: tuple[object, ...]) -> None:
        git = whole_history(forest)
        self.by_home: dict[PlanFile, dict[Task, list[TaskHistory]]] = defaultdict(dict)
        self._around: dict[date, _RecentWork] = {}  # each of many plans asks for the same
        sources = {location.path: source for location, source in forest.locations.items()}
        by_name = {path.name: file for path, file in forest.files.items()}
        for file in (*forest.files.values(), *forest.archives):
            homes = _homes(file, sources.get(file.path, file), by_name)
            for record in file.derived(read_records, team):
                home = homes[record.task.index]
                if commits:
                    record = with_commits(record, git.dates(record.task))
                self.by_home[home.file].setdefault(home, []).append(record)
            if file.path in forest.files:
                for deleted in git.deleted(file):
                    home = homes[deleted.parent.index]
                    self.by_home[home.file].setdefault(home, []).append(of_deleted(deleted))

    def around(self, day: date) -> _RecentWork:
        """Return the records of work that was done near the day, as they stood at its end."""
        if day not in self._around:
            middle = bisect_right(self._by_day, day, key=attrgetter("day"))
            found = self._by_day[max(middle - _RECENT, 0) : middle]
            for later in self._by_day[middle : middle + _RECENT]:
                record = later.record.before(days_later(day, 1))
                if record.closed or record.clocks or record.waits:
                    found.append(later._replace(record=record))
            self._around[day] = _RecentWork(found)
        return self._around[day]

    @lazy
    def _by_day(self) -> list[_DatedRecord]:
        dated = []
        for homes in self.by_home.values():
            for home, records in homes.items():
                plan = home.plan
                for record in records:
                    if record.closed or record.clocks or record.waits:
                        dated.append(_DatedRecord(record.latest, home, plan, record))
        return sorted(dated, key=attrgetter("day"))


def _homes(file: PlanFile, source: PlanFile, by_name: dict[str, PlanFile]) -> list[Task]:
    """Return the home of each headline. `source` is the file itself, or the one it archives."""
    homes = [source.root]
    own_homes = set(file.derived(_homes_by_path).values())
    archived = set(file.with_property("ARCHIVE_OLPATH", "ARCHIVE_FILE"))
    for task in file.nodes[1:]:
        assert task.parent
        if task in archived:
            homes.append(_home_before_archiving(task, source, by_name))
        elif task in own_homes and file is source:
            homes.append(task)
        else:
            homes.append(homes[task.parent.index])
    return homes


def _home_before_archiving(task: Task, source: PlanFile, by_name: dict[str, PlanFile]) -> Task:
    """Find the innermost home on the outline path that Org noted when it archived the task."""
    name = Path(task.properties.get("ARCHIVE_FILE", "")).name
    origin = source
    if name != source.path.name:
        origin = by_name.get(name, source)
    homes = origin.derived(_homes_by_path)
    titles = task.properties.get("ARCHIVE_OLPATH", "").split("/")[:_DEEPEST]
    while titles:
        path = "/".join(map(plain_title, titles))
        if path in homes:
            return homes[path]
        titles.pop()
    return origin.root


def _homes_by_path(file: PlanFile) -> dict[str, Task]:
    homes = [top for top in file.root.children if home_of(top) is top]
    homes += file.tagged(_PLAN_TAG)
    return {"/".join(home.path): home for home in homes if home.level}
