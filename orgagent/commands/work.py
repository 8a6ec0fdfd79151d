"""`work`: carry out a plan's tasks with the workers and checks that the user has configured.

A worker does a task, and a check verifies the result.
"""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import BaseUrl, ModelName, Named, Result, flag, naming, select
from orgagent.commands.shared.work_flags import Binding, new_holder_name
from orgagent.errors import OrgagentError
from orgagent.plan.handles import handle
from orgagent.plan.status import NO_TASKS
from orgagent.text.words import counted
from orgagent.work.ledger import RunEvent
from orgagent.work.loop import WorkLoop
from orgagent.work.remaining import FAILED, TO_REVIEW, remaining_work
from orgagent.work.run_context import RunContext
from orgagent.workspace.config import Autonomy, Config, Positive

_TASKS_SHOWN = 12
_EXIT_UNFINISHED = 1
_EXIT_INTERRUPTED = 130  # as a shell reports SIGINT

_Count = Positive | None
_Seconds = Annotated[float, msgspec.Meta(gt=0)] | None


class WorkRequest(Binding, frozen=True, kw_only=True):
    """The flags of `work`. A limit that is not given comes from the bindings or the config."""

    worker: Annotated[
        tuple[str, ...], flag("Bind a worker to a name, which ACTION gives.", "NAME=COMMAND")
    ] = ()
    jobs: Annotated[_Count, flag("How many tasks to run together; one by default.", "N")] = None
    retry: Annotated[bool, flag("Also try again the tasks that have failed.")] = False
    dry_run: Annotated[bool, flag("Say what would be run first, and run nothing.")] = False
    max_steps: Annotated[_Count, flag("Stop after this many runs of a worker.", "N")] = None
    max_seconds: Annotated[_Seconds, flag("Stop after this long.", "SECONDS")] = None
    max_tokens: Annotated[_Count, flag("Stop before this many tokens are used.", "N")] = None
    max_output: Annotated[_Count, flag("Stop a command that prints more.", "BYTES")] = None
    step_seconds: Annotated[_Seconds, flag("Stop a command that takes longer.", "SECONDS")] = None
    attempts: Annotated[_Count, flag("How often one worker may try one task.", "N")] = None
    budget: Annotated[int | None, flag("The most tokens in a worker's context.", "TOKENS")] = None
    autonomy: Annotated[Autonomy | None, flag("With full, a model's repairs need no review.")] = (
        None
    )
    model: ModelName = None
    base_url: BaseUrl = None

    def configure(self, config: Config) -> Config:
        return super().configure(config).overridden(autonomy=self.autonomy)


class Left(Named):
    """An open task that the run could not get past."""

    task: str  # its name for --task
    state: str
    reason: str


class Worked(Result, kw_only=True):
    """What a run did and used, and what it left open."""

    finished: bool
    done: int = 0
    steps: int = 0
    tokens: int = 0
    model_calls: int = 0
    limit: str | None = None  # the one that was reached
    interrupted: bool = False
    open: int
    left: list[Left]
    events: list[RunEvent] = []

    @property
    def verdict(self) -> str:
        """Why the run ended."""
        if self.finished:
            return "finished"
        if self.limit:
            return f"reached {self.limit}"
        if self.interrupted:
            return "interrupted"
        return "nothing more can run"

    def show(self, out: Display, request: Any) -> None:
        out.gap()
        for task in self.left[:_TASKS_SHOWN]:
            text = f' "{task.title}": {task.reason}'.removesuffix(": ")
            out.line(out.place(task.file, task.line), ("bold", task.state), text)
        if len(self.left) > _TASKS_SHOWN:
            out.line(("dim", f"and {len(self.left) - _TASKS_SHOWN:,} more"))
        if request.dry_run:
            out.line(f"{counted(self.open, 'task')} open. Nothing was run.")
            return
        out.line(("bold", f"{self.verdict.capitalize()}."), f" {self._totals()}.")
        states = {task.state for task in self.left}
        if FAILED in states:
            out.line(
                "`orgagent diagnose` looks for the cause. "
                "Change what failed, or give --retry, and run again."
            )
        if TO_REVIEW in states:
            out.line("`orgagent review` shows the claims that no check covers.")

    def _totals(self) -> str:
        text = f"{self.done:,} done in {counted(self.steps, 'step')}"
        text += f", {counted(self.tokens, 'token')}"
        if self.model_calls:
            text += f", {counted(self.model_calls, 'model call')}"
        if self.open:
            text += f"; {self.open:,} open"
        return text

    def exit_code(self, request: Any) -> int:
        if self.finished or request.dry_run:
            return 0
        return _EXIT_INTERRUPTED if self.interrupted else _EXIT_UNFINISHED


def work(
    session: Session, request: WorkRequest, on_event: Callable[[RunEvent], None] = lambda _: None
) -> Worked:
    """Carry a plan out, with a check after each step."""
    if not (request.task or request.paths):
        raise OrgagentError("say which plan to carry out", "give --task, or name a file")
    selection = select(session, request)
    events: list[RunEvent] = []

    def collect(event: RunEvent) -> None:
        events.append(event)
        on_event(event)

    context = request.run_context(session, selection, new_holder_name("work"), collect)
    context.warnings += selection.warnings
    if selection.scope and not any(top.tasks_below or top.status for top in selection.scope):
        raise OrgagentError(f"there is nothing to carry out: {NO_TASKS}")
    if request.dry_run or not selection.scope:
        return _state_of_plan(context, dry_run=True)
    context.require_writing()
    context.record("start", selection.scope[0], "")
    totals = WorkLoop(context).run(request.retry)
    result = msgspec.structs.replace(
        _state_of_plan(context, dry_run=False),
        done=sum(event.kind == "done" for event in events),
        steps=totals.steps,
        tokens=totals.tokens + sum(session.counts("model_tokens").values()),
        model_calls=session.tally["model_calls", ""],
        limit=totals.limit,
        interrupted=totals.interrupted,
        events=events,
    )
    context.record("end", selection.scope[0], result.verdict)
    return result


def _state_of_plan(context: RunContext, dry_run: bool) -> Worked:
    """A result that says what is open, and nothing yet of what was done."""
    remaining = remaining_work(context, dry_run)
    left = []
    for task, state, reason in remaining.holdups:
        left.append(Left(*naming(task), task=handle(task), state=state, reason=reason))
    return Worked(
        finished=remaining.open == 0,
        open=remaining.open,
        left=left,
        warnings=list(dict.fromkeys(context.warnings)),
    )
