"""Effective deadlines, and the tasks that can be started, most urgent first.

Answers are kept for each group of files that dependencies tie together, so a save costs only its own group.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from heapq import merge
from itertools import chain, takewhile
from operator import itemgetter

from orgagent.org.outline import lazy
from orgagent.org.timestamps import datetime_of, day_of
from orgagent.plan.alternatives import ONE_OF, winner
from orgagent.plan.calendar import END_OF_DAY, Calendar, horizon_of
from orgagent.plan.dependencies import Constraints, Graph
from orgagent.plan.forest import Forest
from orgagent.plan.network import Event, Network
from orgagent.plan.task import RUNNING_CLOCK, PlanFile, Task

NEVER = datetime.max
SET_ASIDE = frozenset({"waiting", "someday", "cancelled"})
_PRIORITY = re.compile(r"\[#(\d{1,2}|\w)\]")
_MOST_UNBLOCKED = 10**6
_RANK = itemgetter(0, 1, 2)
_Ranked = tuple[datetime, int, int, Task]


@lru_cache(maxsize=8192)
def deadline_moment(stamp: str | None) -> datetime:
    """A deadline with no time of day lasts until the day ends."""
    day = day_of(stamp)
    if not (stamp and day):
        return NEVER
    return (":" in stamp and datetime_of(stamp)) or datetime.combine(day, END_OF_DAY)


def priority_rank(task: Task) -> int:
    found = _PRIORITY.match(task.heading)
    text = found[1] if found else task.file.default_priority
    return int(text) if text.isdecimal() else ord(text[0])


class TimelinePart:
    """The answers for one group of files on one day."""

    def __init__(
        self, graph: Graph, files: list[PlanFile], today: date, hours_per_day: float, key: object
    ) -> None:
        self.key = key
        self.files = files
        self.due: dict[Task, datetime] = {}
        self.cause: dict[
            Task, Task
        ] = {}  # the parent or the waiting task that a deadline comes from
        self.unblocks: dict[Task, int] = {}
        ready = [task for file in files for task in self._walk(graph, file, today)]
        if waits := graph.waits(files):
            self._pull_forward(Network(waits), hours_per_day)
        due, unblocks = self.due.get, self.unblocks.get
        self.ready = sorted(
            ((due(t, NEVER), priority_rank(t), -unblocks(t, 0), t) for t in ready), key=_RANK
        )
        self.active = [entry for entry in self.ready if entry[3].status == "active"]
        running = {
            task for file in files for task in file.matching(RUNNING_CLOCK) if task.is_clocked_in
        }
        self.clocked = [task for task in ready if task in running] if running else []

    @lazy
    def startable(self) -> set[Task]:
        return {entry[3] for entry in self.ready}

    def _walk(self, graph: Graph, file: PlanFile, today: date) -> Iterator[Task]:
        """Pass deadlines down the tree, and yield what is ready."""
        due, stated, held = self.due, graph.stated, file.derived(Constraints).held
        aside_until = blocked_until = 0
        for task in graph.forest.active(file.root):
            if not (task.is_open or task.open_below):
                continue
            planning = task.planning if task.is_open or not task.status else {}
            moment = deadline_moment(planning.get("DEADLINE")) if planning else NEVER
            if task.parent in due and due[task.parent] < moment:
                due[task], self.cause[task] = due[task.parent], task.parent
            elif moment is not NEVER:
                due[task] = moment
            if task.index < aside_until:
                continue
            later = planning and (day_of(planning.get("SCHEDULED")) or today) > today
            if later or task.status in SET_ASIDE or (task.open_below and is_settled(task)):
                aside_until = task.stop
            elif task.open_below:
                if task in stated and not task.is_closed and graph.outside(task):
                    blocked_until = max(blocked_until, task.stop)
            elif task.status == "failed" or task in held or (task in stated and graph.unmet(task)):
                continue
            elif task.index >= blocked_until or task.flag("NOBLOCKING"):
                yield task

    def _pull_forward(self, network: Network, hours_per_day: float) -> None:
        """Make each task due in time for what waits on it."""
        from orgagent.plan.durations import duration

        latest: dict[Event, tuple[datetime, Task]] = {}
        weight: dict[Event, int] = {}
        for event in network.backwards:
            task, finishes = event
            later = [other for other in network.after(event) if other in latest]
            moment, cause = min(
                (latest[other] for other in later), key=itemgetter(0), default=(NEVER, task)
            )
            weights = [weight[other] for other in later]
            weight[event] = min(
                sum(weights) if finishes else 1 + max(weights, default=0), _MOST_UNBLOCKED
            )
            if finishes:
                self.unblocks[task] = weight[event]
                if moment < self.due.get(task, NEVER):
                    self.due[task], self.cause[task] = moment, cause
                latest[event] = self.due.get(task, NEVER), task
            elif network.children[task] or moment is NEVER:
                latest[event] = moment, cause
            else:
                days = duration(task, hours_per_day).minutes / (hours_per_day * 60)
                latest[event] = (
                    moment - timedelta(seconds=round(86400 * min(days, moment.toordinal() - 2))),
                    task,
                )


def is_settled(group: Task) -> bool:
    """Whether the open work under it is no longer wanted."""
    return ":" in group.heading and (
        group.is_cancelled or (group.has_tag(ONE_OF) and winner(group) is not None)
    )


class Timeline:
    def __init__(self, forest: Forest, today: date, calendar: Calendar) -> None:
        self.calendar = calendar
        self.parts: list[TimelinePart] = []
        self._part_of: dict[PlanFile, TimelinePart] = {}
        graph = forest.derived(Graph)
        for files in graph.clusters:
            inputs = [(file, graph.readers.get(file), forest.past.get(file)) for file in files]
            key, kept = (today, calendar.hours_per_day, inputs), files[0].derived(_last_part)
            if not ((part := kept[0]) and part.key == key):
                part = kept[0] = TimelinePart(graph, files, today, calendar.hours_per_day, key)
            self.parts.append(part)
            self._part_of.update(dict.fromkeys(files, part))

    def due(self, task: Task) -> datetime | None:
        return self._part_of[task.file].due.get(task) if task.file in self._part_of else None

    def cause(self, task: Task) -> Task | None:
        return self._part_of[task.file].cause.get(task) if task.file in self._part_of else None

    def horizon(self, task: Task, now: datetime) -> str:
        return horizon_of(self.due(task), self.calendar.limits(now))

    def ready(self, scope: Sequence[Task], now: datetime) -> Iterator[Task]:
        """The one being clocked, the short horizon, what the user marked active, and then the rest."""
        parts = self._parts_in(scope)
        limit = self.calendar.short_limit(now)
        clocked = [task for part in parts for task in part.clocked]

        def ranked() -> Iterator[_Ranked]:
            yield from takewhile(
                lambda entry: entry[0] <= limit, merge(*(part.ready for part in parts), key=_RANK)
            )
            yield from (
                entry
                for entry in merge(*(part.active for part in parts), key=_RANK)
                if entry[0] > limit
            )
            rest = merge(*(part.ready for part in parts), key=_RANK)
            yield from (entry for entry in rest if entry[0] > limit and entry[3].status != "active")

        roots = set(scope)
        for task in chain(clocked, (entry[3] for entry in ranked() if entry[3] not in clocked)):
            if task.file.root in roots or not roots.isdisjoint(task.lineage()):
                yield task

    def is_ready(self, task: Task) -> bool:
        return task.file in self._part_of and task in self._part_of[task.file].startable

    def count_ready(self) -> int:
        return sum(len(part.ready) for part in self.parts)

    def _parts_in(self, scope: Sequence[Task]) -> list[TimelinePart]:
        return list(
            dict.fromkeys(self._part_of[root.file] for root in scope if root.file in self._part_of)
        )


def _last_part(_: PlanFile) -> list[TimelinePart | None]:
    return [None]


def timeline(forest: Forest, now: datetime, calendar: Calendar) -> Timeline:
    return forest.derived(Timeline, now.date(), calendar)
