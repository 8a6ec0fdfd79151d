"""The `limits` of TaskJuggler resources: the most that a person works in a day or a week."""

import math
import re
from datetime import date, timedelta
from typing import NamedTuple

import msgspec

from orgagent.plan.durations import effort_of
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import ME, Team

_RESOURCE_TAG = frozenset({"taskjuggler_resource"})
# Braces after a limit confine it to a period, so it is not the person's usual one.
_LIMIT = re.compile(
    r"\b(?P<period>daily|weekly)max\s+(?P<amount>[\d.]+\s*(?:min|h|d|w))\b(?!\s*\{)"
)


class ResourceLimit(NamedTuple):
    """The most minutes that one person works."""

    daily: float
    weekly: float

    def average(self, team: Team) -> float:
        """Return the minutes of a working day, with the week's spread evenly."""
        return min(self.daily, self.weekly / len(team.calendar.working_days))


def monday_of(day: date) -> date:
    """Return the first day of the week for which a weekly limit counts."""
    return day - timedelta(day.weekday())


def resource_limits(forest: Forest, team: Team) -> dict[str, ResourceLimit]:
    """Return the limit of each person who has one."""
    return forest.derived(_resource_limits, team)


def _resource_limits(forest: Forest, team: Team) -> dict[str, ResourceLimit]:
    limits = {}
    for file in forest.files.values():
        for root in file.derived(PlanFile.tagged, _RESOURCE_TAG):
            for resource in root.subtree:
                if stated := _minutes_by_period(resource, team):
                    person = _person(resource, team)
                    daily = min(stated.get("daily", math.inf), team.minutes_a_day(person))
                    limits[person] = ResourceLimit(daily, stated.get("weekly", math.inf))
    return limits


def with_limits(team: Team, limits: dict[str, float]) -> Team:
    """Return the team with these minutes a day in place of the configured ones."""
    people = {name.casefold(): hours for name, hours in team.settings.people.items()}
    for person, minutes in limits.items():
        people[person or team.settings.me.casefold()] = minutes / 60
    return team._replace(settings=msgspec.structs.replace(team.settings, people=people))


def _minutes_by_period(resource: Task, team: Team) -> dict[str, float]:
    found = {}
    for limit in _LIMIT.finditer(resource.inherited("LIMITS") or ""):
        if minutes := effort_of(limit["amount"], team.calendar.hours_per_day):
            found[limit["period"]] = minutes
    return found


def _person(resource: Task, team: Team) -> str:
    """Return the name by which tasks allocate it: its ID, or else the first word of its title."""
    first_word = resource.name.partition(" ")[0]
    name = (resource.properties.get("RESOURCE_ID") or first_word).casefold()
    return ME if name == team.settings.me.casefold() else name
