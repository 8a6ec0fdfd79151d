"""Review at a terminal: one proposal at a time, one key each."""

from typing import Any

import click
import msgspec

from orgagent.agent.session import Session
from orgagent.cli import terminal
from orgagent.commands.render.queued_proposals import QueuedProposal
from orgagent.commands.render.review_result import Review
from orgagent.commands.review import ReviewRequest, review
from orgagent.commands.shared.base import Request
from orgagent.errors import OrgagentError

# The menu offers only the space bar, as `week` does, because there `s` sets a task to someday.
_SKIP_KEYS = (" ", "s")


def ask_about_each(session: Session, request: Request) -> None:
    """Ask about each waiting proposal, unless the flags already say what to do.

    Each answer is carried out at once, and the queue is read again, because accepting one proposal
    can change or withdraw the next.
    """
    assert isinstance(request, ReviewRequest)
    if request.decides or request.diff or request.revise:
        return

    def review_with(**flags: Any) -> Review:
        return review(session, msgspec.structs.replace(request, **flags))

    answered: set[int] = set()
    while True:
        waiting = [each for each in review_with(diff=True).proposals if each.id not in answered]
        if not waiting:
            return
        proposal = waiting[0]
        key = _ask(proposal, len(waiting))
        if key == "q":
            return
        if key == "f":
            feedback = click.prompt("What should change")
            for warning in review_with(revise=proposal.id, feedback=feedback).warnings:
                terminal.complain(warning)
            continue

        chosen: tuple[int, ...] = (proposal.id,)
        if key == "a":
            chosen = tuple(each.id for each in waiting)
        answered.update(chosen)
        try:
            if key in ("y", "a"):
                review_with(accept=chosen)
            elif key == "n":
                review_with(reject=chosen)
        except OrgagentError as error:
            terminal.complain(error)


def _ask(proposal: QueuedProposal, left: int) -> str:
    """Show the proposal and the menu, and wait for one of the menu's keys."""
    menu = {"y": "accept", "n": "reject", "space": "skip", "a": "accept all that are left"}
    if proposal.revisable:
        menu["f"] = "feedback"
    menu["q"] = "quit"

    out = terminal.display()
    out.line(("dim", f"{proposal.cause}; {left} left"))
    proposal.show(out)
    choices = "  ".join(f"[{key}] {label}" for key, label in menu.items())
    terminal.write(f"{out.text}{choices} ")

    key = ""
    while key not in menu:
        typed = click.getchar().lower()
        key = "space" if typed in _SKIP_KEYS else typed
    terminal.write(f"{key}\n\n")
    return key
