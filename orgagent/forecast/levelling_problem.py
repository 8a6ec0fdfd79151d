"""Define what resource levelling may move, its constraints, and a timetable for trying dates."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from orgagent.forecast.diary import Diary
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Outlook
from orgagent.org.outline import lazy
from orgagent.plan.calendar import midnight
from orgagent.plan.limits import bookings, minutes_left
from orgagent.plan.task import Task
from orgagent.plan.team import ME
from orgagent.schedule.deadline_check import DeadlineCheck


class LastDay(NamedTuple):
    """The day by which a step has to be done, and the step whose date demands it."""

    day: date
    cause: int


class AssignedDates(NamedTuple):
    """The new dates, and the steps that cannot be finished in time."""

    scenario: Scenario
    unfit: dict[int, LastDay]
    fit_in_parts: set[int]  # those of them for which the hours left on several days would do


class LevellingProblem:
    """The facts that hold for every schedule of an outlook. Steps are named by their indexes."""

    def __init__(self, outlook: Outlook, may_move: Callable[[Task], bool]) -> None:
        self.outlook = outlook
        self.today = outlook.today
        self.steps = outlook.project.steps
        forest = outlook.forest
        team = outlook.team
        self.check = DeadlineCheck(forest, outlook.configured_team, outlook.now)
        deadlines = outlook.project.deadlines
        self.overdue = {task for task, day in deadlines.items() if self._has_passed(task, day)}
        self.movable: dict[int, float] = {}  # the steps, with the minutes that each has left
        moving = set()
        for index in outlook.project.work:
            task = outlook.project.tasks[index]
            if may_move(task) and not self._keeps_its_date(index, task):
                self.movable[index] = minutes_left(task, team.calendar.hours_per_day)
                moving.add(task)
        self.stated: dict[int, date] = {}  # the user's dates that are not past
        for index, step in enumerate(self.steps):
            if step.not_before and step.not_before >= self.today:
                self.stated[index] = step.not_before
        # Only those that can have a date, or lead to one that can: most ends of groups do not.
        self.successors: dict[int, list[int]] = {}
        self.last: dict[int, LastDay] = {}
        self._pass_backwards()

        booked = bookings(forest, team, self.today)
        self.fixed = [booking for booking in booked if booking.task not in moving]
        # The steps that the deadlines which can be met need, each with its job in that check.
        self.committed: dict[int, int] = {}
        for job in self.check.deadlines.admitted:
            task = self.check.jobs.tasks[job]
            if task in outlook.project.ends:
                self.committed[outlook.project.ends[task]] = job
        self._guesses: dict[int, float] = {}

    def _has_passed(self, task: Task, deadline: date) -> bool:
        if deadline != self.today:
            return deadline < self.today
        stated = self.check.times.part_of(task).stated_due
        return stated.get(task, datetime.max) <= self.check.now

    def _keeps_its_date(self, index: int, task: Task) -> bool:
        """Whether it is under way or waiting, or the user has evidently fixed its time."""
        if task.is_protected or task.repeats or task.status in ("waiting", "failed"):
            return True
        if task in self.overdue:
            return True  # any new date would lie after it
        step = self.steps[index]
        if not step.not_before:
            return False
        if step.not_before < self.today:
            return step.started or not step.minutes
        stamp = task.planning.get("SCHEDULED", "")
        has_time_or_range = ":" in stamp or "--" in stamp
        return has_time_or_range or not self.outlook.team.calendar.is_working_day(step.not_before)

    def _pass_backwards(self) -> None:
        """Pass the coming deadlines, and the dates that cannot move, back to what they wait for."""
        project = self.outlook.project
        for index in reversed(range(len(self.steps))):
            deadline = project.deadlines.get(project.tasks[index])
            if deadline and project.tasks[index] not in self.overdue:
                self._limit(index, LastDay(deadline, index))
            is_fixed = index in self.stated and index not in self.movable
            leads_to_a_date = is_fixed or index in self.movable or index in self.successors
            for other in self.steps[index].after:
                if leads_to_a_date:
                    self.successors.setdefault(other, []).append(index)
                if index in self.last:
                    self._limit(other, self.last[index])
                if is_fixed:
                    self._limit(other, LastDay(self.stated[index], index))

    def _limit(self, index: int, last: LastDay) -> None:
        self.last[index] = min(self.last.get(index, last), last)

    @lazy
    def served_first(self) -> set[int]:
        """The steps that get their hours before those of any deadline that cannot be met."""
        if not self.check.deadlines.missed:
            return set()
        return self.outlook.project.leading_to(list(self.committed))

    def last_day(self, index: int) -> date:
        """Return the day by which a step has to be done."""
        last = self.last.get(index)
        return last.day if last else date.max

    def likely_minutes(self, index: int) -> float:
        """Return a step's minutes, or where it has none, those that the day plan gives it."""
        if minutes := self.movable[index]:
            return minutes
        if index not in self._guesses:
            self._guesses[index] = self.check.jobs.minutes_left(self.outlook.project.tasks[index])
        return self._guesses[index]


