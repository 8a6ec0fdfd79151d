"""Find the methods that serve a goal, without reading or judging any other."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import PLACEHOLDER, Binding
from orgagent.htn.fields import METHOD_FIELDS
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
from orgagent.plan.task import PlanFile, Task
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import find_files
from orgagent.workspace.disk import DiskFile

SHIPPED = Path(__file__).parent / "shipped"
_LONGEST_GOAL = 400
_MOST_READINGS = 20


class LibraryEntry(NamedTuple):
    wordings: Sequence[str]
    primitive: bool
    read: Callable[[], Method]
    scope: str = ""
    public: bool = True  # of an import, only the method for its own task serves goals elsewhere

    def is_seen_from(self, scope: str) -> bool:
        return self.scope == scope or (self.public and not scope)


class Match(NamedTuple):
    method: Method
    readings: list[Binding]  # the ways in which the goal's words can fill its parameters
    rank: tuple[
        int, int, int
    ]  # the nearer shelf, then the stated preference, then the more exact wording


def _words(text: str) -> list[str]:
    return text.casefold().split()


def _fixed_words(wording: str) -> list[str]:
    return [word for word in _words(PLACEHOLDER.sub("\0", _tidy(wording))) if "\0" not in word]


def _tidy(goal: str) -> str:
    return " ".join(goal.split()).rstrip(".!")


def readings(wording: str, goal: str) -> list[Binding]:
    """A parameter takes one word or several. The reading with the shortest first parameter comes first."""
    pieces, goal = PLACEHOLDER.split(_tidy(wording)), _tidy(goal)

    @cache
    def rest(piece: int, at: int) -> list[dict[str, str]]:
        if goal[at : (start := at + len(pieces[piece]))].casefold() != pieces[piece].casefold():
            return []
        if piece + 1 == len(pieces):
            return [{}] if start == len(goal) else []
        name = pieces[piece + 1].lower()
        found = (
            {name: goal[start:end]} | later
            for end in range(start + 1, len(goal) + 1)
            for later in rest(piece + 2, end)
            if later.get(name, goal[start:end]).casefold() == goal[start:end].casefold()
        )
        return list(islice(found, _MOST_READINGS))

    return [*rest(0, 0)] if len(goal) <= _LONGEST_GOAL and len(pieces) < 60 else []


class Shelf:
    """Methods from one place, each filed under the rarest fixed word of its goal."""

    def __init__(self, entries: Iterable[LibraryEntry]) -> None:
        self.entries = list(entries)

    @lazy
    def _by_word(self) -> dict[str, list[int]]:
        fixed = [
            (n, _fixed_words(wording))
            for n, entry in enumerate(self.entries)
            for wording in entry.wordings
        ]
        counts: dict[str, int] = {}
        for word in (word for _, words in fixed for word in words):
            counts[word] = counts.get(word, 0) + 1
        found: dict[str, list[int]] = {}
        for number, words in fixed:
            found.setdefault(min(words, key=counts.__getitem__, default=""), []).append(number)
        return found

    def near(self, goal: str) -> list[LibraryEntry]:
        numbers = {
            number for word in ("", *_words(_tidy(goal))) for number in self._by_word.get(word, ())
        }
        return [self.entries[number] for number in sorted(numbers)]


def shelf_of(file: PlanFile, library: bool = False) -> Shelf:
    imports = file.with_property(IMPORTER)
    posed = {(scope_of(top), task.name) for top in imports for task in top.children if task.status}

    def entry(node: Task) -> LibraryEntry:
        wordings = METHOD_FIELDS["GOAL"].read(node.properties.get("GOAL", "")) or (title_of(node),)
        scope = scope_of(node) if imports else ""
        public = not scope or (scope, wordings[0]) in posed
        return LibraryEntry(
            wordings, node.has_tag(PRIMITIVE_TAG), cache(partial(read_method, node)), scope, public
        )

    return Shelf(map(entry, method_headlines(file, library)))


class Library:
    """Shelves, the nearest first. A faulty method is an error only for a goal that it would serve."""

    def __init__(self, shelves: Sequence[Shelf]) -> None:
        self.shelves = shelves
        self.problems: list[str] = []
        self._found: dict[tuple[str, str], list[Match]] = {}

    @classmethod
    def of(cls, methods: Iterable[Method]) -> "Library":
        return cls(
            [
                Shelf(
                    LibraryEntry(each.wordings, each.primitive, partial(_itself, each), each.scope)
                    for each in methods
                )
            ]
        )

    def serving(self, goal: str, scope: str = "") -> list[Match]:
        """The best first."""
        if (goal, scope) not in self._found:
            self._found[goal, scope] = sorted(
                self._matches(goal, scope), key=lambda match: match.rank, reverse=True
            )
        return self._found[goal, scope]

    def _matches(self, goal: str, scope: str) -> Iterator[Match]:
        for distance, shelf in enumerate(self.shelves):
            for entry in (each for each in shelf.near(goal) if each.is_seen_from(scope)):
                if fitting := {
                    wording: found
                    for wording in entry.wordings
                    if (found := readings(wording, goal))
                }:
                    exactness = max(len(_fixed_words(wording)) for wording in fitting)
                    method, ways = (
                        entry.read(),
                        [way for found in fitting.values() for way in found],
                    )
                    yield Match(method, ways, (-distance, method.priority, exactness))

    def all(self, scope: str = "", only_primitive: bool = False) -> Iterator[Method]:
        for entry in (entry for shelf in self.shelves for entry in shelf.entries):
            try:
                if entry.is_seen_from(scope) and (entry.primitive or not only_primitive):
                    yield entry.read()
            except OrgagentError as error:
                self.problems.append(f"skipped a method: {error}")


def _itself(method: Method) -> Method:
    return method


def methods_folder(config: Config) -> Path:
    return user_dirs.config_file().parent / user_dirs.expanded(config.methods_folder or "methods")


def library_for(file: PlanFile | None, config: Config) -> Library:
    """The methods in a plan's own file, then the user's, then ours. A method works as soon as it is saved."""
    library = Library([])
    folder = methods_folder(config).resolve()
    shelves = [file.derived(shelf_of) if file else Shelf(())]
    for root in (folder, SHIPPED):
        texts = []
        for path in find_files([root]) if root.exists() else ():
            try:
                texts.append((path, DiskFile(path).read().text))
            except OrgagentError as error:
                library.problems.append(f"skipped a file of methods: {error}")
        shelves.append(_shelf(tuple(texts)))
    library.shelves = shelves
    return library


@lru_cache(maxsize=4)
def _shelf(texts: tuple[tuple[Path, str], ...]) -> Shelf:
    return Shelf(
        entry for path, text in texts for entry in shelf_of(org_file(text, path), True).entries
    )


def is_shipped(method: Method) -> bool:
    return Path(method.file).parent == SHIPPED
