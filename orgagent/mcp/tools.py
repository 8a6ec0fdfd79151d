"""The tools that an agent gets. Each is a struct of its arguments, whose docstring describes it."""

from typing import Annotated, Literal

import msgspec

from orgagent.api import AddDependency, AddTasks, Move, Proposal, SetState, Step, Task, propose, ref
from orgagent.change.proposal import AnyOperation
from orgagent.commands.claim import next_task, report_as
from orgagent.errors import OrgagentError, Refused
from orgagent.org.notes import without_notes
from orgagent.plan.context import heading
from orgagent.plan.explanation import plan_moves
from orgagent.plan.forest import Forest
from orgagent.plan.handles import handle
from orgagent.plan.identity import locate
from orgagent.plan.reasons import Reasons
from orgagent.text.tokens import clip, count_tokens
from orgagent.work import repair
from orgagent.work.agents import Agent, Verdict
from orgagent.work.jobs import context_for
from orgagent.work.steps import workers_under

Text = Annotated[str, msgspec.Meta(max_length=4000)]

_LINE = 100  # tokens
_SNIPPET = 60  # characters on each side of a match


class Tool(msgspec.Struct, forbid_unknown_fields=True):
    def run(self, agent: Agent) -> str:
        raise NotImplementedError


class NextTask(Tool):
    """Claim the next ready task and get its context. Any call renews your claims."""

    def run(self, agent: Agent) -> str:
        return next_task(agent).text


class ContextTool(Tool):
    """The goal, notes, inputs and failed attempts of a task."""

    task: Text

    def run(self, agent: Agent) -> str:
        forest, task = agent.find(self.task)
        agent.renew(seen=task)
        return context_for(forest, task, agent.site.settings().budget)


class Report(Tool):
    """Say what came of a task, or only leave a note. Done runs its check."""

    task: Text
    outcome: Verdict | None = None
    note: Text = ""

    def run(self, agent: Agent) -> str:
        if not (self.outcome or self.note.strip()):
            raise OrgagentError("there is nothing to report", "give an outcome or a note")
        reported = report_as(agent, self.task, self.outcome, self.note)
        news = (f'{each.kind} "{each.title}": {each.text}' for each in reported.events)
        return (
            _fitted(agent, [reported.text, *news], 2 * _LINE) if reported.events else reported.text
        )


class New(msgspec.Struct, forbid_unknown_fields=True):
    title: Text
    notes: Text = ""
    done_when: Text = ""
    after: tuple[int, ...] = ()


class AddTasksTool(Tool):
    """Add tasks under a task. `after` numbers the new tasks that one waits for, from 1."""

    parent: Text
    tasks: Annotated[list[New], msgspec.Meta(min_length=1, max_length=100)]

    def run(self, agent: Agent) -> str:
        site, (forest, parent) = agent.site, agent.find(self.parent)
        claims = [claim for claim in site.ledger.claims() if locate(forest, claim.task) is parent]
        if other := next(
            (c.holder for c in claims if c.holder != site.holder and site.ledger.is_live(c)), None
        ):
            raise Refused(f'"{parent.name}" is held by {other}', "add the tasks beside it")
        steps = tuple(
            Step(new.title, done_when=new.done_when, after=new.after, notes=new.notes)
            for new in self.tasks
        )
        proposal = _proposal(
            "add", parent, ", ".join(step.title for step in steps), [AddTasks(ref(parent), steps)]
        )
        # Under an ACTION, a new task would set a command of the user's to work.
        harmless = not workers_under(parent, site.settings())
        if not _submit(agent, forest, proposal, harmless):
            return _QUEUED
        for claim in claims:
            site.record("cancelled", parent, "it was split into subtasks")
            site.ledger.release(claim)
        return _fitted(
            agent, ["Added:", *map(_line, agent.find(handle(parent))[1].children[-len(steps) :])]
        )


class Restructure(Tool):
    """Cancel or reopen a task, move it under `other`, or make it wait for `other`."""

    task: Text
    change: Literal["cancel", "reopen", "move", "wait"]
    reason: Text
    other: Text = ""

    def run(self, agent: Agent) -> str:
        forest, task = agent.find(self.task)
        operations: list[AnyOperation]
        if self.change == "cancel":
            going = [node for node in _visible(forest, task) if node.is_open]
            operations = [
                SetState(ref(node), "cancelled", f"Cancelled: {self.reason}") for node in going
            ]
        elif self.change == "reopen":
            operations = [SetState(ref(task), "open", f"Retry: {self.reason}")]
        elif not self.other:
            raise OrgagentError(f"to {self.change}, give `other`")
        else:
            kind = Move if self.change == "move" else AddDependency
            operations = [kind(ref(task), ref(agent.find(self.other)[1]))]
        if not operations:
            return "Nothing in it is open."
        return (
            "Changed."
            if _submit(agent, forest, _proposal(self.change, task, self.reason, operations))
            else _QUEUED
        )


