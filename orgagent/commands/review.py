"""`review`: the proposals that wait for a person."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.change.gate import check
from orgagent.change.journal import Cause, Pending
from orgagent.change.refs import resolve
from orgagent.commands.base import Request, Result, flag, narrowing
from orgagent.commands.display import Display, counted
from orgagent.commands.proposals import Offer, offer
from orgagent.errors import OrgagentError, Stale
from orgagent.org.patch import unified
from orgagent.plan.forest import Forest
from orgagent.workspace.config import Positive


class Waiting(Offer, kw_only=True):
    id: int
    plan: str
    cause: str
    diff: str | None

    def show(self, out: Display) -> None:
        out.line(out.place(self.file, self.line), ("yellow", f"#{self.id} "), *self.parts)
        self.show_evidence(out)
        out.diff(self.diff or "", "    ")


class Review(Result):
    proposals: list[Waiting]
    accepted: list[Waiting] = []
    rejected: list[Waiting] = []
    change: int | None = None
    more: int = 0

    def show(self, out: Display, request: Any) -> None:
        for verb, style, decided in (("accepted ", "green", self.accepted), ("rejected ", "red", self.rejected)):
            for proposal in decided:
                out.line(out.place(proposal.file, proposal.line), (style, verb), *proposal.parts)
        if not (self.accepted or self.rejected):
            for proposal in self.proposals:
                proposal.show(out)
        out.gap()
        left = (
            f"{counted(len(self.proposals) + self.more, 'proposal')} to review: --accept N, --reject N, --accept-all."
        )
        out.line(
            left if self.proposals else "Nothing to review.", " Take it back: orgagent undo" if self.accepted else ""
        )


class ReviewRequest(Request, frozen=True, kw_only=True):
    accept: Annotated[tuple[int, ...], flag("Apply the proposal with this number.", "N")] = ()
    reject: Annotated[tuple[int, ...], flag("Drop it, and do not offer it again until its facts change.", "N")] = ()
    accept_all: Annotated[bool, flag("Apply every proposal that is not rejected.")] = False
    reject_all: Annotated[bool, flag("Reject every proposal that is not accepted.")] = False
    diff: Annotated[bool, flag("Show what each would change.")] = False
    limit: Annotated[Positive | None, flag("Show only this many.", "N")] = None


def review(session: Session, request: ReviewRequest) -> Review:
    """Accept or reject what waits for review."""
    if (request.accept_all and request.reject_all) or set(request.accept) & set(request.reject):
        raise OrgagentError("a proposal cannot be both accepted and rejected", "check the flags")
    deciding = request.accept or request.reject or request.accept_all or request.reject_all
    waiting, roots = standing_proposals(session, msgspec.structs.replace(request, diff=request.diff and not deciding))
    for number in (*request.accept, *request.reject):
        if number not in waiting:
            raise OrgagentError(
                f"proposal {number} is not waiting", "it was decided, or its task changed; see `orgagent review`"
            )
    accept = [n for n in waiting if n in request.accept or (request.accept_all and n not in request.reject)]
    reject = [n for n in waiting if n in request.reject or (request.reject_all and n not in request.accept)]
    result = Review(proposals=[], rejected=[waiting[number][1] for number in reject])
    if accept:
        screened, entry = session.apply(
            roots, [waiting[number][0].proposal for number in accept], Cause("review"), reviewed=True
        )
        if screened.refused and not entry:
            raise screened.refused[0][1]
        refused = {proposal.key for proposal, _ in screened.refused}
        taken = [waiting[number] for number in accept if waiting[number][0].proposal.key not in refused]
        session.journal.withdraw([pending.proposal for pending, _ in taken])
        result.accepted, result.change = [shown for _, shown in taken], entry.change if entry else None
        result.warnings = [str(error) for _, error in screened.refused]
    session.journal.withdraw([waiting[number][0].proposal for number in reject], reject=True)
    if deciding:
        waiting, _ = standing_proposals(session, request)
    result.proposals = [shown for _, shown in waiting.values()][: request.limit]
    result.more = len(waiting) - len(result.proposals)
    return result


def standing_proposals(
    session: Session, request: ReviewRequest
) -> tuple[dict[int, tuple[Pending, Waiting]], list[Path]]:
    """Those whose facts still stand, by number, and the paths that they were made from. The others lapse."""
    wanted = narrowing(request)
    queue = [pending for pending in session.journal.pending() if wanted(pending.proposal.task.file)]
    paths = dict.fromkeys(Path(name) for pending in queue for name in (*pending.roots, pending.proposal.task.file))
    roots = [path for path in paths if path.exists()]
    forest = session.read(roots).forest
    standing: dict[int, tuple[Pending, Waiting]] = {}
    lapsed = []
    for pending in queue:
        try:
            with_diff = request.diff and len(standing) < (request.limit or len(queue))
            standing[pending.id] = pending, _waiting(session, forest, pending, with_diff)
        except Stale:
            lapsed.append(pending.proposal)
    session.journal.withdraw(lapsed)
    return standing, roots


def _waiting(session: Session, forest: Forest, pending: Pending, with_diff: bool) -> Waiting:
    proposal = pending.proposal
    task, *_ = (resolve(forest, fact) for fact in (proposal.task, *proposal.facts))
    diff = None
    if with_diff:
        try:
            revisions = check(forest, [proposal], session.now(), reviewed=True)
            diff = "".join(unified(each.before.text, each.after.text, each.hunks) for each in revisions)
        except OrgagentError as error:
            diff = f"{error}\n"
    fields: dict[str, Any] = msgspec.structs.asdict(offer(proposal)) | {"line": task.line}
    return Waiting(**fields, id=pending.id, plan=task.plan.name, cause=pending.cause.text, diff=diff)
