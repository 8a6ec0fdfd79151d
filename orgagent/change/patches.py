"""What undo keeps of a change to one file, and how it finds its place after later edits."""

import re
import zlib
from array import array
from collections import Counter
from collections.abc import Sequence

import msgspec

from orgagent.change.undo_checks import check_typed_lines
from orgagent.errors import Refused
from orgagent.org.hunks import Hunk, inverted, line_count, matching_runs, split_lines
from orgagent.plan.task import PlanFile
from orgagent.text.digest import digest
from orgagent.workspace.encoding import Format

_HEADLINE = re.compile(r"(\*+) ")


class Patch(msgspec.Struct, frozen=True):
    file: str
    hunks: tuple[Hunk, ...]
    format: Format
    created: bool
    before: str  # digests of the whole text
    after: str
    lines: (
        bytes  # a checksum of each line afterwards: enough to align with, and no copy of the text
    )
    removes: bool = False  # the file goes if this leaves it empty


def make_patch(
    before: str, after: PlanFile, hunks: Sequence[Hunk], format: Format, created: bool
) -> Patch:
    lines = _checksums(after).tobytes()
    return Patch(
        str(after.path), tuple(hunks), format, created, digest(before), digest(after.text), lines
    )


def _checksum(line: str) -> int:
    return zlib.crc32(line.removesuffix("\n").encode(errors="replace"))


def _checksums(file: PlanFile) -> "array[int]":
    sums = array("I", map(_checksum, split_lines(file.text)))
    for task in file.encrypted:
        for line in range(
            task.line - (not task.level),
            min(file.line_numbers[task.index + 1] - (task.end < len(file.text)), len(sums)),
        ):
            sums[line] = 0
    return sums


def has_landed(patch: Patch, text: str) -> bool | None:
    """Whether the patch was written into a text, perhaps edited since; None if we cannot tell."""
    if (now := digest(text)) in (patch.before, patch.after):
        return now == patch.after
    added = Counter(
        _checksum(line) for hunk in patch.hunks for line in split_lines(hunk.new) if line.strip()
    )
    added.subtract(
        _checksum(line) for hunk in patch.hunks for line in split_lines(hunk.old) if line.strip()
    )
    after, found = Counter(array("I", patch.lines)), Counter(map(_checksum, split_lines(text)))
    # Each added or removed line has a vote, if it occurs as often as it did on either side.
    votes = {
        found[line] == after[line]
        for line, more in added.items()
        if more and found[line] in (after[line], after[line] - more)
    }
    return votes.pop() if len(votes) == 1 else None


def reverse(patch: Patch, file: PlanFile, partly: bool = False) -> list[Hunk]:
    """The hunks that undo the patch in the file as it is. `partly` passes over changed lines."""
    hunks = inverted(patch.hunks)
    if digest(file.text) == patch.after:
        return hunks
    if digest(file.text) == patch.before:  # as after reverting the file by other means
        return []
    lines = split_lines(file.text)
    then = array("I", patch.lines)
    position = {-1: -1, len(then): len(lines)}
    for old, new, length in matching_runs(then, _checksums(file)):
        position.update(zip(range(old, old + length), range(new, new + length), strict=True))
    found = []
    for hunk in hunks:
        start = _find(hunk, position, lines) if hunk.old else _gap(hunk, position, file)
        if start is not None:
            found.append(_fitted(hunk, start, lines))
        elif not partly:
            near = _nearest(position, hunk.start, -1) + 2
            raise Refused(
                "these lines have been edited since",
                "take that edit back first, or mend them by hand",
                file.path,
                near,
            )
    found.sort(key=lambda hunk: (hunk.start, bool(hunk.old)))
    known = set(position.values())
    typed = [number for number, line in enumerate(lines) if number not in known and line.strip()]
    check_typed_lines(file, found, typed)
    return found


def _find(hunk: Hunk, position: dict[int, int], lines: list[str]) -> int | None:
    count = line_count(hunk.old)

    def stands_at(start: int) -> bool:
        return "".join(lines[start : start + count]).removesuffix("\n") == hunk.old.removesuffix(
            "\n"
        )

    # Lines such as `:END:` can align with a twin, so any line of the hunk may give its place.
    for start in dict.fromkeys(
        position[hunk.start + i] - i for i in range(count) if hunk.start + i in position
    ):
        if start >= 0 and stands_at(start):
            return start
    # The user may have moved the subtree.
    first = hunk.old.partition("\n")[0]
    elsewhere = [
        start
        for start, line in enumerate(lines)
        if line.removesuffix("\n") == first and stands_at(start)
    ]
    taken = set(position.values())
    return elsewhere[0] if len(elsewhere) == 1 and elsewhere[0] not in taken else None


def _gap(hunk: Hunk, position: dict[int, int], file: PlanFile) -> int | None:
    """Where removed lines go back: after their old neighbour, and no subtree inside a body."""
    start, end = _nearest(position, hunk.start - 1, -1) + 1, _nearest(position, hunk.start, 1)
    if stars := _HEADLINE.match(hunk.new):
        for node in file.nodes[file.at_line(start).index :]:
            # Subtasks that were typed since stay with the neighbour.
            is_new_subtask = node.line <= end and node.level > len(stars[1])
            if node.level and node.line > start and not is_new_subtask:
                return node.line - 1
        return line_count(file.text)
    return start if hunk.start - 1 in position else end if hunk.start in position else None


def _nearest(position: dict[int, int], line: int, step: int) -> int:
    while line not in position:
        line += step
    return position[line]


def _fitted(hunk: Hunk, start: int, lines: list[str]) -> Hunk:
    """Allow for a final newline that has come or gone since."""
    old = "".join(lines[start : start + line_count(hunk.old)])
    if (
        not old
        and start == len(lines)
        and lines
        and not lines[-1].endswith("\n")
        and hunk.new.endswith("\n")
    ):
        return Hunk(start - 1, lines[-1], lines[-1] + "\n" + hunk.new)
    followed = old != hunk.old or start + line_count(old) < len(lines)
    return Hunk(
        start, old, hunk.new + "\n" if followed and hunk.new[-1:] not in ("", "\n") else hunk.new
    )
