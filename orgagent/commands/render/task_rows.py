"""A task as one row of `tree`, `next` or `horizons`.

There can be a row for each of 100,000 headlines, so the structs are kept from the garbage
collector, and nothing here reads more of a task than the row needs.
"""

from datetime import datetime
from typing import TYPE_CHECKING

import msgspec

from orgagent.commands.render.display import STATUS_STYLES, Display, Part
from orgagent.org.syntax import plain_title
from orgagent.org.timestamps import moment_of
from orgagent.plan.calendar import END_OF_DAY
from orgagent.plan.task import Task

if TYPE_CHECKING:  # `tree` needs no timeline
    from orgagent.plan.timeline import Timeline


class TreeRow(msgspec.Struct, gc=False):
    """A headline as Org sees it. Dates are in ISO form, with a time where they have one."""

    file: str
    line: int
    level: int
    keyword: str | None
    done: bool
    status: str | None  # what its keyword means, such as open or waiting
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
        """The headline without its stars, and its deadline while that still matters."""
        parts: list[Part] = []
        if self.keyword:
            parts.append((STATUS_STYLES.get(self.status or "", "dim"), f"{self.keyword} "))
        if self.priority:
            parts.append(f"[#{self.priority}] ")
        parts.append(("bold" if self.tasks_below else "", plain_title(self.title)))
        if self.tags:
            parts.append(("dim", f" :{':'.join(self.tags)}:"))
        if self.deadline and not self.done:
            parts.append(("red", f"  due {_day_of(self.deadline)}"))
        return parts


class Ready(TreeRow, gc=False):
    """An open task, with its place in the outline and in time."""

    path: list[str]  # the headlines above it
    due: str | None  # its effective deadline, which a parent or a dependent task may set
    horizon: str

    def show(self, out: Display) -> None:
        """Write the task on one line, with what its headline does not say."""
        parts = self.parts
        if self.due and _day_of(self.due) != _day_of(self.deadline or ""):
            parts.append(("yellow", f"  needed by {_day_of(self.due)}"))
        if self.scheduled:
            parts.append(("green", f"  scheduled {_day_of(self.scheduled)}"))
        if self.path:
            parts.append(("dim", f"  in {self.path[-1]}"))
        out.line(out.place(self.file, self.line), *parts)


def tree_row(task: Task) -> TreeRow:
    """The row for any headline."""
    planning = task.planning
    return TreeRow(
        file=str(task.file.path),
        line=task.line,
        level=task.level,
        keyword=task.keyword,
        done=task.done,
        status=task.status,
        priority=task.priority,
        title=task.title,
        tags=task.tags,
        id=task.id,
        effort_minutes=task.effort_minutes,
        clocked_minutes=task.clocked_minutes,
        scheduled=_stamp_as_iso(planning.get("SCHEDULED")),
        deadline=_stamp_as_iso(planning.get("DEADLINE")),
        closed=_stamp_as_iso(planning.get("CLOSED")),
        tasks_below=task.tasks_below,
        open_below=task.open_below,
    )


def ready_row(task: Task, times: "Timeline", now: datetime) -> Ready:
    """The row for an open task."""
    return Ready(  # type: ignore[misc]
        *msgspec.structs.astuple(tree_row(task)),
        path=task.path[:-1],
        due=_due_as_iso(times.due(task)),
        horizon=times.horizon(task, now),
    )


def _stamp_as_iso(stamp: str | None) -> str | None:
    if not stamp:
        return None
    moment = moment_of(stamp)
    if moment is None:
        return None
    if isinstance(moment, datetime):
        return moment.isoformat(timespec="minutes")
    return moment.isoformat()


def _due_as_iso(due: datetime | None) -> str | None:
    if due is None:
        return None
    if due.time() == END_OF_DAY:  # the deadline gave no time
        return due.date().isoformat()
    return due.isoformat(timespec="minutes")


def _day_of(iso: str) -> str:
    return iso.partition("T")[0]
