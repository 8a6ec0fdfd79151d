"""`claim`, and `report --agent`: the work loop for an agent that drives itself."""

import os
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.log_replay import show_event
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Named, Result, flag, naming, select
from orgagent.commands.shared.work_flags import Binding
from orgagent.errors import OrgagentError
from orgagent.plan.handles import handle
from orgagent.plan.identity import locate
from orgagent.plan.privacy import PRIVATE_TASK
from orgagent.plan.verification import checks_of
from orgagent.text.tokens import clip, count_tokens
from orgagent.text.words import counted
from orgagent.work.ledger import Ledger, RunEvent
from orgagent.work.steps import is_unwanted

if TYPE_CHECKING:
    from orgagent.commands.editing import ReportRequest
    from orgagent.work.agents import Agent, Verdict
    from orgagent.work.jobs import Job

AgentName = Annotated[str | None, flag("The agent's name; $ORGAGENT_AGENT by default.", "NAME")]

_HOLDING_UP = 8
_TOLD = (
    "done",
    "failed",
    "blocked",
    "cancelled",
    "review",
    "attempt",
    "retry",
    "applied",
    "proposed",
)


def agent_name(given: str | None) -> str | None:
    name = given or os.environ.get("ORGAGENT_AGENT")
    if name and not (len(name) <= 60 and name.isprintable()):
        raise OrgagentError("an agent's name is one line of at most 60 characters")
    return name


class Held(Named):
    task: str
    holder: str
    seconds_left: int | None


class Claimed(Result):
    task: str | None = None  # its name for --task
    text: str = ""
    finished: bool = False
    claims: list[Held] = []

    def show(self, out: Display, request: Any) -> None:
        for line in self.text.removesuffix("\n").split("\n") if self.text else ():
            out.line(("bold" if line.startswith("## ") else "", line))
        for held in self.claims:
            left = (
                f" for {held.seconds_left // 60} more minutes"
                if held.seconds_left is not None
                else ""
            )
            out.line(
                out.place(held.file, held.line),
                ("cyan", "running"),
                f' "{held.title}": {held.holder}{left}',
            )
        if not (self.text or self.claims):
            out.line("No task is claimed.")

    def exit_code(self, request: Any) -> int:
        return 0 if self.task or request.list or request.release else 1


class ClaimRequest(Binding, frozen=True, kw_only=True):
    agent: AgentName = None
    list: Annotated[bool, flag("Say who holds which task, and claim nothing.")] = False
    release: Annotated[bool, flag("Give up this agent's claims.")] = False
    budget: Annotated[int | None, flag("The most tokens to print; 2000 by default.", "TOKENS")] = (
        None
    )


def claim(session: Session, request: ClaimRequest) -> Claimed:
    """Take the next task for an agent, and print its context."""
    from orgagent.work.agents import Agent

    selection = select(replace(session, shared=True), request)
    if not request.list:
        if not (name := agent_name(request.agent)):
            raise OrgagentError("say who takes the task", "give --agent NAME")
        agent = Agent(request.site(session, selection, name))
        if not request.release:
            agent.renew()
            return next_task(agent)
        agent.leave()
    ledger, held = Ledger(session.journal), []
    for each in filter(ledger.is_live, ledger.claims()):
        task = locate(selection.forest, each.task)
        if (
            task
            and not is_unwanted(task)
            and any(node in selection.scope for node in task.lineage())
        ):
            left = int(each.expires - time.time()) if each.expires else None
            held.append(Held(*naming(task), handle(task), each.holder, left))
    return Claimed(claims=held, warnings=selection.warnings)


