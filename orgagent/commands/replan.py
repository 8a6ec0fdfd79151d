"""`replan`: revise a plan that no longer holds."""

from typing import Annotated

from orgagent.agent.session import Session
from orgagent.commands.base import flag
from orgagent.commands.changing import Changes, Feedback, ModelRequest, run_by_hand
from orgagent.errors import OrgagentError


class ReplanRequest(ModelRequest, frozen=True, kw_only=True):
    because: Annotated[str | None, flag("What has failed or changed.", "TEXT")] = None
    feedback: Feedback = ()


def replan(session: Session, request: ReplanRequest) -> Changes:
    """Revise a branch that has failed, keeping its finished work."""
    if not request.task:
        raise OrgagentError("replan needs a branch", "name it with --task")
    return run_by_hand(session, request, "replan")
