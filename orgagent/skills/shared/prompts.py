"""Helpers for building prompts: reply fields, short task names (`t1`), and splitting to fit."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from orgagent.api import ModelError, Task
from orgagent.api.plan import heading
from orgagent.api.text import clip, count_tokens, normalised

ITEMS_IN_A_PART = 30
# The end of a hint, where a small model is not asked.
ASK_ANYWAY = 'set model_size = "large" in the config to ask this one anyway'
# Appended to a description, to leave room for the handle that is later put in front of it.
HANDLE_PADDING = "\n" * 6
_HANDLE = re.compile(r"\bt\d+\b(?![.-]\w)")  # not the "t3" of "t3.micro"
_SHORTEST_QUOTE = 8
_HEADING_TOKENS = 30


class Described(NamedTuple):
    """A task, and the text that stands for it in a prompt."""

    task: Task
    text: str


def in_parts(
    tasks: Sequence[Task],
    describe: Callable[[Task], str],
    header: str,
    room: int,
    most: int = ITEMS_IN_A_PART,
) -> Iterator[list[Described]]:
    """Split tasks into runs whose descriptions fit in `room` tokens beside the header."""
    part: list[Described] = []
    overhead = count_tokens(header)
    used = overhead
    for task in tasks:
        text = describe(task)
        tokens = count_tokens(text)
        if part and (used + tokens > room or len(part) == most):
            yield part
            part = []
            used = overhead
        part.append(Described(task, text))
        used += tokens
    if part:
        yield part


def handle(number: int) -> str:
    """Return the short name by which a model refers to a task, such as `t1`."""
    return f"t{number}"


def with_handles(tasks: Iterable[Task]) -> dict[str, Task]:
    """Give the tasks handles, counting from 1."""
    return {handle(number): task for number, task in enumerate(tasks, 1)}


def with_titles(text: str, handles: Mapping[str, Task], about: Task) -> str:
    """Put titles in place of the handles in a model's words about a task, for the user to read."""

    def title(found: re.Match[str]) -> str:
        task = handles.get(found[0])
        return task.label(about) if task else found[0]

    return _HANDLE.sub(title, text)


def heading_lines(handles: Mapping[str, Task]) -> list[str]:
    """List each handle with its task's headline."""
    return [f"{name}: {clip(heading(task), _HEADING_TOKENS)}" for name, task in handles.items()]


def listing(part: Sequence[Described]) -> str:
    """List a part's descriptions, a line each, under the handles that `with_handles` gives."""
    lines = (f"{handle(number)}: {each.text.strip()}\n" for number, each in enumerate(part, 1))
    return "".join(lines)


def one_of(choices: Sequence[str]) -> Any:
    """Make a reply field's type. As an enum in the schema, it keeps a weak model to real tasks."""
    return Literal[tuple(choices)]


def text_field(least: int, most: int, description: str) -> Any:
    """Make the type of a reply field that holds text of a bounded length."""
    return Annotated[str, msgspec.Meta(min_length=least, max_length=most, description=description)]


def list_field(item: Any, least: int, most: int, description: str | None = None) -> Any:
    """Make the type of a reply field that holds a bounded number of items."""
    bounds = msgspec.Meta(min_length=least, max_length=most, description=description)
    return Annotated[list[item], bounds]


def one_line(text: str) -> str:
    """Return text as a phrase for a message: on one line, with no full stop."""
    return " ".join(text.split()).rstrip(".")


def check_quote(quote: str, task: Task) -> None:
    """Refuse a model's verdict unless words from the task's own notes are behind it."""
    logged = [entry.text for entry in task.prose.log]
    notes = normalised(" ".join([*task.prose.paragraphs, *logged]))
    quoted = normalised(quote).strip("\"'. ")
    if len(quoted) < _SHORTEST_QUOTE or quoted not in notes:
        raise ModelError(f'the quote is not in the notes of "{task.name}"')
