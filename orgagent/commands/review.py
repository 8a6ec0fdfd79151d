"""`review`: the proposals that wait for a person."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from textwrap import wrap
from typing import Annotated, Any

import msgspec

from orgagent.agent.audit_reports import AuditReport, dismiss_reports, standing_reports
from orgagent.agent.catalogue import built_in, catalogue
from orgagent.agent.reactions import can_wait, competing
from orgagent.agent.runner import run_skill
from orgagent.agent.session import Session
from orgagent.change.journal import Cause, Pending
from orgagent.change.proposal import AnyOperation
from orgagent.change.refs import Ref, resolve
from orgagent.commands.render.display import Display
from orgagent.commands.render.proposals import Offer, offer
from orgagent.commands.shared.base import BaseUrl, Request, Result, flag, narrowing
from orgagent.commands.shared.current_project import current_scope, undo_command
from orgagent.commands.why import show_moves
from orgagent.errors import OrgagentError, Stale
from orgagent.org.inert import width
from orgagent.org.unified_diff import unified
from orgagent.plan.explanation import Account, Citation, Fact, plan_moves
from orgagent.plan.forest import Forest
from orgagent.text.words import counted
from orgagent.workspace.config import Positive

_COLUMNS, _WIDTH = 3, 100


class QueuedProposal(Offer, kw_only=True):
    id: int
    plan: str
    cause: str
    diff: str | None

    revisable: bool
    rivals: tuple[int, ...] = ()  # the other proposals for the same task
    source: str = ""  # where it has rivals: the file of its skill, and its model

    @property
    def account(self) -> Account:
        here, rule = Citation(self.file, self.line), self.model or self.skill or self.actor
        return Account(
            Fact(f'orgagent proposes to {self.action} "{self.title}"', here),
            Fact(self.reason, here, rule),
            [Fact(item.text, Citation(item.file, item.line)) for item in self.evidence],
            closure=Fact(
                f"`orgagent review --accept {self.id}` applies it, and --reject {self.id} drops it",
                here,
            ),
        )

    def show(self, out: Display) -> None:
        out.line(out.place(self.file, self.line), ("yellow", f"#{self.id} "), *self.parts)
        if self.rivals:
            others = ", ".join(f"#{number}" for number in self.rivals)
            out.line("    ", ("dim", f"from {out.name(self.source)}; it competes with {others}"))
        show_moves(
            out,
            [move for move in plan_moves(self.account, "paragraph") if move.move == "support"],
            "    ",
        )
        for text in self.preview if self.diff is None and not self.safe else ():
            out.line("    ", ("green", text))
        out.diff(self.diff or "", "    ")


def _side_by_side(out: Display, rivals: list[QueuedProposal]) -> None:
    first = rivals[0]
    out.line(
        out.place(first.file, first.line),
        ("bold", f'{len(rivals)} proposals compete for "{first.title}"'),
    )
    for start in range(0, len(rivals), _COLUMNS):
        group = rivals[start : start + _COLUMNS]
        room = _WIDTH // len(group) - 3
        columns = [
            [(style, line) for style, text in _column(each, out) for line in wrap(text, room)]
            for each in group
        ]
        for cells in zip_longest(*columns, fillvalue=("", "")):
            parts = (((style, text), " " * (room - width(text))) for style, text in cells)
            out.line(*(part for cell in parts for part in (("dim", " | "), *cell)))
        out.gap()


def _column(proposal: QueuedProposal, out: Display) -> list[tuple[str, str]]:
    changes = (
        proposal.diff.splitlines()
        if proposal.diff
        else [line for each in proposal.operations for line in _told(each)]
    )
    head = [
        ("yellow", f"#{proposal.id} {proposal.action}"),
        ("dim", out.name(proposal.source)),
        ("", proposal.reason),
    ]
    return head + [("red" if text[:1] == "-" else "green", text) for text in changes]


def _told(operation: AnyOperation) -> Sequence[str]:
    values = (
        value
        for value in msgspec.structs.astuple(operation)
        if value and not isinstance(value, Ref)
    )
    words = (
        " ".join(map(str, value)) if isinstance(value, tuple) else str(value) for value in values
    )
    return operation.preview or [f"{operation.name()}: {', '.join(words)}"]


class Review(Result):
    proposals: list[QueuedProposal]
    accepted: list[QueuedProposal] = []
    rejected: list[QueuedProposal] = []
    change: int | None = None
    undo: str | None = None  # the command that takes it back
    more: int = 0
    audits: list[AuditReport] = []  # what was found at the latest milestones

    def show(self, out: Display, request: Any) -> None:
        for verb, style, decided in (
            ("accepted ", "green", self.accepted),
            ("rejected ", "red", self.rejected),
        ):
            for proposal in decided:
                out.line(out.place(proposal.file, proposal.line), (style, verb), *proposal.parts)
        if not (self.accepted or self.rejected):
            shown = {proposal.id: proposal for proposal in self.proposals}
            while shown:
                first = shown.pop(next(iter(shown)))
                if rivals := [shown.pop(number) for number in first.rivals if number in shown]:
                    _side_by_side(out, [first, *rivals])
                else:
                    first.show(out)
        for audit in self.audits:
            out.gap()
            out.line(("bold", f"Audit, on {audit.cause}"))
            for each in audit.findings:
                out.line(out.place(each.file, each.line), ("cyan", each.title), f": {each.message}")
        out.gap()
        left = f"{counted(len(self.proposals) + self.more, 'proposal')} to review: --accept N, --reject N, --accept-all."
        out.line(
            left if self.proposals else "Nothing to review.",
            f" Take it back: {self.undo}" if self.undo else "",
        )


class ReviewRequest(Request, frozen=True, kw_only=True):
    accept: Annotated[tuple[int, ...], flag("Apply the proposal with this number.", "N")] = ()
    reject: Annotated[
        tuple[int, ...], flag("Drop it, and do not offer it again until its facts change.", "N")
    ] = ()
    accept_all: Annotated[bool, flag("Apply all the others of this project.")] = False
    reject_all: Annotated[bool, flag("Reject all the others of this project.")] = False
    diff: Annotated[bool, flag("Show what each would change.")] = False
    revise: Annotated[
        int | None, flag("Have the model revise this proposal as --feedback says.", "N")
    ] = None
    feedback: Annotated[str, flag('What to change, as in "fewer steps".', "TEXT")] = ""
    base_url: BaseUrl = None
    limit: Annotated[Positive | None, flag("Show only this many.", "N")] = None


def review(session: Session, request: ReviewRequest) -> Review:
    """Accept or reject what waits for review."""
    if (request.accept_all and request.reject_all) or set(request.accept) & set(request.reject):
        raise OrgagentError("a proposal cannot be both accepted and rejected", "check the flags")
    warnings = _revise(session, request) if request.revise is not None else []
    deciding = request.accept or request.reject or request.accept_all or request.reject_all
    waiting, roots = standing_proposals(
        session, msgspec.structs.replace(request, diff=request.diff and not deciding)
    )
    for number in (*request.accept, *request.reject):
        if number not in waiting:
            raise OrgagentError(
                f"proposal {number} is not waiting",
                "it was decided, or its task changed; see `orgagent review`",
            )
    accept, reject = list(request.accept), list(request.reject)
    if request.accept_all or request.reject_all:
        files = {number: shown.file for number, (_, shown) in waiting.items()}
        here = current_scope(session, request, files.values())
        undecided = [number for number in waiting if number not in (*accept, *reject)]
        meant = [number for number in undecided if here.includes(files[number])]
        (accept if request.accept_all else reject).extend(meant)
        dismiss_reports(session, list(standing_reports(session, here.includes)))
        if outside := len(undecided) - len(meant):
            left = counted(outside, "proposal")
            warnings.append(f"left {left} outside {here.folder}; name their folder to decide them")
    accept = [number for number in waiting if number in accept]
    result = Review(
        proposals=[], rejected=[waiting[number][1] for number in reject], warnings=warnings
    )
    if accept:
        screened, entry = session.apply(
            roots,
            [waiting[number][0].proposal for number in accept],
            Cause("review"),
            reviewed=True,
        )
        if screened.refused and not entry:
            raise screened.refused[0][1]
        refused = {proposal.key for proposal, _ in screened.refused}
        taken = [
            waiting[number] for number in accept if waiting[number][0].proposal.key not in refused
        ]
        session.journal.withdraw([pending.proposal for pending, _ in taken])
        result.accepted, result.change = (
            [shown for _, shown in taken],
            entry.change if entry else None,
        )
        result.undo = entry and undo_command(session, entry)
        result.warnings += [str(error) for _, error in screened.refused]
    session.journal.withdraw([waiting[number][0].proposal for number in reject], reject=True)
    if deciding:
        waiting, _ = standing_proposals(session, request)
    result.proposals = [shown for _, shown in waiting.values()][: request.limit]
    result.audits = list(standing_reports(session, narrowing(request)))
    result.more = len(waiting) - len(result.proposals)
    return result


def _revise(session: Session, request: ReviewRequest) -> list[str]:
    waiting, roots = standing_proposals(session, ReviewRequest())
    if (
        request.revise not in waiting
        or not waiting[request.revise][1].revisable
        or not request.feedback
    ):
        raise OrgagentError(
            f"proposal {request.revise} cannot be revised",
            "give --feedback on steps that a model proposed",
        )
    pending, forest = waiting[request.revise][0], session.read(roots).forest
    old = pending.proposal
    session.config = session.config.with_model(old.model, request.base_url)
    options = old.options | {"feedback": [*(old.options["feedback"] or ()), request.feedback]}
    outcome = run_skill(
        session, built_in(old.action), forest, [resolve(forest, old.task)], options=options
    )
    if revised := [proposal for proposal in outcome.proposals if proposal.actor == "model"]:
        session.journal.withdraw([old])
        session.journal.queue(revised, pending.cause, roots)
    return outcome.warnings


def standing_proposals(
    session: Session, request: ReviewRequest
) -> tuple[dict[int, tuple[Pending, QueuedProposal]], list[Path]]:
    """Those whose facts still stand, by number, and the paths that they were made from. The others lapse."""
    wanted = narrowing(request)
    queue = [pending for pending in session.journal.pending() if wanted(pending.proposal.task.file)]
    paths = dict.fromkeys(
        Path(name) for pending in queue for name in (*pending.roots, pending.proposal.task.file)
    )
    roots = [
        path for path in paths if path.exists() or path.suffix == ".org"
    ]  # a proposal may make a new file
    forest = session.read(roots).forest
    standing: dict[int, tuple[Pending, QueuedProposal]] = {}
    lapsed = []
    for pending in queue:
        if not can_wait(pending.proposal):
            lapsed.append(pending.proposal)
            continue
        try:
            with_diff = request.diff and len(standing) < (request.limit or len(queue))
            standing[pending.id] = pending, _waiting(session, forest, pending, with_diff)
        except Stale:
            lapsed.append(pending.proposal)
    session.journal.withdraw(lapsed)
    return _with_rivals(session, standing), roots


def _with_rivals(
    session: Session, standing: dict[int, tuple[Pending, QueuedProposal]]
) -> dict[int, tuple[Pending, QueuedProposal]]:
    """Competing proposals name each other and their sources, and come one after another."""
    numbers = {id(pending.proposal): number for number, (pending, _) in standing.items()}
    groups = competing(pending.proposal for pending, _ in standing.values())
    skills = catalogue(session.config).skills if groups else {}
    for group in ([numbers[id(proposal)] for proposal in group] for group in groups):
        for number in group:
            shown = standing[number][1]
            shown.rivals = tuple(other for other in group if other != number)
            origin = (
                str(skills[shown.skill].file)
                if shown.skill in skills
                else shown.skill or shown.actor
            )
            shown.source = origin + (f", by {shown.model}" if shown.model else "")
    return {
        number: standing[number]
        for first, (_, shown) in standing.items()
        for number in (first, *shown.rivals)
    }


def _waiting(session: Session, forest: Forest, pending: Pending, with_diff: bool) -> QueuedProposal:
    proposal = pending.proposal
    task, *_ = (resolve(forest, fact) for fact in (proposal.task, *proposal.facts))
    diff = None
    if with_diff:
        screened = session.screen(forest, [proposal])
        diff = "".join(
            unified(each.before.text, each.after.text, each.hunks) for each in screened.revisions
        )
        diff += "".join(f"{error}\n" for _, error in screened.refused)
    revisable = proposal.actor == "model" and "feedback" in proposal.options
    fields: dict[str, Any] = msgspec.structs.asdict(offer(proposal)) | {"line": task.line}
    fields["evidence"] = tuple(item.found_again(forest) for item in proposal.evidence)
    return QueuedProposal(
        **fields,
        id=pending.id,
        plan=task.plan.name,
        cause=pending.cause.text,
        diff=diff,
        revisable=revisable,
    )
