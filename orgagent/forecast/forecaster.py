"""Simulate a plan under any what-if scenario, from inputs that were drawn once."""

import math
from collections import defaultdict
from collections.abc import Mapping, Set
from datetime import date
from typing import NamedTuple

import numpy as np

from orgagent.forecast.dispatch import DispatchItem, Priority
from orgagent.forecast.sampler import EVERYONE, Sampler
from orgagent.forecast.simulation import Samples
from orgagent.forecast.step_facts import ProjectStep
from orgagent.forecast.weekly_hours import WeeklyHours
from orgagent.forecast.workdays import Floats, Workdays
from orgagent.org.outline import lazy
from orgagent.plan.team import ME

QUANTILE_LEVELS = (0.5, 0.8, 0.95)
_ERRAND_MINUTES = 120
_ERRAND_DAYS = 5  # working days
_NO_DATE = date.max.toordinal()


class Scenario(NamedTuple):
    """A what-if: changes to the plan, which name steps by their index."""

    without: Set[int] = frozenset()
    away: tuple[tuple[date, date], ...] = ()  # more days off, from the first to the last
    capacity: float = 1  # as a multiple of the present one
    minutes: float | None = None  # a day for each person, in place of what they now give the plan
    dates: Mapping[int, date] = {}  # in place of SCHEDULED
    people: Mapping[int, tuple[str, ...]] = {}
    as_listed: bool = False  # no task is added


_UNCHANGED = Scenario()


