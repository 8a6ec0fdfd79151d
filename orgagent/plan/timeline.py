"""Effective deadlines, and the tasks that can be started, most urgent first.

A task's effective deadline is the earliest of its own, its parent's, and the latest start of
whatever waits for it. Priorities pass down and back in the same way. `file_times` passes both down,
`backward_pass` passes them back, and `ranking` has the order that results. Answers are kept for
each group of files that dependencies tie together, so a save costs only its own group.
"""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from heapq import merge
from itertools import chain, filterfalse
from operator import itemgetter

from orgagent.org.outline import lazy
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.calendar import END_OF_DAY, Calendar, horizon_of, midnight
from orgagent.plan.day_cache import DayCache
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.file_times import SET_ASIDE as SET_ASIDE
from orgagent.plan.file_times import TaskDates, file_times
from orgagent.plan.file_times import is_settled as is_settled
from orgagent.plan.forest import Forest
from orgagent.plan.network import Network, Waits
from orgagent.plan.planned_times import NEVER as NEVER
from orgagent.plan.planned_times import deadline_moment as deadline_moment
from orgagent.plan.ranking import Urgency, rank_of
from orgagent.plan.ranking import priority_rank as priority_rank
from orgagent.plan.task import PlanFile, Task

_ONE_DAY = timedelta(days=1)

# A ready task behind its sort key: its urgency, its priority, its deadline, and minus how much it
# unblocks. A plain tuple, since there is one for every ready task.
Ranked = tuple[Urgency, int, datetime, int, Task]
RANK = itemgetter(0, 1, 2, 3)


class TimelinePart(TaskDates):
    """The answers for one group of files on one day."""

    def __init__(
        self,
        graph: DependencyGraph,
        files: list[PlanFile],
        today: date,
        calendar: Calendar,
    ) -> None:
        super().__init__()
        self.files = files
        self.today = today
        self._end_of_today = datetime.combine(today, END_OF_DAY)
        self._end_of_tomorrow = datetime.combine(days_later(today, 1), END_OF_DAY)
        self._short_limit = calendar.short_limit(midnight(today))
        self.ready: list[Task] = []  # in file order
        self.worked_on: set[Task] = set()  # the tasks whose clock is running
        self.clocked: list[Task] = []  # those of them that are ready
        blocked = graph.blocked(files)
        self._by_file = [
            file_times(graph.forest, file, blocked[file], today)
            for file in files
            if file.root.open_below
        ]
        for times in self._by_file:
            self.include(times)
            self.ready += times.ready
            self.worked_on |= times.worked_on
            self.clocked += times.clocked
        # Roughly how many tasks wait for each, directly or not.
        self.unblocks: dict[Task, int] = {}
        self.waiters: Waits = {}
        if waits := graph.waits(files):
            from orgagent.plan.backward_pass import pull_forward  # many plans have no dependencies

            network = Network(waits)
            self.waiters = network.waiters
            self.unblocks = pull_forward(self, network, calendar.hours_per_day)

    @lazy
    def startable(self) -> set[Task]:
        """The tasks of `ready`, for looking one up."""
        return set(self.ready)

    @lazy
    def due_now(self) -> list[Ranked]:
        """The ready tasks of the first group, in order. They often spare ranking the others."""
        due = self.due.get
        tasks = [task for task in self.ready if due(task, NEVER) <= self._end_of_today]
        return sorted(map(self.ranked, tasks), key=RANK)

    @lazy
    def due_later(self) -> list[Ranked]:
        """The other ready tasks, in order."""
        due = self.due.get
        tasks = [task for task in self.ready if due(task, NEVER) > self._end_of_today]
        return sorted(map(self.ranked, tasks), key=RANK)

    @lazy
    def captures(self) -> set[Task]:
        """The ready tasks that lie in an inbox as they were captured, and that nothing needs."""
        raw: set[Task] = set()
        for times in self._by_file:
            raw.update(task for task in times.captures if task not in self.unblocks)
        return raw.difference(self.clocked)

    def ranked(self, task: Task) -> Ranked:
        """An open task behind its sort key."""
        due = self.due.get(task, NEVER)
        source = self.priority_from.get(task)
        priority = priority_rank(source) if source else rank_of(task.file.default_priority)
        return self._urgency(task, due), priority, due, -self.unblocks.get(task, 0), task

    def warned_from(self, task: Task) -> date:
        """The day on which the warning of a task's effective deadline begins."""
        return days_later(self.due[task].date(), -self.warnings[task].days)

    def _urgency(self, task: Task, due: datetime) -> Urgency:
        if due <= self._end_of_today:
            return Urgency.DUE
        if task in self.planned_by:
            return Urgency.TODAY
        if due is not NEVER and (urgency := self._deadline_urgency(task, due)):
            return urgency
        if task.status == "active":
            return Urgency.ACTIVE
        if task in self.captures:
            return Urgency.CAPTURE
        return Urgency.ANY_TIME

    def _deadline_urgency(self, task: Task, due: datetime) -> Urgency | None:
        """The group that a deadline after today puts a task in. None for one that is far off."""
        warning = self.warnings[task]
        is_near = due <= self._short_limit
        if (due - self._end_of_today) / _ONE_DAY <= warning.days:
            if due <= self._end_of_tomorrow:
                return Urgency.TODAY
            return Urgency.SOON if is_near else Urgency.COMING
        if warning.repeats and task not in self.cause and task.status != "active":
            return Urgency.ROUTINE
        return Urgency.COMING if is_near else None


