"""Find tasks that await the user's review: those reported done, or with an agent's pending edit."""

from contextlib import suppress

from orgagent.agent.session import Session
from orgagent.errors import Stale
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

FOR_REVIEW = "For review: "  # opens the note on a task that only the owner may close
ACCEPT = "accept"  # the action of a proposal to take a worker's word
AGENTS_SKILL = "mcp"  # the skill that an agent's own proposal names
AWAITS_REVIEW = "reported done, and awaits `orgagent review`"


def awaiting_review(session: Session, forest: Forest) -> set[Task]:
    """The tasks whose claim of success waits for the owner.

    Each has a note that says so. Where no file has one, the journal is not opened.
    """
    if not any(file.mentions(FOR_REVIEW) for file in forest.files.values()):
        return set()
    from orgagent.change.refs import resolve

    tasks = set()
    for pending in session.journal.pending():
        if pending.proposal.action == ACCEPT:
            with suppress(Stale):
                tasks.add(resolve(forest, pending.proposal.facts[0]))
    return tasks


def proposed_by_agents(session: Session, view: Forest, scope: list[Task]) -> dict[Task, str]:
    """The public tasks in `scope` for which an agent's change waits, each with its action."""
    from orgagent.change.refs import resolve

    actions = {}
    for pending in session.journal.pending():
        proposal = pending.proposal
        if proposal.skill != AGENTS_SKILL:
            continue
        with suppress(Stale):
            task = resolve(view, proposal.task)
            if not task.is_placeholder and any(top.contains(task) for top in scope):
                actions[task] = proposal.action
    return actions
