"""Improve a levelled schedule, so that more of the work fits and fewer dates move.

`date_assignment` decides one task at a time. It can thus move a task that drags others after it,
or leave the free hours in pieces that are too small for a deadline. The whole problem is bin
packing, so it cannot be solved exactly for a large plan. Instead, around each task that moved or
does not fit, a few neighbours are taken off the timetable and dated again by branch and bound.
All other tasks stay where they are, and whatever was in time stays in time.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from itertools import chain, islice

from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.levelling_problem import AssignedDates, LevellingProblem, Timetable
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.calendar import days_from

_MOST_NEIGHBOURS = 12
_WINDOW_DAYS = 14  # how far after a task's first possible day its neighbours are looked for
_DAYS_TRIED = 5  # for each task that needs a new date
# The search gives up after so many tries: in one neighbourhood, and in all.
_MOST_TRIES_EACH = 3000
_MOST_TRIES = 10_000
# A move costs 1, and a little more for each grade of priority, which only breaks ties.
_GRADE_COST = 0.001
_LEAST_GAIN = 0.5


class FewestMoves:
    """A large-neighbourhood search that begins from some assigned dates."""

    def __init__(self, problem: LevellingProblem, assigned: AssignedDates) -> None:
        self._problem = problem
        self._scenario = assigned.scenario
        self._unfit = set(assigned.unfit)
        self._table = Timetable(problem, assigned.scenario, checks_each_date=False)
        self._stated_on: dict[date, list[int]] = defaultdict(list)
        for index in problem.movable:
            if index in problem.stated:
                self._stated_on[problem.stated[index]].append(index)
            if day := assigned.scenario.dates.get(index, problem.stated.get(index)):
                self._table.book(index, day)
        self._dated = {*self._table.days, *problem.stated, *self._unfit}
        self._tries = 0
        self._try_limit = 0
        # The cheapest dates found for the present neighbourhood, and the cost to get below.
        self._best: dict[int, date] = {}
        self._bound = math.inf

    def improved(self) -> Scenario | None:
        """Return a better scenario, or None if the search finds none."""
        problem = self._problem
        unfit = sorted(self._unfit, key=lambda i: (-problem.steps[i].priority, problem.last[i]))
        moved = sorted(filter(self._has_moved, problem.stated), key=problem.stated.__getitem__)
        has_improved = False
        for index in [*unfit, *moved]:
            if self._tries >= _MOST_TRIES:
                break
            if index in self._unfit or self._has_moved(index):
                has_improved |= self._improve_around(index)
        if not has_improved:
            return None
        days = self._table.days
        dates = {index: day for index, day in days.items() if day != problem.stated.get(index)}
        return self._scenario._replace(dates=dates)

    def _has_moved(self, index: int) -> bool:
        stated = self._problem.stated.get(index)
        return stated is not None and self._table.days.get(index, stated) != stated

    def _cost(self, index: int) -> float:
        return 1 + _GRADE_COST * self._problem.steps[index].priority

    def _improve_around(self, centre: int) -> bool:
        table = self._table
        members = self._neighbourhood(centre)
        before = {index: table.days[index] for index in members if index in table.days}
        self._best = {}
        self._bound = math.inf
        if centre not in self._unfit:
            self._bound = sum(map(self._cost, filter(self._has_moved, members))) - _LEAST_GAIN
        self._members = members
        self._earlier = {index: self._dated_before(index) for index in members}
        self._later = {index: self._dated_after(index) for index in members}
        self._try_limit = self._tries + _MOST_TRIES_EACH
        for index in before:
            table.release(index)
        self._choose(0, cost=0)
        for index, day in (self._best or before).items():
            table.book(index, day)
        if self._best:
            self._unfit.discard(centre)
        return bool(self._best)

    def _neighbourhood(self, centre: int) -> list[int]:
        """Return the step and those that are most in its way, each after its predecessors."""
        members = [centre]
        for member in members:  # the list grows
            linked = [*self._dated_before(member), *self._dated_after(member)]
            for other in chain(linked, self._competitors(member)):
                if other in self._table.days and other not in self._unfit and other not in members:
                    members.append(other)
                if len(members) == _MOST_NEIGHBOURS:
                    return sorted(members)
        return sorted(members)

    def _competitors(self, index: int) -> Iterator[int]:
        """Yield the same people's steps that are, or were, on the days that this one could take."""
        problem = self._problem
        first = problem.stated.get(index, problem.today)
        last = problem.last_day(index)
        if last == date.max:
            last = self._table.days[index]
        if index not in problem.stated:
            first = max(first, days_later(last, -_WINDOW_DAYS))
        people = set(self._table.people(index))
        for day in days_from(first, min(last, days_later(first, _WINDOW_DAYS))):
            for other in [*sorted(self._table.by_day[day]), *self._stated_on[day]]:
                if not people.isdisjoint(self._table.people(other)):
                    yield other

    def _dated_before(self, index: int) -> list[int]:
        return self._nearest_dated(index, lambda each: self._problem.steps[each].after)

    def _dated_after(self, index: int) -> list[int]:
        return self._nearest_dated(index, lambda each: self._problem.successors.get(each, ()))

    def _nearest_dated(self, index: int, linked: Callable[[int], Iterable[int]]) -> list[int]:
        """Follow dependencies through the steps that have no date."""
        seen = set()
        pending = [index]
        while pending:
            for other in linked(pending.pop()):
                if other not in seen and other not in self._dated:
                    pending.append(other)
                seen.add(other)
        return sorted(seen & self._dated)

    def _days_of(self, steps: Iterable[int]) -> dict[int, date]:
        """Return the days of those steps that have one at this point of the search."""
        found = {}
        for index in steps:
            if index in self._table.days:
                found[index] = self._table.days[index]
            elif index in self._problem.stated and index not in self._problem.movable:
                found[index] = self._problem.stated[index]
        return found

    def _may_go_on(self) -> bool:
        self._tries += 1
        return self._tries <= self._try_limit

    def _choose(self, position: int, cost: float) -> None:
        """Decide, from this member on, which of the user's dates stay. Then date the others."""
        if cost >= self._bound or not self._may_go_on():
            return
        if position == len(self._members):
            waiting = [index for index in self._members if index not in self._table.days]
            # What nothing holds to a day can always go last, and so is in nobody's way.
            if self._date_all(sorted(waiting, key=self._is_unbounded)):
                self._bound = cost - _GRADE_COST / 2
            return
        index = self._members[position]
        stated = self._problem.stated.get(index)
        if not stated:
            self._choose(position + 1, cost)
            return
        if self._can_stay(index, stated):
            self._table.book(index, stated)
            self._choose(position + 1, cost)
            self._table.release(index)
        if stated < self._problem.last_day(index):
            self._choose(position + 1, cost + self._cost(index))

    def _is_unbounded(self, index: int) -> bool:
        return index not in self._problem.last and not self._later[index]

    def _can_stay(self, index: int, day: date) -> bool:
        if any(earlier > day for earlier in self._days_of(self._earlier[index]).values()):
            return False
        is_in_time = self._table.end(index, day) <= self._problem.last_day(index)
        return is_in_time and self._table.can_stay(index, day)

    def _date_all(self, waiting: list[int]) -> bool:
        """Search for days for these members, and note them as the best if there are any."""
        table = self._table
        if not waiting:
            if not table.keeps_all_deadlines():
                return False
            self._best = self._days_of(self._members)
            return True
        index = waiting[0]
        first = self._problem.stated.get(index, self._problem.today)
        for other, day in self._days_of(self._earlier[index]).items():
            first = max(first, table.end(other, day))
        last = min([self._problem.last_day(index), *self._days_of(self._later[index]).values()])
        search = table.spare_days if self._is_unbounded(index) else table.free_days
        for day in islice(search(index, first, last), _DAYS_TRIED):
            if table.end(index, day) > last or not self._may_go_on():
                break
            table.book(index, day)
            is_found = self._date_all(waiting[1:])
            table.release(index)
            if is_found:
                return True
        return False
