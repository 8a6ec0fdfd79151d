"""Effective deadlines, and the tasks that can be started, most urgent first.

A task's effective deadline is the earliest of its own, its parent's, and the latest start of
whatever waits for it. Priorities pass down and back in the same way; `ranking` has the order that
results. Answers are kept for each group of files that dependencies tie together, so a save costs
only its own group. A cold `next` runs all of this, so its loops are kept tight.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from heapq import merge
from itertools import chain
from operator import itemgetter

import msgspec

from orgagent.org.outline import lazy
from orgagent.org.syntax import PLANNING_LINE
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.alternatives import ONE_OF, winner
from orgagent.plan.appointments import Appointments
from orgagent.plan.calendar import END_OF_DAY, Calendar, horizon_of, midnight
from orgagent.plan.dependencies import Constraints, DependencyGraph
from orgagent.plan.forest import Forest
from orgagent.plan.inbox import is_raw_capture
from orgagent.plan.network import Network, Waits
from orgagent.plan.planned_times import NEVER as NEVER
from orgagent.plan.planned_times import DeadlineWarning, PlannedTimes, planned_times
from orgagent.plan.planned_times import deadline_moment as deadline_moment
from orgagent.plan.ranking import Urgency
from orgagent.plan.task import RUNNING_CLOCK, PlanFile, Task

SET_ASIDE = frozenset({"waiting", "someday", "cancelled"})
_PRIORITY = re.compile(r"\[#(\d{1,2}|\w)\]")
_MOST_UNBLOCKED = 10**6  # a cap: the count follows every path, so it can grow exponentially
_SECONDS_PER_DAY = 86400
_ONE_SECOND = timedelta(seconds=1)
_ONE_DAY = timedelta(days=1)

# A ready task behind its sort key: its urgency, its priority, its deadline, and minus how much it
# unblocks. A plain tuple, since there is one for every ready task.
Ranked = tuple[Urgency, int, datetime, int, Task]
RANK = itemgetter(0, 1, 2, 3)


def priority_rank(task: Task) -> int:
    """A task's priority as a number to sort by, the most important lowest."""
    found = _PRIORITY.match(task.heading)
    return _rank_of(found[1] if found else task.file.default_priority)


@lru_cache(maxsize=256)
def _rank_of(priority: str) -> int:
    if priority.isdecimal():
        return int(priority)
    return ord(priority[0])


class _Latest(msgspec.Struct):
    """What an event of the network passes on to those before it."""

    moment: datetime
    cause: Task  # the task that sets the moment
    unblocks: int
    priority_from: Task | None  # the waiting task with the highest stated priority


