"""Steps from a model, held to what makes a plan usable."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

import msgspec

from orgagent.api import ModelError, Step
from orgagent.plan.durations import title_words

MOST_STEPS = 7
_SAME = 0.75  # the share of words in common at which two titles are one task
_LONG_CHAIN = 4
Effort = Literal["0:15", "0:30", "1:00", "2:00", "4:00", "1d", "2d", "1w", "2w", "1m", "3m", "1y"]


def text_field(least: int, most: int, description: str) -> Any:
    return Annotated[str, msgspec.Meta(min_length=least, max_length=most, description=description)]


def list_field(item: Any, least: int, most: int, description: str | None = None) -> Any:
    return Annotated[
        list[item], msgspec.Meta(min_length=least, max_length=most, description=description)
    ]


def steps_fields(least: int, dated: bool) -> list[tuple[str, Any]]:
    number: Any = Annotated[int, msgspec.Meta(ge=1, le=MOST_STEPS)]
    fields = [
        ("title", text_field(3, 80, "starts with a verb")),
        ("effort", Effort),
        ("done_when", text_field(3, 120, "something that can be checked")),
        ("after", list_field(number, 0, 3, "the steps that must be done first, numbered from 1")),
    ]
    days: Any = Annotated[
        int, msgspec.Meta(ge=0, le=9999, description="days from today; 0 for no date")
    ]
    step = msgspec.defstruct("Step", fields + [("due_in_days", days)] * dated)
    return [
        ("steps", list_field(step, least, MOST_STEPS)),
        (
            "why_one_by_one",
            text_field(0, 100, "empty, unless every step must wait for the one before"),
        ),
    ]


def alike(first: str, second: str) -> bool:
    ours, theirs = title_words(first), title_words(second)
    numbers = [
        [word for word in title.split() if len(word) < 3 or not word.isalpha()]
        for title in (first, second)
    ]
    if not (ours and theirs) or any(
        char.isdigit() for word in numbers[0] + numbers[1] for char in word
    ):
        return first.casefold().split() == second.casefold().split()
    return len(ours & theirs) >= _SAME * len(ours | theirs)


def read_steps(reply: Any, today: date) -> tuple[Step, ...]:
    return tuple(
        Step(
            " ".join(step.title.split()).rstrip("."),
            step.effort,
            step.done_when,
            today + timedelta(days) if (days := getattr(step, "due_in_days", 0)) else None,
            after=tuple(dict.fromkeys(step.after)),
        )
        for step in reply.steps
    )


def check_steps(
    reply: Any, today: date, deadline: date | None, taken: Iterable[tuple[str, str]]
) -> None:
    """`taken` holds titles that no step may repeat, each with why."""
    steps = read_steps(reply, today)
    for title, why in taken:
        if same := next((step for step in steps if alike(step.title, title)), None):
            raise ModelError(f'"{same.title}" {why}')
    for number, step in enumerate(steps):
        if not any(character.isalpha() for character in step.title):
            raise ModelError(f"step {number + 1} has no title")
        if any(alike(step.title, other.title) for other in steps[:number]):
            raise ModelError(f'"{step.title}" comes twice')
        if any(other > len(steps) for other in step.after):
            raise ModelError(f'"{step.title}" waits for a step that does not exist')
        if step.deadline and deadline and step.deadline > deadline:
            raise ModelError(
                f'"{step.title}" is due after the goal, which has {(deadline - today).days} days'
            )
        if step.deadline and any(
            (steps[other - 1].deadline or today) > step.deadline for other in step.after
        ):
            raise ModelError(f'"{step.title}" is due before a step that it waits for')
    _check_order(steps, reply.why_one_by_one)


def _check_order(steps: Sequence[Step], excuse: str) -> None:
    try:
        TopologicalSorter({number: step.after for number, step in enumerate(steps, 1)}).prepare()
    except CycleError:
        raise ModelError("the steps wait for each other in a cycle") from None
    chained = all(number in step.after for number, step in enumerate(steps[1:], 1))
    if chained and len(steps) >= _LONG_CHAIN and len(excuse.split()) < 3:
        raise ModelError(
            "each step waits for the one before; keep only the waits that are real, or say why"
        )
