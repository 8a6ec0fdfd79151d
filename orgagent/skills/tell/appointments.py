"""Recognise appointments and habits, and work out their dates when one is moved or skipped.

The command `tell` needs this for a sentence such as "the dentist is on Friday now". Unlike tasks,
these entries never close.
"""

from datetime import date, timedelta
from typing import Literal

from orgagent.api import Context, Task
from orgagent.org.appointment_stamp import appointment_stamp
from orgagent.org.timestamps import day_of
from orgagent.plan.agenda_stamps import read_stamp
from orgagent.text.days import Period

DateName = Literal["SCHEDULED", "DEADLINE", "TIMESTAMP"]

_LONGEST_INTERVAL = 366  # days


def is_appointment(task: Task) -> bool:
    """Whether it has no keyword, but a timestamp or a SCHEDULED date."""
    return bool(task.level and not task.status and _stamp(task, start_date_of(task)))


def is_still_to_come(task: Task, today: date) -> bool:
    """Whether it is an appointment of today or later. Yesterday's may be reported on, too."""
    if not is_appointment(task):
        return False
    day = day_of_date(task, start_date_of(task))
    return task.repeats or bool(day and day >= today - timedelta(1))


def start_date_of(task: Task) -> DateName:
    """Which of its dates says when it takes place."""
    if "SCHEDULED" not in task.planning and appointment_stamp(task.text):
        return "TIMESTAMP"
    return "SCHEDULED"


def day_of_date(task: Task, which: DateName) -> date | None:
    """The day of one of its dates."""
    return day_of(_stamp(task, which))


def first_round_in(task: Task, period: Period) -> date | None:
    """The first day of a period on which it takes place, counting its repeats."""
    written = _stamp(task, start_date_of(task))
    stamp = read_stamp(written) if written else None
    if stamp is None:
        return None
    for offset in range(min((period.last - period.first).days, _LONGEST_INTERVAL) + 1):
        if stamp.falls_on(day := period.first + timedelta(offset)):
            return day
    return None


def round_after_skip(context: Context, task: Task, skipped: Period | None) -> date | None:
    """The day of a repeating entry's first round after some days, or after its coming round.

    None if an earlier round is still to come, which moving the date would skip as well.
    """
    coming = day_of_date(task, start_date_of(task))
    if coming is None:
        return None
    is_overdue = task.is_open and coming < context.today
    coming = context.today if is_overdue else _round_from(task, context.today)
    if coming is None or (skipped and not skipped.first <= coming <= skipped.last):
        return None
    return _round_from(task, (skipped.last if skipped else coming) + timedelta(1))


def _round_from(task: Task, day: date) -> date | None:
    return first_round_in(task, Period(day, day + timedelta(_LONGEST_INTERVAL)))


def _stamp(task: Task, which: DateName) -> str | None:
    if which == "TIMESTAMP":
        return appointment_stamp(task.text)
    return task.planning.get(which)
