"""Headlines seen as tasks (`Task`), and a file as a tree of them (`PlanFile`).

A cold start builds a `Task` for every headline, so only the status is worked out then. All else is
read from the text on demand, mostly behind a cheap substring test that spares parsing the line.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from orgagent.org.notes import without_notes
from orgagent.org.outline import Headline, Outline, lazy
from orgagent.org.prose import Prose, logs_newest_first, read_prose
from orgagent.org.repeaters import live_repeaters
from orgagent.org.settings import Keyword, Settings
from orgagent.org.syntax import COOKIE, plain_title
from orgagent.org.timestamps import REPEATING, clocks, day_of, duration_minutes
from orgagent.plan import privacy
from orgagent.plan.log_notes import OWN_LOG_NOTE, SIGNATURE
from orgagent.plan.status import Status, is_someday, keyword_status, leaves_open, tagged_status
from orgagent.text.digest import digest

T = TypeVar("T")
ROOT_KEY = "file"

RUNNING_CLOCK = re.compile(r"CLOCK: *\[[^]\n]{10,40}\](?!-)")
_CLOCK_LINE = re.compile(r":(?<=(?i:clock):)")
_EMPTY_LOGBOOK = re.compile(r":LOGBOOK:\s*:END:", re.IGNORECASE)
# The first letters let the search pass over most tags at once.
_STATE_TAGS = re.compile(
    r":(?=[ABCFMSbcfms])(?:ARCHIVE|(?i:cancell?ed|failed|blocked|someday|maybe)):"
)
_AGENT_OFF = ("off", "nil", "no", "false", "0")  # the values of AGENT that protect a subtree


class Task(Headline):
    """Any headline of a plan. It is a task proper when it has a status."""

    __slots__ = ("is_open", "open_below", "status", "tasks_below")  # its `PlanFile` sets them

    status: Status | None
    is_open: bool
    # Counts of its descendants, outside COMMENT and ARCHIVE subtrees.
    tasks_below: int
    open_below: int

    @property
    def file(self) -> "PlanFile":
        return self.outline  # type: ignore[return-value]  # a cast would be a call, on a hot path

    @property
    def original(self) -> "Task":
        """The headline that it stands for in a public view. Anywhere else, itself."""
        return self

    @property
    def is_placeholder(self) -> bool:
        """Whether it stands in a public view for a private entry."""
        return False

    @lazy
    def name(self) -> str:
        """Its title as a person would say it. The root's is the file's title."""
        if not self.level:
            return self.file.settings.first("TITLE") or self.file.path.name
        heading = self.heading
        if ":" in heading or "[" in heading or "COMMENT" in heading:
            return plain_title(self.title)
        return plain_title(heading)

    @property
    def path(self) -> list[str]:
        """The names of its ancestors and itself, outermost first."""
        return [node.name for node in self.lineage() if node.level][::-1]

    @property
    def id(self) -> str | None:
        return self.properties.get("ID") or None

    @property
    def key(self) -> str:
        """Its unique name in the file, which survives lines being added and removed."""
        return self.file.keys[self.index] if self.level else ROOT_KEY

    def has_tag(self, tag: str) -> bool:
        """Whether it carries a tag itself, in any letter case. `tag` is given in lower case."""
        if self.level and tag not in self.heading.lower():
            return False
        return tag in map(str.lower, self.tags)

    def flag(self, name: str) -> bool:
        """Whether a property such as ORDERED is set. As in Org, any value but `nil` sets it."""
        return self.properties.get(name, "nil") != "nil"

    def day(self, name: str) -> date | None:
        """The date of its SCHEDULED, DEADLINE or CLOSED timestamp."""
        return day_of(self.planning.get(name))

    @property
    def repeats(self) -> bool:
        """Whether Org would reopen it when it is marked done."""
        if not REPEATING.search(self.outline.text, self.start, self.end):
            return False
        return bool(live_repeaters(self.text))

    @property
    def is_closed(self) -> bool:
        """Whether it is a task with no work left: done, cancelled or otherwise over."""
        return self.status is not None and not self.is_open

    @property
    def is_cancelled(self) -> bool:
        """Whether it was given up. A heading with no keyword says so by a tag."""
        if self.status:
            return self.status == "cancelled"
        return ":" in self.heading and tagged_status("open", False, self.tags) == "cancelled"

    @property
    def is_inactive(self) -> bool:
        """Whether it is itself the top of a COMMENT or ARCHIVE subtree."""
        return self.commented or ("ARCHIVE" in self.heading and "ARCHIVE" in self.tags)

    @property
    def is_finished(self) -> bool:
        """Closed with nothing open below; or, having no keyword, over tasks that are all closed."""
        if not self.level or self.open_below:
            return False
        if self.status:
            return self.is_closed
        return self.tasks_below > 0

    @property
    def plan(self) -> "Task":
        """The nearest headline at or above it that is tagged `plan`, or else the file's root."""
        for node in self.lineage():
            if node.has_tag("plan"):
                return node
        return self.file.root

    @property
    def is_private(self) -> bool:
        """Whether it must be kept from models and agents, as far as its own file can tell."""
        return self in self.file.private

    @property
    def is_protected(self) -> bool:
        """Whether orgagent must leave it as it is."""
        return self in self.file.protected

    def quotable_in(self, place: "Task") -> bool:
        """Whether its text may go to `place`. Private and noexport text stays in its subtree."""
        if guard := self.file.unquotable.get(self):
            return guard.contains(place)
        return place.file is self.file or not privacy.may_be_guarded_in_origin(self, place.file)

    def label(self, place: "Task") -> str:
        """How to mention it at `place`."""
        if self.quotable_in(place):
            return f'"{self.name}"'
        if self in self.file.unquotable:
            return privacy.PRIVATE_TASK
        return "an archived task"

    @lazy
    def prose(self) -> Prose:
        """Its paragraphs and its log."""
        return read_prose(self.body, logs_newest_first(self.file.settings))

    @property
    def effort_minutes(self) -> float | None:
        """Its effort as Org reads it, with 24 hours to a day. `durations.estimate` differs."""
        return duration_minutes(self.properties.get("EFFORT"))

    @property
    def clocked_minutes(self) -> int | None:
        """The sum of its own clocks, or None if it has none."""
        if not _CLOCK_LINE.search(self.outline.text, self.start, self.end):
            return None
        records = clocks(self.body)
        if not records:
            return None
        return sum(max(record.minutes or 0, 0) for record in records)

    @property
    def is_clocked_in(self) -> bool:
        """Whether a clock is running on it."""
        if not RUNNING_CLOCK.search(self.outline.text, self.start, self.end):
            return False
        return any(record.minutes is None for record in clocks(self.body))

    def is_worked_on(self, today: date) -> bool:
        """Whether a clock is running on it that has not been forgotten since before yesterday."""
        if not self.is_clocked_in:
            return False
        starts = [start for start, minutes in clocks(self.body) if start and minutes is None]
        return (today - max(starts).date()).days <= 1

    @property
    def users_text(self) -> str:
        """Its own text with our notes, the cookies and the layout taken out."""
        text = without_notes(self.text)
        if SIGNATURE in text:
            text = OWN_LOG_NOTE.sub("", text)
        text = COOKIE.sub("", text[self.level :])
        text = _EMPTY_LOGBOOK.sub("", text)
        return " ".join(text.split())

    @lazy
    def fingerprint(self) -> str:
        """A digest that changes when the user edits it, and not when we add a note."""
        return digest(self.users_text)

    @lazy
    def subtree_fingerprint(self) -> str:
        """The same for all of its subtree, at whatever level that stands."""
        return digest(*(f"{node.level - self.level}{node.fingerprint}" for node in self.subtree))


