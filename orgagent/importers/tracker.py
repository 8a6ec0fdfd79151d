"""Represent issues imported from a tracker (beads or Task Master), and write them as Org tasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime

from orgagent.importers.receipt import Origin, Receipt, ReceiptEntry, Status
from orgagent.importers.result import Import, receipt_text
from orgagent.importers.source import MAX_DEPTH, Source
from orgagent.org.inert import WIDTH, fill, inert, inert_title
from orgagent.org.timestamps import format_moment

_OPEN_KEYWORDS = ("TODO", "STARTED", "DELEGATED", "WAITING", "FAILED", "SOMEDAY")
_DONE_KEYWORDS = ("DONE", "CANCELLED")
_SETTINGS = (
    f"#+TODO: {' '.join(_OPEN_KEYWORDS)} | {' '.join(_DONE_KEYWORDS)}\n#+PRIORITIES: A E C\n"
)
_PLAIN_ID = re.compile(r"\w[\w.-]*")
_WRAPPED_WIDTH = 120  # a line up to this long was wrapped by its author, and is not wrapped again
_LIST_ITEM = re.compile(r"[-*+] +")


@dataclass(eq=False)
class Issue:
    """One issue, in Org's terms."""

    id: str
    title: str
    keyword: str  # empty for an entry that is no task
    line: int  # in the source
    priority: str = ""
    parent: str | None = None
    blockers: list[str] = field(default_factory=list)
    scheduled: date | None = None
    deadline: date | None = None
    created: datetime | None = None
    closed: datetime | None = None
    close_reason: str = ""
    properties: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # by label; the description has none


class TrackerImport(Import):
    """A plan of tasks, where other imports are methods."""

    def __init__(self, title: str, notation: str, source: Source) -> None:
        super().__init__(
            title, Receipt(notation, sources=[Origin(str(source.path), source.sha256)])
        )
        self._source = source
        self.issues: dict[str, Issue] = {}
        self.properties: dict[str, str] = {}  # for the headline above all the issues

    def add(self, issue: Issue) -> None:
        """Take in an issue. Its ID must be new, and fit to stand in a dependency."""
        if not _PLAIN_ID.fullmatch(issue.id):
            raise self._source.error(f"{issue.id[:40]!r} cannot be an ID", "change it", issue.line)
        if issue.id in self.issues:
            raise self._source.error(f"the ID {issue.id} comes twice", "change one", issue.line)
        self.issues[issue.id] = issue
        self.declare(issue, "issue", "kept")

    def declare(
        self, issue: Issue, construct: str, status: Status, note: str = "", name: str = ""
    ) -> None:
        """Enter in the receipt what became of an issue, or of one of its links or fields."""
        entry = ReceiptEntry(
            construct=construct,
            name=name or None,
            id=issue.id,
            file=str(self._source.path),
            line=issue.line,
            status=status,
            changes_meaning=False,
            note=note or None,
            elements=1,
        )
        self.receipt.constructs.append(entry)

    def can_nest(self, issue: Issue, parent: str) -> bool:
        """Whether an issue can go under another, with no cycle and within the limit of depth."""
        above: str | None = parent
        for _ in range(MAX_DEPTH):
            if above is None:
                return True
            if above == issue.id:
                return False
            above = self.issues[above].parent
        return False

    @property
    def org(self) -> str:
        """The keywords and priorities, and then one subtree: the receipt and the tasks."""
        children: dict[str | None, list[Issue]] = {}
        for issue in self.issues.values():
            children.setdefault(issue.parent, []).append(issue)
        # In the top entry, the receipt would be part of every task's context.
        parts = [
            _SETTINGS,
            self.headline(self.properties),
            "** Receipt\n",
            receipt_text(self.receipt),
        ]
        stack = [(issue, 2) for issue in reversed(children.get(None, []))]
        while stack:
            issue, level = stack.pop()
            parts += [f"{line}\n" for line in _entry_lines(issue, level)]
            stack += [(child, level + 1) for child in reversed(children.get(issue.id, []))]
        return "".join(parts)


def _entry_lines(issue: Issue, level: int) -> Iterator[str]:
    title = inert_title(issue.title, _OPEN_KEYWORDS + _DONE_KEYWORDS) or "Untitled"
    priority = f"[#{issue.priority}]" if issue.priority else ""
    yield " ".join(filter(None, ["*" * level, issue.keyword, priority, title]))
    if planning := _planning(issue):
        yield planning
    yield ":PROPERTIES:"
    yield f":ID: {issue.id}"
    if issue.blockers:
        quoted = " ".join(f'"{blocker}"' for blocker in dict.fromkeys(issue.blockers))
        yield f":BLOCKER: ids({quoted})"
    if issue.created:
        yield f":CREATED: [{format_moment(issue.created)}]"
    for name, value in issue.properties.items():
        if text := inert(value):
            yield f":{name}: {text}"
    yield ":END:"
    if issue.close_reason:
        yield from fill(f"Outcome: {issue.close_reason}")
        yield ""
    for label, text in issue.texts.items():
        if text.strip():
            yield from fill(f"{label}:") if label else ()
            yield from _text_lines(text)
            yield ""


def _planning(issue: Issue) -> str:
    items = []
    if issue.closed and issue.keyword in _DONE_KEYWORDS:
        items.append(f"CLOSED: [{format_moment(issue.closed)}]")
    if issue.deadline:
        items.append(f"DEADLINE: <{format_moment(issue.deadline)}>")
    if issue.scheduled:
        items.append(f"SCHEDULED: <{format_moment(issue.scheduled)}>")
    return " ".join(items)


def _text_lines(markdown: str) -> Iterator[str]:
    """Markdown as inert Org text that keeps its lines, its lists and its code."""
    in_code = False
    for line in markdown.strip().splitlines():
        text = line.strip()
        width = _WRAPPED_WIDTH if len(text) <= _WRAPPED_WIDTH else WIDTH
        if text.startswith("```"):
            in_code = not in_code
        elif in_code:
            indent = " " * (len(line) - len(line.lstrip()))
            yield f": {indent}{inert(text)}".rstrip()
        elif item := _LIST_ITEM.match(text):
            yield from fill(text[item.end() :], "- ", "  ", width)
        else:
            yield from fill(re.sub(r"^#+ ", "", text), limit=width) or [""]


def local_time(moment: datetime | None) -> datetime | None:
    """A tracker's timestamp in the user's zone, since Org's have none."""
    return moment.astimezone().replace(tzinfo=None) if moment else None
