"""`compress`: summarise finished subtasks, and optionally archive them."""

from typing import Annotated

from orgagent.agent.session import Session
from orgagent.commands.shared.base import flag
from orgagent.commands.shared.changes import Changes, ModelRequest, run_by_hand


class CompressRequest(ModelRequest, frozen=True, kw_only=True):
    """The flags of `compress`."""

    archive: Annotated[
        bool, flag("Also move the finished tasks to the file's archive location.")
    ] = False


def compress(session: Session, request: CompressRequest) -> Changes:
    """Summarise finished work into its parent."""
    return run_by_hand(session, request, "compress")
