"""Refuse an `undo` that would put lines that the user has typed since under a different task."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from orgagent.errors import Refused
from orgagent.org.hunks import Hunk, apply_hunks, inverted, line_count
from orgagent.plan.task import PlanFile, Task


def check_typed_lines(file: PlanFile, hunks: Sequence[Hunk], typed: Iterable[int]) -> None:
    """`typed` counts lines from 0, and `hunks` are those that take the change back."""
    after = file.with_text(apply_hunks(file.text, hunks), new_settings=True)
    shifts = _Shifts(hunks)
    for line in typed:
        if shifts.replaces(line):
            continue
        owner, new_owner = _owner(file, line), _owner(after, shifts.places(line).start)
        if not _is_same(owner, new_owner, shifts):
            fate = f'would end up under "{new_owner.name}"'
            cause = f'this was typed under "{owner.name}" since, and {fate}'
            raise Refused(cause, "cut it, undo, and paste it back", file.path, line + 1)


class _Shifts:
    """Where lines are once some hunks have been applied."""

    def __init__(self, hunks: Sequence[Hunk]) -> None:
        self._hunks = hunks
        self._results = inverted(hunks)
        self._starts = [hunk.start for hunk in hunks]

    def replaces(self, line: int) -> bool:
        index = bisect_right(self._starts, line) - 1
        return index >= 0 and line < _end(self._hunks[index])

    def places(self, line: int) -> range:
        """The line's new place, or all the lines that replace it."""
        index = bisect_right(self._starts, line) - 1
        if index < 0:
            return range(line, line + 1)
        result = self._results[index]
        if self.replaces(line):
            return range(result.start, _end(result))
        place = line + _end(result) - _end(self._hunks[index])
        return range(place, place + 1)


def _end(hunk: Hunk) -> int:
    return hunk.start + line_count(hunk.old)


def _owner(file: PlanFile, line: int) -> Task:
    """The entry that holds a line, or the parent if the line is a headline."""
    entry = file.at_line(line + 1)
    return entry.parent if entry.parent and entry.line == line + 1 else entry


def _is_same(old: Task, new: Task, shifts: _Shifts) -> bool:
    if not (old.level and new.level):
        return old.level == new.level
    if new.line - 1 not in shifts.places(old.line - 1):
        return False
    # The undo may take back the keyword, which an unknown one makes part of the title.
    return old.name.endswith(new.name) or new.name.endswith(old.name)
