"""`horizons`: open work grouped by when it is needed, and whether it fits in the time left."""

from datetime import datetime
from typing import Annotated, Any, NamedTuple

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.render.task_rows import Ready, ready_row
from orgagent.commands.shared.base import Result, Selecting, Selection, flag, select
from orgagent.commands.shared.horizon_names import check_horizon
from orgagent.org.timestamps import format_minutes
from orgagent.plan.calendar import horizon_of
from orgagent.plan.durations import duration
from orgagent.plan.task import Task
from orgagent.plan.timeline import NEVER, Timeline, priority_rank, timeline
from orgagent.text.words import counted

_TASKS_SHOWN = 5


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

        shown = self.tasks if everything else self.tasks[:_TASKS_SHOWN]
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


class HorizonsRequest(Selecting, frozen=True, kw_only=True):
    """The flags of `horizons`."""

    horizon: Annotated[str | None, flag("Only this horizon, in full.", "NAME")] = None
    all: Annotated[bool, flag("Show every task, and not the first few of each horizon.")] = False


def horizons(session: Session, request: HorizonsRequest) -> Horizons:
    """Show open work by when it is needed, and whether it fits."""
    selection = select(session, request)
    now = session.now()
    calendar = session.config.calendar
    if request.horizon:
        check_horizon(request.horizon, calendar)
    times = timeline(selection.forest, now, calendar)
    limits = calendar.limits(now)
    in_full = request.all or request.horizon or session.for_program

    result = Horizons(horizons=[], warnings=selection.warnings)
    work_so_far = 0.0
    for name, tasks in _group_by_horizon(selection, times, now).items():
        until = None
        capacity = None
        load = _Workload()
        if name in limits:
            until = limits[name].isoformat()
            capacity = round(calendar.work_minutes(now, limits[name]))
            load = _workload(tasks, calendar.hours_per_day)
        work_so_far += load.minutes
        if request.horizon not in (None, name):
            continue
        listed = tasks if in_full else tasks[:_TASKS_SHOWN]
        horizon = Horizon(
            name=name,
            until=until,
            count=len(tasks),
            work_minutes=round(work_so_far),
            capacity_minutes=capacity,
            over_capacity=load.tasks > 0 and work_so_far > (capacity or 0),
            unestimated=load.unestimated,
            tasks=[ready_row(task, times, now) for task in listed],
        )
        result.horizons.append(horizon)
    return result


def _group_by_horizon(
    selection: Selection, times: Timeline, now: datetime
) -> dict[str, list[Task]]:
    """The open tasks of each horizon, nearest horizon first, and most urgent task first."""
    limits = times.calendar.limits(now)
    groups: dict[str, list[Task]] = {name: [] for name in times.calendar.names}
    matches = selection.matches
    for root in selection.scope:
        for task in selection.forest.active(root):
            if task.is_open and (not matches or matches(task)):
                groups[horizon_of(times.due(task), limits)].append(task)
    for tasks in groups.values():
        tasks.sort(key=lambda task: (times.due(task) or NEVER, priority_rank(task)))
    return groups


class _Workload(NamedTuple):
    tasks: int = 0
    minutes: float = 0
    unestimated: int = 0


def _workload(tasks: list[Task], hours_per_day: float) -> _Workload:
    """The work that is left in these tasks. A parent's work is that of its open subtasks."""
    leaves = [task for task in tasks if not task.open_below and task.status != "someday"]
    minutes = 0.0
    unestimated = 0
    for task in leaves:
        needed = duration(task, hours_per_day)
        minutes += max(needed.minutes - (task.clocked_minutes or 0), 0)
        if not needed.estimated:
            unestimated += 1
    return _Workload(len(leaves), minutes, unestimated)