class Timetable:
    """The days of some movable steps, with the hours that they take beside the fixed work."""

    def __init__(
        self, problem: LevellingProblem, scenario: Scenario, checks_each_date: bool = True
    ) -> None:
        """Unless it `checks_each_date`, its user must ask whether it `keeps_all_deadlines`."""
        self._checks_each_date = checks_each_date
        self._problem = problem
        self._scenario = scenario
        self._minutes = problem.movable
        self.days: dict[int, date] = {}
        self.by_day: dict[date, set[int]] = defaultdict(set)
        self._later_starts: dict[int, int] = {}  # of the deadline check's jobs
        self._diary = Diary(problem.outlook.team, problem.outlook.limits)
        for booking in problem.fixed:
            self._diary.book(booking.people, booking.day, booking.minutes)
        self._diary.add_tentative([ME], problem.today, problem.outlook.minutes_gone.free)

    def people(self, index: int) -> Sequence[str]:
        """Return who does a step."""
        return self._scenario.people.get(index) or self._problem.steps[index].people

    def book(self, index: int, day: date) -> None:
        """Put a step on a day, whether or not it fits."""
        self.days[index] = day
        self.by_day[day].add(index)
        self._later_starts |= self._later_start(index, day)
        if self._minutes[index]:
            self._diary.book(self.people(index), day, self._minutes[index])
        else:
            self._diary.add_tentative(self.people(index), day, self._problem.likely_minutes(index))

    def hold(self, index: int, day: date) -> None:
        """Take a step's hours on a day, without offering it for moving."""
        self._diary.book(self.people(index), day, self._minutes[index])

    def let_go(self, index: int, day: date) -> None:
        """Give back the hours of a step that was held."""
        self._diary.release(self.people(index), day, self._minutes[index])

    def book_in_parts(self, index: int, first: date, last: date) -> bool:
        """Give a step whatever hours are left on some days, if they are enough."""
        return self._diary.book_in_parts(self.people(index), self._minutes[index], first, last)

    def release(self, index: int) -> None:
        """Take a step off its day."""
        day = self.days.pop(index)
        self.by_day[day].remove(index)
        for job in self._later_start(index, day):
            del self._later_starts[job]
        if self._minutes[index]:
            self._diary.release(self.people(index), day, self._minutes[index])
        else:
            self._diary.add_tentative(self.people(index), day, -self._problem.likely_minutes(index))

    def fits(self, index: int, day: date) -> bool:
        """Whether a step can begin on a day."""
        has_room = self._diary.can_begin(self.people(index), day, self._minutes[index])
        return has_room and self._keeps_deadlines(index, day)

    def can_stay(self, index: int, day: date) -> bool:
        """Whether a step can keep its date. A guess at its length is no reason to move it."""
        if not self._minutes[index]:
            return self._keeps_deadlines(index, day)
        return self.fits(index, day)

    def _later_start(self, index: int, day: date) -> dict[int, int]:
        """Return the job of the deadline check that a step's date holds back, if there is one."""
        job = self._problem.committed.get(index)
        if job is None or ME not in self.people(index):
            return {}
        deadlines = self._problem.check.deadlines
        if midnight(day) <= deadlines.starts[job]:
            return {}
        return {job: deadlines.time.before(midnight(day))}

    def keeps_all_deadlines(self) -> bool:
        """Whether the day plan could meet, with these dates, all the deadlines that it can now."""
        return self._problem.check.deadlines.holds_with(self._later_starts)

    def _keeps_deadlines(self, index: int, day: date) -> bool:
        """Whether it still could with one more date."""
        later = self._later_start(index, day)
        if not (later and self._checks_each_date):
            return True
        return self._problem.check.deadlines.holds_with(self._later_starts | later)

    def free_days(self, index: int, first: date, last: date) -> Iterator[date]:
        """Yield the days on which a step can begin."""
        days = self._diary.free_days(self.people(index), self._minutes[index], first, last)
        return takewhile(partial(self._keeps_deadlines, index), days)

    def spare_days(self, index: int, first: date, last: date) -> Iterator[date]:
        """Yield the days that have room for a step even if the guessed lengths hold."""
        minutes = self._problem.likely_minutes(index)
        for day in self._diary.spare_days(self.people(index), minutes, first, last):
            if not self._keeps_deadlines(index, day):
                return
            if self._diary.can_begin(self.people(index), day, self._minutes[index]):
                yield day

    def end(self, index: int, first: date) -> date:
        """Return the last day of a step's work, if it begins on this one."""
        minutes = self._minutes.get(index)
        if not minutes:
            return first
        return self._diary.last_day_of(self.people(index), first, minutes)
