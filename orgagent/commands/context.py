"""`context`: what someone needs in order to carry on at a task."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, Selecting, Selection, flag, select
from orgagent.errors import OrgagentError, Refused
from orgagent.plan.context import HOW_TO_SHARE, briefing
from orgagent.plan.public_view import public_view
from orgagent.plan.task import Task
from orgagent.plan.timeline import timeline


class TaskContext(Result):
    file: str
    line: int
    text: str
    tokens: int  # counted without a tokenizer, erring high
    left_out: list[str]

    def show(self, out: Display, request: Any) -> None:
        for line in self.text.removesuffix("\n").split("\n"):
            out.line(("bold" if line.startswith("## ") else "", line))


class ContextRequest(Selecting, frozen=True, kw_only=True):
    budget: Annotated[int, flag("The most tokens to use; 2000 by default.", "TOKENS")] = 2000


def _names_a_private_task(session: Session, request: ContextRequest) -> bool:
    with suppress(OrgagentError):
        selection = select(session, request)
        return public_view(selection.forest).own(selection.scope[0]).is_placeholder
    return False


def _first_ready(session: Session, selection: Selection) -> Task:
    view, now = public_view(selection.forest), session.now()
    for task in timeline(view, now, session.config.calendar).ready(view.roots, now):
        if not task.is_placeholder:
            return task
    raise OrgagentError("nothing can be started", "name a task with --task")


def context(session: Session, request: ContextRequest) -> TaskContext:
    """Print what it takes to carry on at a task, within a budget."""
    try:
        selection = select(replace(session, shared=True), request)
    except OrgagentError:
        if _names_a_private_task(session, request):
            raise Refused("this task is private", HOW_TO_SHARE) from None
        raise
    task = selection.scope[0] if request.task else _first_ready(session, selection)
    text, tokens, left_out = briefing(selection.forest, task, request.budget)
    return TaskContext(
        file=str(task.file.path),
        line=task.line,
        text=text,
        tokens=tokens,
        left_out=left_out,
        warnings=selection.warnings,
    )
