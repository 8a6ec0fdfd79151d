"""What one headline records of its past: when it was added, worked on, blocked and closed."""

import re
from datetime import date
from itertools import pairwise
from typing import Literal, NamedTuple

from orgagent.org.timestamps import STAMP, clocks, day_of
from orgagent.plan.durations import estimate
from orgagent.plan.git_dates import DeletedTask, GitDates
from orgagent.plan.outcomes import closed_on
from orgagent.plan.status import named_status
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import UNASSIGNED, Team

_CAPTURE_STAMP = re.compile(
    rf"^[ \t]*(?:(?i:added|created):?[ \t]*)?(?=\[)({STAMP})[ \t\r]*$", re.MULTILINE
)
_STATE_NOTE = "- State"

DailyWork = list[tuple[date, float]]  # a day, and the minutes worked on it


class TaskHistory(NamedTuple):
    """One headline's past."""

    task: Task  # for one that was deleted, the nearest headline above it
    people: tuple[str, ...]
    counts: bool  # as one task: it has none below it, and does not repeat
    routine: bool  # it repeats, so the time that it takes is not free for the plan
    added: date | None
    closed: date | None
    delivered: bool  # it was done, and not cancelled
    estimate: float | None
    spent: float  # minutes, on it and on subtasks that have no estimate of their own
    clocks: DailyWork
    waits: list[tuple[date, date]]  # the start and end of each
    latest: date = date.max  # of all those days
    source: Literal["file", "commit", "deletion"] = "file"  # of the day on which it closed

    @property
    def active_days(self) -> list[date]:
        """The days on which it was clocked or closed."""
        days = [day for day, _ in self.clocks]
        if self.closed:
            days.append(self.closed)
        return days

    def before(self, day: date) -> "TaskHistory":
        """Return the record as it stood when the day began."""
        if self.latest < day:
            return self
        return self._replace(
            added=_if_before(self.added, day),
            closed=_if_before(self.closed, day),
            clocks=[(when, minutes) for when, minutes in self.clocks if when < day],
            waits=[(start, end) for start, end in self.waits if end < day],
        )


class _StateChange(NamedTuple):
    day: date
    to_waiting: bool


def _if_before(day: date | None, limit: date) -> date | None:
    return day if day and day < limit else None


def read_records(file: PlanFile, team: Team) -> list[TaskHistory]:
    """Return a record for each headline that is a task or has been clocked, in file order."""
    records = []
    assignments = team.assignments(file)
    spent = [0.0] * len(file.nodes)
    has_estimate_below = set()
    # Children come before their parents, so that totals can be passed upwards.
    for task in reversed(file.nodes[1:]):
        assert task.parent
        body = task.body
        clocked, work = _clocked(body)
        spent[task.index] += clocked
        spent[task.parent.index] += spent[task.index]
        minutes = estimate(task, team.calendar.hours_per_day)
        if minutes or task in has_estimate_below:
            has_estimate_below.add(task.parent)
        if not (task.status or clocked):
            continue
        routine = task.repeats
        one_off = bool(task.status) and not routine
        if not one_off or task in has_estimate_below:
            minutes = None
        added = _added_day(task, body)
        closed = closing_day(task) if one_off and task.is_closed else None
        waits = _waits(task, closed) if _STATE_NOTE in body else []
        latest = max(added or date.min, closed or date.min)
        for day, _ in work:
            latest = max(latest, day)
        for _, day in waits:
            latest = max(latest, day)
        record = TaskHistory(
            task=task,
            people=assignments.get(task, UNASSIGNED).people,
            counts=one_off and not _has_subtasks(task),
            routine=routine,
            added=added,
            closed=closed,
            delivered=task.status in ("done", "closed"),
            estimate=minutes,
            spent=spent[task.index],
            clocks=work,
            waits=waits,
            latest=latest,
        )
        records.append(record)
    return records[::-1]


