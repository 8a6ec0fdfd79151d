"""`replan`: level the schedule, revise a branch that no longer holds, or cut back to the essentials."""

from typing import Annotated

from orgagent.agent.session import Session
from orgagent.commands.shared.base import flag, select
from orgagent.commands.shared.changes import Changes, Feedback, ModelRequest, run_by_hand
from orgagent.errors import OrgagentError
from orgagent.plan.failures import is_failing


class ReplanRequest(ModelRequest, frozen=True, kw_only=True):
    because: Annotated[
        str | None, flag("Revise the --task, since this has failed or changed.", "TEXT")
    ] = None
    feedback: Feedback = ()
    level: Annotated[
        bool, flag("Level the schedule, even of a task that has failed or with a model named.")
    ] = False
    emergency: Annotated[bool, flag("Park all that the tasks tagged `essential` do not need.")] = (
        False
    )


def replan(session: Session, request: ReplanRequest) -> Changes:
    """Level the schedule, or revise a branch that has failed."""
    revising = bool(request.because or request.feedback or request.show_prompt)
    if revising + request.level + request.emergency > 1:
        raise OrgagentError(
            "--because, --level and --emergency ask for different things", "give one of them"
        )
    if request.emergency:
        if request.match:
            raise OrgagentError(
                "--emergency takes no --match", "narrow it with --task, or name fewer files"
            )
        return run_by_hand(session, request, "emergency")
    if revising and not request.task:
        raise OrgagentError("replan needs a branch to revise", "name it with --task")
    if not (revising or request.level) and request.task:
        (task,) = select(session, request).scope
        revising = bool(task.level) and (bool(session.config.model) or is_failing(task))
    return run_by_hand(session, request, "replan" if revising else "level")
