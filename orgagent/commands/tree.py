"""`tree`: the plan with its progress."""

from datetime import datetime
from typing import Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.render.display import STATUS_STYLES, Display, Part
from orgagent.commands.shared.base import Result, Selecting, flag, select
from orgagent.org.syntax import plain_title
from orgagent.org.timestamps import moment_of
from orgagent.plan.dependencies import Graph
from orgagent.plan.task import Task

_BAR = 10


class TreeRow(msgspec.Struct, gc=False):
    file: str
    line: int
    level: int
    keyword: str | None
    done: bool
    status: str | None
    priority: str | None
    title: str
    tags: tuple[str, ...]
    id: str | None
    effort_minutes: float | None
    clocked_minutes: int | None
    scheduled: str | None
    deadline: str | None
    closed: str | None
    tasks_below: int
    open_below: int

    @property
    def parts(self) -> list[Part]:
        return [
            (
                STATUS_STYLES.get(self.status or "", "dim"),
                f"{self.keyword} " if self.keyword else "",
            ),
            f"[#{self.priority}] " if self.priority else "",
            ("bold" if self.tasks_below else "", plain_title(self.title)),
            ("dim", f" :{':'.join(self.tags)}:" if self.tags else ""),
            ("red", f"  due {self.deadline[:10]}" if self.deadline and not self.done else ""),
        ]


def describe(task: Task) -> TreeRow:
    planning = task.planning
    dates = (_iso(planning.get(name)) for name in ("SCHEDULED", "DEADLINE", "CLOSED"))
    return TreeRow(
        str(task.file.path),
        task.line,
        task.level,
        task.keyword,
        task.done,
        task.status,
        task.priority,
        task.title,
        task.tags,
        task.id,
        task.effort_minutes,
        task.clocked_minutes,
        next(dates),
        next(dates),
        next(dates),
        task.tasks_below,
        task.open_below,
    )


def _iso(stamp: str | None) -> str | None:
    moment = moment_of(stamp) if stamp else None
    return (
        moment.isoformat(timespec="minutes")
        if isinstance(moment, datetime)
        else moment.isoformat()
        if moment
        else None
    )


class Tree(Result):
    headlines: list[TreeRow]

    def show(self, out: Display, request: Any) -> None:
        width = max((len(out.name(h.file)) + len(str(h.line)) for h in self.headlines), default=0)
        for headline in self.headlines:
            padding = (
                width
                - len(out.name(headline.file))
                - len(str(headline.line))
                + 2 * (headline.level - 1)
            )
            out.line(
                out.place(headline.file, headline.line),
                " " * padding,
                *headline.parts,
                *_progress(headline),
            )


def _progress(headline: TreeRow) -> list[Part]:
    total, closed = headline.tasks_below, headline.tasks_below - headline.open_below
    filled = _BAR * closed // max(total, 1)
    return (
        ["  ", ("green", "█" * filled), ("dim", "░" * (_BAR - filled)), f" {closed}/{total}"]
        if total
        else []
    )


class TreeRequest(Selecting, frozen=True, kw_only=True):
    depth: Annotated[int | None, flag("Show only this many levels.", "N")] = None
    blocked: Annotated[bool, flag("Show only the tasks that may not be closed yet.")] = False


def tree(session: Session, request: TreeRequest) -> Tree:
    """Show the outline with its progress."""
    selection = select(session, request)
    tasks = (
        task
        for root in selection.scope
        for task in root.subtree
        if task.level
        and (request.depth is None or task.level - max(root.level - 1, 0) <= request.depth)
    )
    if request.blocked:
        graph = selection.forest.derived(Graph)
        tasks = (task for task in tasks if graph.is_blocked(task))
    return Tree(
        headlines=[describe(task) for task in filter(selection.matches, tasks)],
        warnings=selection.warnings,
    )
