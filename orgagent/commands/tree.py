"""`tree`: the outline, with a progress bar for each headline that has tasks below it."""

from typing import Annotated, Any

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display, Part
from orgagent.commands.render.task_rows import TreeRow, tree_row
from orgagent.commands.shared.base import Result, Selecting, flag, select
from orgagent.plan.dependencies import Graph
from orgagent.plan.task import Task

_BAR_WIDTH = 10
_INDENT_PER_LEVEL = 2


class Tree(Result):
    """Headlines, in the order of their files."""

    headlines: list[TreeRow]

    def show(self, out: Display, request: Any) -> None:
        # Each FILE:LINE is padded to the longest, so that the indentation shows the levels.
        widths = [len(out.name(row.file)) + len(str(row.line)) for row in self.headlines]
        widest = max(widths, default=0)
        for row, width in zip(self.headlines, widths, strict=True):
            padding = widest - width + _INDENT_PER_LEVEL * (row.level - 1)
            out.line(out.place(row.file, row.line), " " * padding, *row.parts, *_progress_bar(row))


def _progress_bar(row: TreeRow) -> list[Part]:
    total = row.tasks_below
    if not total:
        return []
    closed = total - row.open_below
    filled = _BAR_WIDTH * closed // total
    empty = _BAR_WIDTH - filled
    return ["  ", ("green", "█" * filled), ("dim", "░" * empty), f" {closed}/{total}"]


class TreeRequest(Selecting, frozen=True, kw_only=True):
    """The flags of `tree`."""

    depth: Annotated[int | None, flag("Show only this many levels.", "N")] = None
    blocked: Annotated[bool, flag("Show only the tasks that may not be closed yet.")] = False


def tree(session: Session, request: TreeRequest) -> Tree:
    """Show the outline with its progress."""
    selection = select(session, request)
    tasks = []
    for root in selection.scope:
        tasks += _headlines(root, request.depth)
    if request.blocked:
        graph = selection.forest.derived(Graph)
        tasks = list(filter(graph.is_blocked, tasks))
    if selection.matches:
        tasks = list(filter(selection.matches, tasks))
    return Tree(headlines=list(map(tree_row, tasks)), warnings=selection.warnings)


def _headlines(root: Task, depth: int | None) -> list[Task]:
    """The first `depth` levels of a subtree. A file's own root, at level 0, is no headline."""
    headlines = [task for task in root.subtree if task.level]
    if depth is None:
        return headlines
    top_level = max(root.level, 1)
    return [task for task in headlines if task.level < top_level + depth]
