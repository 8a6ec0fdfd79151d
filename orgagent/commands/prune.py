"""`prune`: cancel the tasks that are no longer worth doing."""

from orgagent.agent.session import Session
from orgagent.commands.shared.changes import Changes, ModelRequest, run_by_hand


def prune(session: Session, request: ModelRequest) -> Changes:
    """Cancel dead branches, with the reason."""
    return run_by_hand(session, request, "prune")
