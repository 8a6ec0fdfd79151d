"""Ask a small model for a goal's steps: only titles and efforts, from the goal's own words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from orgagent.api import Context, ModelError, Step, Task
from orgagent.api.questions import Example
from orgagent.api.text import clip
from orgagent.skills.shared.model_steps import (
    ShortStep,
    TakenTitle,
    alike,
    read_steps,
    short_steps_fields,
)

_FEWEST_STEPS = 3
_MOST_STEPS = 5  # a small model fills whatever room it has
_TITLE_TOKENS = 40
_NOTES_TOKENS = 200
_DOCUMENT_TOKENS = 1500
_INSTRUCTIONS = """\
Break the goal into at most five steps, in the order of doing. The last step finishes the goal. \
Each title is a short, concrete action, in the language of the goal. Cover what the notes mention. \
Effort is the working time of the step."""
_LIMITS = (
    "a small model gives rough steps, often in English, with no dependencies or DONE_WHEN; "
    "read them before you accept them"
)


class _Steps(msgspec.Struct):
    steps: list[ShortStep]


# All in English: after one in another language, some English goals get steps in that language.
_EXAMPLES = (
    Example(
        "Goal: get a dog licence\nNotes: she isn't chipped yet",
        _Steps(
            [
                ShortStep("Have the vet chip the dog", "1:00"),
                ShortStep("Copy the vaccination record", "0:15"),
                ShortStep("Send the form and the fee", "0:30"),
            ]
        ),
    ),
    Example(
        "Goal: paper the hallway",
        _Steps(
            [
                ShortStep("Buy wallpaper and paste", "1:00"),
                ShortStep("Strip the walls and fill holes", "2:00"),
                ShortStep("Hang the paper", "4:00"),
                ShortStep("Trim the edges and clear up", "0:15"),
            ]
        ),
    ),
)


class ShortRequest(NamedTuple):
    """What a small model is told of the goal."""

    host: Task
    new_goal: str  # empty if the host is the goal
    document: str
    feedback: Sequence[str]
    step_count: int | None  # how many steps the user wants


def short_steps(
    context: Context, request: ShortRequest, taken: Sequence[TakenTitle]
) -> tuple[Step, ...]:
    """Return the model's steps. One that repeats something is left out, which spares a new call."""
    fields = short_steps_fields(
        request.step_count or _FEWEST_STEPS, request.step_count or _MOST_STEPS
    )
    reply_type: Any = msgspec.defstruct("Steps", fields)

    def new_steps(reply: Any) -> tuple[Step, ...]:
        titles = [each.title for each in taken]
        steps = []
        for step in read_steps(reply, context.today):
            is_repeated = any(alike(step.title, title) for title in titles)
            if any(map(str.isalpha, step.title)) and not is_repeated:
                steps.append(step)
                titles.append(step.title)
        return tuple(steps)

    def check(reply: Any) -> None:
        if len(new_steps(reply)) < (request.step_count or 2):
            raise ModelError("the steps repeat the goal, the plan or each other")

    reply = context.ask(
        request.host,
        _question(request),
        reply_type,
        check,
        instructions=_INSTRUCTIONS,
        examples=_EXAMPLES,
    )
    if reply is None:
        return ()
    context.caution(_LIMITS)
    return new_steps(reply)


def _question(request: ShortRequest) -> str:
    host = request.host
    above = host if request.new_goal else host.parent
    notes = "" if request.new_goal else " ".join(host.prose.paragraphs)
    present = [] if request.new_goal else [child.name for child in host.children]
    parts = {
        "Goal": clip(request.new_goal or host.name, _TITLE_TOKENS),
        "Part of": clip(" > ".join(above.path), _TITLE_TOKENS) if above else "",
        "Notes": clip(notes, _NOTES_TOKENS),
        "Done when": ""
        if request.new_goal
        else clip(host.properties.get("DONE_WHEN", ""), _TITLE_TOKENS),
        "Already planned": clip("; ".join(present), _NOTES_TOKENS),
        "Document": clip(request.document, _DOCUMENT_TOKENS),
        "The owner asks": clip("; ".join(request.feedback), _NOTES_TOKENS),
        "Number of steps": str(request.step_count or ""),
    }
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)
