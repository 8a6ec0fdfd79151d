"""`next`: what can be started now."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, Selecting, flag, select
from orgagent.commands.tree import TreeRow, describe
from orgagent.errors import OrgagentError
from orgagent.plan.calendar import END_OF_DAY, Calendar, horizon_of
from orgagent.plan.dependencies import Graph
from orgagent.plan.status import NO_TASKS
from orgagent.plan.task import Task
from orgagent.plan.timeline import Timeline, timeline


class Ready(TreeRow, gc=False):
    path: list[str]  # the headlines above it
    due: str | None  # its effective deadline
    horizon: str

    def show(self, out: Display) -> None:
        sooner = self.due and self.due[:10] != (self.deadline or "")[:10]
        out.line(
            out.place(self.file, self.line),
            *self.parts,
            ("yellow", f"  needed by {self.due[:10]}" if sooner and self.due else ""),
            ("green", f"  scheduled {self.scheduled[:10]}" if self.scheduled else ""),
            ("dim", f"  in {self.path[-1]}" if self.path else ""),
        )


def placed(task: Task, times: Timeline, now: datetime) -> Ready:
    due = times.due(task)
    shown = due and (
        due.date().isoformat() if due.time() == END_OF_DAY else due.isoformat(timespec="minutes")
    )
    return Ready(
        *msgspec.structs.astuple(describe(task)), task.path[:-1], shown, times.horizon(task, now)
    )  # type: ignore[call-arg]


class Next(Result):
    tasks: list[Ready]
    more: int

    def show(self, out: Display, request: Any) -> None:
        for task in self.tasks:
            task.show(out)
        if self.more:
            out.line(("dim", f"and {self.more:,} more: --all shows them"))
        elif not self.tasks:
            narrowed = request.horizon or request.time or request.match
            out.line(
                "Nothing that fits can be started."
                if narrowed
                else "Nothing can be started now. `orgagent audit` says why."
            )


class NextRequest(Selecting, frozen=True, kw_only=True):
    limit: Annotated[int, msgspec.Meta(ge=1), flag("How many to show; ten by default.", "N")] = 10
    all: Annotated[bool, flag("Show every task that can be started.")] = False
    horizon: Annotated[str | None, flag("Only tasks in this horizon, such as short.", "NAME")] = (
        None
    )
    time: Annotated[
        str | None,
        flag(
            "Only tasks that fit in this much time, such as 30m. A missing Effort is guessed.",
            "TIME",
        ),
    ] = None


def next_(session: Session, request: NextRequest) -> Next:
    """List what can be started, most urgent first."""
    selection, now = select(session, request), session.now()
    times = timeline(selection.forest, now, session.config.calendar)
    ready = times.ready(selection.scope, now)
    tests = [*filter(None, [selection.matches]), *_tests(request, times, now)]
    if tests:
        ready = (task for task in ready if all(test(task) for test in tests))
    tasks = [
        placed(task, times, now) for task in islice(ready, None if request.all else request.limit)
    ]
    more = sum(1 for _ in ready) if tests or request.task else times.count_ready() - len(tasks)
    if (
        not tasks
        and selection.scope
        and not any(root.tasks_below or root.status for root in selection.scope)
    ):
        selection.warnings.append(NO_TASKS)
    graph = selection.forest.derived(Graph)
    selection.warnings.extend(graph.slow_warnings(graph.slow))
    return Next(tasks=tasks, more=more, warnings=selection.warnings)


def known_horizon(name: str, calendar: Calendar) -> str:
    if name not in calendar.names:
        raise OrgagentError(
            f"there is no horizon named {name!r}", f"choose one of {', '.join(calendar.names)}"
        )
    return name


def _tests(
    request: NextRequest, times: Timeline, now: datetime
) -> Iterator[Callable[[Task], bool]]:
    if request.horizon:
        wanted, limits = known_horizon(request.horizon, times.calendar), times.calendar.limits(now)
        yield lambda task: horizon_of(times.due(task), limits) == wanted
    if request.time:
        from orgagent.plan.durations import duration, effort_of

        hours = times.calendar.hours_per_day
        # In an Effort `30m` is thirty months, which nobody has to spare.
        spare = effort_of(re.sub(r"(?<=\d) ?m(?!in)", "min", request.time), hours)
        if spare is None:
            raise OrgagentError(
                f"{request.time!r} is no length of time", "write it like 30m, 2h or 1:30"
            )
        yield lambda task: duration(task, hours).minutes <= spare
