"""From a planned tree to the tasks that go into the file. They hold all that they need, and no link to the method."""

import math
from dataclasses import dataclass, field
from datetime import date, timedelta
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.change.operations.add_tasks import Step
from orgagent.htn.conditions import ALWAYS, all_of, ground
from orgagent.htn.fields import WORLD_FIELDS, write_fields
from orgagent.htn.method_writer import version
from orgagent.htn.model import Method, MethodStep, grounded
from orgagent.htn.notation import write_condition
from orgagent.htn.partial_order import Ordering, nearest
from orgagent.htn.records import AUTOMATIC, GOAL, GUARD, METHOD, SCOPE, UNDECIDED, VERSION
from orgagent.htn.result import PlanNode
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import ORDERED

_CRITERIA = ("VERIFY", "DONE_WHEN")
_FOR_ITS_STEPS = ("ACTION", "RESOURCE")  # left on the goal, they would outlast the method


class Filling(NamedTuple):
    """What a goal's task gets."""

    steps: tuple[Step, ...]
    properties: dict[str, str]
    tags: tuple[str, ...] = ()


@dataclass
class Drafter:
    today: date
    scope: str = ""  # of the goal's task
    remarks: list[str] = field(default_factory=list)
    _ordering: Ordering = field(default_factory=Ordering)
    _versions: dict[int, str] = field(default_factory=dict)

    def filling(
        self, goal: PlanNode, deadline: date | None, in_place: bool = True, own_order: bool = True
    ) -> Filling:
        """`in_place`: the task may take the method's criteria. `own_order`: it may be ORDERED."""
        if goal.step.kind != "goal":  # the result of a search
            return self._group(goal, deadline, own_order)
        if goal.undecided or not goal.children:
            questions = (self._task(child, deadline) for child in goal.children)
            return Filling(
                tuple(filter(None, questions)), {METHOD: UNDECIDED} if goal.undecided else {}
            )
        used = goal.children[-1]
        assert used.method
        record = self._record(used, used.method)
        body = grounded(used.step, used.binding)
        criteria = not in_place and not body.properties.keys().isdisjoint(_CRITERIA)
        if (
            used.method.primitive
            or criteria
            or body.kind == "oneof"
            or write_fields(body, WORLD_FIELDS)
        ):
            # What belongs to this method alone stays on a task of its own, which goes if the method fails.
            own = self._task(used, deadline)
            same = own and own.title == goal.title
            return Filling(
                (replace(own, title=f"Carry out: {own.title}") if same else own,) if own else (),
                record,
            )
        steps, properties, _ = self._group(used, deadline, own_order)
        passed = {name: value for name, value in body.properties.items() if name in _FOR_ITS_STEPS}
        kept = {name: value for name, value in body.properties.items() if name not in passed}
        steps = tuple(replace(step, properties=passed | step.properties) for step in steps)
        return Filling(steps, record | properties | kept, body.tags)

    def _record(self, used: PlanNode, method: Method) -> dict[str, str]:
        if id(method) not in self._versions:
            self._versions[id(method)] = version(method)
        record = {METHOD: method.name, VERSION: self._versions[id(method)]} if method.file else {}
        record |= {SCOPE: method.scope} if method.scope != self.scope else {}
        return record | (
            {GUARD: write_condition(ground(method.guard, used.binding))}
            if method.guard != ALWAYS
            else {}
        )

    def _group(self, node: PlanNode, deadline: date | None, own_order: bool = True) -> Filling:
        choice = node.step.kind == "oneof"
        tasks = [self._task(child, deadline, choice) for child in node.children]
        steps = [task for task in tasks if task]
        if choice or (node.step.ordered and own_order):
            return Filling(tuple(steps), {ORDERED: "t"} if len(steps) > 1 and not choice else {})
        masks = self._ordering.earlier(node)
        numbers = {
            place: number
            for number, place in enumerate((p for p, task in enumerate(tasks) if task), 1)
        }
        written = sum(1 << place for place in numbers)
        waits = (
            tuple(numbers[other] for other in nearest(masks[place] & written, masks))
            for place in numbers
        )
        return Filling(
            tuple(replace(step, after=after) for step, after in zip(steps, waits, strict=True)), {}
        )

    def _task(self, node: PlanNode, deadline: date | None, is_option: bool = False) -> Step | None:
        """None where there is nothing to do, to check or to bring about."""
        step, record = grounded(node.step, node.binding), {}
        step = step if node.branch else replace(step, when=ALWAYS)
        due, start = self._day(step.due, deadline), self._day(step.start, deadline)
        single = (
            node.children[-1]
            if step.kind == "goal" and node.choices == 1 and node.children
            else node
        )
        if single.method and single.method.primitive and node.method is None:
            record = self._record(single, single.method) | (
                {GOAL: node.title} if single.title != node.title else {}
            )
            step, inner = _merged(step, grounded(single.step, single.binding)), Filling((), {})
        elif node.undecided == "stuck":
            inner = Filling((), {METHOD: UNDECIDED})
        elif step.kind == "goal":
            inner = self.filling(node, due or deadline)
        else:
            inner = self._group(node, due or deadline)
        own = inner.properties | record | write_fields(step, WORLD_FIELDS) | step.properties
        if _is_no_work(node, step) and not inner.steps and own.keys().isdisjoint(_CRITERIA):
            if not (
                is_option or node.doubtful or step.effects or step.start_effects or step.observe
            ):
                return None
            own[AUTOMATIC] = "t"
        tags = dict.fromkeys((*step.tags, *inner.tags, *[ONE_OF] * (step.kind == "oneof")))
        effort = step.effort or _effort(single.minutes or node.minutes)
        done_when = own.pop("DONE_WHEN", "")
        task = Step(
            step.title,
            effort,
            done_when,
            due,
            start,
            tags=tuple(tags),
            properties=own,
            steps=inner.steps,
        )
        return replace(task, notes=step.notes, listing=True) if step.notes else task

    def _day(self, days: int | None, deadline: date | None) -> date | None:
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
        return deadline + timedelta(min(days, (date.max - deadline).days))


def _is_no_work(node: PlanNode, step: MethodStep) -> bool:
    """Whether it is nothing in itself, once its steps are gone."""
    if node.undecided:
        return False
    if step.kind == "goal":
        return bool(node.children)
    return (
        step.kind != "task" or bool(step.steps) or bool(node.method and not node.method.primitive)
    )


def _merged(call: MethodStep, body: MethodStep) -> MethodStep:
    """One task for a goal and the only single step that serves it."""
    return replace(
        body,
        when=call.when,
        observe=body.observe or call.observe,
        answers=body.answers if body.observe else call.answers,
        tries=call.tries or body.tries,
        needs=all_of(call.needs, body.needs),
        start_effects=call.start_effects + body.start_effects,
        holds=all_of(call.holds, body.holds),
        needs_at_end=all_of(call.needs_at_end, body.needs_at_end),
        effects=body.effects + call.effects,
        effort=call.effort or body.effort,
        tags=call.tags + body.tags,
        properties=body.properties | call.properties,
        notes="\n\n".join(filter(None, [call.notes, body.notes])),
    )


def _effort(minutes: str) -> str:
    return clock_text(Fraction(minutes)) if minutes and Fraction(minutes) > 0 else ""


def clock_text(minutes: float | Fraction) -> str:
    return "{}:{:02}".format(*divmod(math.ceil(minutes), 60))
