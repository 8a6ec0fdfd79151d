"""Draw what each step may take from the history, once; then play those draws out under any scenario."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from datetime import date
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from orgagent.forecast import pace
from orgagent.forecast.dispatch import DispatchItem
from orgagent.forecast.distribution import Spread, look_up, middle
from orgagent.forecast.history import History
from orgagent.forecast.project import ProjectStep
from orgagent.forecast.ratios import Ratios
from orgagent.forecast.simulation import Futures
from orgagent.forecast.workdays import Floats, Workdays
from orgagent.plan.durations import UNKNOWN_MINUTES, Precedents
from orgagent.plan.team import ME, Team

Method = Literal["effort", "throughput", "none"]

FEWEST_RATIOS = 10  # before a person's own record is used, and before a forecast counts as learnt
_MOST_DRAWS, _FEWEST_FUTURES = (
    10_000_000,
    100,
)  # a very large plan gets fewer futures, to bound the memory
_GUESS_SIGMA = 1.1  # of the log error of a size that is guessed from similar tasks
_SHORTEST_GAP = 0.01
_MOST_GROWTH, _NEVER = 0.95, 1e8
_LAST_DAY = date.max.toordinal()


class Scenario(NamedTuple):
    without: Set[int] = frozenset()
    away: tuple[tuple[date, date], ...] = ()
    capacity: float = 1  # as a multiple of the present one
    minutes: float | None = (
        None  # a day for each person, in place of what they now give to the plan
    )
    dates: Mapping[int, date] = {}  # in place of SCHEDULED
    people: Mapping[int, tuple[str, ...]] = {}
    as_listed: bool = False  # no task is added


class Growth(NamedTuple):
    added: int
    closed: int  # in the same time


class Forecaster:
    """The same draws serve each scenario, so that a difference between two is never noise."""

    def __init__(
        self,
        steps: Sequence[ProjectStep],
        history: History,
        team: Team,
        today: date,
        titles: Sequence[str] = (),
        focus: Set[int] = frozenset(),
        share: float | None = None,
    ) -> None:
        """Among steps of equal urgency, those in `focus` go first. `share` is of the time, where the user states it."""
        self.steps, self.history, self.team, self.focus = steps, history, team, focus
        self.days = Workdays(team.calendar, today)
        self.work = [index for index, step in enumerate(steps) if step.people]
        self.count = max(
            min(team.settings.futures, _MOST_DRAWS // max(len(steps), 1)), _FEWEST_FUTURES
        )
        self._random = np.random.default_rng(team.settings.seed)
        self.sizes = np.zeros(
            (len(steps), self.count), np.float32
        )  # minutes of work, or working days
        self.typical = [0.0] * len(steps)
        self.rates: dict[str, Floats] = {}  # how much of that each person does in a day
        self.usual_rates: dict[str, float] = {}
        self.capacities: dict[str, pace.Capacity] = {}
        self.growth: Growth | None = None
        self._inflation = np.ones(self.count, np.float32)
        records = history.everything
        finished = sorted(
            (r for r in records if r.closed and r.delivered),
            key=lambda record: record.closed or today,
        )
        self._measured = [
            (record.people, (record.estimate, record.spent))
            for record in finished
            if record.estimate and record.spent
        ]
        self.ratios = Ratios([pair for _, pair in self._measured])
        self._took = {
            record.task: record.spent for record in finished if record.counts and record.spent
        }
        self.throughput = pace.throughput(history.own, self.days)
        self.borrowed = not self.throughput  # whether the rate is that of all plans
        self.throughput = self.throughput or pace.throughput(records, self.days)
        self.waiting = pace.waiting(records, self.days)
        self.method = self._choose()
        self._pauses: dict[int, Floats] = {}
        if self.throughput and self.method == "throughput":
            self._draw_gaps(self.throughput, (share or 1) if self.borrowed else 1)
        else:  # with no basis for a date, guessed sizes still serve to order the work
            self._draw_capacity(self._draw_effort(titles), share)
            self._draw_pauses()
        self._waits = {
            index: self._wait(step.waiting_since)
            for index, step in enumerate(steps)
            if step.waiting_since
        }
        self._usual_waits = {index: float(np.median(wait)) for index, wait in self._waits.items()}

    def _choose(self) -> Method:
        asked = [index for index in self.work if index in self.focus] or self.work
        estimated = sum(bool(self.steps[index].minutes) for index in asked)
        if estimated * 2 >= len(asked):
            return "effort"
        if self.throughput:
            return "throughput"
        return (
            "effort"
            if estimated * 4 >= len(asked) or len(self._took) >= pace.FEWEST_CLOSINGS
            else "none"
        )

    def _normal(self, *rows: int) -> Floats:
        return self._random.standard_normal((*rows, self.count), np.float32)

    def _draw_effort(self, titles: Sequence[str]) -> float:
        """Fill in the sizes, and return that of a usual task."""
        estimates = [minutes for step in self.steps if (minutes := step.minutes)]
        precedents = Precedents(self._took, median(estimates) if estimates else UNKNOWN_MINUTES)
        by_person: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for people, pair in self._measured:
            by_person[people[0]].append(pair)
        shared, chances = self._normal(), self._random.random(self.count, np.float32)
        models = {}
        for person in {self.steps[index].people[0] for index in self.work}:
            own = by_person[person]
            ratios = Ratios(own) if FEWEST_RATIOS <= len(own) < len(self._measured) else self.ratios
            sharing = ratios.sharing(chances)
            models[person] = ratios, np.sqrt(sharing) * shared, np.sqrt(1 - sharing)
        unknown = Spread(np.empty(0), 1, _GUESS_SIGMA).table()
        for index, noise in zip(self.work, self._normal(len(self.work)), strict=True):
            step = self.steps[index]
            ratios, common, apart = models[step.people[0]]
            if step.minutes:
                table = ratios.work_left(step.minutes, step.clocked)
            else:
                table = unknown * max(
                    precedents.guess(titles[index]) if titles else precedents.usual,
                    step.clocked / 2,
                )
            self.sizes[index], self.typical[index] = (
                look_up(table, common + apart * noise),
                middle(table),
            )
        return precedents.usual

    def _draw_capacity(self, usual: float, share: float | None) -> None:
        learnt = pace.capacities(
            self.history, self.days, self.ratios.median, usual if self._sized else 0
        )
        ahead: dict[str, float] = defaultdict(float)
        for step, size in zip(self.steps, self.sizes.mean(axis=1).tolist(), strict=True):
            for person in step.people:
                ahead[person] += size / len(step.people)
        for person, minutes in ahead.items():
            capacity = learnt.get(person) or pace.Capacity(self.team.minutes_a_day(person), 1)
            self.capacities[person] = capacity = capacity._replace(share=share or capacity.share)
            self.usual_rates[person] = rate = capacity.minutes * capacity.share
            self.rates[person] = rate * np.exp(capacity.sigma(minutes) * self._normal())

    @property
    def _sized(self) -> bool:
        """Whether the plan's past says how large its tasks were, so that a size can be put on the rest of them."""
        return any(
            record.clocks or (record.closed and record.estimate) for record in self.history.own
        )

    def _draw_pauses(self) -> None:
        if self.waiting.chance:
            table = self.waiting.spread.table()
            for index in self.work:
                happens = self._random.random(self.count) < self.waiting.chance
                self._pauses[index] = look_up(table, self._normal()) * (
                    happens & (not self.steps[index].waiting_since)
                )

    def _draw_gaps(self, rate: pace.Throughput, share: float) -> None:
        gaps = np.maximum(rate.gaps, _SHORTEST_GAP).astype(np.float32)
        self.sizes[self.work] = self._random.choice(
            gaps, (len(self.work), self.count), p=rate.weights
        )
        self.typical = [bool(step.people) / rate.per_day for step in self.steps]
        self.usual_rates[ME] = share
        self.rates[ME] = share * np.exp(
            np.clip(rate.sigma * self._random.standard_t(rate.freedom, self.count), -10, 10)
        )

    def _wait(self, since: date) -> Floats:
        waited = max(-self.days.start_of(since), 0)
        # A wait that has outlasted most others is likely to go on about as long again.
        table = self.waiting.spread.table(above=waited) - waited
        return look_up(
            table if table[0] >= 0 else Spread(np.empty(0), waited, 1).table(), self._normal()
        )

    def expect(self, growth: Growth) -> None:
        """Let each task that is closed bring new ones, as in the past."""
        self.growth = growth
        brought = self._random.gamma(growth.added, size=self.count) / self._random.gamma(
            growth.closed, size=self.count
        )
        self._inflation[:] = np.where(
            brought < _MOST_GROWTH, 1 / (1 - np.minimum(brought, _MOST_GROWTH)), _NEVER
        )

    def jobs(self, scenario: Scenario, days: Workdays) -> list[DispatchItem]:
        rates = {
            person: rate * self._speed(person, scenario)
            for person, rate in self.usual_rates.items()
        }
        dates = [
            scenario.dates.get(index, step.not_before) for index, step in enumerate(self.steps)
        ]
        releases = np.maximum(days.starts_of([day or days.today for day in dates]), 0).tolist()
        jobs, today = [], days.today.toordinal()
        for index, step in enumerate(self.steps):
            if index in scenario.without:
                # What came before it in an ordered list still comes before what follows.
                jobs.append(DispatchItem(step.after, (), (), 0, 0, (), ()))
                continue
            people = self.people(index, scenario)
            release = max(releases[index], self._usual_waits.get(index, 0))
            due, dated = (day.toordinal() if day else _LAST_DAY for day in (step.due, dates[index]))
            lengths = [self.typical[index] / len(people) / rates[person] for person in people]
            # A date that is still to come is when the user means to do it, whatever its deadline.
            wanted = dated if today <= dated < _LAST_DAY else min(max(dated, today), due)
            urgency, preference = (
                (wanted, due, -step.priority),
                (not step.started, index not in self.focus),
            )
            jobs.append(
                DispatchItem(step.after, people, lengths, release, step.lag, urgency, preference)
            )
        return jobs

    def _speed(self, person: str, scenario: Scenario) -> float:
        if scenario.minutes is None:
            return scenario.capacity
        present = (
            self.team.minutes_a_day(ME) if self.method == "throughput" else self.usual_rates[person]
        )
        return scenario.minutes / present

    def people(self, index: int, scenario: Scenario) -> tuple[str, ...]:
        """The rate at which tasks close is that of everyone together."""
        people = scenario.people.get(index, self.steps[index].people)
        return (ME,) if people and self.method == "throughput" else people

    def run(self, scenario: Scenario = Scenario()) -> Futures:  # noqa: B008  # it is immutable
        calendar = self.team.calendar
        days = Workdays(
            calendar._replace(days_off=calendar.days_off + scenario.away), self.days.today
        )
        jobs = self.jobs(scenario, days)
        inflation = 1 if scenario.as_listed else self._inflation
        slowness = {
            person: (inflation / rate / self._speed(person, scenario)).astype(np.float32)
            for person, rate in self.rates.items()
        }

        def duration(index: int, person: str) -> Floats:
            length: Floats = self.sizes[index] * slowness[person]
            return length / len(people) if len(people := jobs[index].people) > 1 else length

        releases = {}
        for index in self._waits.keys() - scenario.without:
            dated = scenario.dates.get(index, self.steps[index].not_before)
            releases[index] = np.maximum(self._waits[index], days.start_of(dated) if dated else 0)
        pauses = {
            index: pause for index, pause in self._pauses.items() if index not in scenario.without
        }
        return Futures(jobs, duration, releases, pauses, days, self.count)


def quantiles(times: Floats) -> list[float]:
    """P50, P80 and P95."""
    ordered = np.sort(times)
    return [float(ordered[math.ceil(level * len(ordered)) - 1]) for level in (0.5, 0.8, 0.95)]
