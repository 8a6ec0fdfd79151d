"""`undo`: reverse a change from the journal."""

from orgagent.agent.session import Session
from orgagent.commands.render.journal_entries import Log
from orgagent.commands.shared.revert import UndoRequest, revert


def undo(session: Session, request: UndoRequest) -> Log:
    """Take back this project's latest change, keeping later edits."""
    return revert(session, request, "undo")
