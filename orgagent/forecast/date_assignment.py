"""For levelling: turn an order of the work into SCHEDULED dates, moving as few as possible.

The dates that the user gave are booked first, the shortest tasks first, so that the fewest have to
move. The other tasks then go into the hours that are left. One that would miss its deadline may
displace tasks that can wait. If that is not enough, it is left as it is and reported.

No task is given a day after its deadline, or after that of anything that waits for it.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import islice

from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.levelling_problem import AssignedDates, LevellingProblem, Timetable
from orgagent.plan.agenda_stamps import days_later

_DAYS_TO_CLEAR = 10  # on so many days a task tries to displace others


class DateAssignment:
    """Dates the movable steps, beginning from the dates and people of a scenario."""

    def __init__(self, problem: LevellingProblem, scenario: Scenario) -> None:
        self._problem = problem
        self._today = problem.today
        self._steps = problem.steps
        self._movable = problem.movable
        self._last_day = problem.last_day
        self._scenario = scenario
        self._stated = {**problem.stated, **scenario.dates}

    def assign(self, order: Sequence[int], starts: Mapping[int, date]) -> AssignedDates:
        """Date the steps in order. `starts` has the likely start of those that need a new date."""
        relevant = {*self._stated, *starts, *self._problem.successors}
        order = [index for index in order if index in relevant]
        order.sort(key=lambda index: index not in self._problem.served_first)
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
                return DateAssignment(self._problem, scenario).assign(order, starts)
        dates = dict(self._scenario.dates)
        late = stuck | staying
        for index, day in self._table.days.items():
            if day != self._stated.get(index):
                dates[index] = day
            if self._table.end(index, day) > self._last_day(index):
                late.add(index)
        last = self._problem.last
        unfit = {index: last[index] for index in sorted(late) if index in last}
        fit_in_parts = self._fit_in_parts(unfit.keys() - self._table.days.keys(), staying)
        return AssignedDates(self._scenario._replace(dates=dates), unfit, fit_in_parts)

    def _fit_in_parts(self, unplaced: set[int], staying: set[int]) -> set[int]:
        """Find the steps for which the hours that are left on several days would do."""
        for index in unplaced & staying:
            self._table.let_go(index, self._stated[index])
        found = set()
        for index in sorted(unplaced, key=self._problem.last.__getitem__):
            first = max(self._ready(index), self._stated.get(index, self._today))
            has_minutes = self._movable[index] > 0
            if has_minutes and self._table.book_in_parts(index, first, self._last_day(index)):
                found.add(index)
        return found

    def _keep_dates(self, staying: set[int]) -> None:
        """Begin a timetable with as many of the stated dates as fit."""
        self._table = Timetable(self._problem, self._scenario)

        def claim(index: int) -> tuple[bool, float, int, date, date]:
            day = self._stated[index]
            last = self._last_day(index)
            return last > day, self._movable[index], -self._steps[index].priority, last, day

        dated = self._stated.keys() & self._movable.keys() - staying
        changed = dated & {*self._scenario.dates, *self._scenario.people}
        for index in sorted(dated - changed, key=claim):
            self._keep_if_it_fits(index)
        for index in staying:
            self._table.hold(index, self._stated[index])
        # What an earlier round has changed must fit beside all that is as the user left it.
        for index in sorted(changed, key=claim):
            self._keep_if_it_fits(index)

    def _keep_if_it_fits(self, index: int) -> None:
        if self._table.can_stay(index, self._stated[index]):
            self._table.book(index, self._stated[index])

    def _place_all(
        self, order: Sequence[int], starts: Mapping[int, date], staying: set[int]
    ) -> set[int]:
        """Place what has no hours yet, and return the steps for which there is no day."""
        stuck = set()
        booked = self._table.days
        self._begins: dict[int, date] = {}  # no successor's date may lie before this
        self._ends: dict[int, date] = {}  # and no new date before this
        for index in order:
            after = self._steps[index].after
            begin = max(map(self._begins.__getitem__, after), default=self._today)
            stated = self._stated.get(index)
            ready = max(self._ready(index), stated or self._today)
            if index in booked and booked[index] < begin:
                self._table.release(index)
            needs_a_day = index in self._movable and (stated or index in starts)
            if needs_a_day and index not in booked and index not in staying:
                wanted = ready if stated else max(starts[index], ready)
                if not self._place(index, ready, wanted):
                    stuck.add(index)
            if index in self._problem.successors:
                day = booked.get(index, stated)
                self._begins[index] = max(begin, day or begin)
                self._ends[index] = max(ready, self._table.end(index, day)) if day else ready
        return stuck

    def _ready(self, index: int) -> date:
        step = self._steps[index]
        ready = max(map(self._ends.__getitem__, step.after), default=self._today)
        if not step.lag:
            return ready
        days = self._problem.outlook.forecaster.days
        return days.day_starting(days.start_of(ready) + step.lag) or ready

    def _place(self, index: int, ready: date, wanted: date) -> bool:
        """Book a step on the day that disturbs least, and return whether there is one."""
        table = self._table
        last = self._last_day(index)
        if self._stated.get(index) == ready and self._displace_lesser(index, ready):
            return True
        undisturbed = min(last, self._next_date(index))
        searches = (
            table.spare_days(index, wanted, undisturbed),
            table.spare_days(index, ready, undisturbed),
            table.free_days(index, ready, last),
        )
        for search in searches:
            day = next(search, None)
            if day and table.end(index, day) <= last:
                table.book(index, day)
                return True
        for day in islice(self._working_days(ready, last), _DAYS_TO_CLEAR):
            if table.end(index, day) <= last and self._displace(index, day, self._others(day)):
                return True
        # It cannot end in time. One that has a date gains nothing by a later one.
        day = next(table.free_days(index, ready, last), None)
        if day is None or index in self._stated:
            return False
        table.book(index, day)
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
        for index in sorted(self._table.by_day[day]):
            if self._movable[index] and min(self._last_day(index), self._next_date(index)) > day:
                found.append(index)
        return sorted(found, key=lambda index: (index in self._stated, -self._movable[index]))

    def _displace(self, index: int, day: date, others: list[int]) -> bool:
        """Book a step on a day by putting off some of the others, if all stay in time."""
        table = self._table
        people = set(table.people(index))
        displaced = []
        for other in others:
            if table.fits(index, day):
                break
            if not people.isdisjoint(table.people(other)):
                table.release(other)
                displaced.append(other)
        if table.fits(index, day):
            table.book(index, day)
            if all(self._put_off(other, day) for other in displaced):
                for other in displaced:
                    self._pass_on(other)
                return True
        for other in (index, *displaced):
            if other in table.days:
                table.release(other)
        for other in displaced:
            table.book(other, day)
        return False

    def _put_off(self, index: int, first: date) -> bool:
        last = self._last_day(index)
        day = next(self._table.free_days(index, first, min(last, self._next_date(index))), None)
        if day is None or self._table.end(index, day) > last:
            return False
        self._table.book(index, day)
        return True

    def _pass_on(self, index: int) -> None:
        """Tell the steps that have had their turn that a predecessor has moved."""
        begin = self._table.days[index]
        end = self._table.end(index, begin)
        for other in self._with_undated_successors(index):
            if other in self._begins:
                self._begins[other] = max(self._begins[other], begin)
                self._ends[other] = max(self._ends[other], end)

    def _next_date(self, index: int) -> date:
        """Return the first date of anything that waits for the step."""
        found = date.max
        if index not in self._problem.successors:
            return found
        for each in self._with_undated_successors(index):
            for other in self._problem.successors.get(each, ()):
                found = min(found, self._table.days.get(other) or self._stated.get(other, date.max))
        return found

    def _with_undated_successors(self, index: int) -> set[int]:
        found = {index}
        pending = [index]
        while pending:
            for other in self._problem.successors.get(pending.pop(), ()):
                if not (other in found or other in self._table.days or other in self._stated):
                    found.add(other)
                    pending.append(other)
        return found

    def _working_days(self, first: date, last: date) -> Iterator[date]:
        day = first
        while day <= last and day < date.max:
            if self._problem.outlook.team.calendar.is_working_day(day):
                yield day
            day = days_later(day, 1)


def _without_changes_to(scenario: Scenario, steps: set[int]) -> Scenario:
    dates = {index: day for index, day in scenario.dates.items() if index not in steps}
    people = {index: names for index, names in scenario.people.items() if index not in steps}
    return scenario._replace(dates=dates, people=people)