class Vocabulary(NamedTuple):
    """The user's additions to what counts as a task."""

    statuses: Mapping[str, Status] = {}
    is_task: Callable[[Task], bool] | None = None


class _KeywordMeanings(NamedTuple):
    statuses: Mapping[str, Status]
    # Each keyword's status with whether it leaves work open, as a pair for quick assignment.
    states: Mapping[str | None, tuple[Status | None, bool]]


@lru_cache(maxsize=256)
def _meanings(
    keywords: tuple[Keyword, ...], configured: tuple[tuple[str, Status], ...]
) -> _KeywordMeanings:
    """What some keywords say of their tasks. Most files share one answer."""
    statuses = {word.name: keyword_status(word, dict(configured)) for word in keywords}
    states: dict[str | None, tuple[Status | None, bool]] = {None: (None, False)}
    for word in keywords:
        status = statuses[word.name]
        states[word.name] = (status, leaves_open(status, word.done))
    return _KeywordMeanings(statuses, states)


class PlanFile(Outline[Task]):
    """One version of a file. It never changes, so threads may share it."""

    node_type: ClassVar[type[Task]] = Task

    def __init__(self, path: Path, text: str, settings: Settings, vocabulary: Vocabulary) -> None:
        super().__init__(text, settings, self.node_type)
        self.path = path
        self.vocabulary = vocabulary
        self._derived: dict[object, Any] = {}
        meanings = _meanings(tuple(settings.keywords.values()), tuple(vocabulary.statuses.items()))
        self.statuses = meanings.statuses
        states = meanings.states
        for node in self.nodes:
            node.status, node.is_open = states[node.keyword]
            node.tasks_below = node.open_below = 0
        self.active = self._classify()
        # Children come before their parents here.
        for node in reversed(self.active):
            parent = node.parent
            if parent is None:
                break
            if node.tasks_below:
                parent.tasks_below += node.tasks_below
                parent.open_below += node.open_below
            if node.status:
                parent.tasks_below += 1
            if node.is_open:
                parent.open_below += 1

    def _classify(self) -> list[Task]:
        """Let tags correct the statuses; return the nodes outside COMMENT and ARCHIVE subtrees."""
        is_task = self.vocabulary.is_task
        active = [self.root]
        someday = [self.root] if is_someday(self.root.tags) else []
        # The index at which the current COMMENT or ARCHIVE subtree ends.
        inactive_until = len(self.nodes) if "ARCHIVE" in self.root.tags else 0
        # A hot loop: it makes no call for a headline whose tags cannot affect its state.
        for node in self.nodes[1:]:
            if is_task and not node.keyword and is_task(node):
                node.status = "open"
                node.is_open = True
            heading = node.heading
            if "COMMENT" in heading or (":" in heading and _STATE_TAGS.search(heading)):
                if node.status:
                    node.status = tagged_status(node.status, node.done, node.tags)
                if node.status == "cancelled":
                    node.is_open = False
                if is_someday(node.tags):
                    someday.append(node)
                if node.is_inactive:
                    inactive_until = max(inactive_until, node.stop)
            if node.index >= inactive_until:
                active.append(node)
        for node in _under(someday):
            if node.is_open and is_someday(node.all_tags):
                node.status = "someday"
        return active

    def derived(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """The result of `build(file, *arguments)`, cached for this version of the file."""
        key = (build, arguments)
        if key not in self._derived:
            # Threads that build it together must all get the same one.
            self._derived.setdefault(key, build(self, *arguments))
        result: T = self._derived[key]
        return result

    def mentions(self, words: str) -> bool:
        """Whether its text holds some exact words. It is searched only once for each."""
        return self.derived(_mentions, words)

    def with_text(self, text: str, new_settings: bool = False) -> "PlanFile":
        """The same file after one of our own edits, few of which change its settings."""
        settings = self.settings
        if new_settings:
            settings = Settings(text, settings.defaults, settings.include)
        return PlanFile(self.path, text, settings, self.vocabulary)

    def linked_path(self, name: str) -> Path:
        """Where a file name that is written in this file leads."""
        # Strings are much quicker than paths here. And as in Emacs, `~name` stays as it is if there
        # is no such user, where Path would raise.
        folder = os.path.dirname(self.path)  # noqa: PTH120
        expanded = os.path.expanduser(name)  # noqa: PTH111
        return Path(os.path.normpath(os.path.join(folder, expanded)))  # noqa: PTH118

    @lazy
    def default_priority(self) -> str:
        """The priority of a headline that states none: the third word of `#+PRIORITIES`."""
        stated = (self.settings.first("PRIORITIES") or "").split()
        return stated[2] if len(stated) > 2 else "B"

    def tagged(self, tags: frozenset[str]) -> list[Task]:
        """The headlines, and the root, that themselves carry one of some lower-case tags."""
        any_of_them = re.compile(f":(?i:{'|'.join(sorted(tags))}):")
        with_colon = [node for node in self.nodes if ":" in node.heading]
        candidates = [self.root, *(node for node in with_colon if any_of_them.search(node.heading))]
        return [node for node in candidates if not tags.isdisjoint(map(str.lower, node.tags))]

    @lazy
    def private(self) -> dict[Task, Task]:
        """Each private node, with the top of its private subtree."""
        return _under(self.derived(privacy.guarded_roots, privacy.PRIVATE_TAGS))

    @lazy
    def unquotable(self) -> dict[Task, Task]:
        """Each node whose text must not be copied, with the top of the subtree that it stays in."""
        return _under(self.derived(privacy.guarded_roots, privacy.unquotable_tags(self.settings)))

    @lazy
    def encrypted(self) -> dict[Task, Task]:
        """Each node under a `crypt` tag, with the headline that carries the tag."""
        return _under(privacy.tagged_roots(self, privacy.ENCRYPTED_TAGS))

    @lazy
    def protected(self) -> dict[Task, Task]:
        """Each node that orgagent must not change, with the top of its protected subtree."""
        if _turns_agent_off(self.settings.properties):
            return _under([self.root])
        off = [node for node in self.with_property("AGENT") if _turns_agent_off(node.properties)]
        # Writing under `crypt` would break the cipher text, or journal the decrypted text.
        return _under(off) | self.encrypted

    @lazy
    def keys(self) -> list[str]:
        """A unique name for each node, by index: its ID, its CUSTOM_ID or a digest of its path."""
        identifiers = {
            node: node.id or node.properties.get("CUSTOM_ID")
            for node in self.with_property("ID", "CUSTOM_ID")
        }
        keys = [ROOT_KEY]
        seen: Counter[str] = Counter()
        for node in self.nodes[1:]:
            assert node.parent
            if identifier := identifiers.get(node):
                key = f"id:{identifier}"
            else:
                key = digest(keys[node.parent.index], node.name)
            if key in seen:  # repeats are numbered in file order
                keys.append(f"{seen[key]}:{key}")
            else:
                keys.append(key)
            seen[key] += 1
        return keys

    def keyed(self, key: str) -> Task | None:
        """The node that has a key, if one still does."""
        return self.root if key == ROOT_KEY else self.by_key.get(key)

    @lazy
    def by_key(self) -> dict[str, Task]:
        return dict(zip(self.keys, self.nodes, strict=True))

    @lazy
    def by_id(self) -> dict[str, list[Task]]:
        """The nodes that have each ID. A copied subtree makes that several."""
        found: dict[str, list[Task]] = {}
        for task in self.with_property("ID"):
            if identifier := task.properties["ID"]:
                found.setdefault(identifier, []).append(task)
        return found


def topmost(tasks: Iterable[Task], wanted: Callable[[Task], object]) -> Iterator[Task]:
    """Of headlines in file order, those that are wanted and lie under no other such."""
    last = None
    for task in tasks:
        if not task.level or (last and last.contains(task)):
            continue
        if wanted(task):
            last = task
            yield task


def _mentions(file: PlanFile, words: str) -> bool:
    return words in file.text


def _turns_agent_off(properties: Mapping[str, str]) -> bool:
    return properties.get("AGENT", "").lower() in _AGENT_OFF


def _under(roots: list[Task]) -> dict[Task, Task]:
    """Each node in the subtrees, with the nearest of the roots above it."""
    return {node: root for root in roots for node in root.subtree}
