"""Break a task, a sentence or a document into steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import msgspec

from orgagent.api import (
    AddTasks,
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
from orgagent.change.operations.add_tasks import every_step
from orgagent.change.proposal import AnyOperation
from orgagent.htn import records
from orgagent.htn.to_tasks import Filling
from orgagent.plan.context import SMALLEST_BUDGET, briefing
from orgagent.plan.durations import COARSE_TAG, effort_of, is_coarse
from orgagent.skills.decompose.from_text import listed_steps
from orgagent.skills.decompose.without_model import SOURCES, Planner, Way, Wish, due_on
from orgagent.skills.follow import follow
from orgagent.skills.replan.without_model import Repair
from orgagent.skills.shared.model_steps import TakenTitle, check_steps, read_steps, steps_fields
from orgagent.text.tokens import clip, count_tokens
from orgagent.text.words import counted

_DEEPEST = 3
_EXPANDED_AT_A_LEVEL = 2
_GRAIN = ((730, "years"), (180, "quarters"), (60, "months"), (21, "weeks"))


@dataclass(frozen=True)
class Decomposition:
    host: Task
    path: tuple[str, ...]  # the titles of the steps on the way that do not exist yet
    deadline: date | None
    beside: tuple[str, ...] = ()


def run(context: Context) -> Output:
    if context.events:
        hosts = [event.task for event in context.events]
    elif context.options.get("goal") or context.options.get("document"):
        hosts = list(context.scope)
    else:
        hours = context.config.hours_per_day
        named = [root for root in context.scope if root.level]
        hosts = named or [
            task for task in context.tasks() if is_coarse(task, hours) and _is_near(context, task)
        ]
    for items in context.each(lambda host: list(_decompose(context, host)), hosts):
        yield from items


def _is_near(context: Context, task: Task) -> bool:
    return context.timeline.horizon(task, context.now) == context.config.calendar.names[0]


def _decompose(context: Context, host: Task) -> Output:
    goal: str = " ".join((context.options.get("goal") or "").split()).rstrip(".")
    if goal and (there := next((child for child in host.children if child.name == goal), None)):
        host, goal = there, ""
    options = context.options
    begun = not goal and (host.open_below or host.is_closed or records.is_goal(host))
    if (
        begun
        and options.get("method")
        and records.VERSION in host.properties
        and host.tasks_below
        and host.is_open
    ):
        repair = Repair(context, host)
        change = repair.next_method(host, options["method"], options.get("given") or {})
        yield from [change] if change else repair.findings
        return
    if (
        begun
        and not options.get("again")
        and not (records.is_undecided(host) and _is_steered(context))
    ):
        advice = "it has steps or is closed; --again adds more, `replan` revises them"
        waiting = records.is_undecided(host) and "it waits for what its tasks find out"
        yield from list(follow(context, host)) or [
            finding("not-decomposed", host, waiting or advice)
        ]
        return
    deadline = options.get("deadline") or due_on(context, host)
    job = Decomposition(
        host, (goal,) if goal else (), date.fromisoformat(str(deadline)) if deadline else None
    )
    way, actor = _known(context, job, goal), "rule"
    yield from way.findings
    if not (way.filling or way.stopped) and options.get("using") in (None, "model"):
        steps, way.source, actor = _steps(context, job)
        way.filling = Filling(steps, {}) if steps else None
    if not way.filling:
        yield from [] if way.stopped else [finding("not-decomposed", host, _advice(context))]
        return
    steps, properties, tags = way.filling
    if way.promise and not steps and (goal or not records.is_undecided(host)):
        yield finding("not-decomposed", host, f"there is nothing to do for it, by {way.source}")
        return
    count = sum(not step.steps for step in every_step(steps)) if way.promise else len(steps)
    given = options.get("given") or {}
    operations: list[AnyOperation]
    if goal:
        stated = job.deadline if options.get("deadline") else None
        tags = (*tags, *(() if host.level else ("plan",)))
        top = Step(goal, deadline=stated, tags=tags, properties=properties | given, steps=steps)
        operations = [AddTasks(ref(host, "subtree" if host.level else "nothing"), (top,))]
    elif not host.level:
        operations = [AddTasks(ref(host, "nothing"), steps)]
    else:
        operations = [
            SetProperty(ref(host), n, value)
            for n, value in given.items()
            if host.properties.get(n) != value
        ]
        if way.promise and options.get("deadline") and not host.day("DEADLINE"):
            operations.append(SetDate(ref(host), "DEADLINE", job.deadline))
        operations += way.operations(host)
    if not operations:
        return
    reason = f"{counted(count, 'step')}{f' for {goal!r}' if goal else ''}, from {way.source}"
    yield propose(
        "decompose",
        host,
        "; ".join(filter(None, [reason, way.promise])),
        operations,
        actor=actor,
        basis=repr(steps),
        evidence=way.evidence,
        options={
            name: options.get(name)
            for name in ("goal", "document", "deadline", "feedback", "again", "using")
        },
    )


def _is_steered(context: Context) -> bool:
    return any(context.options.get(name) for name in ("method", "given", "case", "using"))


def _known(context: Context, job: Decomposition, goal: str) -> Way:
    """A document, or feedback for the model, says where the steps are to come from."""
    options, host = context.options, job.host
    using = options.get("using") or ("case" if options.get("case") else None)
    if using == "model" or options.get("document") or (options.get("feedback") and context.model):
        return Way()
    if not (goal or host.level):
        return Way()
    # Steps that the task lists itself are nearer to it than a past case, or than a method of ours.
    listed = not goal and not _is_steered(context) and bool(listed_steps(host.body))
    sources = (
        [using] if using else [source for source in SOURCES if not (listed and source == "case")]
    )
    given, chosen = options.get("given") or {}, options.get("method") or ()
    wish = Wish(
        host, goal, job.deadline, sources, not listed, given, chosen, options.get("case") or ""
    )
    wish = replace(wish, own_order=bool(goal) or not host.open_below)
    return Planner(context, wish).find()


def _advice(context: Context) -> str:
    if (using := context.options.get("using")) not in (None, "model"):
        return f"no {using} gives it steps"
    if context.model:
        return "the model gave no usable steps"
    return (
        "no method or past case fits; write a method, list its steps, or name a model with --model"
    )


def _steps(context: Context, job: Decomposition) -> tuple[tuple[Step, ...], str, str]:
    """The steps, where they came from, and who made them."""
    # The model leaves its large steps coarse, so on those the user has asked for it already.
    asked = not context.events or job.host.has_tag(COARSE_TAG)
    if context.model and asked and (steps := _from_model(context, job)):
        return steps, "the model", "model"
    if document := context.options.get("document"):
        steps = listed_steps(document, stars_are_headings=not document.lstrip().startswith("# "))
        return (
            steps[0].steps if len(steps) == 1 and steps[0].steps else steps,
            "the document's outline",
            "rule",
        )
    present = {child.name for child in job.host.children}
    if (
        not job.path
        and (steps := listed_steps(job.host.body))
        and present.isdisjoint(s.title for s in steps)
    ):
        return steps, "the list in its notes", "rule"
    if context.events:
        step = Step(
            f"Work out the steps of {job.host.name}", "0:30", "Each step takes a day or less"
        )
        return (step,), "the rule that a task this near needs a first step", "rule"
    return (), "", "rule"


def _from_model(context: Context, job: Decomposition) -> tuple[Step, ...]:
    public = context.public()
    host = public.forest.own(job.host)
    return () if host.is_placeholder else _ask(public, replace(job, host=host))


def _ask(context: Context, job: Decomposition) -> tuple[Step, ...]:
    dated = bool(job.deadline and job.deadline > context.today)
    reply_type: Any = msgspec.defstruct("Steps", steps_fields(2, dated))
    above = [*(node.name for node in job.host.lineage() if node.level), *job.path]
    taken = [TakenTitle(title, "only restates the goal") for title in above]
    taken += [
        TakenTitle(title, "is in the plan already")
        for title in (*job.beside, *_neighbours(job.host))
    ]

    def ask(earlier: Sequence[Step], wishes: Sequence[str]) -> tuple[Step, ...]:
        text = _question(context, job, earlier, wishes, context.room(reply_type))
        reply = context.ask(
            job.host, text, reply_type, lambda r: check_steps(r, context.today, job.deadline, taken)
        )
        return read_steps(reply, context.today) if reply else ()

    # Earlier rounds come from the cache, so each wish is answered with the steps that the user saw.
    feedback = context.options.get("feedback") or ()
    first_level = not job.beside
    steps = ask((), () if first_level else feedback)
    for count in range(1, len(feedback) + 1) if first_level else ():
        steps = ask(steps, feedback[:count])
    return _expanded(context, job, steps)


def _neighbours(host: Task) -> list[str]:
    near = [*host.children, *(host.parent.children if host.parent else ())]
    return [task.name for task in near if task is not host and task.status]


def _expanded(context: Context, job: Decomposition, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Detail the large steps that come first. The other large ones stay coarse until they come near."""
    day = context.config.hours_per_day * 60
    large = [
        step for step in steps if (effort_of(step.effort, context.config.hours_per_day) or 0) > day
    ]
    earliest = min((step.deadline for step in steps if step.deadline), default=None)
    first = [step for step in large if not step.after and step.deadline in (None, earliest)][
        :_EXPANDED_AT_A_LEVEL
    ]

    def expand(step: Step) -> Step:
        if step not in large:
            return step
        beside = (*job.beside, *(other.title for other in steps if other is not step))
        inner = replace(
            job, path=(*job.path, step.title), deadline=step.deadline or job.deadline, beside=beside
        )
        below = _ask(context, inner) if step in first and len(inner.path) < _DEEPEST else ()
        tags = ("milestone",) * bool(step.deadline) + (COARSE_TAG,) * (not below)
        return msgspec.structs.replace(
            step, steps=below, tags=tags, effort="" if below else step.effort
        )

    return tuple(context.each(expand, steps))


