"""`claim` and `report --agent`: let a self-directed agent take a task and report the outcome.

`--help` loads every command, so the work package is imported only where it is used.
"""

import os
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.log_replay import show_event
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Named, Result, Selection, flag, naming, select
from orgagent.commands.shared.report_flags import ReportRequest
from orgagent.commands.shared.work_flags import Binding
from orgagent.errors import OrgagentError
from orgagent.plan.handles import handle
from orgagent.plan.identity import locate
from orgagent.plan.overview import NO_TASKS_YET
from orgagent.plan.privacy import PRIVATE_TASK
from orgagent.plan.verification import checks_of
from orgagent.text.tokens import clip, count_tokens
from orgagent.text.words import counted
from orgagent.work.grants import grant_for
from orgagent.work.ledger import Ledger, RunEvent
from orgagent.work.steps import is_unwanted, is_within
from orgagent.workspace.work_settings import DEFAULT_CHECK

if TYPE_CHECKING:
    from orgagent.work.agents import Agent, Verdict
    from orgagent.work.jobs import Job

_NAME_CHARACTERS = 60
_HOLDUPS_SHOWN = 8
_HOLDUP_TOKENS = 150
_CHECK_NAMES_TOKENS = 30
_COMMAND_TOKENS = 60

# The events that an agent hears of: what became of tasks, and what was done about it.
_OUTCOMES = ("done", "failed", "blocked", "cancelled", "review")
_REACTIONS = ("attempt", "retry", "applied", "proposed")

_ADVICE = {
    "done": "Done.",
    "review": "No check covers it, so it waits for a person's review. Take the next task.",
    "retry": "It is still open, and may be tried again.",
    "failed": "It is given up. Take the next task.",
    "blocked": "It is blocked. Take the next task.",
    "unknown": "Its check was stopped. You still hold it.",
    "note": "Noted.",
}
_ADVICE_IF_REVOKED = "It no longer counts. Take the next task."
_ADVICE_IF_EDITED = (
    "Not recorded: the task was edited after you took it. "
    "Do it as it now reads, and report again.\n\n"
)


class ClaimRequest(Binding, frozen=True, kw_only=True):
    """The flags of `claim`."""

    agent: Annotated[str | None, flag("The agent's name; $ORGAGENT_AGENT by default.", "NAME")] = (
        None
    )
    list: Annotated[bool, flag("Say who holds which task, and claim nothing.")] = False
    release: Annotated[bool, flag("Give up this agent's claims.")] = False
    budget: Annotated[int | None, flag("The most tokens to print; 2000 by default.", "TOKENS")] = (
        None
    )


class Held(Named):
    """A task with a live claim on it."""

    task: str  # its name for --task
    holder: str
    seconds_left: int | None  # None for a claim of `work`


class Claimed(Result):
    """The task that was handed out, or why there is none, or else the list of claims."""

    task: str | None = None  # its name for --task
    text: str = ""
    finished: bool = False
    claims: list[Held] = []

    def show(self, out: Display, request: Any) -> None:
        if self.text:
            for line in self.text.removesuffix("\n").split("\n"):
                out.line(("bold" if line.startswith("## ") else "", line))
        elif not self.claims:
            out.line("No task is claimed.")
        for held in self.claims:
            text = f' "{held.title}": {held.holder}'
            if held.seconds_left is not None:
                text += f" for {held.seconds_left // 60} more minutes"
            out.line(out.place(held.file, held.line), ("cyan", "running"), text)

    def exit_code(self, request: Any) -> int:
        return 0 if self.task or request.list or request.release else 1


class Reported(Result, kw_only=True):
    """What came of an agent's report, and what the agent should do next."""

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


def claim(session: Session, request: ClaimRequest) -> Claimed:
    """Take the next task for an agent, and print its context."""
    selection = select(replace(session, shared=True), request)
    if request.list:
        return _list_claims(session, selection)
    agent = _named_agent(session, request, selection, request.agent)
    if request.release:
        agent.leave()
        return _list_claims(session, selection)
    agent.renew()
    return next_task(agent)


def _named_agent(
    session: Session, binding: Binding, selection: Selection, name: str | None
) -> "Agent":
    from orgagent.work.agents import Agent
    from orgagent.work.jobs import AGENT_VARIABLE

    name = name or os.environ.get(AGENT_VARIABLE)
    if not name:
        raise OrgagentError("say who takes the task", "give --agent NAME")
    if len(name) > _NAME_CHARACTERS or not name.isprintable():
        raise OrgagentError(f"an agent's name is one line of at most {_NAME_CHARACTERS} characters")
    return Agent(binding.run_context(session, selection, name))


def _list_claims(session: Session, selection: Selection) -> Claimed:
    held = []
    for each in Ledger(session.journal).live_claims():
        task = locate(selection.forest, each.task)
        if task and not is_unwanted(task) and is_within(task, selection.scope):
            left = int(each.expires - time.time()) if each.expires else None
            held.append(Held(*naming(task), handle(task), each.holder, seconds_left=left))
    return Claimed(claims=held, warnings=selection.warnings)


