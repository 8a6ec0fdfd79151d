"""Why a task that can be started has its place in the list of `next`."""

from itertools import takewhile

from orgagent.plan.explanation import Account, Fact, at, name_of
from orgagent.plan.ranking import Urgency
from orgagent.plan.reasons.shared import PlanState, deadline_text
from orgagent.plan.reasons.urgent import deadline_facts
from orgagent.plan.task import Task


def why_next(plan: PlanState, task: Task, thought_blocked: bool) -> Account:
    """A ready task's place, and what decides it. `thought_blocked` is for who asked about that."""
    ready = plan.timeline.ready(plan.forest.roots, plan.now)
    ahead = list(takewhile(lambda other: other is not task, ready))
    if ahead:
        place = f"number {len(ahead) + 1} of what can be started"
        first = ahead[0]
        closure = Fact(f"{name_of(first)} comes first, but this can be started now", at(first))
    else:
        place = "next"
        closure = Fact("it can be started now", at(task))
    if thought_blocked:
        place = f"not blocked, and is {place}"
    account = Account(
        anchor=Fact(f"{name_of(task)} is {place}", at(task)),
        relation=Fact(_deciding_factor(plan, task), at(task), rule="order of next"),
        supports=list(plan.supports(task, with_deadline=False)),
        closure=closure,
    )
    due = plan.timeline.due(task)
    if due and plan.timeline.cause(task):
        account.transitions = deadline_facts(plan, task, due)
    return account


def _deciding_factor(plan: PlanState, task: Task) -> str:
    """What puts a task in its group of `Urgency`, and the priority that orders it there."""
    if task.is_worked_on(plan.now.date()):
        return "its clock is running"
    group = _urgency_text(plan, task)
    priority = _priority_text(plan, task)
    if group and priority:
        return f"{group}; after that it goes by {priority}"
    if group:
        return group
    due = plan.timeline.due(task)
    if due and not priority:
        return f"it is needed by {deadline_text(due)}"
    lacks = "its deadline is far off" if due else "it has no deadline"
    return f"{lacks}, so it goes by {priority or 'order'}"


def _urgency_text(plan: PlanState, task: Task) -> str | None:
    part = plan.timeline.part_of(task)
    urgency = plan.timeline.urgency(task)
    if urgency == Urgency.ANY_TIME:
        return None
    if urgency == Urgency.ACTIVE:
        return f"you marked it {task.keyword}"
    if urgency == Urgency.CAPTURE:
        return "it is still in the inbox, so it comes last"
    if urgency == Urgency.TODAY and task in part.planned_by:
        source = part.planned_by[task]
        subject = "it" if source is task else name_of(source)
        return f"{subject} is scheduled for {source.day('SCHEDULED') or 'today'}"
    needed = f"it is needed by {deadline_text(part.due[task])}"
    if urgency == Urgency.ROUTINE:
        return f"{needed}, but it repeats and its warning begins only on {part.warned_from(task)}"
    if part.due[task] <= plan.calendar.short_limit(plan.now):
        return f"{needed}, within the {plan.short_horizon} horizon"
    return f"{needed}, and its warning period has begun"


def _priority_text(plan: PlanState, task: Task) -> str | None:
    source = plan.timeline.part_of(task).priority_from.get(task)
    if source is None or not source.priority:
        return None
    if source is task:
        return f"its priority {task.priority}"
    text = f"the priority {source.priority} of {name_of(source)}"
    return text if source.contains(task) else f"{text}, which waits for it"
