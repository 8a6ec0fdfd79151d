"""Effective deadlines, and the tasks that can be started, most urgent first.

A task's effective deadline is the earliest of its own, its parent's, and the latest start of
whatever waits for it. Answers are kept for each group of files that dependencies tie together, so a
save costs only its own group. A cold `next` runs all of this, so its loops are kept tight.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from heapq import merge
from itertools import chain
from operator import itemgetter

from orgagent.org.outline import lazy
from orgagent.org.timestamps import datetime_of, day_of
from orgagent.plan.alternatives import ONE_OF, winner
from orgagent.plan.calendar import END_OF_DAY, Calendar, horizon_of
from orgagent.plan.dependencies import Constraints, DependencyGraph
from orgagent.plan.forest import Forest
from orgagent.plan.network import Network, NetworkEvent
from orgagent.plan.task import RUNNING_CLOCK, PlanFile, Task

NEVER = datetime.max  # the deadline of a task that has none
SET_ASIDE = frozenset({"waiting", "someday", "cancelled"})
_PRIORITY = re.compile(r"\[#(\d{1,2}|\w)\]")
_MOST_UNBLOCKED = 10**6  # a cap: the count follows every path, so it can grow exponentially
_SECONDS_PER_DAY = 86400

# A ready task behind its sort key: its deadline, its priority, and minus how much it unblocks.
# A plain tuple, since there is one for every ready task.
_Ranked = tuple[datetime, int, int, Task]
_RANK = itemgetter(0, 1, 2)


@lru_cache(maxsize=8192)
def deadline_moment(stamp: str | None) -> datetime:
    """When a DEADLINE timestamp expires. One with no time of day lasts until the day ends."""
    day = day_of(stamp)
    if not (stamp and day):
        return NEVER
    moment = datetime_of(stamp) if ":" in stamp else None
    return moment or datetime.combine(day, END_OF_DAY)


def priority_rank(task: Task) -> int:
    """A task's priority as a number to sort by, the most important lowest."""
    found = _PRIORITY.match(task.heading)
    priority = found[1] if found else task.file.default_priority
    if priority.isdecimal():
        return int(priority)
    return ord(priority[0])


class TimelinePart:
    """The answers for one group of files on one day. `key` stands for all that they depend on."""

    def __init__(
        self,
        graph: DependencyGraph,
        files: list[PlanFile],
        today: date,
        hours_per_day: float,
        key: object,
    ) -> None:
        self.key = key
        self.files = files
        self.due: dict[Task, datetime] = {}
        # The parent or the waiting task that a deadline comes from.
        self.cause: dict[Task, Task] = {}
        # Roughly how many tasks wait for each, directly or not.
        self.unblocks: dict[Task, int] = {}
        ready: list[Task] = []
        for file in files:
            ready += self._walk(graph, file, today)
        if waits := graph.waits(files):
            self._pull_forward(Network(waits), hours_per_day)
        self.ready = self._ranked(ready)
        self.active = [entry for entry in self.ready if entry[-1].status == "active"]
        self.clocked = _clocked_in(ready, files)

    @lazy
    def startable(self) -> set[Task]:
        """The tasks of `ready`, for looking one up."""
        return {task for _, _, _, task in self.ready}

    def _ranked(self, ready: list[Task]) -> list[_Ranked]:
        due = self.due.get
        unblocks = self.unblocks.get
        entries = [
            (due(task, NEVER), priority_rank(task), -unblocks(task, 0), task) for task in ready
        ]
        return sorted(entries, key=_RANK)

    def _walk(self, graph: DependencyGraph, file: PlanFile, today: date) -> Iterator[Task]:
        """Pass deadlines down the tree, and yield what is ready. It is one pass, for speed."""
        due = self.due
        stated = graph.stated
        held = file.derived(Constraints).held
        # The indices at which the current set-aside subtree and the current blocked one end.
        aside_until = 0
        blocked_until = 0
        for task in graph.forest.active(file.root):
            if not (task.is_open or task.open_below):
                continue
            deadline = NEVER
            starts_later = False
            # The dates of a closed task do not bind the open work under it.
            planning = task.planning if task.is_open or not task.status else None
            if planning:
                deadline = deadline_moment(planning.get("DEADLINE"))
                scheduled = day_of(planning.get("SCHEDULED"))
                starts_later = scheduled is not None and scheduled > today

            parent = task.parent
            if parent in due and due[parent] < deadline:
                due[task] = due[parent]
                self.cause[task] = parent
            elif deadline is not NEVER:
                due[task] = deadline

            if task.index < aside_until:
                continue
            if starts_later or task.status in SET_ASIDE or (task.open_below and is_settled(task)):
                aside_until = task.stop
            elif task.open_below:
                if task in stated and not task.is_closed and graph.outside(task):
                    blocked_until = max(blocked_until, task.stop)
            elif task.status == "failed" or task in held or (task in stated and graph.unmet(task)):
                continue
            elif task.index >= blocked_until or task.flag("NOBLOCKING"):
                yield task

    def _pull_forward(self, network: Network, hours_per_day: float) -> None:
        """Make each task due in time for what waits on it: the critical path's backward pass."""
        from orgagent.plan.durations import duration  # only a plan with dependencies needs it

        # For each event: its latest moment, the task that sets that, and how much it unblocks.
        latest: dict[NetworkEvent, tuple[datetime, Task, int]] = {}
        for event in network.backwards:
            task, is_finish = event
            moment = NEVER
            cause = task
            counts = []
            for successor in network.after(event):
                if successor in latest:  # it is missing only in a cycle
                    its_moment, its_cause, its_count = latest[successor]
                    counts.append(its_count)
                    if its_moment < moment:
                        moment = its_moment
                        cause = its_cause
            if is_finish:
                unblocks = min(sum(counts), _MOST_UNBLOCKED)
                self.unblocks[task] = unblocks
                if moment < self.due.get(task, NEVER):
                    self.due[task] = moment
                    self.cause[task] = cause
                latest[event] = (self.due.get(task, NEVER), task, unblocks)
                continue
            # A group takes no time beyond that of its subtasks.
            if moment is not NEVER and not network.children[task]:
                days = duration(task, hours_per_day).minutes / (hours_per_day * 60)
                moment = _days_before(moment, days)
                cause = task
            unblocks = min(1 + max(counts, default=0), _MOST_UNBLOCKED)
            latest[event] = (moment, cause, unblocks)


