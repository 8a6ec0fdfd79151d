"""`run`: run a skill (a routine that checks or changes a plan) by its name.

This serves the skills that have no command of their own, such as those that the user writes.
"""

from typing import ClassVar

from orgagent.agent.session import Session
from orgagent.commands.shared.changes import Changes, ModelRequest, run_by_hand


class RunRequest(ModelRequest, frozen=True, kw_only=True):
    """The skill's name, which comes before the paths, and the usual flags."""

    arguments: ClassVar[tuple[str, ...]] = ("skill",)
    skill: str


def run(session: Session, request: RunRequest) -> Changes:
    """Run any skill, such as one of your own."""
    return run_by_hand(session, request, request.skill)
