"""Review at a terminal: one proposal at a time, one key each."""

import click
import msgspec

from orgagent.agent.session import Session
from orgagent.cli import terminal
from orgagent.commands.review import ReviewRequest, review
from orgagent.commands.shared.base import Request
from orgagent.errors import OrgagentError


def ask_about_each(session: Session, request: Request) -> Request:
    """Carry out each answer at once, and return the request that is left to run."""
    assert isinstance(request, ReviewRequest)
    if (
        request.accept
        or request.reject
        or request.accept_all
        or request.reject_all
        or request.diff
        or request.revise
    ):
        return request
    skipped: set[int] = set()
    while waiting := [
        p
        for p in review(session, msgspec.structs.replace(request, diff=True)).proposals
        if p.id not in skipped
    ]:
        proposal, out = waiting[0], terminal.display()
        out.line(("dim", f"{proposal.cause}; {len(waiting)} left"))
        proposal.show(out)
        keys = (
            "[y] accept  [n] reject  [s] skip  [a] accept all that are left"
            + "  [f] feedback" * proposal.revisable
        )
        terminal.write(f"{out.text}{keys}  [q] quit ")
        while (key := click.getchar().lower()) not in (
            "y",
            "n",
            "s",
            "a",
            "q",
            "f" if proposal.revisable else "q",
        ):
            pass
        terminal.write(f"{key}\n\n")
        if key == "q":
            break
        if key == "f":
            revising = msgspec.structs.replace(
                request, revise=proposal.id, feedback=click.prompt("What should change")
            )
            for warning in review(session, revising).warnings:
                terminal.complain(warning)
            continue
        chosen = tuple(each.id for each in (waiting if key == "a" else [proposal]))
        skipped.update(chosen)
        try:
            review(
                session,
                msgspec.structs.replace(
                    request,
                    accept=chosen if key in "ya" else (),
                    reject=chosen if key == "n" else (),
                ),
            )
        except OrgagentError as error:
            terminal.complain(error)
    return request
