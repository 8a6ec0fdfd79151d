"""`next`: the tasks that can be started now.

This is the command whose speed matters most. The timeline yields tasks lazily, most urgent first,
so that the first ten of a large plan cost little more than reading it.
"""

import re
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

import msgspec

from orgagent.agent.awaiting_review import AWAITS_REVIEW, awaiting_review
from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.render.task_rows import Ready, ready_row
from orgagent.commands.shared.base import Named, Result, Selecting, flag, naming, select
from orgagent.commands.shared.caveats import MOST_DOUBTED, Caveat, caveats
from orgagent.commands.shared.horizon_names import check_horizon
from orgagent.errors import OrgagentError
from orgagent.plan.calendar import horizon_of
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.inbox import captures
from orgagent.plan.offered_parents import offered_parents, with_parents
from orgagent.plan.status import NO_TASKS
from orgagent.plan.task import Task
from orgagent.plan.timeline import Timeline, timeline
from orgagent.text.words import counted

_TaskTest = Callable[[Task], bool]


class NextTask(Ready, gc=False):
    """A task that can be started, with any reason to think that it should not be."""

    doubts: list[Caveat]

    def show(self, out: Display) -> None:
        Ready.show(self, out)
        for doubt in self.doubts:
            out.line(("dim", f"    but {doubt.message}"))


class Next(Result):
    """The tasks that can be started, most urgent first."""

    tasks: list[NextTask]
    more: int  # how many are beyond --limit
    captures: int = 0  # how many `inbox` would file; 0 if none of them is left out here
    awaiting_review: list[Named] = []

    def show(self, out: Display, request: Any) -> None:
        for waiting in self.awaiting_review:
            out.line(*waiting.heading(out), f": {AWAITS_REVIEW}")
        for task in self.tasks:
            task.show(out)
        self._show_the_rest(out, request)
        if self.captures:
            count = counted(self.captures, "capture")
            out.line(("dim", f"The inbox holds {count}: `orgagent inbox` files them."))

    def _show_the_rest(self, out: Display, request: Any) -> None:
        if self.more:
            out.line(("dim", f"and {self.more:,} more: --all shows them"))
        elif self.tasks or self.awaiting_review:
            return
        elif request.horizon or request.time or request.match:
            out.line("Nothing that fits can be started.")
        else:
            out.line("Nothing can be started now. `orgagent why` says why.")


class NextRequest(Selecting, frozen=True, kw_only=True):
    """The flags of `next`."""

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
    selection = select(session, request)
    now = session.now()
    times = timeline(selection.forest, now, session.config.calendar)

    tests = []
    if selection.matches:
        tests.append(selection.matches)
    if request.horizon:
        tests.append(_in_horizon(request.horizon, times, now))
    if request.time:
        tests.append(_fits_in(request.time, times.calendar.hours_per_day))
    in_review = awaiting_review(session, selection.forest)
    if in_review:
        tests.append(lambda task: task not in in_review)
    ready = times.ready(selection.scope, now)
    parents = offered_parents(selection.forest, selection.scope, times)
    if parents:
        ready = with_parents(ready, parents, times)
    for test in tests:
        ready = filter(test, ready)

    limit = None if request.all else request.limit
    if tests or parents or request.task:
        tasks = list(ready)
        total = len(tasks)
        held_back = sum(task in times.part_of(task).captures for task in tasks)
        ready = iter(tasks)
    else:  # the timeline can count all that is ready without putting it in order
        total = times.count_ready()
        held_back = times.count_captures()
    # Captures come last. Someone who has nothing else works straight from the inbox.
    if held_back == total:
        held_back = 0
    offered = total - held_back
    rows: list[NextTask] = []
    for task in islice(ready, min(limit or offered, offered)):
        doubts = caveats(session, selection.forest, task) if len(rows) < MOST_DOUBTED else []
        row = msgspec.structs.asdict(ready_row(task, times, now))
        rows.append(NextTask(**row, doubts=doubts))

    warnings = selection.warnings
    if not rows and _lacks_tasks(selection.scope):
        warnings.append(NO_TASKS)
    graph = selection.forest.derived(DependencyGraph)
    warnings += graph.slow_warnings(graph.slow)
    in_scope = [task for task in in_review if any(top.contains(task) for top in selection.scope)]
    return Next(
        tasks=rows,
        more=offered - len(rows),
        captures=sum(map(selection.includes, captures(selection.forest))) if held_back else 0,
        awaiting_review=[Named(*naming(task)) for task in sorted(in_scope, key=naming)],
        warnings=warnings,
    )


def _lacks_tasks(scope: list[Task]) -> bool:
    """Whether there are files, but no headline in them has a keyword that we know."""
    return bool(scope) and not any(root.tasks_below or root.status for root in scope)


def _in_horizon(name: str, times: Timeline, now: datetime) -> _TaskTest:
    check_horizon(name, times.calendar)
    limits = times.calendar.limits(now)
    return lambda task: horizon_of(times.due(task), limits) == name


def _fits_in(time: str, hours_per_day: float) -> _TaskTest:
    from orgagent.plan.durations import duration, effort_of

    # In an Effort `30m` is thirty months, which nobody has to spare.
    as_effort = re.sub(r"(?<=\d) ?m(?!in)", "min", time)
    spare_minutes = effort_of(as_effort, hours_per_day)
    if spare_minutes is None:
        raise OrgagentError(f"{time!r} is no length of time", "write it like 30m, 2h or 1:30")
    return lambda task: duration(task, hours_per_day).minutes <= spare_minutes