class TimelinePart:
    """The answers for one group of files on one day. `key` stands for all that they depend on."""

    def __init__(
        self,
        graph: DependencyGraph,
        files: list[PlanFile],
        today: date,
        calendar: Calendar,
        key: object,
    ) -> None:
        self.key = key
        self.files = files
        self.today = today
        self._end_of_today = datetime.combine(today, END_OF_DAY)
        self._end_of_tomorrow = datetime.combine(days_later(today, 1), END_OF_DAY)
        self._short_limit = calendar.short_limit(midnight(today))
        self.due: dict[Task, datetime] = {}
        # The parent or the waiting task that a deadline comes from.
        self.cause: dict[Task, Task] = {}
        self.stated_due: dict[Task, datetime] = {}  # by each task's own DEADLINE
        self._warnings: dict[Task, DeadlineWarning] = {}
        # The task whose priority each has: itself, an ancestor, or one that waits for it.
        self.priority_from: dict[Task, Task] = {}
        # The task whose date puts each on today's agenda: itself or an ancestor.
        self.planned_by: dict[Task, Task] = {}
        # The day before which a task, with its subtasks, cannot be started.
        self.not_before: dict[Task, date] = {}
        # Roughly how many tasks wait for each, directly or not.
        self.unblocks: dict[Task, int] = {}
        self.waiters: Waits = {}
        ready: list[Task] = []
        for file in files:
            if file.root.open_below:
                ready += self._walk(graph, file, today)
        if waits := graph.waits(files):
            network = Network(waits)
            self.waiters = network.waiters
            self._pull_forward(network, calendar.hours_per_day)
        self.ready = ready  # in file order
        self.clocked = _clocked_in(ready, files)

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
        # Most tasks lie under a task, which is no inbox.
        loose = [task for task in self.ready if task.parent and not task.parent.status]
        needed = (self.planned_by, self.unblocks, self.clocked)
        raw = filter(is_raw_capture, [task for task in loose if task not in self.due])
        return {task for task in raw if not any(task in tasks for tasks in needed)}

    def ranked(self, task: Task) -> Ranked:
        """An open task behind its sort key."""
        due = self.due.get(task, NEVER)
        source = self.priority_from.get(task)
        priority = priority_rank(source) if source else _rank_of(task.file.default_priority)
        return self._urgency(task, due), priority, due, -self.unblocks.get(task, 0), task

    def warned_from(self, task: Task) -> date:
        """The day on which the warning of a task's effective deadline begins."""
        return days_later(self.due[task].date(), -self._warnings[task].days)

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
        warning = self._warnings[task]
        is_near = due <= self._short_limit
        if (due - self._end_of_today) / _ONE_DAY <= warning.days:
            if due <= self._end_of_tomorrow:
                return Urgency.TODAY
            return Urgency.SOON if is_near else Urgency.COMING
        if warning.repeats and task not in self.cause and task.status != "active":
            return Urgency.ROUTINE
        return Urgency.COMING if is_near else None

    def _walk(self, graph: DependencyGraph, file: PlanFile, today: date) -> Iterator[Task]:
        """Pass dates and priorities down the tree, and yield what is ready, in one pass."""
        due = self.due
        priority_from = self.priority_from
        planned_by = self.planned_by
        stated = graph.stated
        not_before = self.not_before
        text = file.text
        warning = file.settings.defaults.deadline_warning_days
        delay = file.settings.defaults.scheduled_delay_days
        held = file.derived(Constraints).held
        appointments = file.derived(Appointments).days_of_task
        # The indices at which the current set-aside subtree and the current blocked one end.
        aside_until = 0
        blocked_until = 0
        for task in graph.forest.active(file.root):
            if not (task.is_open or task.open_below):
                continue
            parent = task.parent
            if parent in due:
                self._pass_deadline(parent, task, due[parent])
            if parent in planned_by:
                planned_by[task] = planned_by[parent]
            if "[#" in task.heading and task.heading.startswith("[#"):
                priority_from[task] = task
            elif parent in priority_from:
                priority_from[task] = priority_from[parent]
            # The dates of a closed task do not bind the open work under it.
            # This is `task.planning`, but each distinct line is parsed only once.
            second_line = text.find("\n", task.start) + 1
            is_binding = second_line and task.level and (task.is_open or not task.status)
            if planning := is_binding and PLANNING_LINE.match(text, second_line):
                self._take_dates(task, planned_times(planning[0], warning, delay, today))
            elif task in appointments and not task.open_below:
                self._read_appointment(task, appointments[task])

            if task.index < aside_until:
                continue
            if task in not_before or task.status in SET_ASIDE:
                aside_until = task.stop
            elif task.open_below:
                if ":" in task.heading and is_settled(task):
                    aside_until = task.stop
                elif task in stated and not task.is_closed and graph.outside(task):
                    blocked_until = max(blocked_until, task.stop)
            elif task.status == "failed" or task in held or (task in stated and graph.unmet(task)):
                continue
            elif task.index >= blocked_until or task.flag("NOBLOCKING"):
                yield task

    def _pass_deadline(self, cause: Task, task: Task, moment: datetime) -> None:
        self.due[task] = moment
        self.cause[task] = cause
        self._warnings[task] = self._warnings[cause]

    def _take_dates(self, task: Task, dates: PlannedTimes) -> None:
        if dates.due is not NEVER:
            self.stated_due[task] = dates.due
            if dates.due <= self.due.get(task, NEVER):
                self.due[task] = dates.due
                self._warnings[task] = dates.warning
                self.cause.pop(task, None)
        if dates.start and dates.start > self.today:
            self.not_before[task] = dates.start
        elif dates.start:
            self.planned_by[task] = task

    def _read_appointment(self, task: Task, days: list[date]) -> None:
        """A task that takes place on a later day cannot be started, though its subtasks can."""
        if min(days) > self.today:
            self.not_before[task] = min(days)
        elif self.today in days:
            self.planned_by[task] = task

    def _pull_forward(self, network: Network, hours_per_day: float) -> None:
        """Make each task due in time for what waits on it, and as important.

        This is the critical path's backward pass.
        """
        from orgagent.plan.durations import duration  # only a plan with dependencies needs it

        latest: list[_Latest | None] = [None] * len(network.successors)
        for event in network.order:
            number, is_finish = divmod(event, 2)
            task = network.tasks[number]
            # A successor is missing only in a cycle.
            later = filter(None, map(latest.__getitem__, network.successors[event]))
            latest[event] = passed = _combined(task, later, is_finish)
            if is_finish:
                self._finish_in_time(task, passed)
                continue
            passed.unblocks = min(passed.unblocks + 1, _MOST_UNBLOCKED)
            if source := self.priority_from.get(task):
                passed.priority_from = _more_important(passed.priority_from, source)
            # A group takes no time beyond that of its subtasks. And guessing a length is costly,
            # so it is not done for a start that nothing comes before.
            is_preceded = task in network.waits or task.parent in network.children
            if passed.moment is not NEVER and is_preceded and not network.children[task]:
                days = duration(task, hours_per_day).minutes / (hours_per_day * 60)
                passed.moment = _days_before(passed.moment, days)
                passed.cause = task

    def _finish_in_time(self, task: Task, needed: _Latest) -> None:
        """Give a task what later work needs of it, and add its own deadline to that."""
        self.unblocks[task] = needed.unblocks = min(needed.unblocks, _MOST_UNBLOCKED)
        due = self.due.get(task, NEVER)
        if needed.moment < due:
            self._pass_deadline(needed.cause, task, needed.moment)
        else:
            needed.moment = due
        needed.cause = task
        if needed.priority_from:
            self._raise_priority(task, needed.priority_from)

    def _raise_priority(self, task: Task, waiter: Task) -> None:
        if priority_rank(waiter) < priority_rank(self.priority_from.get(task, task)):
            self.priority_from[task] = waiter


