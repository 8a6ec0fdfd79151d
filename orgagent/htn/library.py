"""Look up the methods (recipes for decomposing a task) that match a goal.

No other method is read or evaluated.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import Binding
from orgagent.htn.fields import read_goals
from orgagent.htn.goal_patterns import (
    ARTICLES,
    fixed_words,
    goal_words,
    loose_readings,
    nearness,
    readings,
)
from orgagent.htn.method_reader import (
    PRIMITIVE_TAG,
    method_headlines,
    org_file,
    read_method,
    title_of,
)
from orgagent.htn.model import Method
from orgagent.htn.records import IMPORTER, scope_of
from orgagent.org.outline import lazy
from orgagent.plan.task import PlanFile
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import find_files
from orgagent.workspace.disk import DiskFile

SHIPPED = Path(__file__).parent / "shipped"
_NO_WORD = ""  # in the index, for a pattern that has only parameters
_NEAR = 0.5  # a near match has more than this share of a pattern's words

Reader = Callable[[str, str], list[Binding]]  # from a pattern and a goal


class LibraryEntry(NamedTuple):
    """What is known of a method before it is read."""

    wordings: Sequence[str]
    primitive: bool
    read: Callable[[], Method]
    scope: str = ""
    public: bool = True  # of an import, only the method for its own task serves goals elsewhere

    def is_seen_from(self, scope: str) -> bool:
        """Whether it may serve a goal of that scope."""
        return self.scope == scope or (self.public and not scope)


class MethodRank(NamedTuple):
    """How well a method serves a goal. Higher is better, and earlier fields count for more."""

    nearness: int  # the plan's own file, then the user's folder, then ours
    preference: int
    exactness: int  # the number of fixed words in its pattern


class Match(NamedTuple):
    """A method that has a pattern for the goal."""

    method: Method
    readings: list[Binding]  # the ways in which the goal's words can fill its parameters
    rank: MethodRank


class MethodIndex:
    """The methods from one place, each indexed by the rarest fixed word of its patterns."""

    def __init__(self, entries: Iterable[LibraryEntry]) -> None:
        self.entries = list(entries)

    @lazy
    def _by_word(self) -> dict[str, list[int]]:
        patterns = []
        frequency: Counter[str] = Counter()
        for position, entry in enumerate(self.entries):
            for wording in entry.wordings:
                words = [word for word in fixed_words(wording) if word not in ARTICLES]
                patterns.append((position, words))
                frequency.update(words)
        positions: dict[str, list[int]] = {}
        for position, words in patterns:
            rarest = min(words, key=frequency.__getitem__, default=_NO_WORD)
            positions.setdefault(rarest, []).append(position)
        return positions

    def candidates(self, goal: str) -> list[LibraryEntry]:
        """The entries that may match the goal, in written order."""
        positions: set[int] = set()
        for word in (_NO_WORD, *goal_words(goal)):
            positions.update(self._by_word.get(word, ()))
        return [self.entries[position] for position in sorted(positions)]


def index_of(file: PlanFile, library: bool = False) -> MethodIndex:
    """The methods in a file. In a `library` file they need no tag."""
    imports = file.with_property(IMPORTER)
    imported_goals = set()
    for top in imports:
        for task in top.children:
            if task.status:
                imported_goals.add((scope_of(top), task.name))

    entries = []
    for node in method_headlines(file, library):
        wordings = read_goals(node.properties.get("GOAL", "")) or (title_of(node),)
        scope = scope_of(node) if imports else ""
        entry = LibraryEntry(
            wordings=wordings,
            primitive=node.has_tag(PRIMITIVE_TAG),
            read=cache(partial(read_method, node)),
            scope=scope,
            public=not scope or (scope, wordings[0]) in imported_goals,
        )
        entries.append(entry)
    return MethodIndex(entries)


class Library:
    """All the methods that a plan can use, from indexes that are given nearest first.

    A faulty method is an error only for a goal that it would serve.
    """

    def __init__(self, indexes: Sequence[MethodIndex], problems: Iterable[str] = ()) -> None:
        self._indexes = indexes
        self.problems = list(problems)  # warnings about what was skipped
        self._matches: dict[tuple[str, str], list[Match]] = {}

    @classmethod
    def of(cls, methods: Iterable[Method]) -> "Library":
        """A library of methods that are read already."""
        return cls([MethodIndex(map(_entry_for, methods))])

    def serving(self, goal: str, scope: str = "") -> list[Match]:
        """The methods that match a goal, the best first. Failing those, articles may differ."""
        if (goal, scope) not in self._matches:
            matches = list(self._find(goal, scope, readings))
            # In an imported notation, "a" may be the name of an object.
            if not matches and not scope:
                matches = list(self._find(goal, scope, loose_readings))
            matches.sort(key=lambda match: match.rank, reverse=True)
            self._matches[goal, scope] = matches
        return self._matches[goal, scope]

    def _find(self, goal: str, scope: str, read: Reader) -> Iterator[Match]:
        for distance, index in enumerate(self._indexes):
            for entry in index.candidates(goal):
                if not entry.is_seen_from(scope):
                    continue
                if match := _match(entry, goal, read, distance):
                    yield match

    def nearest(self, goal: str) -> Method | None:
        """A method whose wording is like the goal's, to be offered where none serves it."""
        best = None
        best_share = _NEAR
        for index in self._indexes:
            for entry in index.entries:
                if entry.primitive or not entry.is_seen_from(""):
                    continue
                share = max(nearness(wording, goal) for wording in entry.wordings)
                if share > best_share:
                    best = entry
                    best_share = share
        try:
            return best.read() if best else None
        except OrgagentError:  # a faulty method is no error for a goal that it does not serve
            return None

    def all(self, scope: str = "", only_primitive: bool = False) -> Iterator[Method]:
        """Read every method that a scope sees. A faulty one is added to `problems`."""
        for index in self._indexes:
            for entry in index.entries:
                if not entry.is_seen_from(scope) or (only_primitive and not entry.primitive):
                    continue
                try:
                    yield entry.read()
                except OrgagentError as error:
                    self.problems.append(f"skipped a method: {error}")


