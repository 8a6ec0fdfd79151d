"""Have a model break a goal down, in detail for what comes first and coarsely for the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import msgspec

from orgagent.api import Context, Step, Task
from orgagent.api.plan import SMALLEST_BUDGET, briefing
from orgagent.api.text import clip, count_tokens
from orgagent.plan.durations import COARSE_TAG, effort_of
from orgagent.skills.decompose.options import DecomposeOptions
from orgagent.skills.decompose.with_small_model import ShortRequest, short_steps
from orgagent.skills.shared.model_steps import (
    MOST_STEPS,
    TakenTitle,
    check_steps,
    read_steps,
    steps_fields,
)

_DEEPEST = 3
_EXPANDED_AT_A_LEVEL = 2
# How far apart milestones should be, for a goal that is due in more than so many days.
_SPACING = {730: "years", 180: "quarters", 60: "months", 21: "weeks"}
_HEADING_TOKENS = 20  # for the headings between the parts of a question
_FEWEST_PARAGRAPH_TOKENS = 8


@dataclass(frozen=True)
class _Subgoal:
    """What one question is about: the host, or a step under it that is not written yet."""

    host: Task
    path: tuple[str, ...]  # the titles on the way down from the host
    deadline: date | None
    beside: tuple[str, ...] = ()  # the titles of the other new steps
    count: int | None = None  # how many steps the user wants


def steps_by_model(
    context: Context, host: Task, new_goal: str, deadline: date | None, count: int | None = None
) -> tuple[Step, ...]:
    """Ask for the steps of the host, or of a new goal under it. A private one gets none.

    `count` is how many steps the user wants, if they have said.
    """
    public = context.public()
    host = public.forest.own(host)
    if host.is_placeholder:
        return ()
    path = (new_goal,) if new_goal else ()
    goal = _Subgoal(host, path, deadline, count=count)
    if public.has_small_model:
        return _ask_briefly(public, goal)
    return _ask(public, goal)


def _ask_briefly(context: Context, goal: _Subgoal) -> tuple[Step, ...]:
    """Ask a small model once. Its large steps stay coarse, to be broken down when they are near."""
    options = context.options_as(DecomposeOptions)
    request = ShortRequest(
        goal.host, "".join(goal.path), options.document, options.feedback, goal.count
    )
    steps = []
    for step in short_steps(context, request, _taken_titles(goal)):
        tags = (COARSE_TAG,) if _is_large(context, step) else ()
        steps.append(msgspec.structs.replace(step, tags=tags))
    return tuple(steps)


def _is_large(context: Context, step: Step) -> bool:
    hours = context.config.hours_per_day
    return (effort_of(step.effort, hours) or 0) > hours * 60


def _ask(context: Context, goal: _Subgoal) -> tuple[Step, ...]:
    is_dated = bool(goal.deadline and goal.deadline > context.today)
    fields = steps_fields(goal.count or 2, is_dated, goal.count or MOST_STEPS)
    reply_type: Any = msgspec.defstruct("Steps", fields)
    taken = _taken_titles(goal)

    def check(reply: Any) -> None:
        check_steps(reply, context.today, goal.deadline, taken)

    def ask(earlier: Sequence[Step], feedback: Sequence[str]) -> tuple[Step, ...]:
        request = _request(context, goal, earlier, feedback)
        question = _question(context, goal.host, request, context.room(reply_type))
        reply = context.ask(goal.host, question, reply_type, check)
        return read_steps(reply, context.today) if reply else ()

    feedback = context.options_as(DecomposeOptions).feedback
    if goal.beside:
        steps = ask((), feedback)
    else:
        # Earlier rounds come from the cache, so each comment meets the steps that the user saw.
        steps = ()
        for rounds in range(len(feedback) + 1):
            steps = ask(steps, feedback[:rounds])
    return _expanded(context, goal, steps)


def _taken_titles(goal: _Subgoal) -> list[TakenTitle]:
    host = goal.host
    above = [node.name for node in host.lineage() if node.level]
    siblings = host.parent.children if host.parent else ()
    near = [task.name for task in (*host.children, *siblings) if task is not host and task.status]
    taken = [TakenTitle(title, "only restates the goal") for title in (*above, *goal.path)]
    taken += [TakenTitle(title, "is in the plan already") for title in (*goal.beside, *near)]
    return taken


def _expanded(context: Context, goal: _Subgoal, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Detail the large steps that come first. The others stay coarse until they come near."""
    large = [step for step in steps if _is_large(context, step)]
    earliest = min((step.deadline for step in steps if step.deadline), default=None)
    startable = [step for step in large if not step.after and step.deadline in (None, earliest)]
    to_detail = startable[:_EXPANDED_AT_A_LEVEL]

    def expand(step: Step) -> Step:
        if step not in large:
            return step
        others = [other.title for other in steps if other is not step]
        inner = replace(
            goal,
            path=(*goal.path, step.title),
            deadline=step.deadline or goal.deadline,
            beside=(*goal.beside, *others),
            count=None,
        )
        below: tuple[Step, ...] = ()
        if step in to_detail and len(inner.path) < _DEEPEST:
            below = _ask(context, inner)
        tags = ("milestone",) if step.deadline else ()
        if below:
            return msgspec.structs.replace(step, steps=below, tags=tags, effort="")
        return msgspec.structs.replace(step, tags=(*tags, COARSE_TAG))

    return tuple(context.each(expand, steps))


def _request(
    context: Context, goal: _Subgoal, earlier: Sequence[Step], feedback: Sequence[str]
) -> str:
    title = " > ".join(goal.path) or goal.host.name
    lines = ["## Request", f"Break down: {clip(title, 120)}"]
    if goal.count:
        lines.append(f"Give exactly {goal.count} steps.")
    if goal.beside:
        lines.append(clip(f"Other steps already cover: {'; '.join(goal.beside)}", 200))
    if goal.deadline and goal.deadline > context.today:
        lines.append(_time_left((goal.deadline - context.today).days))
    if earlier:
        titles = "; ".join(step.title for step in earlier)
        lines.append(clip(f"You proposed: {titles}", 200))
    for comment in feedback:
        lines.append(f"The owner asks: {clip(comment, 80)}")
    return "\n".join(lines)


def _time_left(days: int) -> str:
    for least, unit in _SPACING.items():
        if days > least:
            return f"It is due in {days} days. Make the steps milestones, some {unit} apart."
    return f"It is due in {days} days."


def _question(context: Context, host: Task, request: str, room: int) -> str:
    """Put the plan and the document before the request. The document may fill two thirds."""
    room -= count_tokens(request) + _HEADING_TOKENS
    document = ""
    if text := context.options_as(DecomposeOptions).document:
        share = room * 2 // 3
        if clip(text, max(share, 1)) != text:
            text = _paragraph_starts(text, share)
            context.warnings.append(
                "the model saw only the start of each paragraph; raise `context_tokens` for more"
            )
        document = f"## Document\n{text}\n\n"
    budget = max(room - count_tokens(document), SMALLEST_BUDGET)
    return f"{briefing(context.forest, host, budget).text}\n{document}{request}"


def _paragraph_starts(text: str, room: int) -> str:
    """Take some of every paragraph, or of every few, so that a long document's end is not lost."""
    paragraphs = [paragraph for paragraph in text.split("\n\n") if paragraph.strip()]
    share = max(room // len(paragraphs) - 1, _FEWEST_PARAGRAPH_TOKENS)
    stride = math.ceil(len(paragraphs) * (share + 1) / max(room, 1))
    starts = [clip(paragraph, share) for paragraph in paragraphs[::stride]]
    return clip("\n".join(starts), room)
