"""The open work of a plan as a project network: plain steps, each listed after its predecessors.

Each task has two events, its start and its finish. A task with no open work under it becomes one
step. A group becomes a step of no length for its finish, and another for its start if several
things hold that back. Every audit builds a project, so this has to be quick.
"""

from collections.abc import Sequence
from datetime import date, datetime, time
from typing import NamedTuple

import msgspec

from orgagent.forecast.task_history import waiting_since
from orgagent.org.timestamps import day_of
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.durations import effort_of, estimate
from orgagent.plan.failures import is_failing
from orgagent.plan.forest import Forest
from orgagent.plan.network import NetworkEvent, Waits
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import UNASSIGNED, Assignment, Team
from orgagent.plan.timeline import is_settled, priority_rank, timeline

PARKED = "parked"
# The second member of an event.
START = False
FINISH = True


class ProjectStep(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A task with no open work under it, or with no people, a moment such as the end of a group.

    Baselines store these as arrays, so the order of the fields is part of the journal's format.
    """

    after: list[int]  # its predecessors
    people: tuple[str, ...] = ()
    minutes: float | None = None  # its estimate
    clocked: float = 0
    not_before: date | None = None
    waiting_since: date | None = None
    lag: float = 0  # working days between its predecessors and its start
    due: date | None = None  # its effective deadline
    priority: int = 0  # grades above the default
    started: bool = False


class Project(NamedTuple):
    """The steps, with the tasks that they stand for."""

    steps: list[ProjectStep]
    tasks: list[Task]  # of each step
    ends: dict[Task, int]  # the step with which each task finishes
    cut: list[Task]  # they are in a dependency cycle, which had to be broken
    deadlines: dict[Task, date]  # the tasks' own

    @property
    def work(self) -> list[int]:
        """The steps that someone has to work on."""
        return work_steps(self.steps)

    def leading_to(self, ends: Sequence[int]) -> set[int]:
        """Return these steps and all their predecessors, direct or not."""
        needed = set(ends)
        for index in reversed(range(len(self.steps))):
            if index in needed:
                needed.update(self.steps[index].after)
        return needed


def work_steps(steps: Sequence[ProjectStep]) -> list[int]:
    """Return the indexes of the steps that someone has to work on."""
    return [index for index, step in enumerate(steps) if step.people]


def project_of(
    forest: Forest, roots: Sequence[Task], team: Team, today: date, alone: bool = False
) -> Project:
    """Return the work under the roots, and whatever it waits for in any file.

    With `alone`, a dependency outside the roots becomes a wait of unknown length.
    """
    bounds = roots if alone else ()
    return _ProjectBuilder(forest, team, today, bounds).build(roots)


class _FileFacts(NamedTuple):
    """What is worked out once for a file, and looked up for each of its tasks."""

    waits: Waits
    assignments: dict[Task, Assignment]
    default_priority: int


class _ProjectBuilder:
    """Sorts the events topologically, and makes their steps as it goes."""

    def __init__(self, forest: Forest, team: Team, today: date, bounds: Sequence[Task]) -> None:
        self._forest = forest
        self._team = team
        self._today = today
        self._bounds = bounds
        self._hours = team.calendar.hours_per_day
        self._graph = forest.derived(DependencyGraph)
        self._timeline = timeline(forest, datetime.combine(today, time()), team.calendar)
        self._project = Project(steps=[], tasks=[], ends={}, cut=[], deadlines={})
        self._files: dict[PlanFile, _FileFacts] = {}
        self._starts: dict[Task, int | None] = {}  # of groups; None where nothing holds one back
        self._blocked_from_outside: set[Task] = set()
        self._priorities: dict[Task | None, int] = {None: 0}
        self._inherited_estimates: dict[Task | None, float | None] = {None: None}

    def build(self, roots: Sequence[Task]) -> Project:
        """Search depth first, with an explicit stack since a chain of tasks can be very long."""
        entered: set[NetworkEvent] = set()
        # An event comes off the stack first with None, and again with its predecessors.
        stack: list[tuple[NetworkEvent, list[NetworkEvent] | None]] = []
        for root in reversed(roots):
            stack.append(((root, FINISH), None))
        while stack:
            event, before = stack.pop()
            if before is None:
                if event in entered:
                    continue
                entered.add(event)
                before = self._predecessors(*event)
                unseen = [(other, None) for other in before if other not in entered]
                if unseen:
                    stack.append((event, before))
                    stack += reversed(unseen)
                    continue
            task, finishes = event
            if finishes:
                self._add_finish(task, before)
            else:
                self._add_start(task, before)
        return self._project

    def _file(self, task: Task) -> _FileFacts:
        file = task.file
        if file not in self._files:
            self._files[file] = _FileFacts(
                waits=self._graph.waits([file]),
                assignments=self._team.assignments(file),
                default_priority=priority_rank(file.root),
            )
        return self._files[file]

    def _predecessors(self, task: Task, finishes: bool) -> list[NetworkEvent]:
        before: list[NetworkEvent] = []
        if finishes and task.open_below:
            before.append((task, START))
            for child in wanted_children(self._forest, task):
                before.append((child, FINISH))
            return before
        if task.parent:
            before.append((task.parent, START))
        for other in self._file(task).waits.get(task, ()):
            if self._bounds and not any(root.contains(other) for root in self._bounds):
                self._blocked_from_outside.add(task)
            elif not other.is_cancelled:
                before.append((other, FINISH))
        return before

    def _add_start(self, group: Task, before: list[NetworkEvent]) -> None:
        step = self._step_after(group, before)
        self._set_start_conditions(step, group)
        if len(step.after) > 1 or step.not_before or step.waiting_since or step.lag:
            self._starts[group] = self._append(step, group)
        elif step.after:
            self._starts[group] = step.after[0]
        else:
            self._starts[group] = None

    def _add_finish(self, task: Task, before: list[NetworkEvent]) -> None:
        step = self._step_after(task, before)
        if not task.open_below:
            self._set_start_conditions(step, task)
            if task.is_open:
                self._set_work(step, task)
        if due := self._timeline.due(task):
            step.due = due.date()
        if deadline := deadline_of(task):
            self._project.deadlines[task] = deadline
        step.priority = self._priorities.get(task, 0)
        self._project.ends[task] = self._append(step, task)

    def _append(self, step: ProjectStep, task: Task) -> int:
        self._project.steps.append(step)
        self._project.tasks.append(task)
        return len(self._project.steps) - 1

    def _step_after(self, task: Task, before: list[NetworkEvent]) -> ProjectStep:
        """Make a step that follows the events. One that has no step yet closes a cycle."""
        step = ProjectStep([])
        for other, finishes in before:
            placed = self._project.ends if finishes else self._starts
            if other not in placed:
                self._project.cut.append(task)
                continue
            index = placed[other]
            if index is not None:
                step.after.append(index)
        return step

    def _set_start_conditions(self, step: ProjectStep, task: Task) -> None:
        """Note the task's priority, and the date, wait or lag that holds it back."""
        if task.priority:
            self._priorities[task] = self._file(task).default_priority - priority_rank(task)
        else:
            self._priorities[task] = self._priorities.get(task.parent, 0)
        if task.status and not task.is_open:
            return
        scheduled = task.planning.get("SCHEDULED")
        if scheduled and not task.repeats:
            step.not_before = day_of(scheduled)
        if task in self._blocked_from_outside:
            step.waiting_since = self._today
        if task in self._graph.stated:  # a wait for other tasks is over when they are
            gaps = [effort_of(each.gap, self._hours) or 0 for each in self._graph.unmet(task)]
            step.lag = max(gaps, default=0) / (self._hours * 60)
        elif task.status == "waiting":
            step.waiting_since = waiting_since(task) or self._today

    def _set_work(self, step: ProjectStep, task: Task) -> None:
        minutes = estimate(task, self._hours)
        # A milestone, or a parent whose subtasks are all closed, only has to be ticked off.
        if task.tasks_below or (not minutes and _has_tag(task, "milestone")):
            return
        step.people = self._file(task).assignments.get(task, UNASSIGNED).people
        step.minutes = minutes or self._inherited_estimate(task.parent)
        step.clocked = task.clocked_minutes or 0
        step.started = task.status == "active" or step.clocked > 0

    def _inherited_estimate(self, group: Task | None) -> float | None:
        """Return what each task with no estimate gets of the nearest estimate above it."""
        uncached = []
        ancestor = group
        while ancestor and ancestor not in self._inherited_estimates:
            uncached.append(ancestor)
            ancestor = ancestor.parent
        minutes = self._inherited_estimates[ancestor]
        for node in reversed(uncached):
            if total := estimate(node, self._hours):
                minutes = self._divide_estimate(node, total)
            self._inherited_estimates[node] = minutes
        return minutes

    def _divide_estimate(self, group: Task, total: float) -> float | None:
        """Divide what the estimated tasks leave of a group's total among the other tasks."""
        estimates = []
        for task in group.subtree[1:]:
            if task.status and not task.tasks_below and not task.is_cancelled:
                estimates.append(estimate(task, self._hours))
        rest = total - sum(filter(None, estimates))
        if rest > 0 and None in estimates:
            return rest / estimates.count(None)
        return None


def deadline_of(task: Task) -> date | None:
    """Return the task's own deadline, unless it is closed or repeats."""
    if "DEADLINE" not in task.planning or task.is_closed or task.repeats:
        return None
    return task.day("DEADLINE")


def _has_tag(task: Task, tag: str) -> bool:
    """Test for a colon first, which saves parsing the many headings that have no tags."""
    return ":" in task.heading and task.has_tag(tag)


def wanted_children(forest: Forest, group: Task) -> list[Task]:
    """Return the children that a group needs: of alternatives, the first that has not failed."""
    if is_settled(group):
        return []
    children = [child for child in group.children if is_wanted(child) and not child.is_inactive]
    if group.file in forest.past:
        children = list(filter(forest.is_active, children))
    if _has_tag(group, ONE_OF):
        children.sort(key=lambda child: (is_failing(child), child.status != "active"))
        return children[:1]
    return children


def is_wanted(task: Task) -> bool:
    """Whether a task holds work to forecast: it is not closed, put off or a mere routine."""
    if not (task.is_open or task.open_below) or task.status == "someday":
        return False
    if ":" in task.heading and (task.has_tag(PARKED) or task.is_cancelled):
        return False
    return bool(task.open_below) or not task.repeats
