"""Read the review queue from the journal, and check it against the files as they are now.

A proposal may wait for days while its plan is edited. So every reading finds each proposal's task
and facts again, and withdraws the proposals for which that fails.
"""

import math
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from orgagent.agent.catalogue import catalogue
from orgagent.agent.reactions import can_wait, competing
from orgagent.agent.session import Session
from orgagent.change.journal import Pending
from orgagent.change.proposal import Proposal
from orgagent.change.refs import resolve
from orgagent.commands.render.actions import action_phrase
from orgagent.commands.render.proposals import offer
from orgagent.commands.render.queued_proposals import QueuedProposal
from orgagent.commands.shared.base import Request, narrowing
from orgagent.errors import Stale
from orgagent.org.unified_diff import unified
from orgagent.plan.forest import Forest

ALL_DIFFS = math.inf


class QueueItem(NamedTuple):
    """A waiting proposal, as the journal holds it and as a result shows it."""

    stored: Pending
    shown: QueuedProposal

    @property
    def proposal(self) -> Proposal:
        """The proposal itself, which is what the gate and the journal take."""
        return self.stored.proposal


class ReviewQueue(NamedTuple):
    """The proposals whose facts still stand."""

    items: dict[int, QueueItem]  # by number, with competing proposals next to each other
    roots: list[Path]  # the paths that they were made from


def read_queue(
    session: Session, paths: tuple[str, ...] = (), diffs: float = 0, newest_first: bool = False
) -> ReviewQueue:
    """The queue for the files in `paths`, or for all files.

    A diff costs a pass through the gate, so only the first `diffs` proposals get one.
    """
    is_wanted = narrowing(Request(paths=paths))
    stored = [each for each in session.journal.pending() if is_wanted(each.proposal.task.file)]
    if newest_first:
        stored = _latest_runs_first(stored)
    roots = _roots_of(stored)
    forest = session.read(roots).forest

    items: dict[int, QueueItem] = {}
    lapsed = []
    for pending in stored:
        shown = _checked(forest, pending)
        if shown is None:
            # A file is missing for a moment during a rename or a save, and may come back.
            file = forest.named(pending.proposal.task.file)
            if file and file.text:
                lapsed.append(pending.proposal)
            continue
        if len(items) < diffs:
            shown.diff = _diff_of(session, forest, pending.proposal)
        items[pending.id] = QueueItem(pending, shown)
    session.journal.withdraw(lapsed)
    _mark_rivals(session, items)
    return ReviewQueue(_with_rivals_adjacent(items), roots)


def _latest_runs_first(stored: list[Pending]) -> list[Pending]:
    """The proposals of one run of a command or an event stay in the order in which it made them."""
    runs = [list(run) for _, run in groupby(stored, key=lambda each: (each.batch, each.cause))]
    return list(chain.from_iterable(reversed(runs)))


def _roots_of(stored: list[Pending]) -> list[Path]:
    names = []
    for pending in stored:
        names += [*pending.roots, pending.proposal.task.file]
    paths = dict.fromkeys(map(Path, names))
    # A missing Org file is kept, since a proposal may be about to create it.
    return [path for path in paths if path.exists() or path.suffix == ".org"]


def _checked(forest: Forest, pending: Pending) -> QueuedProposal | None:
    """The proposal with today's line numbers, or None if it no longer holds."""
    proposal = pending.proposal
    if not can_wait(proposal):
        return None
    try:
        task = resolve(forest, proposal.task)
        for fact in proposal.facts:
            resolve(forest, fact)
    except Stale:
        return None
    fields: dict[str, Any] = msgspec.structs.asdict(offer(proposal))
    fields["line"] = task.line
    evidence = [item.found_again(forest) for item in proposal.evidence]
    # A guess cites each task that it settles. If that is one, the reason has said it all.
    if len(evidence) == 1 and evidence[0].text.endswith(proposal.reason):
        evidence = []
    fields["evidence"] = tuple(evidence)
    return QueuedProposal(
        **fields,
        id=pending.id,
        plan=task.plan.name,
        cause=pending.cause.text,
        wording=action_phrase(proposal.action, "{}"),
        files=proposal.files,
        diff=None,
        revisable=proposal.actor == "model" and "feedback" in proposal.options,
    )


def _diff_of(session: Session, forest: Forest, proposal: Proposal) -> str:
    """What the proposal would change, or why the gate would refuse it."""
    screened = session.screen(forest, [proposal])
    pieces = []
    for revision in screened.revisions:
        pieces.append(unified(revision.before.text, revision.after.text, revision.hunks))
    for _, error in screened.refused:
        pieces.append(f"{error}\n")
    return "".join(pieces)


def _mark_rivals(session: Session, items: dict[int, QueueItem]) -> None:
    """Make competing proposals name each other, and say where each came from."""
    groups = competing(item.proposal for item in items.values())
    if not groups:
        return
    skills = catalogue(session.config).skills
    shown_for = {id(item.proposal): item.shown for item in items.values()}
    for group in groups:
        rivals = [shown_for[id(proposal)] for proposal in group]
        for shown in rivals:
            shown.rivals = tuple(other.id for other in rivals if other is not shown)
            if shown.skill in skills:
                shown.source = str(skills[shown.skill].file)
            else:
                shown.source = shown.skill or shown.actor
            if shown.model:
                shown.source += f", by {shown.model}"


def _with_rivals_adjacent(items: dict[int, QueueItem]) -> dict[int, QueueItem]:
    ordered = {}
    for number, item in items.items():
        for each in (number, *item.shown.rivals):
            ordered[each] = items[each]
    return ordered
