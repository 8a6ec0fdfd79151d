"""Warn when `next` or `today` offers a task that the audit suspects should not be started."""

import msgspec

from orgagent.agent.session import Session
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

MOST_DOUBTED = 10  # tasks; each is read closely
_MOST_HEADLINES_TO_DOUBT = 50_000  # a larger plan takes long enough to read


class Caveat(msgspec.Struct):
    """A doubt of the audit's about a task that is offered."""

    rule: str
    message: str


def caveats(session: Session, forest: Forest, task: Task) -> list[Caveat]:
    """Any reasons to think that a task should not be started."""
    if forest.size > _MOST_HEADLINES_TO_DOUBT:
        return []
    from orgagent.plan.doubts import doubts_about

    doubts = doubts_about(forest, task, session.now().date(), session.config.stale_days)
    return [Caveat(doubt.rule, doubt.message) for doubt in doubts]