def next_task(agent: "Agent") -> Claimed:
    """Claim a task for an agent and brief it, or else say why there is none."""
    from orgagent.work.remaining import remaining_work

    context = agent.context
    if job := agent.take(partial(_brief, agent)):
        return Claimed(task=agent.handle(job.task), text=job.briefing, warnings=context.warnings)
    remaining = remaining_work(context)
    if remaining.open == 0:
        if not any(top.tasks_below or top.status for top in context.plan().scope):
            return Claimed(text=NO_TASKS_YET)
        return Claimed(text="The plan is finished.", finished=True)
    lines = [f"No task can be taken now; {counted(remaining.open, 'task')} open."]
    for task, state, reason in remaining.holdups[:_HOLDUPS_SHOWN]:
        lines.append(clip(f'{state}: {handle(task)} "{task.name}": {reason}', _HOLDUP_TOKENS))
    if any(task.status in ("failed", "waiting") for task, _, _ in remaining.holdups):
        lines.append("To go on, reopen or cancel what is stuck, or add tasks that get round it.")
    text = clip("\n".join(lines), context.settings().budget)
    return Claimed(text=text, warnings=context.warnings)


def _brief(agent: "Agent", job: "Job") -> str:
    """The terms of the claim, and then the task's context."""
    from orgagent.work.jobs import worker_briefing

    minutes = job.settings.claim_seconds / 60
    terms = f"Task {agent.handle(job.task)} is yours for {minutes:.3g} minutes. Report on it."
    if job.checks:
        terms += f" It is done when {_describe_checks(agent, job)} passes."
    elif agent.context.trusts_agent_with(job.task):
        terms += " It has no check: your word closes it."
    else:
        terms += " It has no check: a person confirms it."
    if job.task.tasks_below and not job.task.open_below:
        terms += " Its subtasks are closed: see that it is achieved as a whole."
    if job.was_interrupted:
        terms += " An earlier claim on it lapsed, so see first what has been done."
    terms += "\n\n"
    return terms + worker_briefing(job.forest, job.task, job.settings.budget - count_tokens(terms))


def _describe_checks(agent: "Agent", job: "Job") -> str:
    """The command of a check that `init` bound, or else the checks' names."""
    grant = grant_for(agent.context.session.journal, job.task.file.path)
    if grant and grant.check and list(job.checks) == [DEFAULT_CHECK]:
        return f"`{clip(grant.check.run, _COMMAND_TOKENS)}`"
    return f"the check {clip(', '.join(job.checks), _CHECK_NAMES_TOKENS)}"


def report_by_flags(
    session: Session, request: ReportRequest, verdict: "Verdict | None"
) -> Reported:
    """Carry out `report --agent`. Without --apply, only say what would happen."""
    assert request.task
    binding = Binding(paths=request.paths, bindings=request.bindings)
    agent = _named_agent(session, binding, select(session, binding), request.agent)
    if request.apply:
        agent.renew()
        return report_as(agent, request.task, verdict, request.note)
    _, task = agent.find(request.task)
    checks = checks_of(task)
    if verdict == "done" and checks:
        action = f"run the check {', '.join(checks)} of"
    else:
        action = "record this on"
    return Reported(outcome="preview", text=f'--apply would {action} "{task.name}".')


def report_as(agent: "Agent", name: str, verdict: "Verdict | None", note: str) -> Reported:
    """Record an agent's verdict on a task, or with no verdict only its note."""
    from orgagent.work.agents import Edited
    from orgagent.work.jobs import worker_briefing

    events: list[RunEvent] = []
    agent.context.on_event = events.append
    forest, task = agent.find(name)
    outcome = "note"
    try:
        if verdict:
            outcome = agent.report(task, verdict, note).kind
        else:
            agent.note(task, note)
    except Edited:
        agent.renew(seen=task)
        budget = agent.context.settings().budget - count_tokens(_ADVICE_IF_EDITED)
        text = _ADVICE_IF_EDITED + worker_briefing(forest, task, budget)
        return Reported(outcome="edited", text=text)
    advice = _ADVICE.get(outcome, _ADVICE_IF_REVOKED)
    if outcome == "retry" and verdict == "done":
        advice += " You still hold it."
    return Reported(
        outcome=outcome, events=_for_agent(events), text=advice, warnings=agent.context.warnings
    )


def _for_agent(events: list[RunEvent]) -> list[RunEvent]:
    """The events that an agent needs to hear, and may."""
    public = []
    for event in events:
        if event.kind in _OUTCOMES + _REACTIONS and event.title != PRIVATE_TASK:
            # `changed` has the keys of other tasks, and a private task's ID is among its words.
            public.append(msgspec.structs.replace(event, changed={}))
    return public
