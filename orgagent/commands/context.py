"""`context`: what an agent or a colleague needs in order to carry on at a task.

The text is meant to be handed on, so it is made from the public view of the plan.
"""

from dataclasses import replace
from typing import Annotated, Any

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, Selecting, Selection, flag, select
from orgagent.errors import OrgagentError, Refused
from orgagent.plan.context import HOW_TO_SHARE, briefing
from orgagent.plan.forest import Forest
from orgagent.plan.public_view import public_view
from orgagent.plan.task import Task
from orgagent.plan.timeline import timeline


class TaskContext(Result):
    """A briefing on one task, in Markdown."""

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
    """The flags of `context`. With no --task, it takes the first task that can be started."""

    budget: Annotated[int, flag("The most tokens to use; 2000 by default.", "TOKENS")] = 2000


def context(session: Session, request: ContextRequest) -> TaskContext:
    """Print what it takes to carry on at a task, within a budget."""
    try:
        selection = select(replace(session, shared=True), request)
    except OrgagentError:
        # The public view has no such task, but its owner deserves the real reason.
        if _names_a_private_task(session, request):
            raise Refused("this task is private", HOW_TO_SHARE) from None
        raise
    task = selection.scope[0] if request.task else _first_ready(session, selection)
    result = context_of(selection.forest, task, request.budget)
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


def _first_ready(session: Session, selection: Selection) -> Task:
    """The most urgent task that can be started and is not private."""
    view = public_view(selection.forest)
    now = session.now()
    times = timeline(view, now, session.config.calendar)
    for task in times.ready(view.roots, now):
        if not task.is_placeholder:
            return task
    raise OrgagentError("nothing can be started", "name a task with --task")
