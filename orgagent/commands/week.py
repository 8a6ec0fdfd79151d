"""`week`: the weekly review, as a guided pass, an overview or a status report."""

from datetime import date, timedelta
from functools import partial
from typing import Annotated

import msgspec

from orgagent.agent.session import Session
from orgagent.api import Task
from orgagent.change.journal import Cause
from orgagent.commands.render.week_report import Format, status_report
from orgagent.commands.render.week_result import Week
from orgagent.commands.shared.base import Named, Selection, flag, naming, select
from orgagent.commands.shared.changes import Changes, carry_out
from orgagent.commands.shared.guided import GuidedPass, GuidedRequest, Turn
from orgagent.commands.shared.inbox_questions import selected_captures
from orgagent.commands.shared.week_facts import WeekFacts
from orgagent.commands.shared.week_questions import week_sections
from orgagent.errors import OrgagentError
from orgagent.plan.forest import Forest
from orgagent.plan.public_view import public_view

_WEEK_DAYS = 7
_RESUME_DAYS = 5  # a pass that is older is last week's


class WeekRequest(GuidedRequest, frozen=True, kw_only=True):
    """The flags of `week`."""

    since: Annotated[date | None, flag("Look back to this day, not a week.", "YYYY-MM-DD")] = None
    format: Annotated[
        Format | None, flag("Print a status report to send, with nothing private in it.")
    ] = None
    restart: Annotated[bool, flag("Start from the beginning, and not where you stopped.")] = False

    @property
    def is_scripted(self) -> bool:
        return super().is_scripted or self.format is not None


def week(session: Session, request: WeekRequest) -> Week | Turn:
    """Review the week, with one key an item, or write a status report."""
    today = session.now().date()
    since = request.since or today - timedelta(_WEEK_DAYS)
    if since > today:
        raise OrgagentError(f"--since {since} lies in the future", f"give {today} or earlier")
    # The audit runs again after each key, so it must not wait for a model.
    session.config = session.config.with_model("none", None)

    if request.format:
        return _report(session, request, since, request.format)
    if request.guided:
        sections = week_sections(session, since, request.again)
        guided = GuidedPass(session, "week", sections, partial(select, session, request))
        resume_days = 0 if request.restart else _RESUME_DAYS
        return guided.turn(request, resume_days, ending=lambda _: "The review is finished.")

    selection = select(session, request)
    facts = WeekFacts(session, selection, since)
    changes = carry_out(session, request, selection, facts.decisions(request.again), Cause("week"))
    result = _overview(facts, changes)
    result.inbox = [Named(*naming(task)) for task in selected_captures(selection)]
    facts.add_risks(result)
    return result


def _overview(facts: WeekFacts, changes: Changes) -> Week:
    result = Week(**msgspec.structs.asdict(changes), since=facts.since, until=facts.today)
    facts.add_work_done(result)
    result.slipped = [facts.describe_slipped(each) for each in facts.slipped()]
    result.waiting = [facts.describe_waiting(each) for each in facts.waiting()]
    facts.add_load(result)
    return result


def _report(session: Session, request: WeekRequest, since: date, format: Format) -> Week:
    """The review of the public view, with titles and dates but none of the user's notes."""
    if request.apply or request.diff or request.check or request.queue:
        raise OrgagentError("a report changes nothing", "give --format or that flag, not both")
    selection = _public(select(session, request))
    result = _overview(WeekFacts(session, selection, since), Changes(warnings=selection.warnings))
    for task in result.waiting:
        task.note = ""
    result.report = status_report(result, format)
    return result


def _public(selection: Selection) -> Selection:
    view = public_view(selection.forest)

    def matches(task: Task) -> bool:
        if not _may_be_sent(view, task):
            return False
        return selection.matches is None or selection.matches(task.original)

    scope = [view.own(task) for task in selection.scope]
    return selection._replace(forest=view, scope=scope, matches=matches)


def _may_be_sent(view: Forest, task: Task) -> bool:
    """Whether it is neither private nor left out of exports, here or where it was archived from."""
    if task.is_placeholder or task in task.file.unquotable:
        return False
    return all(task.quotable_in(source.root) for source in view.sources_of(task.file))