def next_task(agent: "Agent") -> Claimed:
    from orgagent.commands.work import standing

    if job := agent.take(lambda job: _handout(agent, job)):
        return Claimed(task=handle(job.task), text=job.context, warnings=agent.site.warnings)
    state = standing(agent.site)
    if state.finished:
        return Claimed(text="The plan is finished.", finished=True)
    lines = [f"No task can be taken now; {counted(state.open, 'task')} open."]
    lines += (
        clip(f'{each.state}: {each.task} "{each.title}": {each.reason}', 80)
        for each in state.left[:_HOLDING_UP]
    )
    return Claimed(
        text=clip("\n".join(lines), agent.site.settings().budget), warnings=agent.site.warnings
    )


def _handout(agent: "Agent", job: "Job") -> str:
    from orgagent.work.jobs import context_for

    checks = clip(", ".join(checks_of(job.task)), 30)
    lines = [
        f"Task {handle(job.task)} is yours for {job.settings.claim_seconds / 60:.3g} minutes. Report on it."
    ]
    lines.append(
        f"It is done when the check {checks} passes."
        if checks
        else "It has no check: a person confirms it."
    )
    if job.unknown:
        lines.append("An earlier claim on it lapsed, so see first what has been done.")
    head = " ".join(lines) + "\n\n"
    return head + context_for(job.forest, job.task, job.settings.budget - count_tokens(head))


class Reported(Result, kw_only=True):
    outcome: str  # what became of the task
    events: list[RunEvent] = []
    text: str

    def show(self, out: Display, request: Any) -> None:
        for event in self.events:
            show_event(out, event)
        for line in self.text.removesuffix("\n").split("\n"):
            out.line(line)

    def exit_code(self, request: Any) -> int:
        return 1 if request.done and self.outcome not in ("done", "review", "preview") else 0


_EDITED = "Not recorded: the task was edited after you took it. Do it as it now reads, and report again.\n\n"
_ADVICE = {
    "done": "Done.",
    "review": "No check covers it, so it waits for a person's review. Take the next task.",
    "retry": "It is still open, and may be tried again.",
    "failed": "It is given up. Take the next task.",
    "blocked": "It is blocked. Take the next task.",
    "note": "Noted.",
}


def report_as(agent: "Agent", name: str, verdict: "Verdict | None", note: str) -> Reported:
    from orgagent.work.agents import Edited
    from orgagent.work.jobs import context_for

    events: list[RunEvent] = []
    agent.site.tell = events.append
    (forest, task), outcome = agent.find(name), "note"
    try:
        if verdict:
            outcome = agent.report(task, verdict, note).kind
        else:
            agent.note(task, note)
    except Edited:
        agent.renew(seen=task)
        context = context_for(forest, task, agent.site.settings().budget - count_tokens(_EDITED))
        return Reported(outcome="edited", text=_EDITED + context)
    kept = " You still hold it." if outcome == "retry" and verdict == "done" else ""
    advice = _ADVICE.get(outcome, "It no longer counts. Take the next task.") + kept
    told = [each for each in events if each.kind in _TOLD and each.title != PRIVATE_TASK]
    return Reported(
        outcome=outcome,
        events=[_for_agent(each) for each in told],
        text=advice,
        warnings=agent.site.warnings,
    )


def _for_agent(event: RunEvent) -> RunEvent:
    """Less the keys of the other tasks that it changed: a private task's ID is among its words."""
    return msgspec.structs.replace(event, changed={})


def report_by_flags(
    session: Session, request: "ReportRequest", verdict: "Verdict | None"
) -> Reported:
    from orgagent.work.agents import Agent

    name, binding = (
        agent_name(request.agent),
        Binding(paths=request.paths, bindings=request.bindings),
    )
    assert name and request.task
    agent = Agent(binding.site(session, select(session, binding), name))
    if not request.apply:
        task = agent.find(request.task)[1]
        checks = ", ".join(checks_of(task)) if verdict == "done" else ""
        what = f"run the check {checks} of" if checks else "record this on"
        return Reported(outcome="preview", text=f'--apply would {what} "{task.name}".')
    agent.renew()
    return report_as(agent, request.task, verdict, request.note)
