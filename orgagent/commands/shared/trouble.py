"""Explain why a task is blocked or will be late.

These are the only problems that an editor should show without being asked.
"""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from orgagent.commands.shared.day_reasons import at_risk
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.explanation import Account, Fact, at, name_of
from orgagent.plan.forest import Forest
from orgagent.plan.reasons import Reasons
from orgagent.plan.reasons.shared import deadline_text
from orgagent.plan.task import Task
from orgagent.plan.team import Team
from orgagent.schedule.deadline_check import LOOKAHEAD_DAYS, DeadlineCheck

_CACHED_MINUTES = 15
_MOST_RISKS = 50  # the nearest; each costs a search for its ways out


class Trouble(NamedTuple):
    """What is wrong with a task."""

    topic: Literal["blocked", "urgent"]
    account: Account
    waits_for: list[str]  # titles


def trouble_with(forest: Forest, task: Task, now: datetime, team: Team) -> Trouble | None:
    """What it waits for, or why it will be late. Its own keyword and dates are no news."""
    if not task.is_open:
        return None
    reasons = Reasons(forest, now, team.calendar)
    needs = [each.dependency for each in forest.derived(DependencyGraph).obstacles(task)]
    if needs:
        titles = [need.target.name if need.target else need.text for need in needs]
        return Trouble("blocked", reasons.account(task, "blocked"), list(dict.fromkeys(titles)))

    due = reasons.times.due(task)
    if task.status == "someday" or not due or due > now + timedelta(LOOKAHEAD_DAYS):
        return None
    if due < now:
        risk: str | None = f"is overdue: it was needed by {deadline_text(due)}"
    else:
        rounded = now.replace(minute=now.minute - now.minute % _CACHED_MINUTES, second=0)
        risk = _risks(forest, team, rounded).get(task)
    if not risk:
        return None
    return Trouble("urgent", Account(Fact(f"{name_of(task)} {risk}", at(task))), [])


def _risks(forest: Forest, team: Team, now: datetime) -> dict[Task, str]:
    """The deadlines that `today` finds at risk. That plans the whole forest, so it is cached."""
    known = forest.derived(_known_risks)  # a team cannot be hashed, so it is no argument of this
    key = repr((team, now))
    if key not in known:
        shortfalls = DeadlineCheck(forest, team, now).shortfalls(_MOST_RISKS)
        known[key] = {
            each.task: f"is at risk: {at_risk(each, now.date()).reason}" for each in shortfalls
        }
    return known[key]


def _known_risks(forest: Forest) -> dict[str, dict[Task, str]]:
    return {}
