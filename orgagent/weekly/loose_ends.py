"""Find the open tasks for the weekly review that are overdue, were put off, or are waiting."""

import re
from datetime import date
from typing import Literal, NamedTuple

from orgagent.forecast.task_history import waiting_since
from orgagent.org.prose import logs_newest_first
from orgagent.org.timestamps import STAMP, day_of
from orgagent.plan.forest import Forest
from orgagent.plan.git_dates import DatesOf
from orgagent.plan.log_notes import reason_in
from orgagent.plan.task import Task

DateName = Literal["SCHEDULED", "DEADLINE"]

_DATE_NAMES: tuple[DateName, ...] = ("SCHEDULED", "DEADLINE")
# What `org-log-reschedule` and `org-log-redeadline` write.
_DATE_CHANGED = re.compile(rf'- (Rescheduled|New deadline) from "({STAMP})" on ({STAMP})')
_CHANGED_NAME = {"Rescheduled": "SCHEDULED", "New deadline": "DEADLINE"}
# An inactive stamp, unless it is that of a review's note that the task was chased.
_CREATED = re.compile(r"\[\d{4}-\d\d-\d\d(?![^]\n]{0,20}\] \\\\\s+.{0,20}Chased on )")


class Slipped(NamedTuple):
    """An open task whose date has passed, or was put off lately."""

    task: Task
    missed: dict[DateName, date]  # its dates that have passed
    postponed: int  # how often its log, or else git, shows that a date was put off


class Waiting(NamedTuple):
    """A task that waits for somebody or something."""

    task: Task
    since: date | None
    note: str  # the latest in its log


def slipped_tasks(forest: Forest, since: date, today: date, dates_of: DatesOf) -> list[Slipped]:
    """Missed deadlines first, then what was put off most often, then the oldest."""
    found = []
    for task in forest:
        if not task.is_open or task.status in ("waiting", "someday") or not task.planning:
            continue
        missed = {}
        for name in _DATE_NAMES:
            day = task.day(name)
            if day and day < today:
                missed[name] = day
        postponed = _days_postponed(task) or dates_of(task).postponed
        is_lately_postponed = any(day >= since for day in postponed)
        if (missed or is_lately_postponed) and task.properties.get("STYLE") != "habit":
            found.append(Slipped(task, missed, len(postponed)))
    return sorted(found, key=_most_pressing_first)


def _most_pressing_first(slipped: Slipped) -> tuple[bool, int, date]:
    oldest = min(slipped.missed.values(), default=date.max)
    return "DEADLINE" not in slipped.missed, -slipped.postponed, oldest


def _days_postponed(task: Task) -> list[date]:
    """The days on which a date of the task was moved to a later one."""
    changes = _DATE_CHANGED.findall(task.file.text, task.start, task.end)
    if not logs_newest_first(task.file.settings):
        changes.reverse()
    # Each change replaced its old date by the old date of the next change, or by the present one.
    replaced_by = {name: task.day(name) for name in _CHANGED_NAME.values()}
    days = []
    for what, old_stamp, when_stamp in changes:
        name = _CHANGED_NAME[what]
        old = day_of(old_stamp)
        new = replaced_by[name]
        when = day_of(when_stamp)
        if old and new and when and new > old:
            days.append(when)
        replaced_by[name] = old
    return days


def waiting_tasks(forest: Forest, dates_of: DatesOf) -> list[Waiting]:
    """The longest wait first. Those that do not say when they began come last."""
    waiting = [task for task in forest if task.status == "waiting" and task.is_open]
    found = [_waiting(task, dates_of) for task in waiting]
    return sorted(found, key=lambda each: each.since or date.max)


def _waiting(task: Task, dates_of: DatesOf) -> Waiting:
    since = waiting_since(task)
    note = ""
    for entry in task.prose.log:
        note = reason_in(entry.text) or note
    committed = dates_of(task)
    if not since and not committed.is_as_imported:
        since = committed.keyword_since
    if not since:
        # Notes are added during a wait, so only the oldest sign of it counts.
        stamps = _CREATED.findall(task.file.text, task.start, task.end)
        days = [*map(day_of, stamps), committed.keyword_since]
        since = min(filter(None, days), default=None)
    return Waiting(task, since, note)