def _entry_for(method: Method) -> LibraryEntry:
    return LibraryEntry(method.wordings, method.primitive, lambda: method, method.scope)


def _match(entry: LibraryEntry, goal: str, read: Reader, distance: int) -> Match | None:
    found: list[Binding] = []
    exactness = 0
    for wording in dict.fromkeys(entry.wordings):
        if own := read(wording, goal):
            found += own
            exactness = max(exactness, len(fixed_words(wording)))
    if not found:
        return None
    method = entry.read()
    return Match(method, found, MethodRank(-distance, method.priority, exactness))


def methods_folder(config: Config) -> Path:
    """The folder of the user's own methods."""
    folder = user_dirs.expanded(config.methods_folder or "methods")
    return user_dirs.config_file().parent / folder


def library_for(file: PlanFile | None, config: Config) -> Library:
    """The methods in a plan's own file, then the user's, then ours.

    The folders are read anew each time, so a method works as soon as it is saved.
    """
    indexes = []
    problems = []
    if file:
        indexes.append(file.derived(index_of))
    for folder in (methods_folder(config).resolve(), SHIPPED):
        if not folder.exists():
            continue
        texts = []
        for path in find_files([folder]):
            try:
                texts.append((path, DiskFile(path).read().text))
            except OrgagentError as error:
                problems.append(f"skipped a file of methods: {error}")
        indexes.append(_folder_index(tuple(texts)))
    return Library(indexes, problems)


@lru_cache(maxsize=4)
def _folder_index(texts: tuple[tuple[Path, str], ...]) -> MethodIndex:
    """One index for the files of a folder, which is kept until one of their texts changes."""
    entries = []
    for path, text in texts:
        entries += index_of(org_file(text, path), library=True).entries
    return MethodIndex(entries)


def is_shipped(method: Method) -> bool:
    """Whether the method comes with orgagent."""
    return Path(method.file).parent == SHIPPED
