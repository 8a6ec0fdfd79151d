"""`review`: list, accept, reject or revise the proposals that wait for a person."""

from typing import Annotated

from orgagent.agent.audit_reports import dismiss_reports, standing_reports
from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import run_skill
from orgagent.agent.session import Session
from orgagent.change.journal import Cause
from orgagent.change.refs import resolve
from orgagent.commands.render.review_result import Review
from orgagent.commands.shared.base import BaseUrl, Request, flag, narrowing
from orgagent.commands.shared.current_project import current_scope, undo_command
from orgagent.commands.shared.review_queue import ALL_DIFFS, ReviewQueue, read_queue
from orgagent.errors import OrgagentError
from orgagent.text.words import counted
from orgagent.workspace.config import Positive


class ReviewRequest(Request, frozen=True, kw_only=True):
    """The flags of `review`. With none, it only lists the queue."""

    accept: Annotated[tuple[int, ...], flag("Apply the proposal with this number.", "N")] = ()
    reject: Annotated[
        tuple[int, ...], flag("Reject the proposal with this number, until its facts change.", "N")
    ] = ()
    accept_all: Annotated[
        bool, flag("Apply all of this project's proposals, except those given to --reject.")
    ] = False
    reject_all: Annotated[
        bool, flag("Reject all of this project's proposals, except those given to --accept.")
    ] = False
    diff: Annotated[bool, flag("Show what each proposal would change.")] = False
    revise: Annotated[
        int | None, flag("Have the model revise this proposal as --feedback says.", "N")
    ] = None
    feedback: Annotated[str, flag('What to change, as in "fewer steps".', "TEXT")] = ""
    base_url: BaseUrl = None
    limit: Annotated[Positive | None, flag("Show only this many.", "N")] = None
    newest_first: bool = False  # for an editor, which opens on what was just proposed

    @property
    def decides(self) -> bool:
        """Whether it accepts or rejects anything."""
        return bool(self.accept or self.reject or self.accept_all or self.reject_all)


def review(session: Session, request: ReviewRequest) -> Review:
    """Accept or reject what waits for review."""
    if (request.accept_all and request.reject_all) or set(request.accept) & set(request.reject):
        raise OrgagentError("a proposal cannot be both accepted and rejected", "check the flags")
    result = Review(proposals=[])
    if request.revise is not None:
        result.warnings += _revise(session, request, request.revise)
    if request.decides:
        _decide(session, request, result)

    queue = standing_proposals(session, request)
    waiting = [item.shown for item in queue.items.values()]
    result.proposals = waiting[: request.limit]
    result.more = len(waiting) - len(result.proposals)
    result.audits = list(standing_reports(session, narrowing(request)))
    return result


def standing_proposals(session: Session, request: ReviewRequest) -> ReviewQueue:
    """The queue for the request's paths, with diffs for those that will be shown."""
    diffs = (request.limit or ALL_DIFFS) if request.diff else 0
    return read_queue(session, request.paths, diffs, request.newest_first)


def _decide(session: Session, request: ReviewRequest, result: Review) -> None:
    """Apply and reject what the flags say, and record that in the result."""
    queue = read_queue(session, request.paths)
    for number in (*request.accept, *request.reject):
        if number not in queue.items:
            raise OrgagentError(
                f"proposal {number} is not waiting",
                "it was decided, or its task changed; see `orgagent review`",
            )
    to_accept = set(request.accept)
    to_reject = list(request.reject)
    if request.accept_all:
        to_accept.update(_clear_project(session, request, queue, result.warnings))
    elif request.reject_all:
        to_reject += _clear_project(session, request, queue, result.warnings)

    if to_accept:
        _accept(session, queue, to_accept, result)
    rejected = [queue.items[number] for number in to_reject]
    session.journal.withdraw([item.proposal for item in rejected], reject=True)
    result.rejected = [item.shown for item in rejected]


def _clear_project(
    session: Session, request: ReviewRequest, queue: ReviewQueue, warnings: list[str]
) -> list[int]:
    """Dismiss the current project's audits, and return its proposals that no flag names."""
    files = [item.shown.file for item in queue.items.values()]
    scope = current_scope(session, request, files)
    dismiss_reports(session, list(standing_reports(session, scope.includes)))

    inside = []
    outside = 0
    for number, item in queue.items.items():
        if number in request.accept or number in request.reject:
            continue
        if scope.includes(item.shown.file):
            inside.append(number)
        else:
            outside += 1
    if outside:
        left = counted(outside, "proposal")
        warnings.append(f"left {left} outside {scope.folder}; name their folder to decide them")
    return inside


def _accept(session: Session, queue: ReviewQueue, numbers: set[int], result: Review) -> None:
    """Apply the proposals as one change, in the queue's order. Refused ones stay in the queue."""
    chosen = [item for number, item in queue.items.items() if number in numbers]
    proposals = [item.proposal for item in chosen]
    session.journal.hold(proposals)
    screened, entry = session.apply(queue.roots, proposals, Cause("review"), reviewed=True)
    errors = [error for _, error in screened.refused]
    if errors and not entry:
        raise errors[0]

    refused_keys = {proposal.key for proposal, _ in screened.refused}
    applied = [item for item in chosen if item.proposal.key not in refused_keys]
    session.journal.withdraw([item.proposal for item in applied])
    result.accepted = [item.shown for item in applied]
    result.warnings += map(str, errors)
    if entry:
        result.change = entry.change
        result.undo = undo_command(session, entry)


def _revise(session: Session, request: ReviewRequest, number: int) -> list[str]:
    """Ask the same model again, with all the feedback so far, and return any warnings.

    The old proposal stays in the queue unless the model makes a new one.
    """
    queue = read_queue(session)
    item = queue.items.get(number)
    if not (item and item.shown.revisable and request.feedback):
        raise OrgagentError(
            f"proposal {number} cannot be revised",
            "give --feedback on steps that a model proposed",
        )
    old = item.proposal
    forest = session.read(queue.roots).forest
    session.config = session.config.with_model(old.model, request.base_url)
    earlier_feedback = old.options["feedback"] or ()
    options = old.options | {"feedback": [*earlier_feedback, request.feedback]}
    task = resolve(forest, old.task)
    outcome = run_skill(session, built_in(old.action), forest, [task], options=options)

    revised = [proposal for proposal in outcome.proposals if proposal.actor == "model"]
    if revised:
        session.journal.withdraw([old])
        session.journal.queue(revised, item.stored.cause, queue.roots)
    return outcome.warnings
