"""`horizons`: open work grouped by when it is needed, and whether it fits in the time left."""

from datetime import datetime
from typing import Annotated, NamedTuple

from orgagent.agent.session import Session
from orgagent.commands.render.horizons_result import TASKS_SHOWN, Horizon, Horizons
from orgagent.commands.render.task_rows import ready_row
from orgagent.commands.shared.base import Selecting, Selection, flag, select
from orgagent.commands.shared.horizon_names import check_horizon
from orgagent.plan.calendar import horizon_of
from orgagent.plan.durations import duration
from orgagent.plan.task import Task
from orgagent.plan.timeline import NEVER, Timeline, priority_rank, timeline
from orgagent.schedule.free_time import with_appointments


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
    free_hours = with_appointments(calendar, selection.forest, now.date())
    in_full = request.all or request.horizon or session.for_program

    result = Horizons(horizons=[], warnings=selection.warnings)
    work_so_far = 0.0
    for name, tasks in _group_by_horizon(selection, times, now).items():
        until = None
        capacity = None
        load = _Workload()
        if name in limits:
            until = limits[name].isoformat()
            capacity = round(free_hours.work_minutes(now, limits[name]))
            load = _workload(tasks, calendar.hours_per_day)
        work_so_far += load.minutes
        if request.horizon not in (None, name):
            continue
        listed = tasks if in_full else tasks[:TASKS_SHOWN]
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
