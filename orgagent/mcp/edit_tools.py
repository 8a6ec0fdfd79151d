"""The tools by which an agent changes the plan. Most changes wait for the owner's review."""

from typing import Annotated, Literal

import msgspec

from orgagent.api import AddDependency, AddTasks, Move, Proposal, SetState, Step, Task, propose, ref
from orgagent.change.proposal import AnyOperation
from orgagent.errors import OrgagentError, Refused
from orgagent.mcp.tool_base import LINE_TOKENS, Text, Tool, task_line, visible_tasks, within_budget
from orgagent.plan.forest import Forest
from orgagent.plan.handles import handle
from orgagent.plan.identity import locate
from orgagent.plan.log_notes import NoteKind
from orgagent.text.tokens import clip
from orgagent.work.agents import Agent
from orgagent.work.steps import workers_under

_QUEUED = "Proposed. It takes effect when the owner accepts it."


class NewTaskArguments(msgspec.Struct, forbid_unknown_fields=True):
    """One task in a call of `add_tasks`."""

    title: Text
    notes: Text = ""
    done_when: Text = ""
    after: tuple[int, ...] = ()

    def as_step(self) -> Step:
        return Step(self.title, done_when=self.done_when, after=self.after, notes=self.notes)


class AddTasksTool(Tool):
    """Add tasks under a task. `after` numbers the new tasks that one waits for, from 1."""

    parent: Text
    tasks: Annotated[list[NewTaskArguments], msgspec.Meta(min_length=1, max_length=100)]

    def run(self, agent: Agent) -> str:
        context = agent.context
        forest, parent = agent.find(self.parent)
        claims = [each for each in context.ledger.claims() if locate(forest, each.task) is parent]
        for claim in claims:
            if claim.holder != context.holder and context.ledger.is_live(claim):
                raise Refused(
                    f'"{parent.name}" is held by {claim.holder}', "add the tasks beside it"
                )
        steps = tuple(map(NewTaskArguments.as_step, self.tasks))
        titles = ", ".join(step.title for step in steps)
        proposal = _proposal("add", parent, titles, [AddTasks(ref(parent), steps)])
        # Under an ACTION, a new task would set a command of the user's to work.
        is_safe = not workers_under(parent, context.settings())
        if not _submit(agent, forest, proposal, is_safe=is_safe):
            return _QUEUED
        for claim in claims:
            context.record("cancelled", parent, "it was split into subtasks")
            context.ledger.release(claim)
        _, parent = agent.find(handle(parent))
        added = parent.children[-len(steps) :]
        return within_budget(agent, ["Added:", *map(task_line, added)])


class RestructureTool(Tool):
    """Cancel or reopen a task, move it under `other`, or make it wait for `other`."""

    task: Text
    change: Literal["cancel", "reopen", "move", "wait"]
    reason: Text
    other: Text = ""

    def run(self, agent: Agent) -> str:
        forest, task = agent.find(self.task)
        operations = self._operations(agent, forest, task)
        if not operations:
            return "Nothing in it is open."
        proposal = _proposal(self.change, task, self.reason, operations)
        return "Changed." if _submit(agent, forest, proposal, is_safe=False) else _QUEUED

    def _operations(self, agent: Agent, forest: Forest, task: Task) -> list[AnyOperation]:
        if self.change == "cancel":
            note = NoteKind.CANCELLED.note(self.reason)
            subtree = visible_tasks(forest, task)
            return [SetState(ref(node), "cancelled", note) for node in subtree if node.is_open]
        if self.change == "reopen":
            return [SetState(ref(task), "open", NoteKind.RETRY.note(self.reason))]
        if not self.other:
            raise OrgagentError(f"to {self.change}, give `other`")
        _, other = agent.find(self.other)
        if self.change == "move":
            return [Move(ref(task), ref(other))]
        return [AddDependency(ref(task), ref(other))]


def _proposal(action: str, task: Task, reason: str, operations: list[AnyOperation]) -> Proposal:
    reason = clip(reason, LINE_TOKENS)
    basis = repr(operations)
    return propose(action, task, reason, operations, actor="model", skill="mcp", basis=basis)


def _submit(agent: Agent, forest: Forest, proposal: Proposal, is_safe: bool) -> bool:
    """Apply a proposal if the owner's `autonomy` allows that, or else queue it for review.

    Returns whether it was applied.
    """
    context = agent.context
    session = context.session
    if proposal in session.journal.rejections():
        raise Refused("the owner has rejected or undone this change")
    autonomy = session.config.autonomy
    if autonomy == "full" or (autonomy == "safe" and is_safe):
        context.apply([proposal])
        return True
    # The agent hears now of a change that could never be accepted.
    for _, error in session.screen(forest.original, [proposal]).refused:
        raise context.public_refusal(proposal, error, reviewed=True)
    context.queue(proposal)
    return False
