"""`why`: a grounded answer on a task or a proposal."""

from typing import Annotated, Any, Literal

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display, Part
from orgagent.commands.shared.base import Result, Selecting, flag, select
from orgagent.errors import OrgagentError
from orgagent.plan.explanation import Account, Citation, Fact, Mode, Sentence, at, plan_moves
from orgagent.plan.reasons import Reasons
from orgagent.plan.task import Task

About = Literal["blocked", "urgent", "next", "changed"]
_EARLIER_CHANGES = 5


class Why(Result):
    about: str
    mode: Mode
    moves: list[Sentence]

    def show(self, out: Display, request: Any) -> None:
        show_moves(out, self.moves)


def show_moves(out: Display, moves: list[Sentence], indent: str = "") -> None:
    for move in moves:
        places = [
            out.place(source.file, source.line or 1) for source in move.sources if source.file
        ]
        others = [
            f"change {s.change}" if s.change else f"rule: {s.rule}"
            for s in move.sources
            if not s.file
        ]
        text: Part = ("bold" if move.move == "closure" else "", move.text)
        out.line(indent, *places[-1:], text, ("dim", f"  ({'; '.join(others)})" if others else ""))


class WhyRequest(Selecting, frozen=True, kw_only=True):
    mode: Annotated[Mode, flag("How much to say; explain by default.")] = "explain"
    about: Annotated[
        About | None, flag("The question; by default the one that fits the task's state.")
    ] = None
    proposal: Annotated[int | None, flag("Explain this proposal from `orgagent review`.", "N")] = (
        None
    )


def why(session: Session, request: WhyRequest) -> Why:
    """Explain why a task is blocked, urgent, next or was changed."""
    if request.proposal is not None:
        return Why(
            about="proposed",
            mode=request.mode,
            moves=plan_moves(_proposed(session, request), request.mode),
        )
    selection, now = select(session, request), session.now()
    reasons = Reasons(selection.forest, now, session.config.calendar)
    task = (
        selection.scope[0]
        if request.task
        else next(reasons.times.ready(selection.scope, now), None)
    )
    if task is None:
        raise OrgagentError("nothing can be started", "name a task with --task to hear why")
    about = request.about or (reasons.topic(task) if request.task else "next")
    account = _changed(session, task) if about == "changed" else None
    if not request.about and task.is_closed:
        account = _changed(session, task)
        about = "changed" if account else about
    if about != "changed":
        account = reasons.account(task, about, request.mode == "example")
    account = account or Account(
        Fact(f'orgagent has not changed "{task.name}"', at(task), "the journal")
    )
    return Why(
        about=about,
        mode=request.mode,
        moves=plan_moves(account, request.mode),
        warnings=selection.warnings,
    )


def _changed(session: Session, task: Task) -> Account | None:
    keys = {node.key for node in task.lineage() if node.level or node is task}
    file, found = str(task.file.path), []
    for entry in session.journal.entries(latest_only=True):
        for item in (
            entry.record.items
            if entry.kind in ("apply", "redo") and file in entry.record.files
            else ()
        ):
            # What was pruned or moved with an ancestor is journalled under that ancestor.
            if item.file == file and (
                item.task == task.key or (item.task in keys and item.action == "prune")
            ):
                found.append((entry, item))
        if len(found) > _EARLIER_CHANGES:
            break
    if not found:
        return None
    (entry, item), source = found[0], Citation(change=found[0][0].change)
    author = item.model or (
        "you" if item.actor == "user" else f"the {item.skill or 'built-in'} rules"
    )
    return Account(
        Fact(f'"{task.name}" was changed on {entry.record.time.date()} ({item.action})', at(task)),
        Fact(item.reason, source),
        [
            Fact(
                f"it was proposed by {author}, and the occasion was: {entry.record.cause.text}",
                source,
            )
        ],
        [
            Fact(f"before that, {old.action}: {old.reason}", Citation(change=each.change))
            for each, old in found[1:]
        ],
        Fact(f"`orgagent undo --change {entry.change}` takes it back", source),
    )


def _proposed(session: Session, request: WhyRequest) -> Account:
    from orgagent.commands.review import ReviewRequest, standing_proposals

    waiting = standing_proposals(session, ReviewRequest(paths=request.paths))[0]
    if request.proposal not in waiting:
        raise OrgagentError(f"proposal {request.proposal} is not waiting", "see `orgagent review`")
    return waiting[request.proposal][1].account
