"""`replan`: even out an overloaded schedule, revise a branch that has failed, or cut work back.

Each of the three is a skill, and this command chooses among them.
"""

from typing import Annotated

from orgagent.agent.session import Session
from orgagent.commands.shared.base import flag, select
from orgagent.commands.shared.changes import Changes, Feedback, ModelRequest, run_by_hand
from orgagent.errors import OrgagentError
from orgagent.plan.failures import is_failing


class ReplanRequest(ModelRequest, frozen=True, kw_only=True):
    """The flags of `replan`. With none, the state of the --task decides what is done."""

    because: Annotated[
        str | None, flag("Revise the --task, since this has failed or changed.", "TEXT")
    ] = None
    feedback: Feedback = ()
    level: Annotated[bool, flag("Only move dates, and do not revise the steps of the --task.")] = (
        False
    )
    emergency: Annotated[
        bool, flag("Set aside all work that no task tagged `essential` needs.")
    ] = False


def replan(session: Session, request: ReplanRequest) -> Changes:
    """Level the schedule, or revise a branch that has failed."""
    return run_by_hand(session, request, _choose_skill(session, request))


def _choose_skill(session: Session, request: ReplanRequest) -> str:
    asks_to_revise = bool(request.because or request.feedback or request.show_prompt)
    if [asks_to_revise, request.level, request.emergency].count(True) > 1:
        problem = "--because, --level and --emergency ask for different things"
        raise OrgagentError(problem, "give one of them")

    if request.emergency:
        if request.match:
            hint = "narrow it with --task, or name fewer files"
            raise OrgagentError("--emergency takes no --match", hint)
        return "emergency"
    if asks_to_revise:
        if not request.task:
            raise OrgagentError("replan needs a branch to revise", "name it with --task")
        return "replan"
    if request.level or not request.task:
        return "level"

    # Without a model, the rules can revise only a branch in which something has failed.
    (task,) = select(session, request).scope
    is_headline = task.level > 0
    if is_headline and (session.config.model or is_failing(task)):
        return "replan"
    return "level"
