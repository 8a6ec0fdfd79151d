"""Define and print the result of `horizons`: open tasks grouped by when they are needed."""

from typing import Any

import msgspec

from orgagent.commands.render.display import Display
from orgagent.commands.render.task_rows import Ready
from orgagent.commands.shared.base import Result
from orgagent.org.timestamps import format_minutes
from orgagent.text.words import counted

TASKS_SHOWN = 5


class Horizon(msgspec.Struct):
    """The open tasks that are needed by one time. The farthest horizons have no end."""

    name: str
    until: str | None
    count: int
    work_minutes: int  # of this horizon and the nearer ones, which share its days
    capacity_minutes: int | None  # the working time from now to its end
    over_capacity: bool
    unestimated: int  # tasks whose duration is a guess
    tasks: list[Ready]

    def show(self, out: Display, everything: bool) -> None:
        """Write a heading with the load, then the tasks or the first few of them."""
        until = ""
        if self.until:
            until = " until " + self.until.replace("T", " ").removesuffix(" 23:59:59")
        warning = "; over capacity" if self.over_capacity else ""
        out.line(("bold", self.name), until, f": {self._describe_load()}", ("red", warning))

        shown = self.tasks if everything else self.tasks[:TASKS_SHOWN]
        for task in shown:
            task.show(out)
        if hidden := self.count - len(shown):
            out.line(("dim", f"and {hidden:,} more: --horizon {self.name} shows them"))

    def _describe_load(self) -> str:
        text = counted(self.count, "task")
        if self.count and self.capacity_minutes is not None:
            work = format_minutes(self.work_minutes)
            text += f"; {work} of {format_minutes(self.capacity_minutes)} hours"
            if self.unestimated:
                text += f" ({self.unestimated:,} with no estimate)"
        return text


class Horizons(Result):
    """The horizons, nearest first."""

    horizons: list[Horizon]

    def show(self, out: Display, request: Any) -> None:
        for horizon in self.horizons:
            out.gap()
            horizon.show(out, everything=bool(request.all or request.horizon))
