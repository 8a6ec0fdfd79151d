"""`work`: carry a plan out with the workers and checks that the user has bound."""

import os
from collections.abc import Callable, Iterator
from secrets import token_hex
from typing import Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import BaseUrl, ModelName, Named, Result, flag, naming, select
from orgagent.commands.shared.work_flags import Binding
from orgagent.errors import OrgagentError
from orgagent.plan.failures import failures
from orgagent.plan.forest import Forest
from orgagent.plan.handles import handle
from orgagent.plan.identity import locate
from orgagent.plan.outcomes import latest_note, note_text
from orgagent.plan.public_view import public_view
from orgagent.plan.reasons import Reasons
from orgagent.plan.status import NO_TASKS
from orgagent.plan.task import Task
from orgagent.plan.verification import checks_of
from orgagent.text.words import counted
from orgagent.work.dispatcher import Dispatcher
from orgagent.work.ledger import RunEvent
from orgagent.work.loop import Run
from orgagent.work.policy import unverified
from orgagent.work.run_context import RunContext
from orgagent.work.steps import is_startable, is_unwanted, workers_of
from orgagent.workspace.config import Autonomy, Config, Positive

_SHOWN = 12
_Seconds = Annotated[float, msgspec.Meta(gt=0)]


class WorkRequest(Binding, frozen=True, kw_only=True):
    worker: Annotated[
        tuple[str, ...], flag("Bind a worker to a name, which ACTION gives.", "NAME=COMMAND")
    ] = ()
    jobs: Annotated[
        Positive | None, flag("How many tasks to run together; one by default.", "N")
    ] = None
    retry: Annotated[bool, flag("Also try again the tasks that have failed.")] = False
    dry_run: Annotated[bool, flag("Say what would be run first, and run nothing.")] = False
    max_steps: Annotated[Positive | None, flag("Stop after this many runs of a worker.", "N")] = (
        None
    )
    max_seconds: Annotated[_Seconds | None, flag("Stop after this long.", "SECONDS")] = None
    max_tokens: Annotated[Positive | None, flag("Stop before this many tokens are used.", "N")] = (
        None
    )
    max_output: Annotated[Positive | None, flag("Stop a command that prints more.", "BYTES")] = None
    step_seconds: Annotated[
        _Seconds | None, flag("Stop a command that takes longer.", "SECONDS")
    ] = None
    attempts: Annotated[Positive | None, flag("How often one worker may try one task.", "N")] = None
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

    task: str
    state: str
    reason: str


class Worked(Result, kw_only=True):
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

    def show(self, out: Display, request: Any) -> None:
        out.gap()
        for task in self.left[:_SHOWN]:
            said = f' "{task.title}": {task.reason}'.removesuffix(": ")
            out.line(out.place(task.file, task.line), ("bold", task.state), said)
        if len(self.left) > _SHOWN:
            out.line(("dim", f"and {len(self.left) - _SHOWN:,} more"))
        if request.dry_run:
            out.line(f"{counted(self.open, 'task')} open. Nothing was run.")
            return
        calls = f", {counted(self.model_calls, 'model call')}" if self.model_calls else ""
        spent = f"{self.done:,} done in {counted(self.steps, 'step')}, {counted(self.tokens, 'token')}{calls}"
        out.line(
            ("bold", f"{self.verdict.capitalize()}."),
            f" {spent}" + (f"; {self.open:,} open." * bool(self.open) or "."),
        )
        states = {task.state for task in self.left}
        if "failed" in states:
            out.line(
                "`orgagent diagnose` looks for the cause. Change what failed, or give --retry, and run again."
            )
        if "to review" in states:
            out.line("`orgagent review` shows the claims that no check covers.")

    @property
    def verdict(self) -> str:
        if self.finished:
            return "finished"
        return (
            f"reached {self.limit}"
            if self.limit
            else "interrupted"
            if self.interrupted
            else "nothing more can run"
        )

    def exit_code(self, request: Any) -> int:
        return 0 if self.finished or request.dry_run else 130 if self.interrupted else 1


