"""Turn a decomposition tree into the tasks that go into the file.

The tasks hold all that they need, so editing a method changes no existing plan. A method adds no
level of its own where it can be avoided: its steps go straight under the goal.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.change.operations.add_tasks import Step
from orgagent.htn.conditions import ALWAYS, all_of, ground
from orgagent.htn.fields import WORLD_FIELDS, write_fields
from orgagent.htn.method_writer import version
from orgagent.htn.model import MethodStep, grounded
from orgagent.htn.notation import write_condition
from orgagent.htn.partial_order import Ordering, direct_predecessors
from orgagent.htn.records import AUTOMATIC, GOAL, GUARD, METHOD, SCOPE, UNDECIDED, VERSION
from orgagent.htn.result import PlanNode
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import ORDERED

_CRITERIA = ("VERIFY", "DONE_WHEN")
_PASSED_TO_STEPS = ("ACTION", "RESOURCE")  # left on the goal, they would outlast the method


class TaskContents(NamedTuple):
    """What the task of a goal or a group gets."""

    steps: tuple[Step, ...]
    properties: dict[str, str]
    tags: tuple[str, ...] = ()


@dataclass
class TaskBuilder:
    """Builds the tasks for one tree."""

    today: date
    scope: str = ""  # of the goal's task
    remarks: list[str] = field(default_factory=list)  # on dates that could not be kept
    _ordering: Ordering = field(default_factory=Ordering)
    _versions: dict[int, str] = field(default_factory=dict)  # by the id of the method

    def filling(
        self, goal: PlanNode, deadline: date | None, in_place: bool = True, own_order: bool = True
    ) -> TaskContents:
        """The subtasks, properties and tags for a goal's task.

        With `in_place` that task may take the method's criteria. With `own_order` it may be made
        ORDERED.
        """
        if goal.step.kind != "goal":  # the result of a search
            return self._group(goal, deadline, own_order)
        if goal.undecided:
            questions = [self._task(child, deadline) for child in goal.children]
            return TaskContents(tuple(filter(None, questions)), {METHOD: UNDECIDED})
        if not goal.children:  # no method serves it
            return TaskContents((), {})

        used = goal.children[-1]
        record = self._method_record(used)
        body = grounded(used.step, used.binding)
        if _needs_own_task(used, body, in_place):
            task = self._task(used, deadline)
            if task is None:
                return TaskContents((), record)
            if task.title == goal.title:
                task = replace(task, title=f"Carry out: {task.title}")
            return TaskContents((task,), record)

        group = self._group(used, deadline, own_order)
        properties = record | group.properties
        passed = {}
        for name, value in body.properties.items():
            if name in _PASSED_TO_STEPS:
                passed[name] = value
            else:
                properties[name] = value
        steps = [replace(step, properties=passed | step.properties) for step in group.steps]
        return TaskContents(tuple(steps), properties, body.tags)

    def _method_record(self, used: PlanNode) -> dict[str, str]:
        """The properties that say which method broke a goal down, and under what guard."""
        method = used.method
        assert method
        record = {}
        if method.file:  # a rule or a past case has no file, and leaves no name
            if id(method) not in self._versions:
                self._versions[id(method)] = version(method)
            record[METHOD] = method.name
            record[VERSION] = self._versions[id(method)]
        if method.scope != self.scope:
            record[SCOPE] = method.scope
        if method.guard != ALWAYS:
            record[GUARD] = write_condition(ground(method.guard, used.binding))
        return record

    def _group(self, node: PlanNode, deadline: date | None, own_order: bool = True) -> TaskContents:
        """The tasks for a node's children, with the order among them."""
        is_choice = node.step.kind == "oneof"
        tasks = {}  # by the position of the child
        for position, child in enumerate(node.children):
            if task := self._task(child, deadline, is_option=is_choice):
                tasks[position] = task
        if is_choice:
            return TaskContents(tuple(tasks.values()), {})
        if node.step.ordered and own_order:
            properties = {ORDERED: "t"} if len(tasks) > 1 else {}
            return TaskContents(tuple(tasks.values()), properties)
        return TaskContents(self._with_dependencies(node, tasks), {})

    def _with_dependencies(self, group: PlanNode, tasks: Mapping[int, Step]) -> tuple[Step, ...]:
        """Make each task wait for its direct predecessors among those that became tasks."""
        masks = self._ordering.predecessors(group)
        numbers = {position: number for number, position in enumerate(tasks, 1)}
        written = sum(1 << position for position in tasks)
        result = []
        for position, task in tasks.items():
            predecessors = direct_predecessors(masks[position] & written, masks)
            result.append(replace(task, after=tuple(numbers[other] for other in predecessors)))
        return tuple(result)

    def _task(self, node: PlanNode, deadline: date | None, is_option: bool = False) -> Step | None:
        """The task for a node. None where there is nothing to do, to check or to bring about."""
        step = grounded(node.step, node.binding)
        if not node.branch:
            step = replace(step, when=ALWAYS)
        due = self._date(step.due, deadline)
        start = self._date(step.start, deadline)

        source = _sole_method(node) or node
        if source.method and source.method.primitive and node.method is None:
            step = _merged(step, grounded(source.step, source.binding))
            contents = TaskContents((), self._method_record(source))
            if source.title != node.title:
                contents.properties[GOAL] = node.title
        elif node.undecided == "stuck":
            contents = TaskContents((), {METHOD: UNDECIDED})
        elif step.kind == "goal":
            contents = self.filling(node, due or deadline)
        else:
            contents = self._group(node, due or deadline)

        properties = contents.properties | write_fields(step, WORLD_FIELDS) | step.properties
        if _is_no_work(node, step) and not contents.steps and not _has_criteria(properties):
            if not (is_option or node.doubtful or step.changed_atoms):
                return None
            properties[AUTOMATIC] = "t"
        tags = [*step.tags, *contents.tags]
        if step.kind == "oneof":
            tags.append(ONE_OF)
        done_when = properties.pop("DONE_WHEN", "")
        return Step(
            step.title,
            effort=step.effort or _effort(source.minutes or node.minutes),
            done_when=done_when,
            deadline=due,
            scheduled=start,
            tags=tuple(dict.fromkeys(tags)),
            properties=properties,
            notes=step.notes,
            listing=bool(step.notes),
            steps=contents.steps,
        )

    def _date(self, days: int | None, deadline: date | None) -> date | None:
        """The date so many days from the deadline, but never one in the past."""
        if days is None:
            return None
        if deadline is None:
            self.remarks.append("the goal has no deadline, so its steps get no dates")
            return None
        if days < (self.today - deadline).days:
            self.remarks.append(
                "the deadline is too near for the method's dates; those in the past are today"
            )
            return self.today
        days_left_in_calendar = (date.max - deadline).days
        return deadline + timedelta(min(days, days_left_in_calendar))


