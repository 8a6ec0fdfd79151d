"""The `limits` of TaskJuggler resources, and a diary of booked hours that keeps to them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import msgspec

from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.durations import effort_of
from orgagent.plan.forest import Forest
from orgagent.plan.limits import BookedHours, Share
from orgagent.plan.task import Task
from orgagent.plan.team import ME, Team

_RESOURCE_TAG = frozenset({"taskjuggler_resource"})
_LIMIT = re.compile(r"\b(?P<period>daily|weekly)max\s+(?P<amount>[\d.]+\s*(?:min|h|d|w))\b")
_ROUNDING = 0.01  # minutes
_LONGEST_BOOKING = 200  # weeks; the rest of a longer task is not counted


class ResourceLimit(NamedTuple):
    """The most minutes that one person works."""

    daily: float
    weekly: float

    def average(self, team: Team) -> float:
        """Return the minutes of a working day, with the week's spread evenly."""
        return min(self.daily, self.weekly / len(team.calendar.working_days))


def resource_limits(forest: Forest, team: Team) -> dict[str, ResourceLimit]:
    """Return the limit of each person who has one."""
    return forest.derived(_resource_limits, team)


def _resource_limits(forest: Forest, team: Team) -> dict[str, ResourceLimit]:
    limits = {}
    for file in forest.files.values():
        for root in file.tagged(_RESOURCE_TAG):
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


class Diary(BookedHours):
    """Booked hours that keep to the limits, and from which work can be taken out again."""

    def __init__(self, team: Team, limits: Mapping[str, ResourceLimit]) -> None:
        super().__init__(with_limits(team, {name: each.daily for name, each in limits.items()}))
        self._limits = limits

    def spread(self, people: Sequence[str], first: date, minutes: float) -> Iterator[Share]:
        """Divide work over people and days. What exceeds a weekly limit goes to the next week."""
        for person in people:
            if person in self._limits:
                yield from self._spread_by_week(person, first, minutes / len(people))
            else:
                yield from super().spread([person], first, minutes / len(people))

    def _spread_by_week(self, person: str, day: date, left: float) -> Iterator[Share]:
        for _ in range(_LONGEST_BOOKING):
            next_week = days_later(_monday(day), 7)
            for share in super().spread([person], day, min(left, self._limits[person].weekly)):
                if share.day >= next_week:
                    break
                yield share
                left -= share.minutes
            if left <= _ROUNDING:
                return
            day = next_week
            while day < date.max and not self.team.calendar.is_working_day(day):
                day = days_later(day, 1)

    def release(self, people: Sequence[str], first: date, minutes: float) -> None:
        """Take out work that was booked."""
        for share in self.spread(people, first, minutes):
            self.booked[share.person, share.day] -= share.minutes

    def can_begin(self, people: Sequence[str], day: date, minutes: float) -> bool:
        """Whether work that begins on a day stays within everyone's days and weeks."""
        if not self._can_begin(people, day, minutes):
            return False
        limited = [person for person in people if person in self._limits]
        added: dict[tuple[str, date], float] = defaultdict(float)
        for share in self.spread(limited, day, minutes * len(limited) / len(people)):
            added[share.person, _monday(share.day)] += share.minutes
        for (person, monday), more in added.items():
            week = [days_later(monday, offset) for offset in range(7)]
            booked = sum(self.booked.get((person, each), 0) for each in week)
            if booked + more > self._limits[person].weekly + _ROUNDING:
                return False
        return True


def _monday(day: date) -> date:
    return day - timedelta(day.weekday())
