"""`Forest`: all the Org files that a command has read, as one immutable snapshot of their tasks."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from orgagent.errors import OrgagentError
from orgagent.org.outline import lazy
from orgagent.plan.archives import Location, archive_locations, history_roots
from orgagent.plan.id_index import IdIndex
from orgagent.plan.task import PlanFile, Task

T = TypeVar("T")

_ORIGIN = "::"  # in place of a heading, it tells an origin from an archive in the same file

# Gives the archive at a location of a file, or refuses it. One that does not exist yet is empty.
OpenArchive = Callable[[PlanFile, Location], PlanFile]


class _OpenedArchive(NamedTuple):
    source: PlanFile  # the file that named the location
    file: PlanFile


class Forest:
    """The plan's files at one moment. Iterating over it gives the headlines that are in play.

    Their archives are opened only when a question needs them, through `open_archive`.
    """

    def __init__(self, files: Iterable[PlanFile], open_archive: OpenArchive) -> None:
        self.files = {file.path: file for file in files}
        self._open_archive = open_archive
        self._archives: dict[Path, PlanFile] = {}
        self._opened: dict[Location, _OpenedArchive] = {}
        self._derived: dict[object, Any] = {}

    def derived(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """The result of `build(forest, *arguments)`, cached for this snapshot."""
        key = (build, arguments)
        if key not in self._derived:
            # Threads that build it together must all get the same one.
            self._derived.setdefault(key, build(self, *arguments))
        return cast(T, self._derived[key])

    def archive(self, source: PlanFile, location: Location) -> PlanFile:
        """The file at one of `source`'s archive locations. Raises if it may not be read."""
        if location not in self._opened:
            file = self._open_archive(source, location)
            # A snapshot has one version of each path.
            if file.path in self.files:
                file = self.files[file.path]
            else:
                file = self._archives.setdefault(file.path, file)
            self._opened[location] = _OpenedArchive(source, file)
        return self._opened[location].file

    def origin(self, archive: PlanFile, path: Path) -> PlanFile:
        """A file that an archive names as a source. It does not become part of the forest."""
        location = Location(path, _ORIGIN, trusted=False)
        if "\0" in str(path):
            raise OrgagentError("a file name holds a NUL character", file=archive.path)
        if location not in self._opened:
            self._opened[location] = _OpenedArchive(archive, self._open_archive(archive, location))
        return self._opened[location].file

    def sources_of(self, archive: PlanFile) -> list[PlanFile]:
        """The other files of the forest that archive into a file."""
        return self._sources.get(archive.path, [])

    @lazy
    def _sources(self) -> dict[Path, list[PlanFile]]:
        sources: dict[Path, list[PlanFile]] = {}
        for file in self.files.values():
            for location in file.derived(archive_locations):
                try:
                    archive = self.archive(file, location)
                except OrgagentError:
                    continue
                if archive is not file:
                    sources.setdefault(archive.path, []).append(file)
        return sources

    @property
    def original(self) -> "Forest":
        """The forest that this one is a public view of. Otherwise itself."""
        return self

    def own(self, task: Task) -> Task:
        """Its node for a task, which may come from a public view or from its original."""
        return task.original

    def holds(self, files: Sequence[PlanFile]) -> bool:
        """Whether it is still current: it has these files, and no opened archive has changed."""
        if list(self.files.values()) != list(files):
            return False
        # A copy, since another thread may open an archive meanwhile.
        for location, opened in list(self._opened.items()):
            try:
                if self._open_archive(opened.source, location) is not opened.file:
                    return False
            except OrgagentError:
                return False
        return True

    def with_files(self, changed: Iterable[PlanFile]) -> "Forest":
        """The forest as it would be after a change."""
        result = Forest(self.files.values(), self._open_archive)
        result._archives = dict(self._archives)
        for file in changed:
            if file.path in self.files:
                result.files[file.path] = file
            else:
                result._archives[file.path] = file
        return result

    def with_more(self, files: Iterable[PlanFile]) -> "Forest":
        """The forest with some more files in play."""
        result = Forest([*self.files.values(), *files], self._open_archive)
        result._archives = {
            path: file for path, file in self._archives.items() if path not in result.files
        }
        return result

    @lazy
    def locations(self) -> dict[Location, PlanFile]:
        """Each archive location, with a file that uses it."""
        return {
            location: file
            for file in self.files.values()
            for location in file.derived(archive_locations)
        }

    @lazy
    def past(self) -> dict[PlanFile, frozenset[Task]]:
        """The subtrees that are archive targets, by file."""
        roots: dict[PlanFile, list[Task]] = {}
        for location, source in self.locations.items():
            file = self.files.get(location.path)
            if file is None:
                continue
            if location.heading or file is source:
                found = history_roots(file, location.heading)
            else:  # the whole file is an archive
                found = [file.root]
            roots.setdefault(file, []).extend(found)
        return {file: frozenset(found) for file, found in roots.items()}

    @lazy
    def history(self) -> set[Task]:
        """The headlines in archive targets. They are a record, and no longer part of a plan."""
        archived: set[Task] = set()
        for roots in self.past.values():
            for root in roots:
                archived.update(root.subtree)
        return archived

    def active(self, root: Task) -> Sequence[Task]:
        """The headlines of a subtree that are part of the plan, in file order."""
        nodes = root.file.active
        if root.level:
            nodes = nodes[_position(nodes, root.index) : _position(nodes, root.stop)]
        if root.file in self.past:
            return [node for node in nodes if node not in self.history]
        return nodes

    def is_active(self, task: Task) -> bool:
        """Whether it is part of the plan: neither commented out nor archived."""
        nodes = task.file.active
        position = _position(nodes, task.index)
        if position == len(nodes) or nodes[position] is not task:
            return False
        return task.file not in self.past or task not in self.history

    def active_children(self, task: Task) -> list[Task]:
        """Its children that are neither commented out nor archived."""
        return [child for child in task.children if self.is_active(child)]

    def __iter__(self) -> Iterator[Task]:
        for file in self.files.values():
            yield from self.active(file.root)

    @lazy
    def size(self) -> int:
        """How many headlines and files it has."""
        return sum(len(file.nodes) for file in self.files.values())

    @property
    def roots(self) -> list[Task]:
        """The root of each file, which together are the scope of the whole forest."""
        return [file.root for file in self.files.values()]

    def with_id(self, identifier: str) -> Task | None:
        """The first task with an ID, as `all_with_id` orders them."""
        return next(iter(self.all_with_id(identifier)), None)

    def all_with_id(self, identifier: str) -> list[Task]:
        """The tasks with an ID. Archives are searched only if no file of the forest has it."""
        return self._ids.find(identifier) or self._archived_ids.find(identifier)

    def known(self, path: Path) -> PlanFile | None:
        """A file of the forest, or one of their archives."""
        if file := self.files.get(path) or self._archives.get(path):
            return file
        for archive in self.archives:  # this opens the rest of them
            if archive.path == path:
                return archive
        return None

    def named(self, name: str) -> PlanFile | None:
        """The file whose path has this text, without the cost of making a `Path`."""
        return self._by_name.get(name)

    @lazy
    def _by_name(self) -> dict[str, PlanFile]:
        return {str(path): file for path, file in self.files.items()}

    @lazy
    def _ids(self) -> IdIndex:
        return IdIndex(self.files.values())

    @lazy
    def archives(self) -> list[PlanFile]:
        """The archive files that may be read, beyond those that are in the forest anyway."""
        for location, source in self.locations.items():
            with suppress(OrgagentError):
                self.archive(source, location)
        return list(self._archives.values())

    @lazy
    def _archived_ids(self) -> IdIndex:
        return IdIndex(self.archives)


def _position(nodes: Sequence[Task], index: int) -> int:
    """Where the node with an index is, or would be, in some of a file's nodes."""
    if index < len(nodes) and nodes[index].index == index:
        return index
    return bisect_left(nodes, index, key=lambda node: node.index)
