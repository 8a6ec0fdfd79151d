"""What the daemon says when it has reacted."""

from collections.abc import Sequence
from datetime import datetime

from orgagent.agent.reactions import Reaction
from orgagent.commands.render.display import Display
from orgagent.plan.task import Task
from orgagent.text.words import counted, listed

_MOST = 6
_INDENT = " " * 6


def show_reaction(
    out: Display, reaction: Reaction, task: Task, now: datetime, waiting: int
) -> None:
    """`task` is that of the event, where it stands now."""
    out.line(
        f"{now:%H:%M} ", out.place(str(task.file.path), task.line), ("bold", reaction.cause.text)
    )
    books = [proposal.reason for proposal in reaction.applied if proposal.safe]
    _rows(
        out,
        "applied",
        "green",
        ["; ".join(books[:_MOST]) + ("; ..." if len(books) > _MOST else "")] if books else [],
    )
    _rows(
        out,
        "applied",
        "green",
        [f'{p.action} "{p.title}" ({p.reason})' for p in reaction.applied if not p.safe],
    )
    _rows(
        out, "removed", "green", ["what was written on reaching it"] if reaction.taken_back else []
    )
    _rows(
        out,
        "ready",
        "cyan",
        [listed([f'"{task.name}"' for task in reaction.ready], 3, ", ")] if reaction.ready else [],
    )
    _rows(
        out, "review", "yellow", [f'{p.action} "{p.title}" ({p.reason})' for p in reaction.queued]
    )
    _rows(out, "audit", "yellow", [f'"{each.title}": {each.message}' for each in reaction.findings])
    _rows(out, "warning", "red", reaction.warnings)
    steps = [f"{waiting} to review: orgagent review"] if waiting else []
    steps += [f"take it back: orgagent undo --change {reaction.change}"] if reaction.applied else []
    if steps:
        out.line(_INDENT, ("dim", "        ".join(steps)))


def headline(reaction: Reaction) -> str:
    """One line, for the echo area."""
    parts = [proposal.reason for proposal in reaction.applied[:1]] + reaction.warnings[:1]
    parts += ["took back what was written"] if reaction.taken_back else []
    parts += [f"{counted(len(reaction.queued), 'proposal')} to review"] if reaction.queued else []
    if reaction.findings:
        parts.append(f"{counted(len(reaction.findings), 'finding')} in M-x orgagent-review")
    return "; ".join([reaction.cause.text, *parts])


def _rows(out: Display, label: str, style: str, texts: Sequence[str]) -> None:
    for text in texts[:_MOST]:
        out.line(_INDENT, (style, f"{label:9}"), text)
    if len(texts) > _MOST:
        out.line(_INDENT, " " * 9, ("dim", f"and {len(texts) - _MOST} more"))
