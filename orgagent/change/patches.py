"""Record a change to one file as a patch, so that it can be undone even after later edits.

By the time of an undo the user may have edited the file, so a hunk's line number means little.
A patch therefore keeps a checksum of each line as we left it. Aligning those with the file's
present lines tells where each hunk is now. A hunk is taken back only if its text is still there.
"""

import re
import zlib
from array import array
from collections import Counter
from collections.abc import Sequence

import msgspec

from orgagent.change.undo_checks import check_typed_lines
from orgagent.errors import Refused
from orgagent.org.hunks import (
    Hunk,
    inverted,
    lacks_final_newline,
    line_count,
    matching_runs,
    split_lines,
)
from orgagent.plan.task import PlanFile
from orgagent.text.digest import digest
from orgagent.workspace.encoding import Format

_HEADLINE = re.compile(r"(\*+) ")

# From the number of a line as we left it to its number now, for the lines that are unchanged.
_Alignment = dict[int, int]


class Patch(msgspec.Struct, frozen=True):
    """What one change did to one file, as the journal stores it."""

    file: str
    hunks: tuple[Hunk, ...]
    format: Format
    created: bool
    before: str  # digests of the whole text
    after: str
    lines: bytes  # a checksum of each line afterwards: enough to align with, and no copy of them
    removes: bool = False  # the file goes if this leaves it empty


def make_patch(
    before: str, after: PlanFile, hunks: Sequence[Hunk], format: Format, created: bool
) -> Patch:
    """Record the hunks that turn the text `before` into the file `after`."""
    return Patch(
        file=str(after.path),
        hunks=tuple(hunks),
        format=format,
        created=created,
        before=digest(before),
        after=digest(after.text),
        lines=_checksums(after).tobytes(),
    )


def _line_checksums(text: str) -> "array[int]":
    """One for each line, without its line feed."""
    lines = text.encode(errors="replace").split(b"\n")
    if not lines[-1]:
        lines.pop()
    return array("I", map(zlib.crc32, lines))


def _checksums(file: PlanFile) -> "array[int]":
    """One for each line. An entry that org-crypt guards gets none, lest its text be guessed."""
    sums = _line_checksums(file.text)
    for task in file.encrypted:
        first = task.line if task.level else 0  # the line below its headline, counted from 0
        stop = len(sums)
        if task.end < len(file.text):
            stop = file.line_numbers[task.index + 1] - 1
        for line in range(first, stop):
            sums[line] = 0
    return sums


def has_landed(patch: Patch, text: str) -> bool | None:
    """Whether the patch was written into a text, perhaps edited since; None if we cannot tell."""
    present = digest(text)
    if present in (patch.before, patch.after):
        return present == patch.after
    added: Counter[int] = Counter()  # negative for lines that were removed
    for hunk in patch.hunks:
        added.update(_checksums_of_text(hunk.new))
        added.subtract(_checksums_of_text(hunk.old))
    after = Counter(array("I", patch.lines))
    found = Counter(_line_checksums(text))

    # Each added or removed line has a vote, if it occurs as often as it did on either side.
    votes = set()
    for line, more in added.items():
        if more and found[line] in (after[line], after[line] - more):
            votes.add(found[line] == after[line])
    return votes.pop() if len(votes) == 1 else None


def _checksums_of_text(text: str) -> list[int]:
    """Blank lines are left out: they come and go for other reasons."""
    written = [line for line in split_lines(text) if line.strip()]
    return list(_line_checksums("".join(written)))


