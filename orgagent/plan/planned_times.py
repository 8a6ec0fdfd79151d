"""Work out from SCHEDULED and DEADLINE, on a given day, when a task is due and can start."""

from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from orgagent.org.syntax import read_planning
from orgagent.org.timestamps import datetime_of, day_of
from orgagent.plan.agenda_stamps import days_later, read_stamp
from orgagent.plan.calendar import END_OF_DAY

NEVER = datetime.max  # the deadline of a task that has none


class DeadlineWarning(NamedTuple):
    """How a deadline is announced."""

    days: int
    repeats: bool


class PlannedTimes(NamedTuple):
    """The meaning of a planning line."""

    due: datetime
    warning: DeadlineWarning
    start: date | None  # the first day on which the agenda shows it as scheduled


@lru_cache(maxsize=8192)
def deadline_moment(stamp: str | None) -> datetime:
    """When a DEADLINE timestamp expires. One with no time of day lasts until the day ends."""
    day = day_of(stamp)
    if not (stamp and day):
        return NEVER
    moment = datetime_of(stamp) if ":" in stamp else None
    return moment or datetime.combine(day, END_OF_DAY)


@lru_cache(maxsize=8192)
def planned_times(line: str, usual_warning: int, usual_delay: int, today: date) -> PlannedTimes:
    """Read a planning line, given the days of warning and of delay for stamps that state none."""
    stamps = read_planning(line)
    deadline = stamps.get("DEADLINE", "")
    due = deadline_moment(deadline)
    warning = DeadlineWarning(usual_warning, repeats=False)
    if stamp := read_stamp(deadline):
        warning = DeadlineWarning(stamp.lead(usual_warning), repeats=stamp.every > 0)
    elif day := _next_diary_day(deadline, today):
        due = datetime.combine(day, END_OF_DAY)
        warning = DeadlineWarning(0, repeats=True)  # Org gives none of a diary expression

    scheduled = stamps.get("SCHEDULED", "")
    if stamp := read_stamp(scheduled):
        return PlannedTimes(due, warning, days_later(stamp.day, stamp.delay(usual_delay)))
    return PlannedTimes(due, warning, day_of(scheduled) or _next_diary_day(scheduled, today))


def _next_diary_day(stamp: str, today: date) -> date | None:
    if not stamp.startswith("<%%"):
        return None
    from orgagent.plan.diary import next_day  # few plans need its Lisp reader

    return next_day(stamp, today)
