"""Find the due or scheduled work that a forecast must allow for, in its plan and in others."""

import re
from collections.abc import Sequence, Set
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from orgagent.forecast import pace
from orgagent.forecast.history import History
from orgagent.forecast.project import Project, is_wanted
from orgagent.forecast.step_facts import deadline_of
from orgagent.forecast.task_history import TaskHistory
from orgagent.plan.forest import Forest
from orgagent.plan.limits import bookings
from orgagent.plan.task import Task
from orgagent.plan.team import Team

_DEADLINE = re.compile(r":(?<=(?i:DEADLINE):)")  # a literal first character makes the search quick
_MOST_COMPETING = 100  # tasks of other plans, so that each of many plans is quick to forecast


class DatedSteps(NamedTuple):
    """The steps that a forecast treats in their own way, by their indexes."""

    competing: Set[int] = frozenset()  # they belong to other plans
    deadlines: Set[int] = frozenset()  # they have a coming deadline of their own
    overdue: Set[int] = frozenset()  # every deadline that they serve has passed
    by_length: Set[int] = frozenset()  # they take their length, whatever the rate of closing


class _CompetingTask(NamedTuple):
    day: date
    task: Task
    plan: Task


def competing_tasks(
    forest: Forest, pool: Sequence[Task], history: History, team: Team, today: date
) -> list[Task]:
    """Return the tasks outside the pool that are due or scheduled by its last deadline.

    A plan with a record of hours is left out, since the pool's share of the time allows for it.
    """
    roots = set(pool)
    last_deadlines = forest.derived(_last_deadlines, today)
    last = max((last_deadlines.get(root, date.min) for root in roots), default=date.min)

    def is_allowed_for(plan: Task) -> bool:
        return plan in history.others and history.others[plan].derived(_has_hours)

    found: list[Task] = []
    for day, task, plan in forest.derived(_coming_work, team, today):
        if day > last or len(found) == _MOST_COMPETING:
            break
        if not is_allowed_for(plan) and roots.isdisjoint(task.lineage()):
            found.append(task)
    return found


def _last_deadlines(forest: Forest, today: date) -> dict[Task, date]:
    """Return the last coming deadline in each subtree that has one."""
    last = {}
    for each in forest.derived(_coming_deadlines, today):
        for node in each.task.lineage():
            last[node] = each.day
    return last


def _coming_deadlines(forest: Forest, today: date) -> list[_CompetingTask]:
    found = []
    for file in forest.files.values():
        for task in file.matching(_DEADLINE):
            day = deadline_of(task)
            if day and day >= today and _is_forecast(forest, task):
                found.append(_CompetingTask(day, task, task.plan))
    return sorted(found, key=attrgetter("day"))


def _coming_work(forest: Forest, team: Team, today: date) -> list[_CompetingTask]:
    found = list(forest.derived(_coming_deadlines, today))
    for booking in bookings(forest, team, today):
        if _is_forecast(forest, booking.task):
            found.append(_CompetingTask(booking.day, booking.task, booking.task.plan))
    return sorted(found, key=attrgetter("day"))


def _is_forecast(forest: Forest, task: Task) -> bool:
    return forest.is_active(task) and all(map(is_wanted, task.lineage()))


def _has_hours(records: Sequence[TaskHistory]) -> bool:
    days = set()
    for record in records:
        if record.clocks or record.estimate:
            days.update(record.active_days)
        if len(days) >= pace.FEWEST_DAYS:
            return True
    return False


def dated_steps(project: Project, own_roots: Sequence[Task], today: date) -> DatedSteps:
    """Sort out the steps of a project, whose own work lies under `own_roots`."""
    work = set(project.work)
    competing = work - project.leading_to([project.ends[root] for root in own_roots])
    deadlines = set()
    for task, day in project.deadlines.items():
        index = project.ends[task]
        if project.steps[index].due and day >= today:
            deadlines.add(index)
    still_in_time = project.leading_to(list(deadlines))
    overdue = set()
    by_length = competing | (deadlines & work)
    for index in work:
        step = project.steps[index]
        if not step.due:
            continue
        if index not in still_in_time and step.due < today:
            overdue.add(index)
        has_an_hour = ":" in project.tasks[index].planning.get("SCHEDULED", "")
        if step.minutes or has_an_hour:
            by_length.add(index)
    return DatedSteps(competing, deadlines, overdue, by_length)