class SearchTool(Tool):
    """Find tasks by words in their titles and notes. With no words, list the open tasks."""

    query: Text = ""

    def run(self, agent: Agent) -> str:
        forest, scope = agent.site.plan()
        tasks = [task for top in scope for task in _visible(forest, top)]
        if not (words := self.query.lower().split()):
            return (
                _fitted(agent, [_line(task) for task in tasks if task.is_open])
                or "No task is open."
            )
        found = []
        for task in tasks:
            # Our summaries are left out, since they only repeat other tasks.
            body = " ".join(without_notes(task.body).split())
            places = [body.lower().find(word) for word in words if word not in task.title.lower()]
            if -1 not in places:
                snippet = (
                    f": {body[max(places[0] - _SNIPPET, 0) : places[0] + _SNIPPET]}"
                    if places
                    else ""
                )
                found.append((len(places), task, snippet))
        found.sort(key=lambda hit: hit[0])
        return (
            _fitted(agent, [_line(task) + snippet for _, task, snippet in found])
            or "Nothing matches."
        )


class WhyTool(Tool):
    """Why a task is blocked, urgent or next."""

    task: Text

    def run(self, agent: Agent) -> str:
        session, (forest, task) = agent.site.session, agent.find(self.task)
        reasons = Reasons(forest, session.now(), session.config.calendar)
        return _fitted(
            agent,
            [m.text for m in plan_moves(reasons.account(task, reasons.topic(task)), "paragraph")],
        )


class Audit(Tool):
    """What is failed, blocked, overdue or stuck, with common causes."""

    def run(self, agent: Agent) -> str:
        forest, scope = agent.site.plan()
        outcome = repair.by_the_rules(agent.site, "audit", forest, scope, only_findings=True)
        found = repair.public_findings(forest, outcome)
        lines = [f"{each.rule}: {_line(task)}: {each.message}" for task, each in found]
        return _fitted(agent, lines) or "Nothing is amiss."


TOOLS: dict[str, type[Tool]] = {
    "next_task": NextTask,
    "context": ContextTool,
    "report": Report,
    "add_tasks": AddTasksTool,
    "restructure": Restructure,
    "search": SearchTool,
    "why": WhyTool,
    "audit": Audit,
}
READ_ONLY = (ContextTool, SearchTool, WhyTool, Audit)

_QUEUED = "Proposed. It takes effect when the owner accepts it."


def _visible(forest: Forest, top: Task) -> list[Task]:
    return [task for task in forest.active(top) if task.level and not task.is_placeholder]


def _proposal(action: str, task: Task, reason: str, operations: list[AnyOperation]) -> Proposal:
    return propose(
        action,
        task,
        clip(reason, _LINE),
        operations,
        actor="model",
        skill="mcp",
        basis=repr(operations),
    )


def _submit(agent: Agent, forest: Forest, proposal: Proposal, harmless: bool = False) -> bool:
    """Says whether it was applied, and not left for review."""
    site, session = agent.site, agent.site.session
    if proposal in session.journal.rejections():
        raise Refused("the owner has rejected or undone this change")
    if session.config.autonomy in (("safe", "full") if harmless else ("full",)):
        site.apply([proposal])
        return True
    for _, error in session.screen(forest.original, [proposal]).refused:
        raise site.public_refusal(proposal, error, reviewed=True)
    repair.queue(site, [proposal])
    return False


def _line(task: Task) -> str:
    return f"{handle(task)} {heading(task)}"


def _fitted(agent: Agent, lines: list[str], longest: int = _LINE) -> str:
    """As many whole lines as the budget holds, and a count of the rest."""
    room, kept = agent.site.settings().budget - 20, []
    for line in lines:
        kept.append(clip(line, longest))
        if (room := room - count_tokens(kept[-1]) - 1) < 0:
            kept[-1] = f"And {len(lines) - len(kept) + 1:,} more."
            break
    return "\n".join(kept)
