"""Apply an agent's change to the plan, or leave it for the owner's review."""

from orgagent.agent.awaiting_review import AGENTS_SKILL
from orgagent.api import Proposal, Task, propose
from orgagent.change.proposal import AnyOperation
from orgagent.errors import Refused
from orgagent.mcp.tool_base import LINE_TOKENS
from orgagent.plan.forest import Forest
from orgagent.text.tokens import clip
from orgagent.work.agents import Agent
from orgagent.work.steps import workers_under

QUEUED = "Proposed. It takes effect when the owner accepts it."


def agents_proposal(
    action: str, task: Task, reason: str, operations: list[AnyOperation]
) -> Proposal:
    """A proposal that the gate judges as a model's."""
    reason = clip(reason, LINE_TOKENS)
    basis = repr(operations)
    return propose(action, task, reason, operations, actor="model", skill=AGENTS_SKILL, basis=basis)


def has_workers(agent: Agent, task: Task) -> bool:
    """Whether a task under this one would set a command of the user's to work."""
    return bool(workers_under(task, agent.context.settings()))


def may_restructure(agent: Agent, *tasks: Task) -> bool:
    """Whether the owner has given these tasks to agents, and no worker's task is among them."""
    for task in tasks:
        if not agent.context.trusts_agent_with(task):
            return False
        if any(has_workers(agent, node) for node in task.subtree):
            return False
    return True


def submit(
    agent: Agent, forest: Forest, proposal: Proposal, is_safe: bool, reviewed: bool = False
) -> bool:
    """Apply a proposal if the owner's `autonomy` and the gate allow that, or else queue it.

    `reviewed` says that the owner has allowed it beforehand. Returns whether it was applied.
    """
    context = agent.context
    session = context.session
    if proposal in session.journal.rejections():
        raise Refused("the owner has rejected or undone this change")
    autonomy = session.config.autonomy
    is_allowed = autonomy == "full" or (autonomy == "safe" and is_safe)
    if is_allowed and not session.screen(forest.original, [proposal], reviewed).refused:
        context.apply([proposal], reviewed)
        return True
    # The agent hears now of a change that could never be accepted.
    for _, error in session.screen(forest.original, [proposal]).refused:
        raise context.public_refusal(proposal, error, reviewed=True)
    context.queue(proposal)
    return False
