"""Describe an edit as hunks (runs of whole lines, with their replacements), and apply those."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple


class Hunk(NamedTuple):
    """One run of lines, and the text that replaces it."""

    start: int  # lines before it in the old text
    old: str
    new: str


def split_lines(text: str) -> list[str]:
    """Split at line feeds alone, as Emacs does, keeping them."""
    *ended, last = text.split("\n")
    lines = [line + "\n" for line in ended]
    if last:
        lines.append(last)
    return lines


def lacks_final_newline(text: str) -> bool:
    """Whether the text has a last line that is not ended."""
    return text[-1:] not in ("", "\n")


def line_count(text: str) -> int:
    """How many lines `split_lines` would give."""
    count = text.count("\n")
    return count + 1 if lacks_final_newline(text) else count


def apply_hunks(text: str, hunks: Sequence[Hunk]) -> str:
    """The text with the hunks applied. They must be in order, and not overlap."""
    lines = split_lines(text)
    pieces: list[str] = []
    position = 0
    for hunk in hunks:
        pieces += lines[position : hunk.start]
        pieces.append(hunk.new)
        position = hunk.start + line_count(hunk.old)
    return "".join(pieces + lines[position:])


def inverted(hunks: Sequence[Hunk]) -> list[Hunk]:
    """The hunks that turn the new text back into the old."""
    shift = 0
    result = []
    for start, old, new in hunks:
        result.append(Hunk(start + shift, new, old))
        shift += line_count(new) - line_count(old)
    return result


def matching_runs(
    old: Sequence[Hashable], new: Sequence[Hashable]
) -> Iterator[tuple[int, int, int]]:
    """Yield (start in old, start in new, length) of each unchanged run, then an empty one."""
    from rapidfuzz.distance import Levenshtein

    # The hint makes the search start narrow, so that time follows the size of the difference.
    for run in Levenshtein.editops(old, new, score_hint=1).as_matching_blocks():
        yield run.a, run.b, run.size


def diff(old: str, new: str, first_line: int = 0) -> Iterator[Hunk]:
    """The hunks that turn one text into another, where `first_line` lines stand before both."""
    old_lines, new_lines = split_lines(old), split_lines(new)
    old_at = new_at = 0
    for old_start, new_start, length in matching_runs(old_lines, new_lines):
        if (old_start, new_start) != (old_at, new_at):
            yield Hunk(
                first_line + old_at,
                "".join(old_lines[old_at:old_start]),
                "".join(new_lines[new_at:new_start]),
            )
        old_at, new_at = old_start + length, new_start + length
