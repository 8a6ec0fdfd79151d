"""Build a view of an Org file with its private text removed.

Each private entry becomes a placeholder that keeps its level, state, dates, effort and number of
lines. So every node of the redacted file has the index, line and key of its original, and a
proposal that is made from the one applies to the other.
"""

import re
from collections.abc import Iterator, Mapping
from copy import copy

from orgagent.org.outline import lazy
from orgagent.org.settings import Settings, keyword_lines
from orgagent.org.timestamps import STAMP
from orgagent.plan.privacy import PRIVATE_TASK
from orgagent.plan.task import PlanFile, Task

_PRIVATE_FILE = "a private file"
# Our own words, which say how a task stands in the plan and nothing of what it is about.
_STRUCTURAL_TAGS = frozenset(
    {
        "archive",
        "blocked",
        "canceled",
        "cancelled",
        "failed",
        "maybe",
        "milestone",
        "oneof",
        "plan",
        "someday",
    }
)
_IDENTIFIERS = ("ID", "TASK_ID")  # the view's links and dependencies are looked up by them
_FLAGS = ("ORDERED", "NOBLOCKING")
_STAMP_PARTS = re.compile(r"\d{4}-\d\d-\d\d|\d{1,2}:\d\d(?:-\d{1,2}:\d\d)?|[-+.]{1,2}\d+[hdwmy]")


class RedactedTask(Task):
    """A headline of a redacted file."""

    @property
    def original(self) -> Task:
        assert isinstance(self.file, RedactedFile)
        return self.file.original.nodes[self.index]

    @property
    def is_placeholder(self) -> bool:
        return self in self.file.private

    @lazy
    def fingerprint(self) -> str:
        return self.original.fingerprint


class RedactedFile(PlanFile):
    """A file as a public view shows it.

    `private` holds the indices of the private nodes, and `cleaned` new texts for public ones.
    """

    node_type = RedactedTask

    def __init__(
        self,
        original: PlanFile,
        private: frozenset[int],
        cleaned: Mapping[int, str],
    ) -> None:
        self.original = original
        self._private = private
        texts = (
            _placeholder(node) if node.index in private else cleaned.get(node.index, node.text)
            for node in original.nodes
        )
        text = "".join(texts)
        settings = _public_settings(original.settings, text, whole_file=0 in private)
        super().__init__(original.path, text, settings, original.vocabulary)

    def _classify(self) -> list[Task]:
        # A state can follow from tags and properties that are gone.
        for node, original in zip(self.nodes, self.original.nodes, strict=True):
            node.status = original.status
            node.is_open = original.is_open
        return [self.nodes[node.index] for node in self.original.active]

    @lazy
    def keys(self) -> list[str]:
        return self.original.keys

    @lazy
    def private(self) -> dict[Task, Task]:
        tops: dict[Task, Task] = {}
        for index in sorted(self._private):
            node = self.nodes[index]
            top_above = tops.get(node.parent) if node.parent else None
            tops[node] = top_above or node
        return tops

    @lazy
    def unquotable(self) -> dict[Task, Task]:
        return self.private | self._translated(self.original.unquotable)

    @lazy
    def protected(self) -> dict[Task, Task]:
        """Whoever cannot read an entry may not change it."""
        return self.private | self._translated(self.original.protected)

    def _translated(self, tops: dict[Task, Task]) -> dict[Task, Task]:
        return {self.nodes[node.index]: self.nodes[top.index] for node, top in tops.items()}


def _public_settings(settings: Settings, text: str, whole_file: bool) -> Settings:
    """The same settings, less any title or property that private text states."""
    public = copy(settings)
    public.lines = copy(settings.lines)
    public.lines["TITLE"] = [value for name, value in keyword_lines(text) if name == "TITLE"]
    if whole_file:
        public.lines["TITLE"] = [_PRIVATE_FILE]
        public.lines["CATEGORY"] = []
        public.tags = _tags(settings.tags)
        public.properties = {}
    return public


def _placeholder(node: Task) -> str:
    """The text that stands for a private node, padded to as many lines."""
    text = ""
    if node.level:
        text = "\n".join([_headline(node), *_planning(node), *_drawer(node)])
    missing_lines = node.text.count("\n") - text.count("\n")
    return text + "\n" * missing_lines


def _headline(node: Task) -> str:
    words = ["*" * node.level]
    if node.keyword:
        words.append(node.keyword)
    if node.priority:
        words.append(f"[#{node.priority}]")
    if node.commented:
        words.append("COMMENT")
    words.append(PRIVATE_TASK)
    words.append(f":{':'.join(_tags(node.tags))}:")
    return " ".join(words)


def _tags(tags: tuple[str, ...]) -> tuple[str, ...]:
    return "private", *(tag for tag in tags if tag.lower() in _STRUCTURAL_TAGS)


def _planning(node: Task) -> Iterator[str]:
    """Its planning line, if it has one, with only the dates, times and repeaters."""
    items = []
    for name, written in node.planning.items():
        # Org allows any words inside a timestamp.
        if found := re.match(STAMP, written):
            stamp = found[0]
            parts = " ".join(_STAMP_PARTS.findall(stamp))
            items.append(f"{name}: {stamp[0]}{parts}{stamp[-1]}")  # in the same brackets
    if items:
        yield " ".join(items)


def _drawer(node: Task) -> list[str]:
    """The lines of a drawer with only the properties that planning needs."""
    kept = {name: node.properties[name] for name in _IDENTIFIERS if name in node.properties}
    kept |= {name: "t" for name in _FLAGS if node.flag(name)}
    if node.effort_minutes is not None:
        kept["EFFORT"] = node.properties["EFFORT"]
    if not kept:
        return []
    return [":PROPERTIES:", *(f":{name}: {value}" for name, value in kept.items()), ":END:"]
