"""All the files in play, as one immutable snapshot."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from orgagent.errors import OrgagentError
from orgagent.org.outline import lazy
from orgagent.plan.archives import Location, archive_locations, history_roots
from orgagent.plan.task import PlanFile, Task

T = TypeVar("T")

_ORIGIN = "::"  # in place of a heading, it tells an origin from an archive in the same file

# Gives the archive at a location of a file, or refuses it. One that does not exist yet is empty.
OpenArchive = Callable[[PlanFile, Location], PlanFile]


class Forest:
    def __init__(self, files: Iterable[PlanFile], open_archive: OpenArchive) -> None:
        self.files = {file.path: file for file in files}
        self._open_archive = open_archive
        self._archives: dict[Path, PlanFile] = {}
        self._opened: dict[Location, tuple[PlanFile, PlanFile]] = {}  # a source, and its archive
        self._derived: dict[object, Any] = {}

    def derived(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """An index over this snapshot, built on first use."""
        if (build, arguments) not in self._derived:
            # Threads that build it together must all get the same one.
            self._derived.setdefault((build, arguments), build(self, *arguments))
        return cast(T, self._derived[build, arguments])

    def archive(self, source: PlanFile, location: Location) -> PlanFile:
        if location not in self._opened:
            file = self._open_archive(source, location)
            self._opened[location] = (
                source,
                self.files.get(file.path) or self._archives.setdefault(file.path, file),
            )
        return self._opened[location][1]

    def origin(self, archive: PlanFile, path: Path) -> PlanFile:
        """A file that an archive names as a source. It does not become part of the forest."""
        location = Location(path, _ORIGIN, trusted=False)
        if "\0" in str(path):
            raise OrgagentError("a file name holds a NUL character", file=archive.path)
        if location not in self._opened:
            self._opened[location] = archive, self._open_archive(archive, location)
        return self._opened[location][1]

    def sources_of(self, archive: PlanFile) -> list[PlanFile]:
        """The other files of the forest that archive into a file."""
        return self._sources.get(archive.path, [])

    @lazy
    def _sources(self) -> dict[Path, list[PlanFile]]:
        sources: dict[Path, list[PlanFile]] = {}
        for file in self.files.values():
            for location in file.derived(archive_locations):
                with suppress(OrgagentError):
                    if (archive := self.archive(file, location)) is not file:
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
        """Whether it is still true of these files, and of the archives that it has opened."""
        try:
            return list(self.files.values()) == list(files) and all(
                self._open_archive(source, location) is file
                for location, (source, file) in list(self._opened.items())
            )
        except OrgagentError:
            return False

    def with_files(self, changed: Iterable[PlanFile]) -> "Forest":
        """The forest as it would be after a change."""
        result = Forest(self.files.values(), self._open_archive)
        result._archives = dict(self._archives)
        for file in changed:
            (result.files if file.path in self.files else result._archives)[file.path] = file
        return result

    def with_more(self, files: Iterable[PlanFile]) -> "Forest":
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
        roots: dict[PlanFile, frozenset[Task]] = {}
        for location, source in self.locations.items():
            if file := self.files.get(location.path):
                whole = not location.heading and file is not source
                found = [file.root] if whole else history_roots(file, location.heading)
                roots[file] = roots.get(file, frozenset()).union(found)
        return roots

    @lazy
    def history(self) -> set[Task]:
        """Headlines that lie in an archive target: they are a record, and no longer part of a plan."""
        return {node for roots in self.past.values() for root in roots for node in root.subtree}

    def active(self, root: Task) -> Sequence[Task]:
        """The headlines of a subtree that are part of the plan, in file order."""
        nodes = root.file.active
        if root.level:
            nodes = nodes[_position(nodes, root.index) : _position(nodes, root.stop)]
        return (
            [node for node in nodes if node not in self.history]
            if root.file in self.past
            else nodes
        )

    def is_active(self, task: Task) -> bool:
        nodes = task.file.active
        position = _position(nodes, task.index)
        return (
            position < len(nodes)
            and nodes[position] is task
            and not (task.file in self.past and task in self.history)
        )

    def active_children(self, task: Task) -> list[Task]:
        return [child for child in task.children if self.is_active(child)]

    def __iter__(self) -> Iterator[Task]:
        for file in self.files.values():
            yield from self.active(file.root)

    @property
    def roots(self) -> list[Task]:
        return [file.root for file in self.files.values()]

    def with_id(self, identifier: str) -> Task | None:
        return next(iter(self.all_with_id(identifier)), None)

    def all_with_id(self, identifier: str) -> list[Task]:
        return self._ids.get(identifier) or self._archived_ids.get(identifier, [])

    def known(self, path: Path) -> PlanFile | None:
        """A file of the forest, or one of their archives."""
        return (
            self.files.get(path)
            or self._archives.get(path)
            or next((f for f in self.archives if f.path == path), None)
        )

    def named(self, name: str) -> PlanFile | None:
        """The file whose path has this text. Making a Path for each of many references would cost more."""
        return self._by_name.get(name)

    @lazy
    def _by_name(self) -> dict[str, PlanFile]:
        return {str(path): file for path, file in self.files.items()}

    @lazy
    def _ids(self) -> dict[str, list[Task]]:
        return _by_id(self.files.values())

    @lazy
    def archives(self) -> list[PlanFile]:
        """The archive files that may be read, beyond those that are in the forest anyway."""
        for location, source in self.locations.items():
            with suppress(OrgagentError):
                self.archive(source, location)
        return list(self._archives.values())

    @lazy
    def _archived_ids(self) -> dict[str, list[Task]]:
        return _by_id(self.archives)


def _by_id(files: Iterable[PlanFile]) -> dict[str, list[Task]]:
    found: dict[str, list[Task]] = {}
    for file in files:
        shared = {name: found[name] + file.by_id[name] for name in found.keys() & file.by_id.keys()}
        found |= file.by_id
        found |= shared
    return found


def _position(nodes: Sequence[Task], index: int) -> int:
    if index < len(nodes) and nodes[index].index == index:
        return index
    return bisect_left(nodes, index, key=lambda node: node.index)
