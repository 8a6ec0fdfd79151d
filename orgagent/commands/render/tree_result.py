"""Define and print the result of `tree`: the outline of a plan, with progress bars."""

from typing import Any

from orgagent.commands.render.display import Display, Part
from orgagent.commands.render.task_rows import TreeRow
from orgagent.commands.shared.base import Result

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