class Forecaster(Sampler):
    """Runs scenarios on common random numbers, so that a difference between two is never noise."""

    def run(self, scenario: Scenario = _UNCHANGED, traced: bool = True) -> Samples:
        """Simulate the scenario in every sample. Only a critical path needs it to be `traced`."""
        days = self.days
        if scenario.away:
            calendar = self.calendar._replace(days_off=self.calendar.days_off + scenario.away)
            days = Workdays(calendar, days.today)
        days.note_work_on(self._days_off_worked.values())
        jobs = self.jobs(scenario, days)
        gap_scale = self._gap_scale(scenario)
        days_per_size = {}
        for person, rate in self.rates.items():
            speed = self._speed(person, scenario)
            growth = self.growth_factors if person == EVERYONE and not scenario.as_listed else 1
            days_per_size[person] = (growth / rate / speed).astype(np.float32)

        def duration(index: int, person: str) -> Floats:
            per_size = days_per_size[person]
            if errand_rate := self._errand_rate(index, person, scenario):
                per_size = np.minimum(per_size, 1 / errand_rate)
            length: Floats = self.sizes[index] * per_size
            if gap_scale < 1 and index in self.undated:
                length *= gap_scale
            people = jobs[index].people
            if len(people) > 1:
                return length / len(people)
            return length

        releases = {}
        for index in self.waits.keys() - scenario.without:
            scheduled = self._scheduled(index, scenario) or days.today
            releases[index] = np.maximum(self.waits[index], days.start_of(scheduled))
        pauses = {index: self.pauses[index] for index in self.pauses.keys() - scenario.without}
        weekly = self._weekly_hours(scenario, days)
        return Samples(jobs, duration, releases, pauses, days, self.count, traced, weekly)

    def _gap_scale(self, scenario: Scenario) -> float:
        """Return how much sooner the undated tasks close, if some dated ones are dropped."""
        if not self.undated:
            return 1
        dated = self.dated.by_length - self.dated.competing
        return 1 - len(dated & scenario.without) / (len(self.undated) + len(dated))

    @lazy
    def _days_off_worked(self) -> dict[int, date]:
        """The steps that the user has put on a day off, where they take no working time."""
        found = {}
        for index in self.work:
            step = self.steps[index]
            day = step.not_before
            if not day or not self.days.today <= day <= (step.due or day):
                continue
            if self.team.calendar.fits_on_day_off(day, step.minutes or 0):
                found[index] = day
        return found

    def _weekly_hours(self, scenario: Scenario, days: Workdays) -> dict[str, WeeklyHours]:
        """Set up the weeks of each person whose weekly limit is less than their days hold."""
        found = {}
        for person, limit in self.limits.items():
            average = limit.average(self.team)
            if average < limit.daily and scenario.minutes is None:
                allowance = limit.weekly / average
                speed = limit.daily / average
                found[person] = WeeklyHours(days.week_starts, allowance, speed, self.count)
        return found

    def jobs(self, scenario: Scenario, days: Workdays) -> list[DispatchItem]:
        """Return a job for each step, with its typical duration and its priority."""
        rates = {}
        for person, rate in self.typical_rates.items():
            rates[person] = rate * self._speed(person, scenario)
        dates = [self._scheduled(index, scenario) for index in range(len(self.steps))]
        starts = days.times_of([day or days.today for day in dates])
        releases = np.maximum(starts, 0).tolist()
        today = days.today.toordinal()
        jobs = []
        for index, step in enumerate(self.steps):
            if index in scenario.without:
                # What came before it in an ordered list still comes before what follows.
                jobs.append(DispatchItem(step.after))
                continue
            people = self._people(index, scenario)
            release = max(releases[index], self.typical_waits.get(index, 0))
            if not people:  # it competes for nobody's time, so it needs no priority
                jobs.append(DispatchItem(step.after, release=release, lag=step.lag))
                continue
            lengths = []
            for person in people:
                rate = max(rates[person], self._errand_rate(index, person, scenario))
                lengths.append(self.typical_sizes[index] / len(people) / rate)
            job = DispatchItem(
                after=step.after,
                people=people,
                days=lengths,
                release=release,
                lag=step.lag,
                urgency=self._rank(index, dates[index], today),
                preference=(not step.started, index not in self.focus),
            )
            jobs.append(job)
        return jobs

    def _errand_rate(self, index: int, person: str, scenario: Scenario) -> float:
        """Return the minutes a day that a person has for an errand, or zero for other work.

        Someone who clocks twenty minutes a day on a plan still finds an hour for a form that is
        due tomorrow.
        """
        if index not in self._errands or scenario.minutes is not None:
            return 0
        return self.team.minutes_a_day(person) * scenario.capacity

    @lazy
    def _errands(self) -> set[int]:
        """The short steps that are due within a week, up to one day's work for each person."""
        short = []
        for index in self.dated.deadlines - self.by_rate:
            step = self.steps[index]
            if step.due and step.people and self.typical_sizes[index] <= _ERRAND_MINUTES:
                short.append((step.due, index))
        found = set()
        minutes: dict[str, float] = defaultdict(float)
        for due, index in sorted(short):
            if self.days.start_of(due) >= _ERRAND_DAYS:
                break
            person = self.steps[index].people[0]
            minutes[person] += self.typical_sizes[index]
            limit = self.limits.get(person)
            if minutes[person] <= (limit.daily if limit else self.team.minutes_a_day(person)):
                found.add(index)
        return found

    def _scheduled(self, index: int, scenario: Scenario) -> date | None:
        return scenario.dates.get(index, self.steps[index].not_before)

    def _speed(self, person: str, scenario: Scenario) -> float:
        """Return the person's rate in the scenario, as a multiple of their present one."""
        if scenario.minutes is None:
            return scenario.capacity
        if person == EVERYONE:
            return scenario.minutes / self.team.minutes_a_day(ME)
        return scenario.minutes / self.typical_rates[person]

    def _people(self, index: int, scenario: Scenario) -> tuple[str, ...]:
        if index in self._days_off_worked:
            return ()
        if index in self.by_rate:
            return (EVERYONE,)
        return scenario.people.get(index, self.steps[index].people)

    def _rank(self, index: int, scheduled: date | None, today: int) -> Priority:
        """Rank a step by urgency, except that old work does not make anyone miss an errand."""
        step = self.steps[index]
        wanted, due, priority = _urgency(step, scheduled, today)
        if index in self.dated.overdue:
            return (max(wanted, today), _NO_DATE - 1, priority)
        is_short = self.typical_sizes[index] <= _ERRAND_MINUTES
        if step.due and is_short and index in self.dated.deadlines:
            is_near = self.days.start_of(step.due) <= 1  # by the next working day
            if is_near:
                return (min(wanted, today), due, priority)
        return (wanted, due, priority)


def _urgency(step: ProjectStep, scheduled: date | None, today: int) -> Priority:
    """Rank a step by when it is wanted, then by its deadline, and then by its priority."""
    due = step.due.toordinal() if step.due else _NO_DATE
    planned = scheduled.toordinal() if scheduled else _NO_DATE
    # A date that is still to come is when the user means to do it, whatever its deadline.
    if today <= planned < _NO_DATE:
        return (planned, due, -step.priority)
    wanted = min(max(planned, today), due)
    return (wanted, due, -step.priority)


def quantiles(times: Floats) -> list[float]:
    """Return P50, P80 and P95 of the samples."""
    ordered = np.sort(times)
    ranks = [math.ceil(level * len(ordered)) for level in QUANTILE_LEVELS]
    return [float(ordered[rank - 1]) for rank in ranks]
