"""Find the blocks, drawers and inline tasks in an entry's body, so that they can be skipped.

Org does not read these as running text.
"""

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
_BLOCK_START = re.compile(r"#\+[Bb]")
_STARS = re.compile(r"\n\*+ ")


class Container(NamedTuple):
    """Where a block, drawer or inline task lies. The inner part lacks its first and last line."""

    name: str  # "#src": a block; "#": a dynamic block; ":logbook": a drawer; "*": an inline task
    start: int
    inner_start: int
    inner_end: int
    end: int


def containers(body: str) -> Iterator[Container]:
    """The outermost blocks, drawers and inline tasks. One that is never closed is ordinary text."""
    found = _blocks_and_drawers(body)
    if "** END" in body:
        for task in _INLINE_TASK.finditer(body):
            found.append(Container("*", task.start(), task.start(1), task.end(1), task.end() + 1))
        found.sort(key=lambda container: container.start)
    position = 0
    for container in found:
        if container.start >= position:
            position = container.end
            yield container


def _blocks_and_drawers(body: str) -> list[Container]:
    """Pair each opening line with the nearest line below that closes it, nested ones too."""
    found = []
    # Going upwards, the closing line is known already, which keeps this linear.
    closers: dict[str, re.Match[str]] = {}
    for mark in reversed(list(_DELIMITER.finditer(body))):
        if mark["end"]:
            closers["#" + mark["end"][1:].lower()] = mark
            continue
        if mark["drawer"]:
            name = ":" + mark["drawer"].lower()
            closer = closers.get(":end")
        else:
            name = "#" + mark["begin"][1:].lower()
            closer = closers.get(name)
        if name == ":end":
            closers[name] = mark
        elif closer:
            inner_start, end = mark.end() + 1, closer.end() + 1
            found.append(Container(name, mark.start(), inner_start, closer.start(), end))
    found.reverse()
    return found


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
    """The body less its source, example, export and comment blocks."""
    return without(body, VERBATIM) if "#+" in body else body


def footnote_closer(text: str) -> str:
    """The two blank lines without which more text would join a footnote that ends this text."""
    last_part = text.rstrip().rpartition("\n\n\n")[2]
    return "\n\n" if _FOOTNOTE.search(last_part) else ""


def is_verbatim(text: str, positions: Iterable[int]) -> Iterator[bool]:
    """For each of some ascending positions in a whole file, whether it lies in a verbatim block."""
    entry_end = 0
    ahead: list[range] = []  # the entry's blocks that have not been passed, with the next last
    for position in positions:
        if position >= entry_end:
            entry_start, entry_end = _entry_around(text, position)
            ahead = _verbatim_blocks(text, entry_start, entry_end)[::-1]
        while ahead and ahead[-1].stop <= position:
            ahead.pop()
        yield bool(ahead) and position in ahead[-1]


def _verbatim_blocks(text: str, start: int, end: int) -> list[range]:
    """Where the verbatim blocks of one entry lie in the whole text."""
    if not _BLOCK_START.search(text, start, end):
        return []
    blocks = [block for block in containers(text[start:end]) if block.name in VERBATIM]
    return [range(start + block.start, start + block.end) for block in blocks]


def _entry_around(text: str, position: int) -> tuple[int, int]:
    """Where the entry that holds a position starts and ends."""
    start = text.rfind("\n*", 0, position)
    while start > 0 and not _STARS.match(text, start):
        start = text.rfind("\n*", 0, start)
    following = _STARS.search(text, position)
    return max(start, 0), following.start() if following else len(text)
