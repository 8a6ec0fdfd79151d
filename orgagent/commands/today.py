"""`today`: the day's agenda, with the most valuable work fitted into the free hours."""

from datetime import datetime
from typing import Annotated

import msgspec

from orgagent.agent.awaiting_review import awaiting_review
from orgagent.agent.session import Session
from orgagent.commands.render.today_result import Today
from orgagent.commands.shared.base import Selecting, Selection, flag, select
from orgagent.commands.shared.caveats import MOST_DOUBTED, caveats
from orgagent.commands.shared.day_items import DayItems, settable_blocks
from orgagent.commands.shared.day_reasons import at_risk
from orgagent.errors import OrgagentError
from orgagent.plan.agenda_stamps import time_in
from orgagent.plan.appointments import Appointments
from orgagent.plan.calendar import midnight
from orgagent.plan.task import Task
from orgagent.schedule.daily import DailyPlan

_RISKS_SHOWN = 5


class TodayRequest(Selecting, frozen=True, kw_only=True):
    """The flags of `today`."""

    days: Annotated[int, msgspec.Meta(ge=1, le=366), flag("Plan this many days.", "N")] = 1
    from_: Annotated[str | None, flag("Plan from this time of day, such as 14:00.", "TIME")] = None
    limit: Annotated[
        int, msgspec.Meta(ge=1), flag("How many tasks with no time to show; 30 by default.", "N")
    ] = 30
    all: Annotated[bool, flag("Show every task, and every deadline at risk.")] = False
    apply: Annotated[bool, flag("Accept the plan: set its times on its tasks.")] = False
    diff: Annotated[bool, flag("Print those changes as a patch.")] = False


def today(session: Session, request: TodayRequest) -> Today:
    """Plan the day: the agenda, and what to do in the free hours."""
    selection = select(session, request)
    plan = plan_days(session, selection, request.days, _start(session, request.from_))
    result = describe(plan, None if request.all or session.for_program else request.limit)
    _add_doubts(session, plan, result)
    result.warnings = selection.warnings + result.warnings
    if request.apply or request.diff:
        _accept(session, request, selection, plan, result)
    return result


def _start(session: Session, time_of_day: str | None) -> datetime:
    """The moment to plan from. A day that --today names is still wholly ahead."""
    now = session.now()
    if time_of_day is None:
        return midnight(now.date()) if session.today else now
    found = time_in(time_of_day)
    if found is None or found.start.days:
        raise OrgagentError(f"{time_of_day!r} is no time of day", "write it like 14:00 or 2pm")
    return midnight(now.date()) + found.start


def plan_days(
    session: Session, selection: Selection, days: int = 1, start: datetime | None = None
) -> DailyPlan:
    """The plan for the selected tasks, from `start` or else from now."""
    forest = selection.forest
    scope = set(selection.scope)
    matches = selection.matches

    def is_wanted(task: Task) -> bool:
        if task.file.root not in scope and scope.isdisjoint(task.lineage()):
            return False
        return matches is None or matches(task)

    in_review = frozenset(awaiting_review(session, forest))
    start = start or _start(session, None)
    plan = DailyPlan(forest, session.config.team, start, days, is_wanted, in_review)
    if session.shared:  # the events of calendar files are private, though they take their time
        plan.free_time.hide_events()
    return plan


def describe(plan: DailyPlan, limit: int | None = None) -> Today:
    """A plan as a result. With `limit`, long lists are cut short."""
    days = [DayItems(plan, day).planned_day(limit) for day in plan.days]
    shortfalls = plan.shortfalls(_RISKS_SHOWN if limit else None)
    return Today(
        days=days,
        at_risk=[at_risk(shortfall, plan.today) for shortfall in shortfalls],
        more_at_risk=plan.count_shortfalls() - len(shortfalls),
        warnings=plan.free_time.warnings + _unread_expressions(plan),
    )


def _add_doubts(session: Session, plan: DailyPlan, result: Today) -> None:
    """Put the audit's doubts on the first block of each of the first tasks that get time."""
    tasks = list(plan.first_block_day)[:MOST_DOUBTED]
    unchecked = {(str(task.file.path), task.line): task for task in tasks}
    for day in result.days:
        for item in day.items:
            if item.planned and (task := unchecked.pop((item.file, item.line), None)):
                item.doubts = caveats(session, plan.forest, task)


def _unread_expressions(plan: DailyPlan) -> list[str]:
    """One warning for the diary expressions that were left out, which names the first."""
    tasks: list[Task] = []
    for file in plan.forest.files.values():
        tasks += file.derived(Appointments).unknown.values()
    if not tasks:
        return []
    others = f", and {len(tasks) - 1} more" if len(tasks) > 1 else ""
    place = f"{tasks[0].file.path}:{tasks[0].line}"
    return [f"{place}: left out a diary expression that only Emacs can evaluate{others}"]


def _accept(
    session: Session, request: TodayRequest, selection: Selection, plan: DailyPlan, result: Today
) -> None:
    """Set the plan's times on its tasks as one change, or show that as a patch."""
    # Only a plan that is accepted needs the gate and the writer, which are slow to import.
    from orgagent.agent.runner import Outcome
    from orgagent.api import SetDate, ref
    from orgagent.change.journal import Cause
    from orgagent.commands.shared.changes import ChangeRequest, carry_out
    from orgagent.commands.shared.planned_slots import slot_proposal

    outcome = Outcome()
    for task, (start, end) in settable_blocks(plan):
        operation = SetDate(ref(task), "SCHEDULED", start.date(), start.time(), end.time())
        outcome.proposals.append(slot_proposal(session, task, operation))
    flags = ChangeRequest(apply=request.apply, diff=request.diff)
    changes = carry_out(session, flags, selection, outcome, Cause("today"))
    result.applied = changes.applied
    result.times_set = len(changes.proposals) if changes.applied else 0
    result.change = changes.change
    result.undo = changes.undo
    result.diff = changes.diff
    result.refused = changes.refused
    result.warnings += changes.refused
