"""What was finished between two days, and where the clocked hours went."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from orgagent.org.timestamps import Clock, clocks, day_of, minutes_between
from orgagent.plan.calendar import TimeSpan, midnight
from orgagent.plan.forest import Forest
from orgagent.plan.git_dates import DatesOf, GitDates
from orgagent.plan.milestones import is_in_journal, is_real_milestone
from orgagent.plan.outcomes import closed_on
from orgagent.plan.status import DELIVERED
from orgagent.plan.task import Task

_LONG_CLOCK = timedelta(days=31)  # a clock may start this long before a period and reach into it


class Finished(NamedTuple):
    """A task that was done. One that repeats may have been done several times."""

    task: Task
    day: date  # the last time
    times: int


class WorkDone(NamedTuple):
    """The work of some days."""

    finished: list[Finished]
    minutes: Counter[Task]  # clocked, by the entry that has the clock


def work_done(forest: Forest, first: date, last: date, dates_of: DatesOf) -> WorkDone:
    """The work from the first day to the last, both included, in the plan and its archives."""
    period = TimeSpan(midnight(first), midnight(last + timedelta(1)))
    done = WorkDone([], Counter())
    stamped = _stamped_in(forest, first - _LONG_CLOCK, last)
    for task in dict.fromkeys([*stamped, *_committed_in(forest, first, last, dates_of)]):
        days = [day for day in _days_done(task, first, last, dates_of) if first <= day <= last]
        if days:
            done.finished.append(Finished(task, max(days), len(days)))
        if minutes := sum(_minutes_within(clock, period) for clock in clocks(task.body)):
            done.minutes[task] = minutes
    return done


def project_of(task: Task) -> str:
    """The name of the outermost piece of work that a task is part of, or else of its list."""
    above = [node for node in task.lineage() if node.level and not node.is_placeholder]
    if archived_from := above and above[-1].properties.get("ARCHIVE_OLPATH"):
        return archived_from.rpartition("/")[2]
    for node in reversed(above):
        if is_real_milestone(node):
            return node.name
    file_name = task.file.root.name.removesuffix("_archive").removesuffix(".org")
    parent = task.parent
    if parent and parent in above and not is_in_journal(parent):
        return f"{parent.name} ({file_name})"  # several files may each have a list of this name
    return file_name


def _stamped_in(forest: Forest, first: date, last: date) -> Iterator[Task]:
    """The entries with a date in the months of these days. The others need no closer look."""
    months = set()
    month = first.replace(day=1)
    while month <= last:
        months.add(month.isoformat()[: len("YYYY-MM")])
        month = (month + timedelta(31)).replace(day=1)
    stamp = re.compile(rf"(?:\[|TIME: +)(?:{'|'.join(sorted(months))})")
    for file in (*forest.files.values(), *forest.archives):
        for task in file.matching(stamp):
            if task.level and not _is_commented(task):
                yield task


def _committed_in(forest: Forest, first: date, last: date, dates_of: DatesOf) -> Iterator[Task]:
    """The tasks that git shows to have been done on these days."""
    for file in (*forest.files.values(), *forest.archives):
        for task in file.nodes:
            day = _day_in_git(dates_of(task), first, last) if task.status in DELIVERED else None
            if day and first <= day <= last and not _is_commented(task):
                yield task


def _day_in_git(dates: GitDates, first: date, last: date) -> date | None:
    """A closing that is not committed counts on the last day, if it must lie in the period."""
    if dates.closed_since and first <= dates.closed_since <= last:
        return last
    return dates.closed


def _is_commented(task: Task) -> bool:
    return any(node.commented for node in task.lineage())


def _days_done(task: Task, first: date, last: date, dates_of: DatesOf) -> list[date]:
    if task.status in DELIVERED:
        day = closed_on(task) or _day_in_git(dates_of(task), first, last)
        day = day or day_of("[" + task.properties.get("ARCHIVE_TIME", ""))
        return [day] if day else []
    if not (task.is_open and task.repeats):
        return []
    days = []
    for entry in task.prose.log:
        if entry.when and task.file.statuses.get(entry.state or "") in DELIVERED:
            days.append(entry.when.date())
    if days or any(entry.state for entry in task.prose.log):
        return days
    last_repeat = day_of(task.properties.get("LAST_REPEAT"))
    return [last_repeat] if last_repeat else []


def _minutes_within(clock: Clock, period: TimeSpan) -> int:
    """The part of a clock that lies in the period, as a clock table counts it."""
    if not clock.start or not clock.minutes or clock.start >= period.end:
        return 0
    before = max(minutes_between(clock.start, period.start), 0)
    until_end = minutes_between(clock.start, period.end)
    return max(min(clock.minutes, until_end) - before, 0)