def _days_before(moment: datetime, days: float) -> datetime:
    days = min(days, moment.toordinal() - 2)  # an absurd effort must not leave the calendar
    return moment - timedelta(seconds=round(_SECONDS_PER_DAY * days))


def _clocked_in(tasks: list[Task], files: list[PlanFile]) -> list[Task]:
    """Those of the tasks whose clock is running, found by one search of each file."""
    running: set[Task] = set()
    for file in files:
        running.update(task for task in file.matching(RUNNING_CLOCK) if task.is_clocked_in)
    if not running:
        return []
    return [task for task in tasks if task in running]


def is_settled(group: Task) -> bool:
    """Whether the open work under it is no longer wanted, as one of its tags shows."""
    if ":" not in group.heading:
        return False
    if group.is_cancelled:
        return True
    return group.has_tag(ONE_OF) and winner(group) is not None


class Timeline:
    """When each task of a forest is due, and which can be started. Get it with `timeline`."""

    def __init__(self, forest: Forest, today: date, calendar: Calendar) -> None:
        self.calendar = calendar
        self.parts: list[TimelinePart] = []
        self._part_of: dict[PlanFile, TimelinePart] = {}
        graph = forest.derived(DependencyGraph)
        for files in graph.clusters:
            part = _current_part(graph, files, today, calendar.hours_per_day)
            self.parts.append(part)
            self._part_of.update(dict.fromkeys(files, part))

    def due(self, task: Task) -> datetime | None:
        """Its effective deadline."""
        part = self._part_of.get(task.file)
        return part.due.get(task) if part else None

    def cause(self, task: Task) -> Task | None:
        """The parent or the waiting task that its deadline comes from. None if that is its own."""
        part = self._part_of.get(task.file)
        return part.cause.get(task) if part else None

    def horizon(self, task: Task, now: datetime) -> str:
        """The name of the horizon that its effective deadline falls in."""
        return horizon_of(self.due(task), self.calendar.limits(now))

    def ready(self, scope: Sequence[Task], now: datetime) -> Iterator[Task]:
        """What can be started in some subtrees, with whatever is being clocked first."""
        parts = self._parts_in(scope)
        clocked = [task for part in parts for task in part.clocked]
        ranked = _by_urgency(parts, self.calendar.short_limit(now))
        others = (task for task in ranked if task not in clocked)
        roots = set(scope)
        for task in chain(clocked, others):
            if task.file.root in roots or not roots.isdisjoint(task.lineage()):
                yield task

    def is_ready(self, task: Task) -> bool:
        """Whether it can be started today."""
        return task.file in self._part_of and task in self._part_of[task.file].startable

    def count_ready(self) -> int:
        """How many tasks of the whole forest can be started."""
        return sum(len(part.ready) for part in self.parts)

    def _parts_in(self, scope: Sequence[Task]) -> list[TimelinePart]:
        parts = [self._part_of[root.file] for root in scope if root.file in self._part_of]
        return list(dict.fromkeys(parts))


def _by_urgency(parts: list[TimelinePart], short_limit: datetime) -> Iterator[Task]:
    """The ready tasks of the short horizon, then those marked active, and then the rest."""
    ready = [part.ready for part in parts]
    active = [part.active for part in parts]
    for due, _, _, task in merge(*ready, key=_RANK):
        if due > short_limit:
            break
        yield task
    for due, _, _, task in merge(*active, key=_RANK):
        if due > short_limit:
            yield task
    for due, _, _, task in merge(*ready, key=_RANK):
        if due > short_limit and task.status != "active":
            yield task


class _PartCache:
    """The latest answers for a group of files, kept with its first file to outlive a snapshot."""

    def __init__(self, _: PlanFile) -> None:
        self.part: TimelinePart | None = None


def _current_part(
    graph: DependencyGraph, files: list[PlanFile], today: date, hours_per_day: float
) -> TimelinePart:
    """The answers for a group of files, worked out again only if something in it has changed."""
    inputs = [(file, graph.readers.get(file), graph.forest.past.get(file)) for file in files]
    key = (today, hours_per_day, inputs)
    cache = files[0].derived(_PartCache)
    part = cache.part
    if part is None or part.key != key:
        part = TimelinePart(graph, files, today, hours_per_day, key)
        cache.part = part
    return part


def timeline(forest: Forest, now: datetime, calendar: Calendar) -> Timeline:
    """The forest's timeline for the day of `now`, built once."""
    return forest.derived(Timeline, now.date(), calendar)
