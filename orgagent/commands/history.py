"""`log`, `undo` and `redo`."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.change.journal import Item, JournalEntry, Kind
from orgagent.change.writer import Writer
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Request, Result, flag, narrowing
from orgagent.commands.shared.current_project import Locality, locality
from orgagent.errors import OrgagentError
from orgagent.org.hunks import inverted

_ITEMS = 6
_VERBS = {"apply": "", "undo": "undid ", "redo": "redid ", "take back": "took back "}


class Logged(msgspec.Struct):
    change: int
    kind: Kind
    time: datetime
    cause: str
    files: tuple[str, ...]
    items: tuple[Item, ...]
    diff: str | None = None

    def show(self, out: Display, everything: bool = False) -> None:
        out.line(
            ("dim", f"{self.time:%Y-%m-%d %H:%M} "),
            _VERBS[self.kind],
            ("yellow", f"change {self.change}"),
            f": {self.cause}",
        )
        for item in self.items if everything else self.items[:_ITEMS]:
            author = (
                "dim",
                f"  ({', '.join(filter(None, [item.skill, item.model or item.actor]))})",
            )
            out.line(
                out.place(item.file, item.line),
                ("bold", item.action),
                f' "{item.title}": {item.reason}',
                author,
            )
        if not everything and len(self.items) > _ITEMS:
            out.line(("dim", f"and {len(self.items) - _ITEMS:,} more: orgagent log --all"))
        out.diff(self.diff or "", "    ")


def _logged(entry: JournalEntry) -> Logged:
    record = entry.record
    return Logged(
        entry.change, entry.kind, record.time, record.cause.text, record.files, record.items
    )


class Log(Result):
    entries: list[Logged]

    def show(self, out: Display, request: Any) -> None:
        for entry in self.entries:
            out.gap()
            entry.show(out, getattr(request, "all", False))
        if not self.entries:
            out.line("Nothing has been changed yet.")


class LogRequest(Request, frozen=True, kw_only=True):
    limit: Annotated[
        int, msgspec.Meta(ge=1), flag("How many entries to show; ten by default.", "N")
    ] = 10
    all: Annotated[bool, flag("Show every entry in full.")] = False
    diff: Annotated[bool, flag("Show the lines that each entry changed.")] = False
    replay: Annotated[
        bool, flag("Rebuild the decisions of the latest `work`, running nothing.")
    ] = False
    forget: Annotated[
        bool, flag("Remove the text that the journal holds. Those changes can no longer be undone.")
    ] = False
    older_than: Annotated[
        str | None, flag("With --forget, spare what is newer than this, such as 30d.", "AGE")
    ] = None


def log(session: Session, request: LogRequest) -> Result:
    """Say what was changed and why, newest first."""
    wanted = narrowing(request)
    if request.forget:
        from orgagent.commands.log_forget import forget

        return forget(session, wanted, request.older_than)
    if request.older_than:
        raise OrgagentError("--older-than says what to forget", "add --forget")
    if request.replay:
        from orgagent.commands.log_replay import replay

        return replay(session, wanted, request.all)
    entries = (entry for entry in session.journal.entries() if any(map(wanted, entry.record.files)))
    result = Log(entries=[])
    for entry in islice(entries, None if request.all else request.limit):
        result.entries.append(_logged(entry))
        if request.diff:
            result.entries[-1].diff = "".join(
                f"@@ {patch.file}:{back.start + 1}\n"
                + _marked("-", hunk.old)
                + _marked("+", hunk.new)
                for patch in session.journal.patches(entry.id)
                for hunk, back in zip(patch.hunks, inverted(patch.hunks), strict=True)
            )
    return result


def _marked(mark: str, text: str) -> str:
    return "".join(f"{mark}{line}\n" for line in text.removesuffix("\n").split("\n") if text)


class UndoRequest(Request, frozen=True, kw_only=True):
    change: Annotated[int | None, flag("This change from the log, and not the latest.", "N")] = None


def undo(session: Session, request: UndoRequest) -> Log:
    """Take back this project's latest change, keeping later edits."""
    return _revert(session, request, "undo", ("apply", "redo"))


def redo(session: Session, request: UndoRequest) -> Log:
    """Make an undone change again."""
    return _revert(session, request, "redo", ("undo",))


def _revert(session: Session, request: UndoRequest, kind: Kind, standing: tuple[Kind, ...]) -> Log:
    def candidates() -> Iterator[JournalEntry]:
        for entry in session.journal.entries(latest_only=True):
            if entry.kind in standing and request.change in (None, entry.change):
                yield entry

    def revert(writer: Writer) -> JournalEntry:
        if writer.recovered:  # the latest change may no longer be the one that the user has in mind
            hint = "see `orgagent log`, and run it again if you still want it"
            raise OrgagentError(f"stopped before the {kind}", hint)
        for entry in candidates():
            if any(map(here.holds, entry.record.files)):
                return writer.revert(entry, kind, session.wall_clock())
        if request.change is None and (latest := next(candidates(), None)):
            place = here.folder or ", ".join(request.paths)
            hint = f"`orgagent {kind} --change {latest.change}` takes the latest, in {latest.record.files[0]}"
            raise OrgagentError(f"there is nothing to {kind} in {place}", hint)
        which = "nothing" if request.change is None else f"no change {request.change}"
        raise OrgagentError(f"there is {which} to {kind}", "see `orgagent log`")

    if request.change is None:
        changed = (file for entry in session.journal.entries() for file in entry.record.files)
        here = locality(session, request, changed)
    else:
        here = Locality(narrowing(request), None)
    return Log(entries=[_logged(session.write(revert))])
