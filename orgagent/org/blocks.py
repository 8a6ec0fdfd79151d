"""The parts of a body that Org does not read as running text."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

VERBATIM = frozenset({"#src", "#example", "#export", "#comment"})

_DELIMITER = re.compile(
    r"^[ \t]*(?:#\+begin(?P<begin>_\S+|:).*|#\+end(?P<end>_\S+|:)[ \t\r]*"
    r"|:(?P<drawer>[\w-]+):[ \t\r]*)$",
    re.MULTILINE | re.IGNORECASE,
)
_INLINE_TASK = re.compile(r"^\*+ .*\n((?:(?!\*+ ).*\n)*+)\*+ [ \t]*END[ \t\r]*$", re.MULTILINE)
_FOOTNOTE = re.compile(r"^\[fn:[\w-]+\]", re.MULTILINE)
_STARS = re.compile(r"\n\*+ ")


class Container(NamedTuple):
    name: str  # "#src": a block; "#": a dynamic block; ":logbook": a drawer; "*": an inline task
    start: int
    inner_start: int
    inner_end: int
    end: int


def containers(body: str) -> Iterator[Container]:
    """The outermost blocks, drawers and inline tasks. One that is never closed is ordinary text."""
    marks = list(_DELIMITER.finditer(body))
    closers: dict[str, re.Match[str]] = {}
    found = []
    for mark in reversed(marks):
        if mark["end"]:
            closers["#" + mark["end"][1:].lower()] = mark
            continue
        name = ":" + mark["drawer"].lower() if mark["drawer"] else "#" + mark["begin"][1:].lower()
        if name == ":end":
            closers[name] = mark
        elif closer := closers.get(":end" if mark["drawer"] else name):
            found.append(
                Container(name, mark.start(), mark.end() + 1, closer.start(), closer.end() + 1)
            )
    if "** END" in body:
        for task in _INLINE_TASK.finditer(body):
            found.append(Container("*", task.start(), task.start(1), task.end(1), task.end() + 1))
        found.sort(key=lambda container: container.start, reverse=True)
    position = 0
    for container in reversed(found):
        if container.start >= position:
            position = container.end
            yield container


def without(body: str, names: frozenset[str] | None = None) -> str:
    """The body less the named containers, or less all of them."""
    pieces = []
    position = 0
    for container in containers(body):
        if names is None or container.name in names:
            pieces.append(body[position : container.start])
            position = container.end
    return "".join(pieces) + body[position:]


def without_verbatim(body: str) -> str:
    return without(body, VERBATIM) if "#+" in body else body


def footnote_closer(text: str) -> str:
    """The two blank lines without which more text would join a footnote that ends this text."""
    last_part = text.rstrip().rpartition("\n\n\n")[2]
    return "\n\n" if _FOOTNOTE.search(last_part) else ""


def is_verbatim(text: str, positions: Iterable[int]) -> Iterator[bool]:
    """For each of some ascending positions in a whole file, whether it lies in a verbatim block."""
    entry_end = 0
    spans: list[tuple[int, int]] = []
    for position in positions:
        if position >= entry_end:
            entry_start, entry_end = _entry_around(text, position)
            blocks = containers(text[entry_start:entry_end])
            spans = [
                (entry_start + b.start, entry_start + b.end) for b in blocks if b.name in VERBATIM
            ][::-1]
        while spans and spans[-1][1] <= position:
            spans.pop()
        yield bool(spans) and position >= spans[-1][0]


def _entry_around(text: str, position: int) -> tuple[int, int]:
    start = text.rfind("\n*", 0, position)
    while start > 0 and not _STARS.match(text, start):
        start = text.rfind("\n*", 0, start)
    following = _STARS.search(text, position)
    return max(start, 0), following.start() if following else len(text)
