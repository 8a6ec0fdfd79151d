"""Format the report that the daemon shows after it has reacted to an event."""

from collections.abc import Sequence
from datetime import datetime

from orgagent.agent.reactions import Reaction
from orgagent.api import Proposal
from orgagent.commands.render.display import Display
from orgagent.plan.task import Task
from orgagent.text.words import counted, listed

_MOST_ROWS = 6  # of one kind
_MOST_READY = 3
_INDENT = " " * 6
_LABEL_WIDTH = 9


def show_reaction(
    out: Display, reaction: Reaction, task: Task, now: datetime, waiting: int
) -> None:
    """Show an event and what came of it. `task` is that of the event, where it stands now."""
    place = out.place(str(task.file.path), task.line)
    out.line(f"{now:%H:%M} ", place, ("bold", reaction.cause.text))
    _show_applied(out, reaction.applied)
    if reaction.taken_back:
        _show_rows(out, "removed", "green", ["what was written on reaching it"])
    if reaction.ready:
        titles = [f'"{ready.name}"' for ready in reaction.ready]
        _show_rows(out, "ready", "cyan", [listed(titles, _MOST_READY, ", ")])
    _show_rows(out, "review", "yellow", [_described(each) for each in reaction.queued])
    findings = [f'"{each.title}": {each.message}' for each in reaction.findings]
    _show_rows(out, "finding", "yellow", findings)
    _show_rows(out, "warning", "red", reaction.warnings)

    next_steps = []
    if waiting:
        next_steps.append(f"{waiting} to review: orgagent review")
    if reaction.applied:
        next_steps.append(f"take it back: orgagent undo --change {reaction.change}")
    if next_steps:
        out.line(_INDENT, ("dim", "        ".join(next_steps)))


def headline(reaction: Reaction) -> str:
    """The same in one line, for the echo area."""
    parts = [reaction.cause.text]
    if reaction.applied:
        parts.append(reaction.applied[0].reason)
    if reaction.warnings:
        parts.append(reaction.warnings[0])
    if reaction.taken_back:
        parts.append("took back what was written")
    if reaction.queued:
        parts.append(f"{counted(len(reaction.queued), 'proposal')} to review")
    if reaction.findings:
        parts.append(f"{counted(len(reaction.findings), 'finding')} in M-x orgagent-review")
    return "; ".join(parts)


def _show_applied(out: Display, applied: Sequence[Proposal]) -> None:
    # Summaries and cookies share a line. Any other change deserves its own.
    reasons = [proposal.reason for proposal in applied if proposal.safe]
    if len(reasons) > _MOST_ROWS:
        reasons[_MOST_ROWS:] = ["..."]
    if reasons:
        _show_rows(out, "applied", "green", ["; ".join(reasons)])
    others = [_described(proposal) for proposal in applied if not proposal.safe]
    _show_rows(out, "applied", "green", others)


def _described(proposal: Proposal) -> str:
    return f'{proposal.action} "{proposal.title}" ({proposal.reason})'


def _show_rows(out: Display, label: str, style: str, texts: Sequence[str]) -> None:
    for text in texts[:_MOST_ROWS]:
        out.line(_INDENT, (style, label.ljust(_LABEL_WIDTH)), text)
    if len(texts) > _MOST_ROWS:
        out.line(_INDENT, " " * _LABEL_WIDTH, ("dim", f"and {len(texts) - _MOST_ROWS} more"))
