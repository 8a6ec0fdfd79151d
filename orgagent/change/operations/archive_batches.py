"""Track the heading that each archived entry came from, so that `restore` can put it back.

Entries that were archived together from one parent are a batch. The note that orgagent leaves under
that parent names the batch and their positions among its children, as `BATCH@0-2,5`. Where outline
levels were skipped, a suffix such as `_3,2` gives each entry's depth below the parent.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from orgagent.org.notes import Note, read_notes
from orgagent.plan.archives import archive_locations
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.text.digest import digest

BATCH = "ARCHIVE_BATCH"  # set only where Org's own properties would fit two batches


class Archived(NamedTuple):
    """An archived entry, and where it stood if a note of ours recorded that."""

    task: Task
    position: int | None = None  # among its siblings
    depth: int | None = None  # levels below its parent


class Batch(NamedTuple):
    """The entries that left one parent together."""

    source: str  # of our note; empty for entries that were archived without one
    entries: list[Archived]


def batch_name(properties: Mapping[str, str]) -> str:
    """Name the entries that left one parent together, whatever that parent is called later."""
    if own_name := properties.get(BATCH):
        return own_name
    time = properties.get("ARCHIVE_TIME", "")
    file = Path(properties.get("ARCHIVE_FILE", "")).name
    path = properties.get("ARCHIVE_OLPATH", "")
    return digest(time, file, path, length=6)


def note_source(batch: str, host: Task, children: Sequence[Task]) -> str:
    """What our note under `host` records of the children that leave it."""
    leaving = set(children)
    positions = [position for position, child in enumerate(host.children) if child in leaving]
    source = f"{batch}@{_ranges(positions)}"
    if all(child.level == host.level + 1 for child in host.children):
        return source
    depths = ",".join(str(child.level - host.level) for child in children)
    return f"{source}_{depths}"


def has_twin(host: Task) -> bool:
    """Whether another heading in its file has the same outline path."""
    return host.file.derived(_path_counts)["/".join(host.path)] > 1


def is_taken(forest: Forest, batch: str) -> bool:
    """Whether entries of that batch are archived already, as after two runs in one minute."""
    return batch in forest.derived(_batch_names)


def _batch_names(forest: Forest) -> set[str]:
    return {batch_name(task.properties) for task in _archived_entries(forest)}


def _path_counts(file: PlanFile) -> Counter[str]:
    return Counter("/".join(node.path) for node in file.nodes)


def archived_children(forest: Forest, host: Task) -> list[Batch]:
    """The host's archived children by batch, oldest first."""
    claimed = forest.derived(_Batches).claimed
    found = []
    without_note = archived_without_note(forest, host)
    if without_note and not has_twin(host):
        found.append(Batch("", [Archived(task) for task in without_note]))
    for note in read_notes(host.text, "archived"):
        if entries := claimed.get((host, note.start)):
            found.append(Batch(note.source, entries))
    return found


def archived_without_note(forest: Forest, host: Task) -> list[Task]:
    """The entries that give the host's file and outline path as their origin."""
    unclaimed = forest.derived(_Batches).unclaimed
    entries = unclaimed.get((host.file.path.name, "/".join(host.path)), ())
    return [task for task in entries if _came_from(task, host.file)]


class _Batches:
    """Which archived entries belong to which of our notes, and where the others came from."""

    def __init__(self, forest: Forest) -> None:
        self._left: dict[str, list[Task]] = defaultdict(list)
        for task in _archived_entries(forest):
            self._left[batch_name(task.properties)].append(task)
        # By the note's entry, and its position in that entry's text.
        self.claimed: dict[tuple[Task, int], list[Archived]] = {}
        notes = []
        for host in forest:
            for note in read_notes(host.text, "archived"):
                notes.append((host, note))
        # A heading that is still in its file has the first claim.
        for refiled in (False, True):
            for host, note in notes:
                if not self.claimed.get((host, note.start)):
                    self.claimed[host, note.start] = self._claim(host, note, refiled)
        # By the name of the file and the outline path that they came from.
        self.unclaimed: dict[tuple[str, str], list[Task]] = defaultdict(list)
        for task in chain.from_iterable(self._left.values()):
            path = task.properties.get("ARCHIVE_OLPATH", "")
            self.unclaimed[_origin(task).name, path].append(task)

    def _claim(self, host: Task, note: Note, refiled: bool) -> list[Archived]:
        """Take a note's entries. With `refiled`, its heading may have been in another file then."""
        batch, _, places = note.source.partition("@")
        ranges, _, depths = places.partition("_")
        if refiled:
            name = host.file.path.name
            fitting = [task for task in self._left[batch] if _origin(task).name != name]
        else:
            fitting = [task for task in self._left[batch] if _came_from(task, host.file)]
        known_depths = chain(map(int, re.findall(r"\d{1,4}", depths)), repeat(None))
        entries = list(map(Archived, fitting, _positions(ranges), known_depths))
        taken = {entry.task for entry in entries}
        self._left[batch] = [task for task in self._left[batch] if task not in taken]
        return entries


def _archived_entries(forest: Forest) -> Iterator[Task]:
    """Each archived subtree. In a plan's own file, only those under an archive heading count."""
    for file in (*forest.files.values(), *forest.archives):
        is_plan = file.path in forest.files
        for task in file.with_property("ARCHIVE_TIME"):
            if task.level and (not is_plan or task in forest.history):
                yield task


def _origin(task: Task) -> Path:
    """The file that an archived entry says it came from."""
    stated = task.properties.get("ARCHIVE_FILE", "")
    return Path(os.path.expanduser(stated))  # noqa: PTH111  # Path raises on an unknown user


def _came_from(task: Task, file: PlanFile) -> bool:
    """The recorded path may be out of date, as when the folder was moved, copied or synced."""
    origin, archive = _origin(task), task.file.path
    if origin == file.path:
        return True
    if origin.name != file.path.name or archive not in file.derived(_archive_paths):
        return False
    is_its_own = archive.parent == file.path.parent and archive.name.startswith(file.path.stem)
    is_gone = not os.path.exists(origin)  # noqa: PTH110  # Path raises on a closed folder
    return is_its_own or is_gone or origin.resolve() == file.path


def _archive_paths(file: PlanFile) -> set[Path]:
    return {Path(os.path.realpath(location.path)) for location in file.derived(archive_locations)}


def _ranges(positions: list[int]) -> str:
    """Write ascending numbers as `0-2,5`."""
    present = set(positions)
    runs = []
    for position in positions:
        if position - 1 not in present:
            runs.append(str(position))
        elif position + 1 not in present:
            runs[-1] += f"-{position}"
    return ",".join(runs)


def _positions(ranges: str) -> Iterator[int]:
    """Read what `_ranges` wrote."""
    for start, end in re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", ranges):
        yield from range(int(start), int(end or start) + 1)
