"""Hold the result of an import (task recipes and their starting tasks), and write it as Org."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.change.operations.add_tasks import Step
from orgagent.htn.method_writer import write_headlines, write_methods, write_problem
from orgagent.htn.model import Method, Problem
from orgagent.importers.receipt import Receipt, ReceiptEntry, Status, severity
from orgagent.importers.steps import plain
from orgagent.org.inert import fill

_PLACES_SHOWN = 5
_CHILD_LEVEL = 2


@dataclass
class Import:
    """The methods of one source, and the tasks to start them from."""

    title: str
    receipt: Receipt
    methods: list[Method] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def org(self) -> str:
        """One subtree: the receipt, the tasks to start from, and the methods."""
        # Each task and method carries the mark of a loss, so that it stays when they are moved.
        loss = {}
        if not self.receipt.runnable:
            loss["LOSS"] = plain(self.receipt.losses)
        parts = [self.headline(), receipt_text(self.receipt)]
        for problem in self.problems:
            marked = replace(problem, properties=problem.properties | loss)
            parts.append(write_problem(marked, _CHILD_LEVEL))
        goals = {problem.goal for problem in self.problems}
        methods = []
        for method in self.methods:
            written = _retitled(method) if method.name in goals else method
            if loss:
                properties = written.body.properties | loss
                body = replace(written.body, guarantee="may", properties=properties)
                written = replace(written, body=body)
            methods.append(written)
        parts.append(write_methods(methods, _CHILD_LEVEL))
        return "".join(parts)

    def headline(self, more: dict[str, str] | None = None) -> str:
        """The entry at the top of the import, which names its sources, with `more` properties."""
        sources = self.receipt.sources
        properties = {
            "IMPORTER": f"{self.receipt.importer}, {self.receipt.notation}",
            "IMPORT_SOURCE": ", ".join(PurePath(origin.file).name for origin in sources),
            "IMPORT_SHA256": ", ".join(origin.sha256 for origin in sources),
        }
        properties |= more or {}
        return write_headlines(Step(f"Imported: {self.title}", properties=properties, heading=True))


def _retitled(method: Method) -> Method:
    """Give a method a title of its own, so that the goal's words name only the task."""
    body = replace(method.body, title=f"{method.name} (imported)")
    return replace(method, goals=method.wordings, body=body)


class _ImportVerdict(NamedTuple):
    status: Status
    changes_meaning: bool
    note: str | None


def receipt_text(receipt: Receipt) -> str:
    """The receipt as an Org list."""
    return "".join(f"{line}\n" for line in _receipt_lines(receipt))


def _receipt_lines(receipt: Receipt) -> Iterator[str]:
    """List the verdicts, gravest first. Constructs that share a verdict share an item."""
    groups: dict[_ImportVerdict, dict[str, list[ReceiptEntry]]] = {}
    for entry in receipt.constructs:
        verdict = _ImportVerdict(entry.status, entry.changes_meaning, entry.note)
        groups.setdefault(verdict, {}).setdefault(entry.construct, []).append(entry)
    if not receipt.runnable:
        yield "This can be read but not run: a loss changes its meaning."
    gravest_first = sorted(
        groups, key=lambda each: severity(each.status, each.changes_meaning), reverse=True
    )
    for verdict in gravest_first:
        constructs = []
        for construct, entries in groups[verdict].items():
            if verdict.changes_meaning:
                detail = _places(entries, with_file=len(receipt.sources) > 1)
            else:
                detail = f"{len(entries):,}"
            constructs.append(f"{construct} ({detail})")
        text = verdict.status.capitalize()
        if verdict.changes_meaning:
            text += ", and changes the meaning"
        text += f": {', '.join(constructs)}"
        if verdict.note:
            text += f"; {verdict.note}"
        yield from fill(f"{text}.", "- ", "  ")


def _places(entries: list[ReceiptEntry], with_file: bool) -> str:
    """Say where the first few of these constructs are in the source."""
    places = []
    for entry in entries[:_PLACES_SHOWN]:
        place = f"line {entry.line}"
        if with_file:
            place = f"{PurePath(entry.file).name} {place}"
        if entry.name:
            place = f'"{entry.name}" at {place}'
        places.append(place)
    text = "; ".join(places)
    if len(entries) > _PLACES_SHOWN:
        text += f" and {len(entries) - _PLACES_SHOWN:,} more"
    return text
