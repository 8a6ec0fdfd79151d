"""The commands that run one built-in skill by hand."""

from typing import Annotated

from orgagent.agent.session import Session
from orgagent.commands.base import flag
from orgagent.commands.changing import ChangeRequest, Changes, ModelRequest, run_by_hand


class CompressRequest(ModelRequest, frozen=True, kw_only=True):
    archive: Annotated[bool, flag("Also move the finished tasks to the file's archive location.")] = False


def audit(session: Session, request: ModelRequest) -> Changes:
    """Review a plan: what is blocked, overdue or untidy."""
    return run_by_hand(session, request, "audit")


def compress(session: Session, request: CompressRequest) -> Changes:
    """Summarise finished work into its parent."""
    return run_by_hand(session, request, "compress")


def prune(session: Session, request: ModelRequest) -> Changes:
    """Cancel dead branches, with the reason."""
    return run_by_hand(session, request, "prune")


def restore(session: Session, request: ChangeRequest) -> Changes:
    """Bring back what `compress --archive` moved."""
    return run_by_hand(session, request, "restore")
