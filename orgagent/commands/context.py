"""`context`: what someone needs in order to carry on at a task."""

from dataclasses import replace
from typing import Annotated, Any

from orgagent.agent.session import Session
from orgagent.commands.base import Result, Selecting, flag, select
from orgagent.commands.display import Display
from orgagent.errors import OrgagentError
from orgagent.plan.context import briefing
from orgagent.plan.public_view import public_view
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


def context(session: Session, request: ContextRequest) -> TaskContext:
    """Print what it takes to carry on at a task, within a budget."""
    selection, now = select(replace(session, shared=True), request), session.now()
    ready = (
        timeline(selection.forest, now, session.config.calendar).ready(selection.scope, now) if not request.task else ()
    )
    view = public_view(selection.forest)
    task = (
        selection.scope[0]
        if request.task
        else next((task for task in ready if not view.own(task).is_placeholder), None)
    )
    if task is None:
        raise OrgagentError("nothing can be started", "name a task with --task")
    text, tokens, left_out = briefing(selection.forest, task, request.budget)
    return TaskContext(
        file=str(task.file.path),
        line=task.line,
        text=text,
        tokens=tokens,
        left_out=left_out,
        warnings=selection.warnings,
    )
