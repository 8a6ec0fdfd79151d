"""`redo`: reverse an `undo`."""

from orgagent.agent.session import Session
from orgagent.commands.render.journal_entries import Log
from orgagent.commands.shared.revert import UndoRequest, revert


def redo(session: Session, request: UndoRequest) -> Log:
    """Make an undone change again."""
    return revert(session, request, "redo")
