"""What `undo` and `redo` share: choose a journal entry, and write its reverse."""

from collections.abc import Iterator
from typing import Annotated, Literal

from orgagent.agent.session import Session
from orgagent.change.journal import JournalEntry
from orgagent.change.writer import Writer
from orgagent.commands.render.journal_entries import Log, logged
from orgagent.commands.shared.base import Request, flag, narrowing
from orgagent.commands.shared.current_project import FileScope, current_scope
from orgagent.errors import NothingToRevert, OrgagentError

Direction = Literal["undo", "redo"]

# A change can be undone or redone only if its latest entry is of one of these kinds.
_REVERSIBLE_KINDS = {"undo": ("apply", "redo"), "redo": ("undo",)}


class UndoRequest(Request, frozen=True, kw_only=True):
    """The flags of `undo` and `redo`."""

    change: Annotated[int | None, flag("This change from the log, and not the latest.", "N")] = None
    offer_again: bool = False  # for a review buffer, in which what is undone waits again


def revert(session: Session, request: UndoRequest, direction: Direction) -> Log:
    """Reverse the change that the request names, or else the current project's latest."""
    if request.change is None:
        scope = current_scope(session, request, _changed_files(session))
    else:
        scope = FileScope(narrowing(request), folder=None)

    # The entry is chosen under the write lock, so that no other writer can add a later one.
    def write(writer: Writer) -> JournalEntry:
        if writer.recovered:
            # The latest change may no longer be the one that the user has in mind.
            hint = "see `orgagent log`, and run it again if you still want it"
            raise OrgagentError(f"stopped before the {direction}", hint)
        entry = _choose_entry(session, request, direction, scope)
        return writer.revert(entry, direction, session.wall_clock())

    entry = session.write(write)
    if request.offer_again and direction == "undo":
        keys = {item.key for item in entry.record.items}
        for file in dict.fromkeys(item.file for item in entry.record.items):
            session.journal.offer_again(file, keys)
    return Log(entries=[logged(entry)])


def _changed_files(session: Session) -> Iterator[str]:
    for entry in session.journal.entries():
        yield from entry.record.files


def _choose_entry(
    session: Session, request: UndoRequest, direction: Direction, scope: FileScope
) -> JournalEntry:
    """The latest entry in scope that can be reversed. With none, an error says where to look."""
    elsewhere = None
    for entry in session.journal.entries(latest_only=True):
        if entry.kind not in _REVERSIBLE_KINDS[direction]:
            continue
        if request.change not in (None, entry.change):
            continue
        if any(map(scope.includes, entry.record.files)):
            return entry
        if elsewhere is None:
            elsewhere = entry

    if request.change is not None:
        problem = f"there is no change {request.change} to {direction}"
        raise NothingToRevert(problem, "see `orgagent log`")
    if elsewhere is None:
        raise NothingToRevert(f"there is nothing to {direction}", "see `orgagent log`")
    place = scope.folder or ", ".join(request.paths)
    command = f"orgagent {direction} --change {elsewhere.change}"
    raise NothingToRevert(
        f"there is nothing to {direction} in {place}",
        f"`{command}` takes the latest, in {elsewhere.record.files[0]}",
    )
