"""Ask a model for new steps: the fields of its reply, and the checks that make the steps usable."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from orgagent.api import ModelError, Step
from orgagent.api.text import normalised, similarity, title_words
from orgagent.skills.shared.prompts import list_field, one_line, text_field

MOST_STEPS = 7
_SAME_TITLE = 0.75  # the share of words in common at which two titles are one task
_LONG_CHAIN = 4  # so many steps in strict sequence need a reason
_WORDS_IN_A_REASON = 3
Effort = Literal["0:15", "0:30", "1:00", "2:00", "4:00", "1d", "2d", "1w", "2w", "1m", "3m", "1y"]


class TakenTitle(NamedTuple):
    """A title that no new step may repeat."""

    title: str
    objection: str  # what the model is told of a step that does


# It has no docstring, since that would go to the model in the schema.
class ShortStep(msgspec.Struct):
    title: Annotated[str, msgspec.Meta(min_length=3, max_length=80)]
    # No months, which a small model takes for minutes.
    effort: Literal["0:15", "0:30", "1:00", "2:00", "4:00", "1d", "2d", "1w"]


def steps_fields(least: int, dated: bool, most: int = MOST_STEPS) -> list[tuple[str, Any]]:
    """Return the fields of a reply that holds at least `least` steps, with dates or without."""
    number: Any = Annotated[int, msgspec.Meta(ge=1, le=most)]
    fields = [
        ("title", text_field(3, 80, "starts with a verb")),
        ("effort", Effort),
        ("done_when", text_field(3, 120, "something that can be checked")),
        ("after", list_field(number, 0, 3, "the steps that must be done first, numbered from 1")),
    ]
    if dated:
        days = msgspec.Meta(ge=0, le=9999, description="days from today; 0 for no date")
        fields.append(("due_in_days", Annotated[int, days]))
    step = msgspec.defstruct("Step", fields)
    reason = text_field(0, 100, "empty, unless every step must wait for the one before")
    return [("steps", list_field(step, least, most)), ("why_one_by_one", reason)]


def short_steps_fields(least: int, most: int) -> list[tuple[str, Any]]:
    """Return the fields for a small model, which gives only each step's title and effort."""
    return [("steps", list_field(ShortStep, least, most))]


def alike(first: str, second: str) -> bool:
    """Whether two titles name one task. Titles with numbers must be the same: "Part 1" is not 2."""
    first_words = title_words(first)
    second_words = title_words(second)
    has_number = any(character.isdigit() for character in first + second)
    if has_number or not (first_words and second_words):
        return normalised(first) == normalised(second)
    return similarity(first_words, second_words) >= _SAME_TITLE


def read_steps(reply: Any, today: date) -> tuple[Step, ...]:
    """Turn a reply with `steps_fields` into steps."""
    steps = []
    for said in reply.steps:
        days = getattr(said, "due_in_days", 0)
        step = Step(
            title=one_line(said.title),
            effort=said.effort,
            done_when=getattr(said, "done_when", ""),
            deadline=today + timedelta(days) if days else None,
            after=tuple(dict.fromkeys(getattr(said, "after", ()))),
        )
        steps.append(step)
    return tuple(steps)


def check_steps(
    reply: Any, today: date, deadline: date | None, taken: Iterable[TakenTitle]
) -> None:
    """Raise ModelError, in words for the model, if the reply's steps would make a bad plan."""
    steps = read_steps(reply, today)
    for title, objection in taken:
        for step in steps:
            if alike(step.title, title):
                raise ModelError(f'"{step.title}" {objection}')
    for index, step in enumerate(steps):
        if not any(character.isalpha() for character in step.title):
            raise ModelError(f"step {index + 1} has no title")
        if any(alike(step.title, other.title) for other in steps[:index]):
            raise ModelError(f'"{step.title}" comes twice')
        if any(number > len(steps) for number in step.after):
            raise ModelError(f'"{step.title}" waits for a step that does not exist')
        _check_date(step, steps, today, deadline)
    _check_order(steps, getattr(reply, "why_one_by_one", ""))


def _check_date(step: Step, steps: Sequence[Step], today: date, deadline: date | None) -> None:
    if not step.deadline:
        return
    if deadline and step.deadline > deadline:
        days = (deadline - today).days
        raise ModelError(f'"{step.title}" is due after the goal, which has {days} days')
    for number in step.after:
        if (steps[number - 1].deadline or today) > step.deadline:
            raise ModelError(f'"{step.title}" is due before a step that it waits for')


def _check_order(steps: Sequence[Step], reason: str) -> None:
    """Refuse a cycle, and a strict sequence that the model gives no reason for."""
    waits = {number: step.after for number, step in enumerate(steps, 1)}
    try:
        TopologicalSorter(waits).prepare()
    except CycleError:
        raise ModelError("the steps wait for each other in a cycle") from None
    is_chain = all(previous in step.after for previous, step in enumerate(steps[1:], 1))
    if is_chain and len(steps) >= _LONG_CHAIN and len(reason.split()) < _WORDS_IN_A_REASON:
        raise ModelError(
            "each step waits for the one before; keep only the waits that are real, or say why"
        )
