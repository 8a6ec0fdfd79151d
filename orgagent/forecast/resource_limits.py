"""The `limits` of TaskJuggler resources, as Org's exporter reads them, in hours a day."""

import re
from collections.abc import Iterator

import msgspec

from orgagent.plan.durations import effort_of
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import ME, Team

_RESOURCE_TAG = frozenset({"taskjuggler_resource"})
_LIMIT = re.compile(r"\b(?P<period>daily|weekly)max\s+(?P<amount>[\d.]+\s*(?:min|h|d|w))\b")


def resource_limits(forest: Forest, team: Team) -> dict[str, float]:
    """Return the most minutes a day of each person who has a limit.

    A weekly limit is spread evenly over the working days.
    """
    limits = {}
    for file in forest.files.values():
        for root in file.tagged(_RESOURCE_TAG):
            for resource in root.subtree:
                if stated := list(_daily_minutes(resource, team)):
                    person = _person(resource, team)
                    limits[person] = min(*stated, team.minutes_a_day(person))
    return limits


def with_limits(team: Team, limits: dict[str, float]) -> Team:
    """Return the team with these minutes a day in place of the configured ones."""
    people = {name.casefold(): hours for name, hours in team.settings.people.items()}
    for person, minutes in limits.items():
        people[person or team.settings.me.casefold()] = minutes / 60
    return team._replace(settings=msgspec.structs.replace(team.settings, people=people))


def _daily_minutes(resource: Task, team: Team) -> Iterator[float]:
    calendar = team.calendar
    for limit in _LIMIT.finditer(resource.inherited("LIMITS") or ""):
        days = len(calendar.working_days) if limit["period"] == "weekly" else 1
        if minutes := effort_of(limit["amount"], calendar.hours_per_day):
            yield minutes / days


def _person(resource: Task, team: Team) -> str:
    """Return the name by which tasks allocate it: its ID, or else the first word of its title."""
    first_word = resource.name.partition(" ")[0]
    name = (resource.properties.get("RESOURCE_ID") or first_word).casefold()
    return ME if name == team.settings.me.casefold() else name
