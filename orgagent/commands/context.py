"""`context`: print what an agent or a colleague needs to know to continue a task.

The text is meant to be handed on, so it is made from the plan without its private text.
"""

from dataclasses import replace
from typing import Annotated, Any

from orgagent.agent.awaiting_review import AWAITS_REVIEW, awaiting_review, proposed_by_agents
from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, Selecting, flag, select
from orgagent.errors import OrgagentError, Refused
from orgagent.plan.context import HOW_TO_SHARE, briefing
from orgagent.plan.forest import Forest
from orgagent.plan.identity import locate
from orgagent.plan.overview import overview
from orgagent.plan.public_view import public_view
from orgagent.plan.task import Task
from orgagent.plan.timeline import timeline


class TaskContext(Result):
    """One task's context, or the briefing on a whole plan, in Markdown."""

    file: str
    line: int
    text: str
    tokens: int  # counted without a tokenizer, erring high
    left_out: list[str]  # what did not fit in the budget

    def show(self, out: Display, request: Any) -> None:
        for line in self.text.removesuffix("\n").split("\n"):
            style = "bold" if line.startswith("## ") else ""
            out.line((style, line))


class ContextRequest(Selecting, frozen=True, kw_only=True):
    """The flags of `context`. With no --task, it briefs on the whole plan."""

    budget: Annotated[int, flag("The most tokens to use; 2000 by default.", "TOKENS")] = 2000


def context(session: Session, request: ContextRequest) -> TaskContext:
    """Print a task's context or a plan's briefing, within a token budget."""
    try:
        selection = select(replace(session, shared=True), request)
    except OrgagentError:
        # The public view has no such task, but its owner deserves the real reason.
        if _names_a_private_task(session, request):
            raise Refused("this task is private", HOW_TO_SHARE) from None
        raise
    if request.task:
        result = context_of(selection.forest, selection.scope[0], request.budget)
    else:
        result = plan_context(session, selection.forest, selection.scope, request.budget)
    result.warnings = selection.warnings
    return result


def context_of(forest: Forest, task: Task, budget: int) -> TaskContext:
    """`context`, for a caller that has found the task already."""
    text, tokens, left_out = briefing(forest, task, budget)
    file = str(task.file.path)
    return TaskContext(file=file, line=task.line, text=text, tokens=tokens, left_out=left_out)


def _names_a_private_task(session: Session, request: ContextRequest) -> bool:
    try:
        selection = select(session, request)
        return public_view(selection.forest).own(selection.scope[0]).is_placeholder
    except OrgagentError:
        return False


def plan_context(session: Session, view: Forest, scope: list[Task], budget: int) -> TaskContext:
    """The briefing for a fresh start on these subtrees of a public view."""
    from orgagent.work.ledger import Ledger

    if not scope:
        raise OrgagentError("there is no plan to brief on", "name an Org file")
    under_way = dict.fromkeys(awaiting_review(session, view), AWAITS_REVIEW)
    for claim in Ledger(session.journal).live_claims():
        if task := locate(view, claim.task):
            under_way[task] = f"{claim.holder} holds it"
    now = session.now()
    ready = timeline(view, now, session.config.calendar).ready(scope, now)
    proposed = proposed_by_agents(session, view, scope)
    text, tokens, left_out = overview(
        view, scope, ready=ready, under_way=under_way, proposed=proposed, budget=budget
    )
    top = scope[0]
    file = str(top.file.path)
    return TaskContext(file=file, line=top.line, text=text, tokens=tokens, left_out=left_out)
