"""What the model halves of the skills share."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from orgagent.api import ModelError, Task
from orgagent.text.tokens import count_tokens

Item = TypeVar("Item")

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_STEM = 5
_SHORTEST_QUOTE = 8
ITEMS_IN_A_PART = 30


def words(text: str, shortest: int = 4) -> set[str]:
    """The words that carry meaning, cut short so that their endings do not matter."""
    return {
        word[:_STEM]
        for word in _WORD.findall(text.casefold())
        if len(word) >= shortest or not word.isascii()
    }


def in_parts(
    items: Sequence[Item], describe: Callable[[Item], str], header: str, room: int
) -> Iterator[list[tuple[Item, str]]]:
    """Split items, with their descriptions, into runs that fit beside the header."""
    part: list[tuple[Item, str]] = []
    used = overhead = count_tokens(header)
    for item in items:
        text = describe(item)
        if part and (used + count_tokens(text) > room or len(part) == ITEMS_IN_A_PART):
            yield part
            part, used = [], overhead
        part.append((item, text))
        used += count_tokens(text)
    if part:
        yield part


def one_of(choices: Sequence[str]) -> Any:
    """A type for a reply's field. As an enum in the schema, it keeps even a weak model to real tasks."""
    return Literal[tuple(choices)]


def check_quote(quote: str, task: Task) -> None:
    """A model's verdict counts only with words from the task's own notes behind it."""
    notes = " ".join([*task.prose.paragraphs, *(entry.text for entry in task.prose.log)])
    wanted = " ".join(quote.casefold().split()).strip("\"'. ")
    if len(wanted) < _SHORTEST_QUOTE or wanted not in " ".join(notes.casefold().split()):
        raise ModelError(f'the quote is not in the notes of "{task.name}"')
