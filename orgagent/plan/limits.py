"""Find where a plan exceeds the user's limits on working hours and on money.

Scheduled work is counted against each person's hours a day. The `COST` properties in a subtree are
summed and compared with the `BUDGET` property of its top heading.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from orgagent.plan.durations import estimate
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import ME, Team

_SCHEDULED = re.compile(r":(?<=(?i:SCHEDULED):)")  # a literal first character makes it quick
_AMOUNT = re.compile(
    r"[^\d.,-]{0,8}(?P<sign>-?)[^\d.,-]{0,4}"  # a currency may stand on either side of the sign
    r"(?P<whole>\d{1,3}(?:[,.' ]\d{3}){1,5}|\d{1,18})"
    r"(?:[.,](?P<cents>\d\d?))?(?P<thousands>k\b)?\D{0,20}"
)
_LONGEST_BOOKING = 400  # days; the rest of a longer task is not counted
_ROUNDING = 0.01  # minutes


class Share(NamedTuple):
    """The part of some work that one person does on one day."""

    person: str
    day: date
    minutes: float


class _FullDays(NamedTuple):
    """A run of days on which some work cannot begin."""

    first: date
    until: date  # the day after them


class BookedHours:
    """The minutes that each person has booked on each day.

    A task that is longer than a day fills the working days after it.
    """

    def __init__(self, team: Team) -> None:
        self.team = team
        self.booked: dict[tuple[str, date], float] = defaultdict(float)
        self._taken = dict(team.calendar.taken)
        self._minutes_a_day = cache(team.minutes_a_day)
        # By people and minutes. Days only get fuller, so a later search can skip these.
        self._full: dict[tuple[tuple[str, ...], float], _FullDays] = {}

    def limit(self, person: str, day: date) -> float:
        """The minutes that a person has on a day. Only the user's appointments are known."""
        taken = self._taken.get(day, 0) if person == ME else 0
        return max(self._minutes_a_day(person) - taken, 0)

    def spread(self, people: Sequence[str], first: date, minutes: float) -> Iterator[Share]:
        """Divide work evenly among people, and each one's part over the days from `first`."""
        for person in people:
            left = minutes / len(people)
            for offset in range(min(_LONGEST_BOOKING, (date.max - first).days)):
                day = first + timedelta(offset)
                # The first day is the user's choice, so it counts even if it is a day off.
                if offset and not self.team.calendar.is_working_day(day):
                    continue
                limit = self.limit(person, day)
                yield Share(person, day, min(left, limit))
                left -= limit
                if left <= _ROUNDING:
                    break

    def book(self, people: Sequence[str], first: date, minutes: float) -> None:
        """Add work that begins on a day, whether or not it fits."""
        for share in self.spread(people, first, minutes):
            self.booked[share.person, share.day] += share.minutes

    def is_over(self, person: str, day: date, more: float = 0) -> bool:
        """Whether a person's day is overbooked, or would be with `more` minutes."""
        minutes = self.booked.get((person, day), 0) + more
        return minutes > self.limit(person, day) + _ROUNDING

    def first_free(self, people: tuple[str, ...], earliest: date, minutes: float) -> date:
        """The first working day on which the work can begin within everyone's hours."""
        full = self._full.get((people, minutes))
        if full is None or not full.first <= earliest <= full.until:
            full = _FullDays(earliest, earliest)
        day = full.until
        while day < date.max and not self._can_begin(people, day, minutes):
            day += timedelta(days=1)
        self._full[people, minutes] = _FullDays(full.first, day)
        return day

    def _can_begin(self, people: Sequence[str], day: date, minutes: float) -> bool:
        if not self.team.calendar.is_working_day(day):
            return False
        if not all(self.limit(person, day) for person in people):
            return False
        return not any(self.is_over(*share) for share in self.spread(people, day, minutes))


class Booking(NamedTuple):
    """A scheduled task: who does it, from which day, and for how long."""

    task: Task
    people: tuple[str, ...]
    day: date
    minutes: float


def bookings(forest: Forest, team: Team, today: date) -> Iterator[Booking]:
    """The open work with an estimate and a date that is not past. What repeats is left out."""
    for file in forest.files.values():
        for task, day, minutes in file.derived(_dated, team.calendar.hours_per_day):
            if day >= today and forest.is_active(task):
                yield Booking(task, team.people(task), day, minutes)


class _DatedWork(NamedTuple):
    task: Task
    day: date
    minutes: float


def _dated(file: PlanFile, hours_per_day: float) -> list[_DatedWork]:
    found = []
    for task in file.matching(_SCHEDULED):
        if not task.is_open or task.open_below or task.status == "someday":
            continue
        day = task.day("SCHEDULED")
        if day is None or task.repeats:
            continue
        if minutes := minutes_left(task, hours_per_day):
            found.append(_DatedWork(task, day, minutes))
    return found


def minutes_left(task: Task, hours_per_day: float) -> float:
    """Its estimate less the time clocked on it. Zero if it has no estimate."""
    minutes = estimate(task, hours_per_day)
    if not minutes:
        return 0
    return max(minutes - (task.clocked_minutes or 0), 0)


def amount(text: str) -> float | None:
    """Parse a sum of money, such as 1200, $1,200.50, 1.200,50 EUR or 12k, less its currency."""
    found = _AMOUNT.fullmatch(text.strip().lower())
    if found is None:
        return None
    digits = "".join(filter(str.isdecimal, found["whole"]))
    value = float(f"{found['sign']}{digits}.{found['cents'] or 0}")
    if found["thousands"]:
        return value * 1000
    return value


class Budget(NamedTuple):
    """A task's BUDGET, beside the sum of the costs in its subtree."""

    task: Task
    limit: float
    cost: float
    unreadable: int  # how many of those costs could not be read

    @property
    def excess(self) -> float:
        """By how much the costs exceed the budget. Zero if they do not."""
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
    # With running totals, the sum over any subtree is one subtraction.
    costs = _costs(file)
    total_before = [0, *accumulate(cost or 0 for cost in costs)]
    unreadable_before = [0, *accumulate(cost is None for cost in costs)]
    found = []
    for task, text in stated.items():
        limit = amount(text)
        if limit is not None:
            cost = total_before[task.stop] - total_before[task.index]
            unreadable = unreadable_before[task.stop] - unreadable_before[task.index]
            found.append(Budget(task, limit, cost, unreadable))
    return found


def _costs(file: PlanFile) -> list[float | None]:
    """The COST of each node, by index. None where it cannot be read."""
    costs: list[float | None] = []
    skipped_until = 0  # the end of the current cancelled or commented subtree
    for task in file.nodes:
        if task.index >= skipped_until and (task.is_cancelled or task.commented):
            skipped_until = task.stop
        if task.index >= skipped_until and task.properties.get("COST"):
            costs.append(amount(task.properties["COST"]))
        else:
            costs.append(0)
    return costs