def _has_criteria(properties: Mapping[str, str]) -> bool:
    return not properties.keys().isdisjoint(_CRITERIA)


def _needs_own_task(used: PlanNode, body: MethodStep, in_place: bool) -> bool:
    """Whether a method states something that must not stay on the goal if the method fails."""
    if used.is_primitive or body.kind == "oneof":
        return True
    if _has_criteria(body.properties) and not in_place:
        return True
    return bool(write_fields(body, WORLD_FIELDS))


def _sole_method(node: PlanNode) -> PlanNode | None:
    """The node of a goal's method, if no other method matches the goal."""
    if node.step.kind == "goal" and node.choices == 1 and node.children:
        return node.children[-1]
    return None


def _is_no_work(node: PlanNode, step: MethodStep) -> bool:
    """Whether a node is nothing in itself, once its steps are gone."""
    if node.undecided:
        return False
    if step.kind == "goal":
        return bool(node.children)
    if node.method and not node.method.primitive:
        return True
    return step.kind != "task" or bool(step.steps)


def _merged(goal: MethodStep, body: MethodStep) -> MethodStep:
    """One step for a goal and the only single step that serves it."""
    observer = body if body.observe else goal
    return replace(
        body,
        when=goal.when,
        observe=observer.observe,
        answers=observer.answers,
        tries=goal.tries or body.tries,
        needs=all_of(goal.needs, body.needs),
        start_effects=goal.start_effects + body.start_effects,
        holds=all_of(goal.holds, body.holds),
        needs_at_end=all_of(goal.needs_at_end, body.needs_at_end),
        effects=body.effects + goal.effects,
        effort=goal.effort or body.effort,
        tags=goal.tags + body.tags,
        properties=body.properties | goal.properties,
        notes="\n\n".join(filter(None, [goal.notes, body.notes])),
    )


def _effort(minutes: str) -> str:
    if minutes and Fraction(minutes) > 0:
        return clock_text(Fraction(minutes))
    return ""


def clock_text(minutes: float | Fraction) -> str:
    """A duration as in `1:30`, rounded up to whole minutes."""
    hours, rest = divmod(math.ceil(minutes), 60)
    return f"{hours}:{rest:02}"
