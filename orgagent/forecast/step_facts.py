"""Read a task's estimate, people and dates into a `ProjectStep`, which a forecast simulates.

These inputs do not depend on the task's predecessors. A task can be in many forecasts, since work
with a date competes for time with every plan. So they are worked out once for each set of parsed
files and each day.
"""

from datetime import date, datetime, time
from typing import NamedTuple

import msgspec

from orgagent.forecast.task_history import waiting_since
from orgagent.org.timestamps import day_of
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.durations import effort_of, estimate
from orgagent.plan.forest import Forest
from orgagent.plan.network import Waits
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import UNASSIGNED, Assignment, Team
from orgagent.plan.timeline import priority_rank, timeline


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


class _FileFacts(NamedTuple):
    """What is worked out once for a file, and looked up for each of its tasks."""

    waits: Waits
    assignments: dict[Task, Assignment]
    default_priority: int


class StepFacts:
    """Makes the steps of tasks. A group's start must be asked for before what is in it."""

    def __init__(self, forest: Forest, team: Team, today: date) -> None:
        self._team = team
        self._today = today
        self._hours = team.calendar.hours_per_day
        self._graph = forest.derived(DependencyGraph)
        self._timeline = timeline(forest, datetime.combine(today, time()), team.calendar)
        self._files: dict[PlanFile, _FileFacts] = {}
        self._priorities: dict[Task | None, int] = {None: 0}
        self._inherited_estimates: dict[Task | None, float | None] = {None: None}
        self._starts: dict[Task, ProjectStep] = {}
        self._finishes: dict[Task, ProjectStep] = {}
        self.deadlines: dict[Task, date] = {}  # of the tasks whose finish has been asked for

    def file(self, task: Task) -> _FileFacts:
        """Return the facts of a task's file."""
        file = task.file
        if file not in self._files:
            self._files[file] = _FileFacts(
                waits=self._graph.waits([file]),
                assignments=self._team.assignments(file),
                default_priority=priority_rank(file.root),
            )
        return self._files[file]

    def start(self, group: Task, after: list[int]) -> ProjectStep:
        """Return a new step for the start of a group."""
        if group not in self._starts:
            step = ProjectStep([])
            self._set_start_conditions(step, group)
            self._starts[group] = step
        return msgspec.structs.replace(self._starts[group], after=after)

    def finish(self, task: Task, after: list[int]) -> ProjectStep:
        """Return a new step for a task's work, or for the end of a group."""
        if task not in self._finishes:
            self._finishes[task] = self._read_finish(task)
        return msgspec.structs.replace(self._finishes[task], after=after)

    def _read_finish(self, task: Task) -> ProjectStep:
        step = ProjectStep([])
        if not task.open_below:
            self._set_start_conditions(step, task)
            if task.is_open:
                self._set_work(step, task)
        if due := self._timeline.due(task):
            step.due = due.date()
        if deadline := deadline_of(task):
            self.deadlines[task] = deadline
        step.priority = self._priorities.get(task, 0)
        return step

    def _set_start_conditions(self, step: ProjectStep, task: Task) -> None:
        """Note the task's priority, and the date, wait or lag that holds it back."""
        if task.priority:
            self._priorities[task] = self.file(task).default_priority - priority_rank(task)
        else:
            self._priorities[task] = self._priorities.get(task.parent, 0)
        if task.status and not task.is_open:
            return
        scheduled = task.planning.get("SCHEDULED")
        if scheduled and not task.repeats:
            step.not_before = day_of(scheduled)
        if task in self._graph.stated:  # a wait for other tasks is over when they are
            gaps = [effort_of(each.gap, self._hours) or 0 for each in self._graph.unmet(task)]
            step.lag = max(gaps, default=0) / (self._hours * 60)
        elif task.status == "waiting":
            step.waiting_since = waiting_since(task) or self._today

    def _set_work(self, step: ProjectStep, task: Task) -> None:
        minutes = estimate(task, self._hours)
        # A milestone, or a parent whose subtasks are all closed, only has to be ticked off.
        if task.tasks_below or (not minutes and has_own_tag(task, "milestone")):
            return
        step.people = self.file(task).assignments.get(task, UNASSIGNED).people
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


def has_own_tag(task: Task, tag: str) -> bool:
    """Test for a colon first, which saves parsing the many headings that have no tags."""
    return ":" in task.heading and task.has_tag(tag)
