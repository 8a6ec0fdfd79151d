"""Why a task that can be started has its place in the list of `next`."""

from itertools import takewhile

from orgagent.plan.explanation import Account, Fact, at
from orgagent.plan.reasons.shared import PlanState, deadline_text, name_of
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
    """The first that applies of the criteria by which `Timeline.ready` sorts."""
    due = plan.timeline.due(task)
    if task.is_clocked_in:
        return "its clock is running"
    if due and due <= plan.calendar.short_limit(plan.now):
        return f"it is needed by {deadline_text(due)}, within the {plan.short_horizon} horizon"
    if task.status == "active":
        return f"you marked it {task.keyword}"
    if due:
        return f"it is needed by {deadline_text(due)}"
    if task.priority:
        return f"it has no deadline, so it goes by its priority {task.priority}"
    return "it has no deadline, so it goes by order"
