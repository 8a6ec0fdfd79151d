"""`tree`: the outline, with a progress bar for each headline that has tasks below it."""

from typing import Annotated

from orgagent.agent.session import Session
from orgagent.commands.render.task_rows import tree_row
from orgagent.commands.render.tree_result import Tree
from orgagent.commands.shared.base import Selecting, flag, select
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.task import Task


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
        graph = selection.forest.derived(DependencyGraph)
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
