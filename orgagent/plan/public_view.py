"""Build the public view: the plan without its private parts, for models, agents and workers.

They are given nothing else, so the code that talks to them need not handle privacy. The view is a
`Forest` (a snapshot of all the Org files read). A file with nothing private is the same object in
the view and the original, and a forest with nothing private is its own view.
"""

from copy import copy
from pathlib import Path

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.org.outline import lazy
from orgagent.plan import privacy
from orgagent.plan.archives import Location
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.dependency_reader import DependencyReader
from orgagent.plan.dialects import Dependency
from orgagent.plan.forest import Forest
from orgagent.plan.mentions import Mentions
from orgagent.plan.privacy import PRIVATE_TAGS
from orgagent.plan.redaction import RedactedFile
from orgagent.plan.task import PlanFile, Task


def public_view(forest: Forest) -> Forest:
    """The forest without its private text. Its `own` and `original` lead there and back."""
    return forest if isinstance(forest, PublicView) else forest.derived(_view)


def _view(forest: Forest) -> Forest:
    """Build the view. A redacted file is cached with its original, to serve later snapshots."""
    files = [*forest.files.values(), *forest.archives]
    private = {file: _private_in(forest, file) for file in files}
    if not any(private.values()):
        return forest
    mentions = Mentions(forest, set[Task]().union(*private.values()))
    shown = {file.path: file for file in files}
    for file in files:
        indices = frozenset(task.index for task in private[file])
        cleaned = frozenset(mentions.cleaned(file).items())
        if indices or cleaned:
            shown[file.path] = file.derived(_redacted, indices, cleaned)
    return PublicView(forest, shown, mentions)


def _redacted(
    file: PlanFile,
    private: frozenset[int],
    cleaned: frozenset[tuple[int, str]],
) -> PlanFile:
    return RedactedFile(file, private, dict(cleaned))


def _private_in(forest: Forest, file: PlanFile) -> set[Task]:
    """What the file itself makes private, and what the files that it is an archive of do."""
    private = set(file.private)
    recorded = set()
    for entry in file.derived(privacy.archived_entries):
        recorded.update(entry.subtree)
        try:
            private |= _private_by(_origins(forest, entry), entry.subtree)
        except OrgagentError:
            private.update(entry.subtree)  # it came from a file that we may not read
    if sources := forest.sources_of(file):
        # Emacs can be told to record nothing of where an entry came from.
        history = file.nodes if file.path not in forest.files else forest.history
        unrecorded = [
            node for node in history if node.level and node.file is file and node not in recorded
        ]
        private |= _private_by(sources, unrecorded)
    return private


def _private_by(origins: list[PlanFile], archived: list[Task]) -> set[Task]:
    """The archived nodes that would be private in any of the files, with their subtrees."""
    private: set[Task] = set()
    for origin in origins:
        for node in archived:
            if node not in private and privacy.guarded_by_origin(node, origin, PRIVATE_TAGS):
                private.update(node.subtree)
    return private


def _origins(forest: Forest, entry: Task) -> list[PlanFile]:
    """The files that an archived entry may have come from."""
    stated = entry.properties.get("ARCHIVE_FILE")
    if not stated:
        return forest.sources_of(entry.file)
    if namesakes := forest.derived(_by_name).get(privacy.origin_name(entry)):
        return namesakes
    origin = forest.origin(entry.file, entry.file.linked_path(stated))
    if not origin.text:  # it has been renamed or removed
        return forest.sources_of(entry.file)
    return [origin]


def _by_name(forest: Forest) -> dict[str, list[PlanFile]]:
    files: dict[str, list[PlanFile]] = {}
    for path, file in forest.files.items():
        files.setdefault(path.name, []).append(file)
    return files


class PublicView(Forest):
    """A forest of redacted files. `shown` holds the one for each original file and archive."""

    def __init__(self, original: Forest, shown: dict[Path, PlanFile], mentions: Mentions) -> None:
        super().__init__((shown[path] for path in original.files), self._open_shown)
        self._original = original
        self._shown = shown
        self._archives = {file.path: shown[file.path] for file in original.archives}
        # Whoever asks for `derived(DependencyGraph)` gets this one.
        self._derived[DependencyGraph, ()] = _PublicGraph(self, mentions)

    def _open_shown(self, source: PlanFile, location: Location) -> PlanFile:
        archive = self._original.archive(self._original.files[source.path], location)
        if archive.path not in self._shown:
            raise OrgagentError("this archive is not part of the plan", file=archive.path)
        return self._shown[archive.path]

    @property
    def original(self) -> Forest:
        return self._original

    def own(self, task: Task) -> Task:
        return self._shown[task.file.path].nodes[task.index]

    @lazy
    def archives(self) -> list[PlanFile]:
        return list(self._archives.values())

    @lazy
    def past(self) -> dict[PlanFile, frozenset[Task]]:
        # An archive heading is found by its title, which may be gone.
        past = self._original.past.items()
        return {self._shown[file.path]: frozenset(map(self.own, roots)) for file, roots in past}


class _PublicGraph(DependencyGraph):
    """The original's dependencies. They may rest on private text, so they are not read again."""

    def __init__(self, view: PublicView, mentions: Mentions) -> None:
        self.forest = view
        self._view = view
        self._mentions = mentions

    @lazy
    def readers(self) -> dict[PlanFile, DependencyReader]:
        readers = self._view.original.derived(DependencyGraph).readers
        own = self._view.own
        return {own(file.root).file: self._reader(each) for file, each in readers.items()}

    def _reader(self, original: DependencyReader) -> DependencyReader:
        """A copy of one file's dependencies that refers to the view's nodes."""
        own = self._view.own
        files = {own(file.root).file for file in original.files}
        if files == original.files:
            return original
        reader = copy(original)
        reader.files = files
        reader.slow = {}
        for task, problem in original.slow.items():
            if not own(task).is_placeholder:
                reader.slow[own(task)] = problem
        reader.stated = {}
        for task, found in original.stated.items():
            reader.stated[own(task)] = [self._dependency(own(task), each) for each in found]
        return reader

    def _dependency(self, holder: Task, original: Dependency) -> Dependency:
        """A dependency as the view shows it: with its verdict, but without any private words."""
        target = self._view.own(original.target) if original.target else None
        shown = replace(original, target=target)
        if not (holder.is_placeholder or self._leads_to_private(shown)):
            return shown
        # A condition's name is org-edna's word. Any other text is the user's.
        if not (target and shown.is_condition):
            shown = replace(shown, text=privacy.PRIVATE_TASK)
        if shown.problem:
            shown = replace(shown, problem="it involves a private task")
        return shown

    def _leads_to_private(self, need: Dependency) -> bool:
        if need.target:
            return need.target.is_placeholder
        return self._mentions.has_private_title(f"{need.text} {need.problem}")