class Timeline:
    """When each task of a forest is due, and which can be started. Get it with `timeline`."""

    def __init__(self, forest: Forest, today: date, calendar: Calendar) -> None:
        self.calendar = calendar
        self.parts: list[TimelinePart] = []
        self._part_of: dict[PlanFile, TimelinePart] = {}
        graph = forest.derived(DependencyGraph)
        for files in graph.clusters:
            part = _current_part(graph, files, today, calendar)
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
        ranked = map(itemgetter(-1), _in_order(parts))
        others = filterfalse(set(clocked).__contains__, ranked)
        roots = set(scope)
        for task in chain(clocked, others):
            if task.file.root in roots or not roots.isdisjoint(task.lineage()):
                yield task

    def part_of(self, task: Task) -> TimelinePart:
        """The answers for the files that a task of the forest is tied to."""
        return self._part_of[task.file]

    def urgency(self, task: Task) -> Urgency:
        """The group in which an open task is listed."""
        return self.part_of(task).ranked(task)[0]

    def is_ready(self, task: Task) -> bool:
        """Whether it can be started today."""
        return task.file in self._part_of and task in self._part_of[task.file].startable

    def count_ready(self) -> int:
        """How many tasks of the whole forest can be started."""
        return sum(len(part.ready) for part in self.parts)

    def count_captures(self) -> int:
        """How many of those are raw captures."""
        return sum(len(part.captures) for part in self.parts)

    def _parts_in(self, scope: Sequence[Task]) -> list[TimelinePart]:
        parts = [self._part_of[root.file] for root in scope if root.file in self._part_of]
        return list(dict.fromkeys(parts))


def _in_order(parts: list[TimelinePart]) -> Iterator[Ranked]:
    yield from merge(*(part.due_now for part in parts), key=RANK)
    yield from merge(*(part.due_later for part in parts), key=RANK)


def _current_part(
    graph: DependencyGraph, files: list[PlanFile], today: date, calendar: Calendar
) -> TimelinePart:
    """The answers for a group of files, worked out again only if something in it has changed."""
    inputs = [(file, graph.readers.get(file), graph.forest.past.get(file)) for file in files]
    # It is kept with the group's first file, to outlive a snapshot.
    return (
        files[0]
        .derived(DayCache, "part")
        .result(
            today,
            inputs=(calendar.hours_per_day, calendar.horizons[0], inputs),
            work_out=lambda: TimelinePart(graph, files, today, calendar),
        )
    )


def timeline(forest: Forest, now: datetime, calendar: Calendar) -> Timeline:
    """The forest's timeline for the day of `now`, built once."""
    return forest.derived(Timeline, now.date(), calendar)
