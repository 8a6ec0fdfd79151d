"""`audit`: report what is wrong with a plan, and propose the fixes."""

from orgagent.agent.session import Session
from orgagent.commands.shared.changes import Changes, ModelRequest, run_by_hand


def audit(session: Session, request: ModelRequest) -> Changes:
    """Review a plan: what is blocked, overdue or untidy."""
    return run_by_hand(session, request, "audit")