def with_commits(record: TaskHistory, dates: GitDates) -> TaskHistory:
    """Fill in the days that the headline does not state."""
    if dates.added and not record.added:
        record = record._replace(added=dates.added, latest=max(record.latest, dates.added))
    if not dates.closed or record.routine or not record.task.is_closed:
        return record
    # A clock may show that it ended before the commit, but the day of its archiving is too late.
    if record.closed and (record.closed <= dates.closed or closed_on(record.task)):
        return record
    latest = max(record.latest, dates.closed)
    return record._replace(closed=dates.closed, latest=latest, source="commit")


def of_deleted(deleted: DeletedTask) -> TaskHistory:
    """Return the record of a task that only the commits show.

    Many people delete a task when it is done. Done or not, it has left the list, as a cancelled
    one has.
    """
    return TaskHistory(
        task=deleted.parent,
        people=UNASSIGNED.people,
        counts=True,
        routine=False,
        added=deleted.added,
        closed=deleted.ended,
        delivered=deleted.was_closed,
        estimate=None,
        spent=0,
        clocks=[],
        waits=[],
        latest=max(deleted.ended, deleted.added or date.min),
        source="commit" if deleted.was_closed else "deletion",
    )


def _clocked(body: str) -> tuple[float, DailyWork]:
    """Return the minutes of all finished clocks, and those of them that have a date."""
    total = 0.0
    work: DailyWork = []
    if "=>" in body or "]-" in body:  # a quick test, since most bodies have no clock
        for clock in clocks(body):
            if clock.minutes and clock.minutes > 0:
                total += clock.minutes
                if clock.start:
                    work.append((clock.start.date(), float(clock.minutes)))
    return total, work


def _has_subtasks(task: Task) -> bool:
    if task.stop == task.index + 1:
        return False
    return any(child.status or child.tasks_below for child in task.children)


def closing_day(task: Task) -> date | None:
    """Return when a task was closed, by the best evidence that it has.

    That is its CLOSED stamp, else its logged change of state, its last clock, or its archiving.
    """
    if day := task.day("CLOSED"):
        return day
    if "[" in task.body:
        moments = []
        for entry in task.prose.log:
            if entry.when and (entry.closing or entry.state == task.keyword):
                moments.append(entry.when)
        if not moments:
            moments = [clock.start for clock in clocks(task.body) if clock.start]
        if moments:
            return max(moments).date()
    archived = task.properties.get("ARCHIVE_TIME", "")
    return day_of(f"[{archived}")


def _added_day(task: Task, body: str) -> date | None:
    """Read a CREATED property, or the stamp on a line of its own that capture templates leave."""
    stated = task.properties.get("CREATED") or task.properties.get("ADDED")
    if stated:
        if stated[0] not in "[<":
            stated = f"[{stated}"
        return day_of(stated)
    if stamp := _CAPTURE_STAMP.search(body):
        return day_of(stamp[1])
    return None


def _state_changes(task: Task) -> list[_StateChange]:
    statuses = task.file.vocabulary.statuses
    changes = []
    for entry in task.prose.log:
        if entry.when and entry.state:
            status = named_status(entry.state, statuses)
            changes.append(_StateChange(entry.when.date(), to_waiting=status == "waiting"))
    return changes


def _waits(task: Task, closed: date | None) -> list[tuple[date, date]]:
    changes = _state_changes(task)
    # Often only entering the wait is logged, and then the task's closing is all that bounds it.
    if closed:
        changes.append(_StateChange(closed, to_waiting=False))
    waits = []
    for change, following in pairwise(changes):
        if change.to_waiting and change.day <= following.day:
            waits.append((change.day, following.day))
    return waits


def waiting_since(task: Task) -> date | None:
    """Return the day of the task's last logged change of state, if that began a wait."""
    if _STATE_NOTE not in task.text:
        return None
    changes = _state_changes(task)
    if changes and changes[-1].to_waiting:
        return changes[-1].day
    return None