def _question(
    context: Context, job: Decomposition, earlier: Sequence[Step], wishes: Sequence[str], room: int
) -> str:
    lines = ["## Request", f"Break down: {clip(' > '.join(job.path) or job.host.name, 120)}"]
    if job.beside:
        lines.append(clip(f"Other steps already cover: {'; '.join(job.beside)}", 200))
    if job.deadline and (days := (job.deadline - context.today).days) > 0:
        grain = next(
            (
                f" Make the steps milestones, some {unit} apart."
                for least, unit in _GRAIN
                if days > least
            ),
            "",
        )
        lines.append(f"It is due in {days} days.{grain}")
    if earlier:
        lines.append(clip(f"You proposed: {'; '.join(step.title for step in earlier)}", 200))
    lines += [f"The owner asks: {clip(wish, 80)}" for wish in wishes]
    request = "\n".join(lines)
    room -= count_tokens(request) + 20
    document = ""
    if text := context.options.get("document"):
        shown = clip(text, max(room * 2 // 3, 1))
        if shown != text:
            shown = _digest_of(text, room * 2 // 3)
            context.warnings.append(
                "the model saw only the start of each paragraph; raise `context_tokens` for more"
            )
        document = f"## Document\n{shown}\n\n"
    plan = briefing(
        context.forest, job.host, max(room - count_tokens(document), SMALLEST_BUDGET)
    ).text
    return f"{plan}\n{document}{request}"


def _digest_of(text: str, room: int) -> str:
    """Some of every paragraph, so that the end of a long document is not lost."""
    paragraphs = [paragraph for paragraph in text.split("\n\n") if paragraph.strip()]
    share = max(room // len(paragraphs) - 1, 8)
    stride = -(-len(paragraphs) * (share + 1) // max(room, 1))
    return clip("\n".join(clip(paragraph, share) for paragraph in paragraphs[::stride]), room)
