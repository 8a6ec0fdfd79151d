"""Draw the random inputs of a Monte Carlo forecast: task sizes, work rates, waits and new tasks.

Each is drawn once, by one of two models. In the effort model, a size is minutes of work, and each
person has a rate in minutes a day. In the throughput model, a size is the time between two tasks
being closed, and the whole team has one rate. That rate says nothing about a single task, so work
that is due on a date still uses the effort model. All draws come from one seeded generator, so
changing their order changes every forecast.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from datetime import date
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from orgagent.forecast import pace, throughput
from orgagent.forecast.dated_work import DatedSteps
from orgagent.forecast.days_ahead import MinutesGone, with_absences_only, with_day_shortened
from orgagent.forecast.distribution import lognormal_table, look_up, median_of
from orgagent.forecast.experience import Experience
from orgagent.forecast.history import History
from orgagent.forecast.project import work_steps
from orgagent.forecast.ratios import Ratios
from orgagent.forecast.step_facts import ProjectStep
from orgagent.forecast.task_history import TaskHistory
from orgagent.forecast.workdays import Floats, Workdays
from orgagent.plan.calendar import Calendar
from orgagent.plan.durations import UNKNOWN_MINUTES, Precedents
from orgagent.plan.team import ME, Team
from orgagent.schedule.resource_limits import ResourceLimit

ForecastMethod = Literal["effort", "throughput", "none"]

EVERYONE = "*"  # stands for the person of the steps that go by the rate of closing
_NO_DATED_STEPS = DatedSteps()
_NONE_GONE = MinutesGone()
_MOST_DRAWS = 10_000_000  # a very large plan gets fewer samples, to bound the memory
_FEWEST_SAMPLES = 100
_GUESS_SIGMA = 1.1  # of the log error of a size that is guessed from similar tasks
_LEAST_NOISE = 0.01
_MOST_GROWTH = 0.85  # new tasks for each closed one; with more, the plan never ends
_NEVER = 1e8  # a growth factor that puts the finish beyond the horizon


class Growth(NamedTuple):
    """How many tasks were added to a plan while others were closed."""

    added: int
    closed: int


class _OverrunModel(NamedTuple):
    """One person's overruns. A task's normal score is `common + loading * its own noise`."""

    ratios: Ratios
    common: Floats
    loading: Floats


class Sampler:
    """The random inputs of one forecast. Each array has a column for each sample."""

    def __init__(
        self,
        steps: Sequence[ProjectStep],
        history: History,
        team: Team,
        today: date,
        *,
        experience: Experience | None = None,
        titles: Sequence[str] = (),
        focus: Set[int] = frozenset(),
        dated: DatedSteps = _NO_DATED_STEPS,
        share: float | None = None,
        limits: Mapping[str, ResourceLimit] = {},
        gone: MinutesGone = _NONE_GONE,
    ) -> None:
        """Learn from the history, choose the method and draw.

        `experience` is what all plans teach; without it, that is learnt from `history`.
        `titles` help to guess the sizes of steps with no estimate. `focus` holds the steps that
        the user asked about. `share` is the plan's share of the time, where the user states it.
        `limits` has the most hours of some people, whatever their history shows.
        """
        self.steps = steps
        self.history = history
        self.team = team
        self.focus = focus
        self.limits = limits
        self.dated = dated
        self.days = Workdays(team.calendar, today)
        self.work = work_steps(steps)
        affordable = _MOST_DRAWS // max(len(steps), 1)
        self.count = max(min(team.settings.futures, affordable), _FEWEST_SAMPLES)
        self._rng = np.random.default_rng(team.settings.seed)

        self._experience = experience or Experience(history.everything, self.days)
        self.ratios = self._experience.ratios
        self.throughput = throughput.learn_throughput(history.own, self.days)
        self.uses_all_plans = not self.throughput
        if self.uses_all_plans:
            self.throughput = throughput.learn_throughput(history.everything, self.days)
        # The plan's own throughput already reflects its share of the time.
        self.share_of_rate = share if share and self.uses_all_plans else 1
        self.waiting = self._experience.waiting
        self.method = self._choose_method()

        self.sizes = np.zeros((len(steps), self.count), np.float32)
        self.typical_sizes = [0.0] * len(steps)
        self.rates: dict[str, Floats] = {}  # the size that each person gets done in a day
        self.typical_rates: dict[str, float] = {}
        self.capacities: dict[str, pace.Capacity] = {}
        self.pauses: dict[int, Floats] = {}  # waits that have not begun
        self.waits: dict[int, Floats] = {}  # what is left of those that have
        self.by_rate: set[int] = set()  # the steps that go by the rate of closing
        self.undated: set[int] = set()  # those of them that also wait for the dated closings
        self.growth: Growth | None = None
        self.growth_factors = np.ones(self.count, np.float32)
        if self.throughput and self.method == "throughput":
            self.by_rate = set(self.work) - dated.by_length
            self._draw_throughput(self.throughput)
            self._draw_lengths(titles, share)
        else:  # with no basis for a date, guessed sizes still serve to order the work
            precedents = self._precedents()
            self._draw_effort(self.work, titles, precedents)
            self._draw_capacity(precedents.usual, share)
            self._draw_pauses()
        self.calendar = self._calendar_ahead(today, gone)
        if self.calendar != team.calendar:
            self.days = Workdays(self.calendar, today)
        for index, step in enumerate(steps):
            if step.waiting_since:
                self.waits[index] = self._draw_wait(step.waiting_since)
        medians = np.median(np.reshape(list(self.waits.values()), (-1, self.count)), axis=1)
        self.typical_waits: dict[int, float] = dict(zip(self.waits, medians.tolist(), strict=True))

    @property
    def dormant_since(self) -> date | None:
        """The day of the last closing, if the dates rest on a rate that stopped long ago."""
        if self.throughput and self.throughput.is_dormant and self.method == "throughput":
            return self.throughput.last
        return None

    def _calendar_ahead(self, today: date, gone: MinutesGone) -> Calendar:
        """Return the calendar to simulate on, less the past and what else slows the work."""
        calendar = self.team.calendar
        if self.rates.keys() - {ME, EVERYONE}:
            # The appointments are the user's, and all share one calendar.
            return with_day_shortened(calendar._replace(taken=()), today, gone.working)
        if self.method == "throughput" or self._has_learnt_pace:
            # A measured pace already allows for the usual meetings, but not for an absence.
            return with_day_shortened(with_absences_only(calendar), today, gone.working)
        return with_day_shortened(calendar, today, gone.free)

    def _choose_method(self) -> ForecastMethod:
        """Prefer effort if half of the work is estimated, and then throughput."""
        own = [index for index in self.work if index not in self.dated.competing]
        asked = [index for index in own if index in self.focus] or own
        estimated = self._count_estimated(asked)
        # A part goes by effort if its plan does, or it could finish long after the whole.
        if estimated >= len(asked) / 2 or self._count_estimated(own) >= len(own) / 2:
            return "effort"
        if self.throughput:
            return "throughput"
        has_precedents = len(self._experience.actuals) >= throughput.FEWEST_CLOSINGS
        if estimated >= len(asked) / 4 or has_precedents:
            return "effort"
        due = [self.steps[index] for index in asked if self.steps[index].due]
        if due and sum(1 for step in due if step.minutes) >= len(due) / 2:
            return "effort"
        return "none"

    def _count_estimated(self, work: Sequence[int]) -> int:
        return sum(1 for index in work if self.steps[index].minutes)

    def _normal(self, *rows: int) -> Floats:
        return self._rng.standard_normal((*rows, self.count), np.float32)

    def _precedents(self) -> Precedents:
        if self._experience.actuals:
            return self._experience.precedents
        # Where few tasks have an estimate, those are the large ones, and no guide to the others.
        estimates = []
        if self.method != "throughput":
            for index, step in enumerate(self.steps):
                if step.minutes and index not in self.dated.competing:
                    estimates.append(step.minutes)
        return Precedents({}, median(estimates) if estimates else UNKNOWN_MINUTES)

    def _draw_effort(
        self, work: Sequence[int], titles: Sequence[str], precedents: Precedents
    ) -> None:
        """Draw the minutes that each step still needs."""
        models = self._overrun_models()
        guess_errors = lognormal_table(1, _GUESS_SIGMA)
        for index, noise in zip(work, self._normal(len(work)), strict=True):
            step = self.steps[index]
            model = models[step.people[0]]
            if step.minutes:
                table = model.ratios.work_left(step.minutes, step.clocked)
            else:
                guess = precedents.guess(titles[index]) if titles else precedents.usual
                table = guess_errors * max(guess, step.clocked / 2)
            self.sizes[index] = look_up(table, model.common + model.loading * noise)
            self.typical_sizes[index] = median_of(table)

    def _overrun_models(self) -> dict[str, _OverrunModel]:
        """Give all tasks one common factor, since overruns tend to come together."""
        factor = self._normal()
        uniform = self._rng.random(self.count, np.float32)
        models = {}
        for person in {self.steps[index].people[0] for index in self.work}:
            ratios = self._experience.ratios_of(person)
            correlation = ratios.sample_correlation(uniform)
            models[person] = _OverrunModel(
                ratios,
                common=np.sqrt(correlation) * factor,
                loading=np.sqrt(1 - correlation),
            )
        return models

    def _draw_capacity(self, usual_minutes: float, share: float | None) -> None:
        """Draw the minutes a day that each person gives to the plan."""
        # A size is assumed for unclocked past tasks only if the plan shows how large some were.
        if not any(map(_shows_size, self.history.own)):
            usual_minutes = 0
        learnt = pace.capacities(self.history, self.days, self.ratios.median, usual_minutes)
        self._has_learnt_pace = ME in learnt
        minutes_ahead: dict[str, float] = defaultdict(float)
        mean_sizes = self.sizes.mean(axis=1).tolist()
        for step, size in zip(self.steps, mean_sizes, strict=True):
            for person in step.people:
                minutes_ahead[person] += size / len(step.people)
        for person, minutes in minutes_ahead.items():
            capacity = learnt.get(person)
            stated = self.team.minutes_a_day(person)
            if capacity is None or (person in self.limits and capacity.minutes > stated):
                capacity = pace.Capacity(stated, share=1)
            if share:
                capacity = capacity._replace(share=share)
            rate = capacity.minutes * capacity.share
            self.capacities[person] = capacity
            self.typical_rates[person] = rate
            self.rates[person] = rate * np.exp(capacity.sigma(minutes) * self._normal())

    def _draw_pauses(self) -> None:
        """Let each step that is not waiting now have to wait as often as past tasks did."""
        if not self.waiting.chance:
            return
        table = self.waiting.distribution.table()
        for index in self.work:
            happens = self._rng.random(self.count) < self.waiting.chance
            pauses = look_up(table, self._normal())
            pauses[~happens] = 0
            if self.steps[index].waiting_since:
                pauses[:] = 0
            self.pauses[index] = pauses

    def _draw_throughput(self, rate: throughput.Throughput) -> None:
        """Draw the gap before each closing, and how far the rate to come is from the past one."""
        noise = max(rate.noise, _LEAST_NOISE)
        shape = (len(self.work), self.count)
        self.sizes[self.work] = self._rng.standard_gamma(1 / noise, shape, np.float32)
        self.sizes *= noise / rate.per_day
        for index in self.work:
            self.typical_sizes[index] = 1 / rate.per_day
        speed = self.speed_on(self.by_rate & self.focus or self.by_rate)
        self.typical_rates[EVERYONE] = speed
        self.rates[EVERYONE] = speed * np.exp(rate.date_sigma(throughput.FITTED) * self._normal())

    def speed_on(self, steps: Set[int]) -> float:
        """Return the share of the rate of closing that some steps get, when they are asked for."""
        assert self.throughput
        delay = self.throughput.delay(len(steps), max(len(self.by_rate), 1), throughput.FITTED)
        return self.share_of_rate / delay

    def _draw_lengths(self, titles: Sequence[str], share: float | None) -> None:
        """Beside the rate of closing, draw the minutes of the work that is due on a date."""
        work = sorted(self.dated.by_length)
        if not work:
            return
        self._draw_effort(work, titles, self._precedents())
        for index in work:
            for person in self.steps[index].people:
                rate = self.team.minutes_a_day(person) * (share or 1)
                self.typical_rates[person] = rate
                self.rates[person] = np.full(self.count, rate)
        # No more tasks close for that, so the undated ones wait for those closings too.
        for index in self.by_rate:
            if not (self.steps[index].due or self.steps[index].not_before):
                self.undated.add(index)
        closings = len(self.dated.by_length - self.dated.competing)
        for index in self.undated:
            self.sizes[index] *= 1 + closings / len(self.undated)
            self.typical_sizes[index] *= 1 + closings / len(self.undated)

    def _draw_wait(self, since: date) -> Floats:
        """Draw the rest of a wait, given how long it has lasted."""
        waited = max(-self.days.start_of(since), 0)
        return look_up(self.waiting.time_left(waited), self._normal())

    def draw_growth(self, growth: Growth) -> None:
        """Let each task that is closed bring new ones, as in the past."""
        self.growth = growth
        added = self._rng.gamma(growth.added, size=self.count)
        closed = self._rng.gamma(growth.closed, size=self.count)
        assert self.throughput
        # In a bursty plan most new tasks are never done, and its fitted pace allows for the rest.
        new_per_closed = np.minimum(added / closed, 1) * (1 - self.throughput.burstiness)
        # The new tasks bring more in turn, which makes a geometric series.
        factors = 1 / (1 - np.minimum(new_per_closed, _MOST_GROWTH))
        self.growth_factors[:] = np.where(new_per_closed < _MOST_GROWTH, factors, _NEVER)


def _shows_size(record: TaskHistory) -> bool:
    return bool(record.clocks or (record.closed and record.estimate))
