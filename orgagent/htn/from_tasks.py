"""Turn existing tasks into the steps of a method (a recipe for decomposing a task).

This serves to reuse a finished plan for a similar goal, or to copy tasks for another attempt.
"""

import re
from typing import Any, NamedTuple

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import ALWAYS
from orgagent.htn.fields import GUARD_FIELD, WORLD_FIELDS, Fields, read_fields
from orgagent.htn.method_reader import DEEPEST, has_cycle
from orgagent.htn.model import Kind, Method, MethodStep, Parameter
from orgagent.htn.records import (
    AUTOMATIC,
    ROUND,
    VERSION,
    goal_of,
    has_started,
    is_delivered,
    is_goal,
    is_question,
)
from orgagent.htn.titles import Rename
from orgagent.htn.to_tasks import clock_text
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import ORDERED, DependencyGraph
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.failures import failure_count
from orgagent.plan.forest import Forest
from orgagent.plan.id_index import named_in
from orgagent.plan.status import STATUS_TAGS
from orgagent.plan.task import Task

_COPIED = ("ACTION", "VERIFY", "DONE_WHEN", "RESOURCE", "LOSS", "IMPORTED_ACTION", "IMPORTED_ROLE")
_DROPPED_TAGS = (*STATUS_TAGS, ONE_OF, "archive")
_PREREQUISITE_PROPERTIES = PROPERTIES[:3]  # the others name the tasks that wait
_ID = re.compile(r'[^\s"(),]+')


def was_done(task: Task) -> bool:
    """Whether a task was done or, for a plain heading, anything under it."""
    if task.status:
        return is_delivered(task)
    return not task.is_cancelled and has_started(task)


def as_method(
    forest: Forest, case: Task, rename: Rename, title: str, parameters: tuple[Parameter, ...]
) -> Method:
    """The steps of a case that worked, as a method with this title."""
    body = MethodStep(
        title,
        kind="oneof" if case.has_tag(ONE_OF) else "task",
        steps=StepCopier(forest, rename, case).steps(case),
        ordered=case.flag(ORDERED),
    )
    guard = _readable_fields(case, rename, GUARD_FIELD).get("guard", ALWAYS)
    return Method(body, parameters=parameters, guard=guard)


class StepCopier(NamedTuple):
    """Turns the tasks under `top` into steps: those that worked or, for another `attempt`, all."""

    forest: Forest
    rename: Rename
    top: Task
    attempt: bool = False

    def steps(self, parent: Task) -> tuple[MethodStep, ...]:
        """The steps for a task's children, with the dependencies among them."""
        if parent.level - self.top.level > DEEPEST:
            return ()
        kept = list(filter(self._is_kept, parent.children))
        numbers = {child: number for number, child in enumerate(kept, 1)}
        steps = []
        # What came after a branch that was not taken no longer names it, but must wait for it.
        untaken_branches: set[int] = set()
        for child in kept:
            stated = {numbers[other] for other in self._prerequisites(child) if other in numbers}
            after = sorted(stated | untaken_branches)
            steps.append(replace(self._step(child), after=tuple(after)))
            if _is_untaken_branch(child):
                untaken_branches.add(numbers[child])
        group = MethodStep("", steps=tuple(steps), ordered=parent.flag(ORDERED))
        if has_cycle(group):
            return tuple(replace(step, after=()) for step in steps)
        return group.steps

    def _is_kept(self, task: Task) -> bool:
        if not task.name or task.commented or task in task.file.unquotable or is_question(task):
            return False
        if self.attempt:
            return bool(task.status) and ROUND not in task.properties
        if was_done(task):
            return True
        # A branch that was not taken then may be the right one next time.
        return any(map(_is_untaken_branch, task.lineage())) and not failure_count(task)

    def _prerequisites(self, task: Task) -> list[Task]:
        found: list[Task] = []
        if stated := self.forest.derived(DependencyGraph).stated.get(task):
            found += [edge.target for edge in stated if edge.target]
        else:
            # Archived tasks are in no graph, but the IDs that they name are still there to see.
            for name in _PREREQUISITE_PROPERTIES:
                for identifier in _ID.findall(task.properties.get(name, "")):
                    found += named_in(task.file, identifier)
        return [other for other in found if other is not task]

    def _step(self, task: Task) -> MethodStep:
        kind: Kind
        if self._is_planned_anew(task):
            title = goal_of(task)
            steps: tuple[MethodStep, ...] = ()
            kind = "goal"
        else:
            title = task.name
            steps = self.steps(task)
            kind = _kind(task, len(steps))

        effort = task.properties.get("EFFORT", "")
        if not self.attempt and not steps and task.clocked_minutes:
            effort = clock_text(task.clocked_minutes)
        properties = {}
        for name in _COPIED:
            if name in task.properties:
                properties[name] = self.rename(task.properties[name])
        return MethodStep(
            self.rename(title),
            kind=kind,
            steps=steps,
            ordered=task.flag(ORDERED) and bool(steps),
            effort=effort,
            start=self._days_from_deadline(task, "SCHEDULED"),
            due=self._days_from_deadline(task, "DEADLINE"),
            tags=tuple(tag for tag in task.tags if tag.lower() not in _DROPPED_TAGS),
            properties=properties,
            **_readable_fields(task, self.rename, WORLD_FIELDS),
        )

    def _is_planned_anew(self, task: Task) -> bool:
        """In another attempt a goal is decomposed again, unless a single step served it."""
        is_single_step = VERSION in task.properties and not task.children
        return self.attempt and is_goal(task) and not is_single_step

    def _days_from_deadline(self, task: Task, keyword: str) -> int | None:
        day = task.day(keyword)
        deadline = self.top.day("DEADLINE")
        if day and deadline:
            return (day - deadline).days
        return None


def _kind(task: Task, step_count: int) -> Kind:
    if task.has_tag(ONE_OF) and step_count > 1:
        return "oneof"
    if task.flag(AUTOMATIC):
        return "check"
    return "task"


def _is_untaken_branch(task: Task) -> bool:
    return task.is_cancelled and "WHEN" in task.properties


def _readable_fields(task: Task, rename: Rename, fields: Fields) -> dict[str, Any]:
    try:
        return read_fields(task, fields, rename)
    except OrgagentError:
        return {}  # the user's own prose, under a name that we happen to use
