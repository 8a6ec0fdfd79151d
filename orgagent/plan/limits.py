"""The user's limits: hours a day, and `COST` within an ancestor's `BUDGET`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import accumulate
from typing import NamedTuple

from orgagent.plan.durations import estimate
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import Team

_SCHEDULED = re.compile(r"SCHEDULED:", re.IGNORECASE)
_AMOUNT = re.compile(
    r"[^\d.,-]{0,8}(-?)[^\d.,-]{0,4}(\d{1,3}(?:[,.' ]\d{3}){1,5}|\d{1,18})(?:[.,](\d\d?))?(k\b)?\D{0,20}"
)
_LONGEST_BOOKING = 400  # days; the rest of a longer task is not counted
_ROUNDING = 0.01


class Diary:
    """The minutes that each person has booked on each day. A task longer than a day fills the working days after it."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.booked: dict[tuple[str, date], float] = defaultdict(float)
        self._full: dict[
            tuple[tuple[str, ...], float], tuple[date, date]
        ] = {}  # days that had no room for such work

    def spread(
        self, people: Sequence[str], first: date, minutes: float
    ) -> Iterator[tuple[str, date, float]]:
        for person in people:
            left, limit = minutes / len(people), self.team.minutes_a_day(person)
            for offset in range(min(_LONGEST_BOOKING, (date.max - first).days)):
                if (
                    self.team.calendar.is_working_day(day := first + timedelta(offset))
                    or not offset
                ):
                    yield person, day, min(left, limit)
                    if (left := left - limit) <= _ROUNDING:
                        break

    def book(self, people: Sequence[str], first: date, minutes: float) -> None:
        for person, day, part in self.spread(people, first, minutes):
            self.booked[person, day] += part

    def is_over(self, person: str, day: date, more: float = 0) -> bool:
        return (
            self.booked.get((person, day), 0) + more > self.team.minutes_a_day(person) + _ROUNDING
        )

    def first_free(self, people: tuple[str, ...], earliest: date, minutes: float) -> date:
        """The first working day on which the work can begin within everyone's hours."""
        full_from, full_until = self._full.get((people, minutes), (earliest, earliest))
        first, day = (
            (full_from, full_until) if full_from <= earliest <= full_until else (earliest, earliest)
        )
        while day < date.max and not (
            self.team.calendar.is_working_day(day) and self._fits(people, day, minutes)
        ):
            day += timedelta(1)
        self._full[people, minutes] = first, day
        return day

    def _fits(self, people: Sequence[str], first: date, minutes: float) -> bool:
        return not any(self.is_over(*part) for part in self.spread(people, first, minutes))


class Booking(NamedTuple):
    task: Task
    people: tuple[str, ...]
    day: date
    minutes: float


def bookings(forest: Forest, team: Team, today: date) -> Iterator[Booking]:
    """The open work that has an estimate, and a date that is not past. What repeats is routine, and is left out."""
    for file in forest.files.values():
        for task, day, minutes in file.derived(_dated, team.calendar.hours_per_day):
            if day >= today and forest.is_active(task):
                yield Booking(task, team.people(task), day, minutes)


def _dated(file: PlanFile, hours_per_day: float) -> list[tuple[Task, date, float]]:
    return [
        (task, day, left)
        for task in file.matching(_SCHEDULED)
        if task.is_open
        and not task.open_below
        and task.status != "someday"
        and (day := task.day("SCHEDULED"))
        if not task.repeats and (left := minutes_left(task, hours_per_day))
    ]


def minutes_left(task: Task, hours_per_day: float) -> float:
    minutes = estimate(task, hours_per_day)
    return max(minutes - (task.clocked_minutes or 0), 0) if minutes else 0


def amount(text: str) -> float | None:
    """A sum of money as people write it: 1200, $1,200.50, 1.200,50 EUR, 12k. Currencies are not converted."""
    if not (found := _AMOUNT.fullmatch(text.strip().lower())):
        return None
    sign, whole, cents, thousands = found.groups()
    return float(f"{sign}{''.join(filter(str.isdecimal, whole))}.{cents or 0}") * (
        1000 if thousands else 1
    )


class Budget(NamedTuple):
    task: Task
    limit: float
    cost: float
    unreadable: int  # costs under it

    @property
    def excess(self) -> float:
        return max(round(self.cost - self.limit, 2), 0)

    def __str__(self) -> str:
        return f"costs of {self.cost:,.2f} against a BUDGET of {self.limit:,.2f}".replace(".00", "")


def budgets(file: PlanFile) -> list[Budget]:
    """Each budget with the sum of the costs in its subtree. What is cancelled costs nothing."""
    stated = {task: task.properties["BUDGET"] for task in file.with_property("BUDGET")}
    if for_the_file := file.settings.properties.get("BUDGET"):
        stated.setdefault(file.root, for_the_file)
    if not stated:
        return []
    costs: list[float | None] = []
    skipped_until = 0
    for task in file.nodes:
        if task.index >= skipped_until and (task.is_cancelled or task.commented):
            skipped_until = task.stop
        text = task.properties.get("COST") if task.index >= skipped_until else None
        costs.append(amount(text) if text else 0)
    sums = [0, *accumulate(cost or 0 for cost in costs)]
    unread = [0, *accumulate(cost is None for cost in costs)]
    return [
        Budget(
            task, limit, sums[task.stop] - sums[task.index], unread[task.stop] - unread[task.index]
        )
        for task, text in stated.items()
        if (limit := amount(text)) is not None
    ]
