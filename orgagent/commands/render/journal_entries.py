"""Journal entries as `log`, `undo` and `redo` show them."""

from datetime import datetime
from typing import Any

import msgspec

from orgagent.change.journal import Item, JournalEntry, Kind
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result

_ITEMS_SHOWN = 6
_VERBS = {"apply": "", "undo": "undid ", "redo": "redid ", "take back": "took back "}


class Logged(msgspec.Struct):
    """One entry of the journal: a change, or the undoing or redoing of one."""

    change: int  # the number that `undo --change` takes
    kind: Kind
    time: datetime
    cause: str
    files: tuple[str, ...]
    items: tuple[Item, ...]  # one for each proposal in the change
    diff: str | None = None

    def show(self, out: Display, everything: bool = False) -> None:
        """Write a heading, the first few items or all of them, and the diff if there is one."""
        out.line(
            ("dim", f"{self.time:%Y-%m-%d %H:%M} "),
            _VERBS[self.kind],
            ("yellow", f"change {self.change}"),
            f": {self.cause}",
        )
        shown = self.items if everything else self.items[:_ITEMS_SHOWN]
        for item in shown:
            _show_item(out, item)
        if hidden := len(self.items) - len(shown):
            out.line(("dim", f"and {hidden:,} more: orgagent log --all"))
        out.diff(self.diff or "", "    ")


def _show_item(out: Display, item: Item) -> None:
    authors = filter(None, [item.skill, item.model or item.actor])
    out.line(
        out.place(item.file, item.line),
        ("bold", item.action),
        f' "{item.title}": {item.reason}',
        ("dim", f"  ({', '.join(authors)})"),
    )


def logged(entry: JournalEntry) -> Logged:
    """The part of a journal entry that a result carries."""
    record = entry.record
    return Logged(
        change=entry.change,
        kind=entry.kind,
        time=record.time,
        cause=record.cause.text,
        files=record.files,
        items=record.items,
    )


class Log(Result):
    """Journal entries, newest first."""

    entries: list[Logged]

    def show(self, out: Display, request: Any) -> None:
        everything = getattr(request, "all", False)  # `undo` and `redo` have no --all
        for entry in self.entries:
            out.gap()
            entry.show(out, everything)
        if not self.entries:
            out.line("Nothing has been changed yet.")
