"""Break a task, a sentence or a document into steps.

Methods, past cases and search are tried first. Then comes the model, and last the list that the
text itself holds.
"""

from datetime import date
from typing import NamedTuple

import msgspec

from orgagent.api import (
    Actor,
    AddTasks,
    AnyOperation,
    Context,
    Output,
    SetDate,
    SetProperty,
    Step,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.text import counted
from orgagent.change.operations.add_tasks import every_step
from orgagent.htn import records
from orgagent.htn.library import library_for
from orgagent.htn.rewording import near_match_advice
from orgagent.htn.to_tasks import TaskContents
from orgagent.plan.durations import COARSE_TAG, is_coarse
from orgagent.skills.decompose.from_text import listed_steps
from orgagent.skills.decompose.options import DecomposeOptions
from orgagent.skills.decompose.with_model import steps_by_model
from orgagent.skills.decompose.without_model import (
    SOURCES,
    GoalRequest,
    PlannedSteps,
    Planner,
    due_on,
)
from orgagent.skills.follow import advance
from orgagent.skills.replan.without_model import Repair
from orgagent.skills.shared.prompts import one_line

# The options that a proposal carries, so that `review` can have it revised.
_KEPT_FOR_REVISION = ("goal", "document", "deadline", "feedback", "again", "using")


class _Target(NamedTuple):
    """What is broken down: the host itself, or a new goal that is added under it."""

    host: Task
    new_goal: str
    deadline: date | None


class _FoundSteps(NamedTuple):
    steps: tuple[Step, ...] = ()
    source: str = ""  # where they came from, in words
    actor: Actor = "rule"
    from_own_list: bool = False


def run(context: Context) -> Output:
    """Break down each task that the event or the user points at."""
    options = context.options_as(DecomposeOptions)
    hosts = _hosts(context, options)
    for results in context.each(lambda host: list(_decompose(context, options, host)), hosts):
        yield from results


def _hosts(context: Context, options: DecomposeOptions) -> list[Task]:
    """With no task named and no goal given, take the coarse tasks that have come near."""
    if context.events:
        return [event.task for event in context.events]
    if options.goal or options.document:
        return list(context.scope)
    if named := [root for root in context.scope if root.level]:
        return named
    hours = context.config.hours_per_day
    return [task for task in context.tasks() if is_coarse(task, hours) and _is_near(context, task)]


def _is_near(context: Context, task: Task) -> bool:
    return context.timeline.horizon(task, context.now) == context.config.calendar.names[0]


def _decompose(context: Context, options: DecomposeOptions, host: Task) -> Output:
    new_goal = one_line(options.goal)
    for child in host.children:
        if new_goal and child.name == new_goal:  # it has been added before
            host = child
            new_goal = ""
            break

    has_begun = not new_goal and (host.open_below or host.is_closed or records.is_goal(host))
    if has_begun:
        follows_a_method = records.VERSION in host.properties and host.tasks_below and host.is_open
        if options.method and follows_a_method:
            return _change_method(context, options, host)
        decides_it = records.is_undecided(host) and options.is_steered
        if not options.again and not decides_it:
            return _carry_on(context, host)
    deadline = options.deadline or due_on(context, host)
    return _add_steps(context, options, _Target(host, new_goal, deadline))


def _change_method(context: Context, options: DecomposeOptions, host: Task) -> Output:
    repair = Repair(context, host)
    proposal = repair.next_method(host, options.method, options.given)
    if proposal:
        yield proposal
    else:
        yield from repair.findings


def _carry_on(context: Context, host: Task) -> Output:
    """For a task that has steps already: go on by what they found out, or say why not."""
    results = list(advance(context, host))
    if results:
        yield from results
    elif records.is_undecided(host):
        yield finding("not-decomposed", host, "it waits for what its tasks find out")
    else:
        advice = "it has steps or is closed; --again adds more, `replan` revises them"
        yield finding("not-decomposed", host, advice)


def _add_steps(context: Context, options: DecomposeOptions, target: _Target) -> Output:
    host = target.host
    planned = _plan_by_rule(context, options, target)
    yield from planned.findings
    actor: Actor = "rule"
    if not (planned.filling or planned.stopped) and options.allows_model:
        found = _from_model_or_text(context, options, target)
        if found.steps:
            planned.filling = TaskContents(found.steps, {})
            planned.source = found.source
            planned.from_own_list = found.from_own_list
            actor = found.actor
    if not planned.filling:
        if not planned.stopped:
            yield finding("not-decomposed", host, _advice(context, options, target))
        return

    steps = planned.filling.steps
    settles_a_question = not target.new_goal and records.is_undecided(host)
    if planned.guarantee and not steps and not settles_a_question:
        yield finding("not-decomposed", host, f"there is nothing to do for it, by {planned.source}")
        return
    if operations := _operations(options, target, planned):
        yield propose(
            "decompose",
            host,
            _reason(target, planned, steps),
            operations,
            actor=actor,
            basis=repr(steps),
            evidence=planned.evidence,
            options={name: context.options.get(name) for name in _KEPT_FOR_REVISION},
        )


def _operations(
    options: DecomposeOptions, target: _Target, planned: PlannedSteps
) -> list[AnyOperation]:
    assert planned.filling
    host = target.host
    steps, properties, tags = planned.filling
    if target.new_goal:
        goal = Step(
            target.new_goal,
            deadline=options.deadline,
            tags=tags if host.level else (*tags, "plan"),
            properties=properties | options.given,
            steps=steps,
        )
        return [AddTasks(ref(host, "subtree" if host.level else "nothing"), (goal,))]
    if not host.level:
        return [AddTasks(ref(host, "nothing"), steps)]

    operations: list[AnyOperation] = []
    for name, value in options.given.items():
        if host.properties.get(name) != value:
            operations.append(SetProperty(ref(host), name, value))
    if planned.guarantee and options.deadline and not host.day("DEADLINE"):
        operations.append(SetDate(ref(host), "DEADLINE", options.deadline))
    for operation in planned.operations(host):
        if isinstance(operation, AddTasks) and planned.from_own_list:
            operation = msgspec.structs.replace(operation, from_checklist=True)
        operations.append(operation)
    return operations


def _reason(target: _Target, planned: PlannedSteps, steps: tuple[Step, ...]) -> str:
    # A method's plan is counted by its leaves, any other by its first level.
    count = len(steps)
    if planned.guarantee:
        count = sum(not step.steps for step in every_step(steps))
    reason = counted(count, "step")
    if target.new_goal:
        reason += f" for {target.new_goal!r}"
    reason += f", from {planned.source}"
    if planned.guarantee:
        reason += f"; {planned.guarantee}"
    return reason


def _plan_by_rule(context: Context, options: DecomposeOptions, target: _Target) -> PlannedSteps:
    """Try methods, cases and search, unless a document or feedback says where to look instead."""
    host = target.host
    if options.using == "model" or options.document or (options.feedback and context.model):
        return PlannedSteps()
    if not (target.new_goal or host.level):
        return PlannedSteps()
    # Steps that the task lists itself are nearer to it than a past case, or than a method of ours.
    lists_steps = not target.new_goal and not options.is_steered and bool(listed_steps(host.body))
    sources = list(SOURCES)
    if options.using:
        sources = [options.using]
    elif options.case:
        sources = ["case"]
    elif lists_steps:
        sources.remove("case")
    request = GoalRequest(
        host,
        new_goal=target.new_goal,
        deadline=target.deadline,
        using=sources,
        shipped=not lists_steps,
        given=options.given,
        chosen=options.method,
        case=options.case,
        may_order=bool(target.new_goal) or not host.open_below,
    )
    return Planner(context, request).find()


def _from_model_or_text(
    context: Context, options: DecomposeOptions, target: _Target
) -> _FoundSteps:
    host = target.host
    # The model leaves its large steps coarse, so on those the user has asked for it already.
    was_asked = not context.events or host.has_tag(COARSE_TAG)
    if context.model and was_asked:
        steps = steps_by_model(context, host, target.new_goal, target.deadline)
        if steps:
            return _FoundSteps(steps, "the model", "model")
    if options.document:
        is_markdown = options.document.lstrip().startswith("# ")
        steps = listed_steps(options.document, stars_are_headings=not is_markdown)
        if len(steps) == 1 and steps[0].steps:  # the one heading is the document's title
            steps = steps[0].steps
        return _FoundSteps(steps, "the document's outline")
    if not target.new_goal:
        steps = listed_steps(host.body)
        present = {child.name for child in host.children}
        if steps and present.isdisjoint(step.title for step in steps):
            return _FoundSteps(steps, "the list in its notes", from_own_list=True)
    if context.events:
        first = Step(f"Work out the steps of {host.name}", "0:30", "Each step takes a day or less")
        return _FoundSteps((first,), "the rule that a task this near needs a first step")
    return _FoundSteps()


def _advice(context: Context, options: DecomposeOptions, target: _Target) -> str:
    library = library_for(target.host.file, context.config)
    if near := near_match_advice(library, target.new_goal or target.host.name, options.given):
        return f"no method fits it exactly; {near}"
    if not options.allows_model:
        return f"no {options.using} gives it steps"
    if context.model:
        return "the model gave no usable steps"
    return (
        "no method or past case fits; write a method, list its steps, or name a model with --model"
    )
