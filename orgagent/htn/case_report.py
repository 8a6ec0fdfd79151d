"""Tell the user about a finished plan that is being reused for a new goal.

The report says how the two differ, how long the old plan took, and which of its steps failed.
"""

import re
from collections.abc import Iterator, Sequence

from orgagent.htn.fields import is_reserved
from orgagent.htn.records import is_delivered
from orgagent.htn.titles import replacements
from orgagent.htn.to_tasks import clock_text
from orgagent.plan.durations import estimate
from orgagent.plan.failures import failure_count, failures
from orgagent.plan.outcomes import brief, note_text, worked_on
from orgagent.plan.task import Task
from orgagent.text.words import times

# The starts of the names of properties that say nothing about the work.
_BOOKKEEPING = re.compile(
    r"METHOD|ARCHIVE_|CREATED|CASE|COOKIE_DATA|ORDERED|LAST_REPEAT|VISIBILITY"
)
_LONGEST_REASON = 80


def account(
    case: Task, goal: str, properties: dict[str, str], hours_per_day: float
) -> Iterator[str]:
    """The clauses of the report, for a goal that has these properties."""
    changes = [f'"{new}" for "{old}"' for old, new in replacements(case.name, goal)]
    if changes:
        yield "now " + ", ".join(changes)
    for name, then in case.properties.items():
        now = properties.get(name)
        if now != then and not is_reserved(name) and not _BOOKKEEPING.match(name):
            yield f"{name} was {then}, and is now {now or 'not stated'}"

    tasks = [task for task in case.subtree if task not in case.file.unquotable]
    costs = [_elapsed(case), _time_clocked(tasks, hours_per_day)]
    if any(costs):
        yield "it took " + " and ".join(filter(None, costs))
    for task in filter(failure_count, tasks):
        yield _failure(task)


def days_worked(case: Task) -> list[int]:
    """The days, as ordinals, on which anything in the case was worked on."""
    days = []
    for task in case.subtree:
        days += [day.toordinal() for day in worked_on(task)]
    return days


def _elapsed(case: Task) -> str:
    days = set(days_worked(case))
    if len(days) < 2:
        return ""
    return f"{max(days) - min(days) + 1} days"


def _time_clocked(tasks: Sequence[Task], hours_per_day: float) -> str:
    """The time clocked, against the estimate if every clocked task has one."""
    clocked = []
    estimates = []
    for task in tasks:
        if task.clocked_minutes:
            clocked.append(task.clocked_minutes)
            estimates.append(estimate(task, hours_per_day) or 0)
    if not clocked:
        return ""
    text = f"{clock_text(sum(clocked))} of work"
    if all(estimates):
        text += f" against an estimate of {clock_text(sum(estimates))}"
    return text


def _failure(task: Task) -> str:
    text = f'"{task.name}" failed {times(failure_count(task))}'
    if notes := failures(task):
        reason = brief(note_text(notes[-1].text), _LONGEST_REASON).rstrip(".")
        if reason:
            text += f" ({reason})"
    if not is_delivered(task):
        text += ", and is left out"
    return text
