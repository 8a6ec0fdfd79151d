"""Format hunks (runs of lines with their replacements) as a unified diff."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orgagent.org.hunks import Hunk, inverted, line_count, split_lines

CONTEXT = 3  # unchanged lines on each side of a change


class _Edit(NamedTuple):
    """The lines that one hunk covers in each text, counted from 0."""

    old: range
    new: range


def unified(old: str, new: str, hunks: Sequence[Hunk]) -> str:
    """The `@@` sections. Lines come from the two texts, which may be spelt as on disk."""
    # Edits whose context would touch share a section.
    sections: list[list[_Edit]] = []
    for hunk, inverse in zip(hunks, inverted(hunks), strict=True):
        edit = _Edit(_replaced_lines(hunk), _replaced_lines(inverse))
        if sections and edit.old.start - sections[-1][-1].old.stop <= 2 * CONTEXT:
            sections[-1].append(edit)
        else:
            sections.append([edit])

    old_lines, new_lines = split_lines(old), split_lines(new)
    lines: list[str] = []
    for edits in sections:
        lines += _section(old_lines, new_lines, edits)
    return "".join(lines)


def _replaced_lines(hunk: Hunk) -> range:
    return range(hunk.start, hunk.start + line_count(hunk.old))


def _section(old: list[str], new: list[str], edits: list[_Edit]) -> Iterator[str]:
    first, last = edits[0], edits[-1]
    before = min(CONTEXT, first.old.start)
    after = min(CONTEXT, len(old) - last.old.stop)
    old_range = _range(first.old.start - before, last.old.stop + after)
    new_range = _range(first.new.start - before, last.new.stop + after)
    yield f"@@ -{old_range} +{new_range} @@\n"

    position = first.old.start - before
    for edit in edits:
        yield from _marked(" ", old[position : edit.old.start])
        yield from _marked("-", old[edit.old.start : edit.old.stop])
        yield from _marked("+", new[edit.new.start : edit.new.stop])
        position = edit.old.stop
    yield from _marked(" ", old[position : position + after])


def _range(start: int, end: int) -> str:
    """Lines count from 1 here, and an empty range is named by the line before it."""
    first = start + 1 if end > start else start
    return f"{first},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line
        if not line.endswith("\n"):
            yield "\n\\ No newline at end of file\n"
