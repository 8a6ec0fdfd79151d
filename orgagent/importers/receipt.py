"""What an import made, and what became of each construct of its source."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orgagent import __version__
from orgagent.change.operations.add_tasks import Step
from orgagent.htn.conditions import literal
from orgagent.htn.method_writer import KEYWORDS, write_headlines, write_methods, write_problem
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.importers.source import Form, Source, XmlNode
from orgagent.org.inert import fill, inert_title

# Raise it whenever the same source comes to give another result.
REVISION = 1
_PLACES_SHOWN = 5
_LONGEST_NAME = 150

Status = Literal["kept", "weakened", "not supported"]


class Origin(Struct):
    file: str
    sha256: str


class ReceiptEntry(Struct):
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
    notation: str
    importer: str = f"orgagent {__version__}, revision {REVISION}"
    sources: list[Origin] = []
    runnable: bool = True
    constructs: list[ReceiptEntry] = []

    @property
    def losses(self) -> str:
        return ", ".join(
            dict.fromkeys(each.construct for each in self.constructs if each.changes_meaning)
        )


class ReceiptWriter:
    """Enters the constructs of one source in a receipt. A later verdict on one replaces an earlier, milder one."""

    def __init__(self, receipt: Receipt, source: Source) -> None:
        self.receipt, self.source = receipt, source
        self._entries: dict[tuple[int, str], ReceiptEntry] = {}
        self._covered: set[XmlNode] = set()
        receipt.sources.append(Origin(str(source.path), source.sha256))

    def keep(
        self, part: XmlNode | Form, note: str = "", *, whole: bool = False, construct: str = ""
    ) -> None:
        self._enter(part, construct, "kept", False, note, whole)

    def weaken(
        self, part: XmlNode | Form, note: str, *, whole: bool = False, construct: str = ""
    ) -> None:
        self._enter(part, construct, "weakened", False, note, whole)

    def skip(
        self, part: XmlNode | Form, note: str, *, whole: bool = False, construct: str = ""
    ) -> None:
        """It is not supported, and has no bearing on which tasks are done or in what order."""
        self._enter(part, construct, "not supported", False, note, whole)

    def lose(
        self, part: XmlNode | Form, note: str, *, whole: bool = False, construct: str = ""
    ) -> None:
        self._enter(part, construct, "not supported", True, note, whole)
        self.receipt.runnable = False

    def unaccounted(self, root: XmlNode) -> Iterator[XmlNode]:
        """The elements with no verdict yet, outermost first."""
        return (node for node in root.subtree if node not in self._covered)

    def _enter(
        self,
        part: XmlNode | Form,
        construct: str,
        status: Status,
        changes: bool,
        note: str,
        whole: bool,
    ) -> None:
        key = id(part), construct
        if (entry := self._entries.get(key)) is None:
            if isinstance(part, XmlNode):
                kind, name, identity = part.kind, part.get("name") or part.get("ID"), part.get("id")
            else:
                kind, name, identity = (
                    part.head,
                    part[1] if part[1:] and isinstance(part[1], str) else None,
                    None,
                )
            name = " ".join(name.split()) if name else None
            entry = ReceiptEntry(
                construct or kind,
                name,
                identity,
                str(self.source.path),
                part.line,
                "kept",
                False,
                None,
                0,
            )
            self._entries[key] = entry
            self.receipt.constructs.append(entry)
        if _severity(status, changes) >= _severity(entry.status, entry.changes_meaning):
            entry.status, entry.changes_meaning, entry.note = status, changes, note or entry.note
        if isinstance(part, XmlNode) and not construct:
            fresh = set(part.subtree if whole else [part]) - self._covered
            entry.elements += len(fresh)
            self._covered |= fresh


def _severity(status: Status, changes_meaning: bool) -> int:
    return ("kept", "weakened", "not supported").index(status) + changes_meaning


def plain(text: str | None) -> str:
    """Foreign text as it will stand in a title or a property."""
    return inert_title(literal(text or ""), KEYWORDS).replace(
        " | ", " / "
    )  # a bar parts the wordings of a goal


def unbound(title: str, action: str = "", notes: str = "") -> MethodStep:
    """A task that names its action in a property which no binding looks at."""
    return MethodStep(title, properties={"IMPORTED_ACTION": action or title}, notes=notes)


class Names:
    """Hands out names that differ in more than case and punctuation, as goals, facts and answers must."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def fresh(self, name: str, separator: str = " ") -> str:
        candidate = name = name[:_LONGEST_NAME].rstrip(": ")
        while (key := "".join(filter(str.isalnum, candidate.casefold()))) in self._taken:
            self._counts[name] = self._counts.get(name, 1) + 1
            candidate = f"{name}{separator}{self._counts[name]}"
        self._taken.add(key)
        return candidate


