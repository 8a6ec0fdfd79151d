"""`tell`: turn the user's plain-language news or request into proposed changes to the plan."""

import os
from typing import Annotated, ClassVar

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.shared.base import select, task_flag
from orgagent.commands.shared.changes import Changes, ModelRequest, run_by_hand
from orgagent.errors import OrgagentError


class TellRequest(ModelRequest, frozen=True, kw_only=True):
    """The text, which comes before the paths, and the usual flags."""

    arguments: ClassVar[tuple[str, ...]] = ("text",)
    text: str
    at: Annotated[str | None, task_flag('The task that "this" means.')] = None


def tell(session: Session, request: TellRequest) -> Changes:
    """Say what has happened or what you want, and get proposals."""
    if os.environ.get("ORGAGENT_AGENT"):
        # What is told counts as the owner's word, and would close a task without its checks.
        raise OrgagentError("`tell` is for the plan's owner", "use `orgagent report`")
    # --task narrows what may be meant, but the consequences reach across all the files.
    paths = tuple(map(str, select(session, request).roots))
    everywhere = msgspec.structs.replace(request, task=None, paths=paths)
    return run_by_hand(session, everywhere, "tell", {"within": request.task})
