"""Find tasks by ID without reading every property drawer.

One search of the text notes the lines that look like an ID. Only the drawers at the lines of an ID
that is asked for are then read, to confirm it.
"""

from collections.abc import Iterable, Sequence

from orgagent.plan.task import PlanFile, Task


class IdIndex:
    """The IDs of several files."""

    def __init__(self, files: Iterable[PlanFile]) -> None:
        self._files_by_id: dict[str, tuple[PlanFile, ...]] = {}
        for file in files:
            # Whole dicts are merged, for speed. Only the IDs that files share need a loop.
            own: dict[str, tuple[PlanFile, ...]] = dict.fromkeys(id_lines(file), (file,))
            for shared in self._files_by_id.keys() & own.keys():
                own[shared] = (*self._files_by_id[shared], file)
            self._files_by_id |= own

    def find(self, identifier: str) -> list[Task]:
        """The tasks with an ID, in the order of the files."""
        found = []
        for file in self._files_by_id.get(identifier, ()):
            found += _holders(file, "ID", identifier)
        return found


def id_lines(file: PlanFile) -> dict[str, Sequence[int]]:
    """Where each value stands on a line that looks like an ID, in a drawer or not."""
    return file.derived(_positions_by_value, "ID")


def named_in(file: PlanFile, name: str) -> list[Task]:
    """The tasks of a file that a dependency in it means by a name: a TASK_ID, or else an ID."""
    return _holders(file, "TASK_ID", name) or _holders(file, "ID", name)


def _holders(file: PlanFile, name: str, value: str) -> list[Task]:
    positions = file.derived(_positions_by_value, name).get(value)
    if not positions:
        return []
    found: list[Task] = []
    for position in positions:
        task = file.at(position)
        if task.properties.get(name) == value and task not in found[-1:]:
            found.append(task)
    return found


def _positions_by_value(file: PlanFile, name: str) -> dict[str, Sequence[int]]:
    # Nearly every value stands once, and a tuple takes half the memory of a list.
    positions: dict[str, Sequence[int]] = {}
    repeated: dict[str, list[int]] = {}
    for line in file.property_lines(name):
        value = line[1].strip()
        if value in positions:
            repeated.setdefault(value, [*positions[value]]).append(line.start())
        elif value:
            positions[value] = (line.start(),)
    positions.update(repeated)
    return positions
