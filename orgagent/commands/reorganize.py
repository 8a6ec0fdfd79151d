"""`reorganize`: put tasks under new group headings."""

from typing import Annotated

from orgagent.agent.session import Session
from orgagent.commands.shared.base import flag
from orgagent.commands.shared.changes import Changes, ModelRequest, run_by_hand
from orgagent.errors import OrgagentError


class ReorganizeRequest(ModelRequest, frozen=True, kw_only=True):
    """The flags of `reorganize`. Exactly one of the two must be given."""

    by: Annotated[str | None, flag("Group by tag, status, horizon or a property.", "WHAT")] = None
    instruction: Annotated[str | None, flag("Let the model group them as this says.", "TEXT")] = (
        None
    )


def reorganize(session: Session, request: ReorganizeRequest) -> Changes:
    """Regroup tasks by a property, or as a model is told."""
    if bool(request.by) == bool(request.instruction):
        raise OrgagentError("say how to group", "give one of --by and --instruction")
    if request.instruction and not session.config.model:
        raise OrgagentError("--instruction needs a model", "add --model PROVIDER/NAME, or use --by")
    return run_by_hand(session, request, "reorganize")