def reverse(patch: Patch, file: PlanFile, partly: bool = False) -> list[Hunk]:
    """The hunks that undo the patch in the file as it is. `partly` passes over changed lines."""
    hunks = inverted(patch.hunks)
    if digest(file.text) == patch.after:
        return hunks
    if digest(file.text) == patch.before:  # as after reverting the file by other means
        return []
    lines = split_lines(file.text)
    alignment = _align(array("I", patch.lines), _checksums(file))
    found = []
    for hunk in hunks:
        if hunk.old:
            start = _find_lines(hunk, alignment, lines)
        else:
            start = _find_gap(hunk, alignment, file)
        if start is not None:
            found.append(_fitted(hunk, start, lines))
        elif not partly:
            last_unchanged = _nearest(alignment, hunk.start, step=-1)
            line = last_unchanged + 2  # the one after it, counted from 1
            hint = "take that edit back first, or fix them by hand"
            raise Refused("these lines have been edited since", hint, file.path, line)
    found.sort(key=lambda hunk: (hunk.start, bool(hunk.old)))

    known = set(alignment.values())
    typed = [number for number, line in enumerate(lines) if number not in known and line.strip()]
    check_typed_lines(file, found, typed)
    return found


def _align(then: Sequence[int], now: Sequence[int]) -> _Alignment:
    # The places just outside the file always align, so that `_nearest` ends.
    alignment = {-1: -1, len(then): len(now)}
    for old, new, length in matching_runs(then, now):
        alignment.update(zip(range(old, old + length), range(new, new + length), strict=True))
    return alignment


def _find_lines(hunk: Hunk, alignment: _Alignment, lines: list[str]) -> int | None:
    """Where the lines that the hunk replaces are now; None if they have been edited."""
    count = line_count(hunk.old)
    wanted = hunk.old.removesuffix("\n")

    def stands_at(start: int) -> bool:
        return "".join(lines[start : start + count]).removesuffix("\n") == wanted

    # Lines such as `:END:` can align with a twin, so any line of the hunk may give its place.
    candidates = []
    for offset in range(count):
        if hunk.start + offset in alignment:
            candidates.append(alignment[hunk.start + offset] - offset)
    for start in dict.fromkeys(candidates):
        if start >= 0 and stands_at(start):
            return start

    # The user may have moved the subtree.
    first_line = hunk.old.partition("\n")[0]
    elsewhere = []
    for start, line in enumerate(lines):
        if line.removesuffix("\n") == first_line and stands_at(start):
            elsewhere.append(start)
    if len(elsewhere) == 1 and elsewhere[0] not in alignment.values():
        return elsewhere[0]
    return None


def _find_gap(hunk: Hunk, alignment: _Alignment, file: PlanFile) -> int | None:
    """Where removed lines go back: after their old neighbour, and no subtree inside a body."""
    start = _nearest(alignment, hunk.start - 1, step=-1) + 1
    end = _nearest(alignment, hunk.start, step=1)
    if stars := _HEADLINE.match(hunk.new):
        for node in file.nodes[file.at_line(start).index :]:
            # Subtasks that were typed since stay with the neighbour.
            is_new_subtask = node.line <= end and node.level > len(stars[1])
            if node.level and node.line > start and not is_new_subtask:
                return node.line - 1
        return line_count(file.text)
    if hunk.start - 1 in alignment:
        return start
    if hunk.start in alignment:
        return end
    return None


def _nearest(alignment: _Alignment, line: int, step: int) -> int:
    """The present number of the nearest unchanged line, looking up (-1) or down (1)."""
    while line not in alignment:
        line += step
    return alignment[line]


def _fitted(hunk: Hunk, start: int, lines: list[str]) -> Hunk:
    """Put the hunk at `start`, allowing for a final newline that has come or gone since."""
    old = "".join(lines[start : start + line_count(hunk.old)])
    new = hunk.new
    appends = not old and start == len(lines)
    if appends and lines and lacks_final_newline(lines[-1]) and new.endswith("\n"):
        return Hunk(start - 1, lines[-1], lines[-1] + "\n" + new)
    is_followed = old != hunk.old or start + line_count(old) < len(lines)
    if is_followed and lacks_final_newline(new):
        new += "\n"
    return Hunk(start, old, new)
