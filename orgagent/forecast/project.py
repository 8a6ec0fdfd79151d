"""The open work of a plan as a project network: plain steps, each listed after its predecessors.

Each task has two events, its start and its finish. A task with no open work under it becomes one
step. A group becomes a step of no length for its finish, and another for its start if several
things hold that back. Every audit builds a project, so this has to be quick.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from orgagent.forecast.step_facts import ProjectStep, StepFacts, has_own_tag
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.failures import is_failing
from orgagent.plan.forest import Forest
from orgagent.plan.network import NetworkEvent
from orgagent.plan.task import Task
from orgagent.plan.team import Team
from orgagent.plan.timeline import is_settled

PARKED = "parked"
# The second member of an event.
START = False
FINISH = True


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


class _ProjectBuilder:
    """Sorts the events topologically, and makes their steps as it goes."""

    def __init__(self, forest: Forest, team: Team, today: date, bounds: Sequence[Task]) -> None:
        self._forest = forest
        self._today = today
        self._bounds = bounds
        self._facts = forest.derived(StepFacts, team, today)
        self._project = Project(steps=[], tasks=[], ends={}, cut=[], deadlines={})
        self._starts: dict[Task, int | None] = {}  # of groups; None where nothing holds one back
        self._blocked_from_outside: set[Task] = set()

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

    def _predecessors(self, task: Task, finishes: bool) -> list[NetworkEvent]:
        before: list[NetworkEvent] = []
        if finishes and task.open_below:
            before.append((task, START))
            for child in wanted_children(self._forest, task):
                before.append((child, FINISH))
            return before
        if task.parent:
            before.append((task.parent, START))
        for other in self._facts.file(task).waits.get(task, ()):
            if self._bounds and not any(root.contains(other) for root in self._bounds):
                self._blocked_from_outside.add(task)
            elif not other.is_cancelled:
                before.append((other, FINISH))
        return before

    def _add_start(self, group: Task, before: list[NetworkEvent]) -> None:
        step = self._facts.start(group, self._steps_of(before, group))
        self._wait_for_outside_work(step, group)
        if len(step.after) > 1 or step.not_before or step.waiting_since or step.lag:
            self._starts[group] = self._append(step, group)
        elif step.after:
            self._starts[group] = step.after[0]
        else:
            self._starts[group] = None

    def _add_finish(self, task: Task, before: list[NetworkEvent]) -> None:
        step = self._facts.finish(task, self._steps_of(before, task))
        if not task.open_below:
            self._wait_for_outside_work(step, task)
        if task in self._facts.deadlines:
            self._project.deadlines[task] = self._facts.deadlines[task]
        self._project.ends[task] = self._append(step, task)

    def _append(self, step: ProjectStep, task: Task) -> int:
        self._project.steps.append(step)
        self._project.tasks.append(task)
        return len(self._project.steps) - 1

    def _steps_of(self, before: list[NetworkEvent], task: Task) -> list[int]:
        """Return the steps of the events before a task. One that has none yet closes a cycle."""
        steps = []
        for other, finishes in before:
            placed = self._project.ends if finishes else self._starts
            if other not in placed:
                self._project.cut.append(task)
                continue
            index = placed[other]
            if index is not None:
                steps.append(index)
        return steps

    def _wait_for_outside_work(self, step: ProjectStep, task: Task) -> None:
        if task in self._blocked_from_outside and (task.is_open or not task.status):
            step.waiting_since = step.waiting_since or self._today


def wanted_children(forest: Forest, group: Task) -> list[Task]:
    """Return the children that a group needs: of alternatives, the first that has not failed."""
    if is_settled(group):
        return []
    children = [child for child in group.children if is_wanted(child) and not child.is_inactive]
    if group.file in forest.past:
        children = list(filter(forest.is_active, children))
    if has_own_tag(group, ONE_OF):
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
