"""`restore`: move tasks that `compress --archive` archived back under their original heading."""

from orgagent.agent.session import Session
from orgagent.commands.shared.changes import ChangeRequest, Changes, run_by_hand


def restore(session: Session, request: ChangeRequest) -> Changes:
    """Bring back what `compress --archive` moved."""
    return run_by_hand(session, request, "restore")