def work(
    session: Session, request: WorkRequest, tell: Callable[[RunEvent], None] = lambda _: None
) -> Worked:
    """Carry a plan out, with a check after each step."""
    if not (request.task or request.paths):
        raise OrgagentError("say which plan to carry out", "give --task, or name a file")
    selection, events = select(session, request), list[RunEvent]()

    def note(event: RunEvent) -> None:
        events.append(event)
        tell(event)

    site = request.site(session, selection, f"work-{os.getpid()}-{token_hex(2)}", note)
    site.warnings += selection.warnings
    if selection.scope and not any(top.tasks_below or top.status for top in selection.scope):
        raise OrgagentError(f"there is nothing to carry out: {NO_TASKS}")
    if request.dry_run or not selection.scope:
        return standing(site, planned=True)
    site.require_writing()
    site.record("start", selection.scope[0], "")
    totals = Run(site).carry_out(request.retry)
    result = msgspec.structs.replace(
        standing(site),
        done=sum(event.kind == "done" for event in events),
        steps=totals.steps,
        tokens=totals.tokens + sum(session.counts("model_tokens").values()),
        model_calls=session.tally["model_calls", ""],
        limit=totals.limit,
        interrupted=totals.interrupted,
        events=events,
    )
    site.record("end", selection.scope[0], result.verdict)
    return result


def standing(site: RunContext, planned: bool = False) -> Worked:
    forest, scope = site.plan()
    if not site.for_agent:
        forest, scope = forest.original, [top.original for top in scope]
    tasks = [
        task
        for top in scope
        for task in forest.active(top)
        if task.is_open and not is_unwanted(task)
    ]
    count = sum(not task.repeats or task.status in ("failed", "waiting") for task in tasks)
    tasks = [task for task in tasks if not task.is_placeholder]
    left = list(_left(site, forest, tasks, planned))
    if count and not left and (first := next((t for t in tasks if not t.open_below), None)):
        reasons = Reasons(forest, site.session.now(), site.session.config.calendar)
        if not reasons.is_ready(first) and (cause := reasons.account(first, "blocked").relation):
            left.append(Left(*naming(first), handle(first), "waiting", cause.text))
    return Worked(
        finished=not count, open=count, left=left, warnings=list(dict.fromkeys(site.warnings))
    )


def _left(site: RunContext, forest: Forest, tasks: list[Task], planned: bool) -> Iterator[Left]:
    """Those of the tasks that hold the others up, and why. If `planned`, also those that could run."""
    settings, desk = site.settings(), Dispatcher(site, for_agent=False)
    view = public_view(forest)
    times, in_review = site.timeline(forest), desk.in_review(forest)
    holders = {
        locate(forest, claim.task): claim.holder
        for claim in site.ledger.claims()
        if site.ledger.is_live(claim)
    }

    def state(task: Task) -> tuple[str, str] | None:
        if task.status == "failed":
            return "failed", next((note_text(entry.text) for entry in reversed(failures(task))), "")
        if task.status == "waiting":
            return "blocked", latest_note(task).removeprefix("work cannot go on: ")
        if task in in_review:
            return "to review", latest_note(task).removeprefix("For review: ")
        if task in holders:
            return "running", "you hold it" if holders[
                task
            ] == site.holder else f"{holders[task]} holds it"
        if times.is_ready(task) and view.own(task).is_protected:
            return "for a person", "it is closed to agents"
        if not is_startable(task, times):
            return None
        if unverified(site.history(task)):
            return "unknown", "it will be verified before it is run again"
        workers, checks = workers_of(task, settings), checks_of(task)
        if not (workers or checks or task.tasks_below):
            return "for a person", "it has no ACTION, and no worker is bound to the name default"
        if planned and (reason := desk.obstacle(forest, task, settings, bool(workers))):
            return "would be blocked", reason
        commands = [settings.workers[name] for name in workers[:1]] if planned else []
        commands += (check.run for name in checks if (check := settings.check(name)))
        return ("would run", "; then ".join(commands)) if planned else None

    for task in tasks:
        if found := state(task):
            yield Left(*naming(task), handle(task), *found)
