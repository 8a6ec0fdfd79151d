"""The report of `import`, called its receipt: which constructs were kept, weakened or lost."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from orgagent import __version__
from orgagent.importers.source import Form, Source, XmlNode

# Raise it whenever the same source comes to give another result.
REVISION = 1

Status = Literal["kept", "weakened", "not supported"]
_MILDEST_FIRST = ("kept", "weakened", "not supported")

SourcePart = XmlNode | Form


class Origin(Struct):
    """A file that was read."""

    file: str
    sha256: str


class ReceiptEntry(Struct):
    """The verdict on one construct."""

    construct: str
    name: str | None
    id: str | None
    file: str
    line: int
    status: Status
    changes_meaning: bool
    note: str | None
    elements: int  # how many elements of an XML source it stands for


class Receipt(Struct):
    """All the verdicts of one import. It is runnable unless a loss changes the meaning."""

    notation: str
    importer: str = f"orgagent {__version__}, revision {REVISION}"
    sources: list[Origin] = []
    runnable: bool = True
    constructs: list[ReceiptEntry] = []

    @property
    def losses(self) -> str:
        """The kinds of construct whose loss changes the meaning, separated by commas."""
        lost = [entry.construct for entry in self.constructs if entry.changes_meaning]
        return ", ".join(dict.fromkeys(lost))


def severity(status: Status, changes_meaning: bool) -> tuple[int, bool]:
    """Rank a verdict. Higher is graver."""
    return _MILDEST_FIRST.index(status), changes_meaning


class ReceiptWriter:
    """Enters the constructs of one source in a receipt. A graver verdict replaces a milder one.

    With `whole`, a verdict covers the XML elements under the part too. With `construct`, it is on
    that one aspect of the part, and gets an entry of its own.
    """

    def __init__(self, receipt: Receipt, source: Source) -> None:
        self.source = source
        self._receipt = receipt
        self._entries: dict[tuple[int, str], ReceiptEntry] = {}
        self._covered: set[XmlNode] = set()
        receipt.sources.append(Origin(str(source.path), source.sha256))

    def keep(
        self, part: SourcePart, note: str = "", *, whole: bool = False, construct: str = ""
    ) -> None:
        """Record that it means the same as in the source."""
        _judge(self._entry(part, construct, whole), "kept", note)

    def weaken(
        self, part: SourcePart, note: str, *, whole: bool = False, construct: str = ""
    ) -> None:
        """Record that it is imported with the limit that the note states."""
        _judge(self._entry(part, construct, whole), "weakened", note)

    def skip(
        self, part: SourcePart, note: str, *, whole: bool = False, construct: str = ""
    ) -> None:
        """Record that it is not supported, and has no bearing on the tasks or their order."""
        _judge(self._entry(part, construct, whole), "not supported", note)

    def lose(
        self, part: SourcePart, note: str, *, whole: bool = False, construct: str = ""
    ) -> None:
        """Record that it is not supported, and that the result must not be run without it."""
        _judge(self._entry(part, construct, whole), "not supported", note, changes_meaning=True)
        self._receipt.runnable = False

    def unaccounted(self, root: XmlNode) -> Iterator[XmlNode]:
        """Yield the elements with no verdict yet, outermost first. Verdicts may come meanwhile."""
        for node in root.subtree:
            if node not in self._covered:
                yield node

    def _entry(self, part: SourcePart, construct: str, whole: bool) -> ReceiptEntry:
        """Find or add the part's entry, and count the elements that it now covers."""
        key = (id(part), construct)
        if key not in self._entries:
            self._entries[key] = self._new_entry(part, construct)
            self._receipt.constructs.append(self._entries[key])
        entry = self._entries[key]
        if isinstance(part, XmlNode) and not construct:
            elements = set(part.subtree) if whole else {part}
            entry.elements += len(elements - self._covered)
            self._covered |= elements
        return entry

    def _new_entry(self, part: SourcePart, construct: str) -> ReceiptEntry:
        name = None
        identifier = None
        if isinstance(part, XmlNode):
            kind = part.kind
            name = part.get("name") or part.get("ID")
            identifier = part.get("id")
        else:
            kind = part.head
            if len(part) > 1 and isinstance(part[1], str):
                name = part[1]
        return ReceiptEntry(
            construct=construct or kind,
            name=" ".join(name.split()) if name else None,
            id=identifier,
            file=str(self.source.path),
            line=part.line,
            status="kept",
            changes_meaning=False,
            note=None,
            elements=0,
        )


def _judge(entry: ReceiptEntry, status: Status, note: str, changes_meaning: bool = False) -> None:
    if severity(status, changes_meaning) >= severity(entry.status, entry.changes_meaning):
        entry.status = status
        entry.changes_meaning = changes_meaning
        if note:
            entry.note = note
