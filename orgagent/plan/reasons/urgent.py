"""Why a task is urgent: where its effective deadline comes from."""

from datetime import datetime
from itertools import pairwise

from orgagent.org.timestamps import format_minutes
from orgagent.plan.durations import duration
from orgagent.plan.explanation import Account, Fact, at, name_of
from orgagent.plan.reasons.blocked import why_blocked
from orgagent.plan.reasons.shared import PlanState, deadline_text
from orgagent.plan.task import Task

_EFFECTIVE_DEADLINE = "effective deadline"  # the rule that is cited


def why_urgent(plan: PlanState, task: Task) -> Account:
    """How soon a task is needed and why, or that nothing makes it urgent."""
    due = plan.timeline.due(task)
    if due is None:
        why = "no deadline is on it, above it, or on what waits for it"
        return Account(
            anchor=Fact(f"{name_of(task)} is not urgent", at(task)),
            relation=Fact(why, at(task), rule=_EFFECTIVE_DEADLINE),
            closure=_first_step(plan, task),
        )
    if due < plan.now:
        answer = f"{name_of(task)} is overdue"
    else:
        answer = f"{name_of(task)} is in the {plan.timeline.horizon(task, plan.now)} horizon"
    if len(plan.deadline_chain(task)) > 1:
        answer += f", needed by {deadline_text(due)}"
    facts = deadline_facts(plan, task, due)
    return Account(
        anchor=Fact(answer, at(task), rule="horizons"),
        relation=facts[0],
        supports=list(plan.supports(task, with_deadline=False)),
        transitions=facts[1:],
        closure=_first_step(plan, task),
    )


def deadline_facts(plan: PlanState, task: Task, due: datetime) -> list[Fact]:
    """Each step from a task that is `due` then to the deadline that the user stated."""
    chain = plan.deadline_chain(task)
    facts = []
    for receiver, cause in pairwise(chain):
        subject = "it" if receiver is task else name_of(receiver)
        facts.append(_passed_on(plan, receiver, cause, subject))
    source = chain[-1]
    whose = "its own" if source is task else "that"
    stated = plan.timeline.due(source) or due
    facts.append(Fact(f"{whose} deadline is {deadline_text(stated)}", at(source)))
    return facts


def _passed_on(plan: PlanState, task: Task, cause: Task, subject: str) -> Fact:
    """How a task gets its deadline from `cause`, which is above it or waits for it."""
    if cause.contains(task):
        return Fact(f"{subject} is part of {name_of(cause)}, and shares its deadline", at(cause))
    takes = duration(cause, plan.calendar.hours_per_day)
    basis = "is estimated at" if takes.estimated else "has no estimate and is taken to need"
    hours = format_minutes(takes.minutes)
    text = f"{name_of(cause)} waits for {subject}, and {basis} {hours} hours"
    return Fact(text, at(cause), rule=_EFFECTIVE_DEADLINE)


def _first_step(plan: PlanState, task: Task) -> Fact | None:
    if plan.timeline.is_ready(task):
        return Fact("it can be started now", at(task))
    return why_blocked(plan, task).closure