@dataclass
class Import:
    title: str
    receipt: Receipt
    methods: list[Method] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def org(self) -> str:
        """One subtree: the receipt, the tasks to start from, and the methods."""
        receipt, methods, problems = self.receipt, self.methods, self.problems
        properties = {
            "IMPORTER": f"{receipt.importer}, {receipt.notation}",
            "IMPORT_SOURCE": ", ".join(
                origin.file.rpartition("/")[2] for origin in receipt.sources
            ),
            "IMPORT_SHA256": ", ".join(origin.sha256 for origin in receipt.sources),
        }
        goals = {problem.goal for problem in problems}
        methods = [_renamed(method) if method.name in goals else method for method in methods]
        if not receipt.runnable:
            # Each carries the mark itself, so that it stays wherever they are moved or used.
            loss = {"LOSS": plain(receipt.losses)}
            bodies = (
                replace(each.body, guarantee="may", properties=each.body.properties | loss)
                for each in methods
            )
            methods = [
                replace(method, body=body) for method, body in zip(methods, bodies, strict=True)
            ]
            problems = [
                replace(problem, properties=problem.properties | loss) for problem in problems
            ]
        return "".join(
            [
                write_headlines(
                    Step(f"Imported: {self.title}", properties=properties, heading=True)
                ),
                *(f"{line}\n" for line in _account(receipt)),
                *(write_problem(problem, 2) for problem in problems),
                write_methods(methods, 2),
            ]
        )


def _renamed(method: Method) -> Method:
    """With a title of its own, so that the goal's words name only the task."""
    return replace(
        method, goals=method.wordings, body=replace(method.body, title=f"{method.name} (imported)")
    )


def _account(receipt: Receipt) -> Iterator[str]:
    """The gravest first. Constructs that share a verdict share an item."""
    groups: dict[tuple[int, str, str | None], dict[str, list[ReceiptEntry]]] = {}
    for entry in receipt.constructs:
        verdict = entry.status.capitalize() + ", and changes the meaning" * entry.changes_meaning
        key = -_severity(entry.status, entry.changes_meaning), verdict, entry.note
        groups.setdefault(key, {}).setdefault(entry.construct, []).append(entry)
    if not receipt.runnable:
        yield "This can be read but not run: a loss changes its meaning."
    for (_, verdict, note), kinds in sorted(groups.items(), key=lambda group: group[0][0]):
        listed = ", ".join(
            f"{kind} ({_places(entries, len(receipt.sources) > 1)})"
            for kind, entries in kinds.items()
        )
        yield from fill(f"{verdict}: {listed}" + (f"; {note}." if note else "."), "- ", "  ")


def _places(entries: list[ReceiptEntry], with_file: bool) -> str:
    if not entries[0].changes_meaning:
        return f"{len(entries):,}"
    places = [
        (f'"{each.name}" at ' if each.name else "")
        + (f"{each.file.rpartition('/')[2]} " * with_file)
        + f"line {each.line}"
        for each in entries[:_PLACES_SHOWN]
    ]
    return "; ".join(places) + (
        f" and {len(entries) - _PLACES_SHOWN:,} more" * (len(entries) > _PLACES_SHOWN)
    )
