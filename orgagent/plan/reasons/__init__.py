"""The facts on why a task is blocked, urgent or next, for `explanation` to put into sentences."""

from datetime import datetime
from typing import Literal

from orgagent.org.timestamps import format_minutes
from orgagent.plan.calendar import Calendar
from orgagent.plan.durations import TitleIndex
from orgagent.plan.explanation import Account, Citation, Fact, at, name_of
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import closed_on, latest_note, outcome
from orgagent.plan.reasons.blocked import why_blocked
from orgagent.plan.reasons.rank import why_next
from orgagent.plan.reasons.shared import PlanState, quotation
from orgagent.plan.reasons.urgent import why_urgent
from orgagent.plan.task import Task

Topic = Literal["blocked", "urgent", "next"]
_EXAMPLE_CANDIDATES = 5


class Reasons:
    """Answers "why?" about the tasks of a forest at one moment."""

    def __init__(self, forest: Forest, now: datetime, calendar: Calendar) -> None:
        self._plan = PlanState(forest, now, calendar)
        self.times = self._plan.timeline

    def topic(self, task: Task) -> Topic:
        """The question that is most worth answering, for a user who has not asked one."""
        plan = self._plan
        if not self.is_ready(task):
            return "blocked"
        if plan.timeline.horizon(task, plan.now) == plan.short_horizon:
            return "urgent"
        return "next"

    def is_ready(self, task: Task) -> bool:
        """Whether a task can be started now."""
        return self.times.is_ready(task)

    def account(self, task: Task, topic: Topic, with_example: bool = False) -> Account:
        """What can be said on a topic. If the question assumes something false, it says that."""
        if not (task.is_open or task.open_below):
            account = _why_closed(task)
        elif topic == "urgent":
            account = why_urgent(self._plan, task)
        elif self.is_ready(task):
            account = why_next(self._plan, task, thought_blocked=topic == "blocked")
        else:
            account = why_blocked(self._plan, task)
        if with_example:
            account.example = _example(self._plan.forest, task)
        return account


def _why_closed(task: Task) -> Account:
    state: str
    if task.status:
        state = task.status
    elif task.tasks_below:
        state = "finished"
    else:
        state = "a heading with no state and no tasks"
    if day := closed_on(task):
        state += f" since {day}"
    account = Account(Fact(f"{name_of(task)} is {state}", at(task)))
    if said := _closing_words(task):
        account.relation = Fact(f"its notes say so{said}", at(task))
    return account


def _example(forest: Forest, task: Task) -> Fact:
    """How the finished task with the most similar title went."""
    for _, other in forest.derived(_finished).nearest(task.name, _EXAMPLE_CANDIDATES):
        if other is task:
            continue
        text = f"a similar task, {name_of(other)}, was done"
        if day := closed_on(other):
            text += f" on {day}"
        if minutes := other.clocked_minutes:
            text += f" after {format_minutes(minutes)} hours"
        return Fact(text + _closing_words(other), at(other))
    return Fact("no finished task has a title like it", Citation(rule="similar titles"))


def _closing_words(task: Task) -> str:
    return quotation(outcome(task) or latest_note(task))


def _finished(forest: Forest) -> TitleIndex:
    done = []
    for file in (*forest.archives, *forest.files.values()):
        done += [task for task in file.nodes if task.status == "done"]
    return TitleIndex(done)
