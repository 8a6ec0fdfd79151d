"""`horizons`: open work by when it is needed."""

from typing import Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.next import Ready, known_horizon, placed
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, Selecting, flag, select
from orgagent.org.timestamps import format_minutes
from orgagent.plan.calendar import horizon_of
from orgagent.plan.durations import duration
from orgagent.plan.task import Task
from orgagent.plan.timeline import NEVER, priority_rank, timeline
from orgagent.text.words import counted

_SHOWN = 5


class Horizon(msgspec.Struct):
    name: str
    until: str | None
    count: int
    work_minutes: int  # of this horizon and the nearer ones, which share its days
    capacity_minutes: int | None
    over_capacity: bool
    unestimated: int
    tasks: list[Ready]


class Horizons(Result):
    horizons: list[Horizon]

    def show(self, out: Display, request: Any) -> None:
        for horizon in self.horizons:
            out.gap()
            load = ""
            if horizon.count and horizon.capacity_minutes is not None:
                load = f"; {format_minutes(horizon.work_minutes)} of {format_minutes(horizon.capacity_minutes)} hours"
                load += (
                    f" ({horizon.unestimated:,} with no estimate)" if horizon.unestimated else ""
                )
            out.line(
                ("bold", horizon.name),
                f" until {horizon.until.replace('T', ' ').removesuffix(' 23:59:59')}"
                if horizon.until
                else "",
                f": {counted(horizon.count, 'task')}{load}",
                ("red", "; over capacity" if horizon.over_capacity else ""),
            )
            shown = horizon.tasks if request.all or request.horizon else horizon.tasks[:_SHOWN]
            for task in shown:
                task.show(out)
            if len(shown) < horizon.count:
                out.line(
                    (
                        "dim",
                        f"and {horizon.count - len(shown):,} more: --horizon {horizon.name} shows them",
                    )
                )


class HorizonsRequest(Selecting, frozen=True, kw_only=True):
    horizon: Annotated[str | None, flag("Only this horizon, in full.", "NAME")] = None
    all: Annotated[bool, flag("Show every task, and not the first few of each horizon.")] = False


def horizons(session: Session, request: HorizonsRequest) -> Horizons:
    """Show open work by when it is needed, and whether it fits."""
    selection, now, calendar = select(session, request), session.now(), session.config.calendar
    times, limits = timeline(selection.forest, now, calendar), calendar.limits(now)
    grouped: dict[str, list[Task]] = {name: [] for name in calendar.names}
    tasks = (
        task for root in selection.scope for task in selection.forest.active(root) if task.is_open
    )
    for task in filter(selection.matches, tasks):
        grouped[horizon_of(times.due(task), limits)].append(task)
    wanted = request.horizon and known_horizon(request.horizon, calendar)
    result, work = Horizons(horizons=[], warnings=selection.warnings), 0.0
    for name, members in grouped.items():
        members.sort(key=lambda task: (times.due(task) or NEVER, priority_rank(task)))
        own = [
            task
            for task in members
            if name in limits and not task.open_below and task.status != "someday"
        ]
        durations = [duration(task, calendar.hours_per_day) for task in own]
        work += sum(
            max(each.minutes - (task.clocked_minutes or 0), 0)
            for task, each in zip(own, durations, strict=True)
        )
        capacity = round(calendar.work_minutes(now, limits[name])) if name in limits else None
        listed = members if request.all or wanted or session.for_program else members[:_SHOWN]
        if wanted in (None, name):
            until = limits[name].isoformat() if name in limits else None
            over, unestimated = (
                bool(own) and work > (capacity or 0),
                sum(not each.estimated for each in durations),
            )
            shown = [placed(task, times, now) for task in listed]
            result.horizons.append(
                Horizon(name, until, len(members), round(work), capacity, over, unestimated, shown)
            )
    return result