def _combined(task: Task, later: Iterable[_Latest], is_finish: int) -> _Latest:
    """The most pressing of what follows an event.

    The counts of a finish's waiters add up. Those of a group's subtasks overlap, so they do not.
    """
    combined = _Latest(NEVER, task, 0, None)
    for each in later:
        if each.moment < combined.moment:
            combined.moment = each.moment
            combined.cause = each.cause
        if each.priority_from:
            combined.priority_from = _more_important(combined.priority_from, each.priority_from)
        if is_finish:
            combined.unblocks += each.unblocks
        elif each.unblocks > combined.unblocks:
            combined.unblocks = each.unblocks
    return combined


def _more_important(one: Task | None, other: Task) -> Task:
    if one is None or (one is not other and priority_rank(other) < priority_rank(one)):
        return other
    return one


def _days_before(moment: datetime, days: float) -> datetime:
    days = min(days, moment.toordinal() - 2)  # an absurd effort must not leave the calendar
    return moment - _ONE_SECOND * round(_SECONDS_PER_DAY * days)


def _clocked_in(tasks: list[Task], files: list[PlanFile]) -> list[Task]:
    """Those of the tasks whose clock is running, found by one search of each file."""
    running: set[Task] = set()
    for file in files:
        if file.root.open_below:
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
        others = (task for task in ranked if task not in clocked)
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


class _PartCache:
    """The latest answers for a group of files, kept with its first file to outlive a snapshot."""

    def __init__(self, _: PlanFile) -> None:
        self.part: TimelinePart | None = None


def _current_part(
    graph: DependencyGraph, files: list[PlanFile], today: date, calendar: Calendar
) -> TimelinePart:
    """The answers for a group of files, worked out again only if something in it has changed."""
    inputs = [(file, graph.readers.get(file), graph.forest.past.get(file)) for file in files]
    key = (today, calendar.hours_per_day, calendar.horizons[0], inputs)
    cache = files[0].derived(_PartCache)
    part = cache.part
    if part is None or part.key != key:
        part = TimelinePart(graph, files, today, calendar, key)
        cache.part = part
    return part


def timeline(forest: Forest, now: datetime, calendar: Calendar) -> Timeline:
    """The forest's timeline for the day of `now`, built once."""
    return forest.derived(Timeline, now.date(), calendar)
