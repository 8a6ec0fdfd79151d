"""The open work of a plan as plain steps in an order that respects their dependencies."""

from collections.abc import Sequence
from datetime import date, datetime, time
from typing import NamedTuple

import msgspec

from orgagent.forecast.history import waiting_since
from orgagent.org.timestamps import day_of
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import Graph
from orgagent.plan.durations import effort_of, estimate
from orgagent.plan.failures import is_failing
from orgagent.plan.forest import Forest
from orgagent.plan.network import Event, Waits
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import UNASSIGNED, Assignment, Team
from orgagent.plan.timeline import is_settled, priority_rank, timeline

PARKED = "parked"


class ProjectStep(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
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
    steps: list[ProjectStep]
    tasks: list[Task]  # of each step
    ends: dict[Task, int]  # the step with which each task finishes
    cut: list[Task]  # they wait in a circle, which had to be broken

    @property
    def work(self) -> list[int]:
        return [index for index, step in enumerate(self.steps) if step.people]

    def leading_to(self, ends: Sequence[int]) -> set[int]:
        return leading_to(self.steps, ends)


def leading_to(steps: Sequence[ProjectStep], ends: Sequence[int]) -> set[int]:
    needed = set(ends)
    for index in reversed(range(len(steps))):
        if index in needed:
            needed.update(steps[index].after)
    return needed


def project_of(
    forest: Forest, roots: Sequence[Task], team: Team, today: date, alone: bool = False
) -> Project:
    """The work under the roots, and whatever it waits for in any file; or with `alone`, a wait in place of that."""
    return _Builder(forest, team, today, roots if alone else ()).build(roots)


class _File(NamedTuple):
    """What is looked up for each task of a file. Every audit builds a project, so that has to be quick."""

    waits: Waits
    assignments: dict[Task, Assignment]
    default_priority: int


class _Builder:
    def __init__(self, forest: Forest, team: Team, today: date, bounds: Sequence[Task]) -> None:
        self.forest, self.team, self.today, self._bounds = forest, team, today, bounds
        self.graph = forest.derived(Graph)
        self.timeline = timeline(forest, datetime.combine(today, time()), team.calendar)
        self.project = Project([], [], {}, [])
        self._hours = team.calendar.hours_per_day
        self._files: dict[PlanFile, _File] = {}
        self._starts: dict[Task, int | None] = {}  # of groups; None where nothing holds one back
        self._held_outside: set[Task] = set()
        self._priorities: dict[Task | None, int] = {None: 0}
        self._shares: dict[Task | None, float | None] = {None: None}

    def build(self, roots: Sequence[Task]) -> Project:
        """A depth-first search with its own stack, which places each event after those that it needs."""
        entered: set[Event] = set()
        stack: list[tuple[Event, list[Event] | None]] = [
            ((root, True), None) for root in reversed(roots)
        ]
        while stack:
            event, before = stack.pop()
            if before is None:
                if event in entered:
                    continue
                entered.add(event)
                before = self._before(*event)
                if unseen := [(other, None) for other in before if other not in entered]:
                    stack += [(event, before), *reversed(unseen)]
                    continue
            self._place(*event, before)
        return self.project

    def _file(self, task: Task) -> _File:
        if (file := task.file) not in self._files:
            self._files[file] = _File(
                self.graph.waits([file]), self.team.assignments(file), priority_rank(file.root)
            )
        return self._files[file]

    def _before(self, task: Task, finishes: bool) -> list[Event]:
        if finishes and task.open_below:
            return [(task, False), *((child, True) for child in wanted_children(self.forest, task))]
        before = [(task.parent, False)] if task.parent else []
        for other in self._file(task).waits.get(task, ()):
            if self._bounds and not any(root.contains(other) for root in self._bounds):
                self._held_outside.add(task)
            elif not other.is_cancelled:
                before.append((other, True))
        return before

    def _place(self, task: Task, finishes: bool, before: list[Event]) -> None:
        steps, tasks, ends, cut = self.project
        step = ProjectStep([])
        for other, finished in before:
            if other not in (placed := ends if finished else self._starts):
                cut.append(task)
            elif (index := placed[other]) is not None:
                step.after.append(index)
        if not (finishes and task.open_below):
            stated = (
                self._file(task).default_priority - priority_rank(task) if task.priority else None
            )
            self._priorities[task] = (
                self._priorities.get(task.parent, 0) if stated is None else stated
            )
            if task.is_open or not task.status:
                self._hold_back(step, task)
            if finishes and task.is_open:
                self._load(step, task)
        if finishes:
            due = self.timeline.due(task)
            step.due, step.priority, ends[task] = (
                due and due.date(),
                self._priorities.get(task, 0),
                len(steps),
            )
        elif len(step.after) < 2 and not (step.not_before or step.waiting_since or step.lag):
            self._starts[task] = step.after[0] if step.after else None
            return
        else:
            self._starts[task] = len(steps)
        steps.append(step)
        tasks.append(task)

    def _hold_back(self, step: ProjectStep, task: Task) -> None:
        if (stamp := task.planning.get("SCHEDULED")) and not task.repeats:
            step.not_before = day_of(stamp)
        if task in self._held_outside:
            step.waiting_since = self.today
        if task in self.graph.stated:  # a wait for other tasks is over when they are
            gaps = (effort_of(each.gap, self._hours) or 0 for each in self.graph.unmet(task))
            step.lag = max(gaps, default=0) / (self._hours * 60)
        elif task.status == "waiting":
            step.waiting_since = waiting_since(task) or self.today

    def _load(self, step: ProjectStep, task: Task) -> None:
        minutes = estimate(task, self._hours)
        # A milestone, or a parent whose subtasks are all closed, only has to be ticked off.
        if task.tasks_below or (not minutes and ":" in task.heading and task.has_tag("milestone")):
            return
        step.people = self._file(task).assignments.get(task, UNASSIGNED).people
        step.minutes = minutes or self._share_below(task.parent)
        step.clocked = task.clocked_minutes or 0
        step.started = task.status == "active" or step.clocked > 0

    def _share_below(self, group: Task | None) -> float | None:
        """What each task with no estimate gets of the nearest estimate above it."""
        chain = []
        above = group
        while above and above not in self._shares:
            chain.append(above)
            above = above.parent
        share, hours = self._shares[above], self._hours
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
    children = [child for child in group.children if is_wanted(child) and not child.is_inactive]
    if group.file in forest.past:
        children = list(filter(forest.is_active, children))
    if ":" in group.heading and group.has_tag(ONE_OF):
        return sorted(children, key=lambda child: (is_failing(child), child.status != "active"))[:1]
    return children


def is_wanted(task: Task) -> bool:
    if not (task.is_open or task.open_below) or task.status == "someday":
        return False
    if ":" in task.heading and (task.has_tag(PARKED) or task.is_cancelled):
        return False
    return bool(task.open_below) or not task.repeats
