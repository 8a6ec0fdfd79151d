"""Turn an order of the work into SCHEDULED dates, without doing harm.

The dates that the user gave are booked first, the shortest tasks first, so that the fewest have to
move. The other tasks then go into the hours that are left. One that would miss its deadline may
displace tasks that can wait. If that is not enough, it is left as it is and reported.

No task is given a day after its deadline, or after that of anything that waits for it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.project import deadline_of
from orgagent.forecast.resource_limits import Diary
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.limits import Booking

_DAYS_TO_CLEAR = 10  # on so many days a task tries to displace others


class LastDay(NamedTuple):
    """The day by which a step has to be done, and the step whose date demands it."""

    day: date
    cause: int


class AssignedDates(NamedTuple):
    """The new dates, and the steps that cannot be finished in time."""

    scenario: Scenario
    unfit: dict[int, LastDay]


class DateAssignment:
    """Dates the `movable` steps, which come with the minutes that each has left."""

    def __init__(
        self,
        outlook: Outlook,
        scenario: Scenario,
        movable: Mapping[int, float],
        fixed: Sequence[Booking],
    ) -> None:
        self._outlook = outlook
        self._today = outlook.today
        self._steps = outlook.project.steps
        self._scenario = scenario
        self._movable = movable
        self._fixed = fixed
        self._stated: dict[int, date] = {}  # the dates that are not past
        self._successors: dict[int, list[int]] = defaultdict(list)
        for index, step in enumerate(self._steps):
            day = scenario.dates.get(index, step.not_before)
            if day and day >= self._today:
                self._stated[index] = day
            for predecessor in step.after:
                self._successors[predecessor].append(index)
        self._last = self._last_days()

    def assign(self, order: Sequence[int], starts: Mapping[int, date]) -> AssignedDates:
        """Date the steps in order. `starts` has the likely start of those that need a new date."""
        # A dated task that can go nowhere keeps its hours, so the others are placed again.
        staying: set[int] = set()
        while True:
            self._keep_dates(staying)
            stuck = self._place_all(order, starts, staying)
            if not stuck & self._stated.keys():
                break
            staying |= stuck & self._stated.keys()
            # Only the user may overfill a day, so such a task loses any new date or person.
            if not staying.isdisjoint([*self._scenario.dates, *self._scenario.people]):
                scenario = _without_changes_to(self._scenario, staying)
                again = DateAssignment(self._outlook, scenario, self._movable, self._fixed)
                return again.assign(order, starts)
        dates = dict(self._scenario.dates)
        late = stuck | staying
        for index, day in self._booked.items():
            if day != self._stated.get(index):
                dates[index] = day
            if self._end(index, day) > self._last_day(index):
                late.add(index)
        unfit = {index: self._last[index] for index in sorted(late) if index in self._last}
        return AssignedDates(self._scenario._replace(dates=dates), unfit)

    def _last_days(self) -> dict[int, LastDay]:
        """Pass the coming deadlines, and the dates that cannot move, back to what they wait for."""
        found: dict[int, LastDay] = {}
        for index in reversed(range(len(self._steps))):
            limits = [found[other] for other in self._successors[index] if other in found]
            for other in self._successors[index]:
                if other in self._stated and other not in self._movable:
                    limits.append(LastDay(self._stated[other], other))
            deadline = deadline_of(self._outlook.project.tasks[index])
            if deadline and deadline >= self._today:
                limits.append(LastDay(deadline, index))
            if limits:
                found[index] = min(limits)
        return found

    def _keep_dates(self, staying: set[int]) -> None:
        """Begin a diary with as many of the stated dates as fit."""
        self._diary = Diary(self._outlook.team, self._outlook.limits)
        self._booked: dict[int, date] = {}
        self._by_day: dict[date, set[int]] = defaultdict(set)
        self._full_until: dict[tuple[tuple[str, ...], float, date], date] = {}
        for booking in self._fixed:
            self._diary.book(booking.people, booking.day, booking.minutes)

        def claim(index: int) -> tuple[bool, float, int, date, date]:
            day = self._stated[index]
            last = self._last_day(index)
            return last > day, self._movable[index], -self._steps[index].priority, last, day

        dated = self._stated.keys() & self._movable.keys() - staying
        changed = dated & {*self._scenario.dates, *self._scenario.people}
        for index in sorted(dated - changed, key=claim):
            self._keep_if_it_fits(index)
        for index in staying:
            self._diary.book(self._people(index), self._stated[index], self._movable[index])
        # What an earlier round has changed must fit beside all that is as the user left it.
        for index in sorted(changed, key=claim):
            self._keep_if_it_fits(index)

    def _keep_if_it_fits(self, index: int) -> None:
        """With no estimate a task takes no hours, so it always fits."""
        day = self._stated[index]
        minutes = self._movable[index]
        if not minutes or self._diary.can_begin(self._people(index), day, minutes):
            self._book(index, day)

    def _place_all(
        self, order: Sequence[int], starts: Mapping[int, date], staying: set[int]
    ) -> set[int]:
        """Place what has no hours yet, and return the steps for which there is no day."""
        stuck = set()
        self._begins: dict[int, date] = {}  # no successor's date may lie before this
        self._ends: dict[int, date] = {}  # and no new date before this
        for index in order:
            after = self._steps[index].after
            begin = max((self._begins[other] for other in after), default=self._today)
            stated = self._stated.get(index)
            ready = max(self._ready(index), stated or self._today)
            if index in self._booked and self._booked[index] < begin:
                self._release(index)
            needs_a_day = index in self._movable and (stated or index in starts)
            if needs_a_day and index not in self._booked and index not in staying:
                wanted = ready if stated else max(starts[index], ready)
                if not self._place(index, ready, wanted):
                    stuck.add(index)
            day = self._booked.get(index, stated)
            self._begins[index] = max(begin, day or begin)
            self._ends[index] = max(ready, self._end(index, day)) if day else ready
        return stuck

    def _ready(self, index: int) -> date:
        step = self._steps[index]
        ready = max((self._ends[other] for other in step.after), default=self._today)
        if not step.lag:
            return ready
        days = self._outlook.forecaster.days
        return days.day_starting(days.start_of(ready) + step.lag) or ready

    def _place(self, index: int, ready: date, wanted: date) -> bool:
        """Book a step on the day that disturbs least, and return whether there is one."""
        last = self._last_day(index)
        if self._stated.get(index) == ready and self._displace_lesser(index, ready):
            return True
        undisturbed = min(last, self._next_date(index))
        for first, limit in ((wanted, undisturbed), (ready, undisturbed), (ready, last)):
            day = self._first_free(index, first, limit)
            if day and self._end(index, day) <= last:
                self._book(index, day)
                return True
        for day in islice(self._working_days(ready, last), _DAYS_TO_CLEAR):
            if self._end(index, day) <= last and self._displace(index, day, self._others(day)):
                return True
        # It cannot end in time. One that has a date gains nothing by a later one.
        day = self._first_free(index, ready, last)
        if day is None or index in self._stated:
            return False
        self._book(index, day)
        return True

    def _displace_lesser(self, index: int, day: date) -> bool:
        """Keep a step on its day by moving one task of a lower priority instead."""
        for other in self._others(day):
            is_lesser = self._steps[other].priority < self._steps[index].priority
            if is_lesser and self._displace(index, day, [other]):
                return True
        return False

    def _others(self, day: date) -> list[int]:
        """Return the steps that could leave a day: first those with a new date, and long ones."""
        found = []
        for index in sorted(self._by_day[day]):
            if self._movable[index] and min(self._last_day(index), self._next_date(index)) > day:
                found.append(index)
        return sorted(found, key=lambda index: (index in self._stated, -self._movable[index]))

    def _displace(self, index: int, day: date, others: list[int]) -> bool:
        """Book a step on a day by putting off some of the others, if all stay in time."""
        people = self._people(index)
        displaced = []
        for other in others:
            if self._diary.can_begin(people, day, self._movable[index]):
                break
            if not set(people).isdisjoint(self._people(other)):
                self._release(other)
                displaced.append(other)
        if self._diary.can_begin(people, day, self._movable[index]):
            self._book(index, day)
            if all(self._put_off(other, day) for other in displaced):
                for other in displaced:
                    self._pass_on(other, self._booked[other], self._end(other, self._booked[other]))
                return True
        for other in (index, *displaced):
            if other in self._booked:
                self._release(other)
        for other in displaced:
            self._book(other, day)
        return False

    def _put_off(self, index: int, first: date) -> bool:
        last = self._last_day(index)
        day = self._first_free(index, first, min(last, self._next_date(index)))
        if day is None or self._end(index, day) > last:
            return False
        self._book(index, day)
        return True

    def _pass_on(self, index: int, begin: date, end: date) -> None:
        """Tell the steps that have had their turn that a predecessor has moved."""
        for other in self._with_undated_successors(index):
            if other in self._begins:
                self._begins[other] = max(self._begins[other], begin)
                self._ends[other] = max(self._ends[other], end)

    def _next_date(self, index: int) -> date:
        """Return the first date of anything that waits for the step."""
        found = date.max
        for each in self._with_undated_successors(index):
            for other in self._successors[each]:
                found = min(found, self._booked.get(other) or self._stated.get(other, date.max))
        return found

    def _with_undated_successors(self, index: int) -> set[int]:
        found = {index}
        pending = [index]
        while pending:
            for other in self._successors[pending.pop()]:
                if not (other in found or other in self._booked or other in self._stated):
                    found.add(other)
                    pending.append(other)
        return found

    def _first_free(self, index: int, first: date, last: date) -> date | None:
        people = self._people(index)
        minutes = self._movable[index]
        search = (people, minutes, first)
        for day in self._working_days(self._full_until.get(search, first), last):
            self._full_until[search] = day
            if self._diary.can_begin(people, day, minutes):
                return day
        return None

    def _working_days(self, first: date, last: date) -> Iterator[date]:
        day = first
        while day <= last and day < date.max:
            if self._outlook.team.calendar.is_working_day(day):
                yield day
            day = days_later(day, 1)

    def _book(self, index: int, day: date) -> None:
        self._booked[index] = day
        self._by_day[day].add(index)
        self._diary.book(self._people(index), day, self._movable[index])

    def _release(self, index: int) -> None:
        day = self._booked.pop(index)
        self._by_day[day].remove(index)
        self._diary.release(self._people(index), day, self._movable[index])
        self._full_until.clear()

    def _end(self, index: int, first: date) -> date:
        """Return the last day of a step's work, if it begins on this one."""
        shares = self._diary.spread(self._people(index), first, self._movable.get(index, 0))
        return max((share.day for share in shares if share.minutes), default=first)

    def _last_day(self, index: int) -> date:
        return self._last[index].day if index in self._last else date.max

    def _people(self, index: int) -> tuple[str, ...]:
        return self._scenario.people.get(index, self._steps[index].people)


def _without_changes_to(scenario: Scenario, steps: set[int]) -> Scenario:
    dates = {index: day for index, day in scenario.dates.items() if index not in steps}
    people = {index: names for index, names in scenario.people.items() if index not in steps}
    return scenario._replace(dates=dates, people=people)
