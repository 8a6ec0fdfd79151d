"""The open work of a plan as plain steps in an order that respects their dependencies."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import NamedTuple

import msgspec

from orgagent.org.timestamps import day_of
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import Graph
from orgagent.plan.durations import effort_of, estimate
from orgagent.plan.failures import is_failing
from orgagent.plan.forecast.history import waiting_since
from orgagent.plan.forecast.people import Team
from orgagent.plan.forest import Forest
from orgagent.plan.network import Event, Waits
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.timeline import is_settled, priority_rank, timeline

PARKED = "parked"


class Step(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A task with no open work under it. One with no people is a moment, such as the start or end of a group."""

    after: list[int]  # earlier steps
    people: tuple[str, ...] = ()
    minutes: float | None = None  # its estimate
    clocked: float = 0
    not_before: date | None = None
    waiting_since: date | None = None
    lag: float = 0  # working days between the steps before it and its start
    due: date | None = None  # its effective deadline
    priority: int = 0  # grades above the default
    started: bool = False


class Project(NamedTuple):
    steps: list[Step]
    tasks: list[Task]  # of each step
    ends: dict[Task, int]  # the step with which each task finishes
    cut: list[Task]  # they wait in a circle, which had to be broken

    @property
    def work(self) -> list[int]:
        return [index for index, step in enumerate(self.steps) if step.people]

    def leading_to(self, ends: Sequence[int]) -> set[int]:
        return leading_to(self.steps, ends)


def leading_to(steps: Sequence[Step], ends: Sequence[int]) -> set[int]:
    needed = set(ends)
    for index in reversed(range(len(steps))):
        if index in needed:
            needed.update(steps[index].after)
    return needed


def project_of(forest: Forest, roots: Sequence[Task], team: Team, today: date, alone: bool = False) -> Project:
    """The work under the roots, and whatever it waits for in any file; or with `alone`, a wait in place of that."""
    return _Builder(forest, team, today, roots if alone else ()).build(roots)


class _Builder:
    def __init__(self, forest: Forest, team: Team, today: date, bounds: Sequence[Task]) -> None:
        self.forest, self.team, self.today, self._bounds = forest, team, today, bounds
        self._held_outside: set[Task] = set()
        self.graph = forest.derived(Graph)
        self.timeline = timeline(forest, datetime.combine(today, time()), team.calendar)
        self.project = Project([], [], {}, [])
        self._waits: dict[PlanFile, Waits] = {}
        self._placed: dict[Event, int | None] = {}  # None for a start that nothing holds back
        self._priorities: dict[Task | None, int] = {None: 0}
        self._shares: dict[Task, float | None] = {}

    def build(self, roots: Sequence[Task]) -> Project:
        """A depth-first search with its own stack, which places each event after those that it needs."""
        entered: set[Event] = set()
        stack: list[tuple[Event, list[Event] | None]] = [((root, True), None) for root in reversed(roots)]
        while stack:
            event, before = stack.pop()
            if before is not None:
                self._place(event, before)
            elif event not in entered:
                entered.add(event)
                before = list(self._before(event))
                stack.append((event, before))
                stack += [(other, None) for other in reversed(before) if other not in entered]
        return self.project

    def _before(self, event: Event) -> Iterator[Event]:
        task, finishes = event
        if finishes and task.open_below:
            yield task, False
            yield from ((child, True) for child in wanted_children(self.forest, task))
            return
        if task.parent:
            yield task.parent, False
        if task.file not in self._waits:
            self._waits[task.file] = self.graph.waits([task.file])
        for other in self._waits[task.file].get(task, ()):
            if self._bounds and not any(root.contains(other) for root in self._bounds):
                self._held_outside.add(task)
            elif not other.is_cancelled:
                yield other, True

    def _place(self, event: Event, before: list[Event]) -> None:
        task, finishes = event
        if any(other not in self._placed for other in before):
            self.project.cut.append(task)
        if task not in self._priorities:  # the start of its parent has been placed
            stated = priority_rank(task.file.root) - priority_rank(task) if task.priority else None
            self._priorities[task] = self._priorities.get(task.parent, 0) if stated is None else stated
        step = Step([index for other in before if (index := self._placed.get(other)) is not None])
        if not (finishes and task.open_below):
            self._hold_back(step, task)
        if finishes and task.is_open and not task.open_below:
            self._load(step, task)
        if not finishes and len(step.after) < 2 and step == Step(step.after):
            self._placed[event] = step.after[0] if step.after else None
            return
        self._placed[event] = len(self.project.steps)
        if finishes:
            due = self.timeline.due(task)
            step.due, step.priority = due and due.date(), self._priorities[task]
            self.project.ends[task] = len(self.project.steps)
        self.project.steps.append(step)
        self.project.tasks.append(task)

    def _hold_back(self, step: Step, task: Task) -> None:
        if task.is_closed:
            return
        if (planning := task.planning) and not task.repeats:
            step.not_before = day_of(planning.get("SCHEDULED"))
        # A wait for other tasks is over when they are.
        if task.status == "waiting" and task not in self.graph.stated:
            step.waiting_since = waiting_since(task) or self.today
        elif task in self._held_outside:
            step.waiting_since = self.today
        hours = self.team.calendar.hours_per_day
        for dependency in self.graph.unmet(task) if task in self.graph.stated else ():
            step.lag = max(step.lag, (effort_of(dependency.gap, hours) or 0) / (hours * 60))

    def _load(self, step: Step, task: Task) -> None:
        step.minutes = estimate(task, self.team.calendar.hours_per_day)
        # A milestone, or a parent whose subtasks are all closed, only has to be ticked off.
        if task.tasks_below or (step.minutes is None and task.has_tag("milestone")):
            step.minutes = None
            return
        step.people = self.team.people(task)
        step.minutes = step.minutes or self._share_below(task.parent)
        step.clocked = (task.clocked_minutes or 0) if "CLOCK:" in task.text else 0
        step.started = task.status == "active" or step.clocked > 0

    def _share_below(self, group: Task | None) -> float | None:
        """What each task with no estimate gets of the nearest estimate above it."""
        chain = []
        above = group
        while above and above not in self._shares:
            chain.append(above)
            above = above.parent
        share = self._shares[above] if above else None
        hours = self.team.calendar.hours_per_day
        for node in reversed(chain):
            if whole := estimate(node, hours):
                leaves = (leaf for leaf in node.subtree[1:] if leaf.status and not leaf.tasks_below)
                parts = [estimate(leaf, hours) for leaf in leaves if not leaf.is_cancelled]
                rest = whole - sum(filter(None, parts))
                share = rest / parts.count(None) if rest > 0 and None in parts else None
            self._shares[node] = share
        return share


def wanted_children(forest: Forest, group: Task) -> list[Task]:
    """Those that must be finished for the group to be: of alternatives, the first that has not failed."""
    if is_settled(group):
        return []
    children = [child for child in group.children if is_wanted(child) and forest.is_active(child)]
    if ":" in group.heading and group.has_tag(ONE_OF):
        return sorted(children, key=lambda child: (is_failing(child), child.status != "active"))[:1]
    return children


def is_wanted(task: Task) -> bool:
    if not (task.is_open or task.open_below) or task.status == "someday":
        return False
    if ":" in task.heading and (task.has_tag(PARKED) or task.is_cancelled):
        return False
    return bool(task.open_below) or not task.repeats
