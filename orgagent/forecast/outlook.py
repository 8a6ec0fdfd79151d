"""`Outlook`, the entry point of this package: make a forecast for some subtrees."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from operator import itemgetter
from typing import NamedTuple

import msgspec
import numpy as np

from orgagent.forecast.dated_work import competing_tasks, dated_steps
from orgagent.forecast.days_ahead import MinutesGone, minutes_gone
from orgagent.forecast.experience import experience_of
from orgagent.forecast.forecaster import Forecaster, quantiles
from orgagent.forecast.pool import pool_of, stated_share
from orgagent.forecast.project import Project, project_of
from orgagent.forecast.sampler import EVERYONE, Growth
from orgagent.forecast.simulation import Samples
from orgagent.forecast.throughput import FEWEST_CLOSINGS
from orgagent.forecast.workdays import Floats, Workdays
from orgagent.org.outline import lazy
from orgagent.plan.calendar import midnight
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import Team
from orgagent.schedule.resource_limits import resource_limits, with_limits
from orgagent.schedule.routines import calendar_ahead

_YEAR = 365  # days


class Dates(msgspec.Struct, frozen=True):
    """Quantiles of a finish date. None where there is no basis, or it is beyond the horizon."""

    p50: date | None = None
    p80: date | None = None
    p95: date | None = None

    def __str__(self) -> str:
        return ", ".join(f"{name.upper()} {self.words(name)}" for name in self.__struct_fields__)

    @property
    def spans_years(self) -> bool:
        """Whether the range is too wide for a day to mean anything."""
        return not (self.p50 and self.p95) or (self.p95 - self.p50).days > _YEAR

    def not_before(self, parts: Iterable["Dates"]) -> "Dates":
        """Return these dates, put off to where no part of the work finishes after the whole."""
        everything = [self, *parts]
        latest = []
        for quantile in self.__struct_fields__:
            days = [getattr(dates, quantile) for dates in everything]
            may_never_finish = None in days
            latest.append(None if may_never_finish else max(days))
        return Dates(*latest)

    def words(self, quantile: str) -> str:
        """Word one of the dates: as a day, or in a range of years as a month or a year."""
        day: date | None = getattr(self, quantile)
        if not (day and self.p50):
            return "never at this pace"
        if not self.spans_years:
            return str(day)
        if (day - self.p50).days <= _YEAR:
            return f"{day:%B %Y}"
        return str(day.year)


def dates_of(times: Floats, days: Workdays) -> Dates:
    """Summarise sampled finish times as dates."""
    return Dates(*map(days.day_ending, quantiles(times)))


class OpenTaskCount(NamedTuple):
    """How many tasks were open on an earlier day. It shows growth where tasks carry no dates."""

    day: date
    open: int


class Outlook:
    """A forecast for `scope`. The rest of its plan is simulated too, since it takes time."""

    def __init__(
        self,
        forest: Forest,
        scope: Sequence[Task],
        team: Team,
        today: date,
        census: Callable[[Task], OpenTaskCount | None] = lambda _: None,
        put_first: bool = True,
        now: datetime | None = None,
    ) -> None:
        """With `put_first`, a scope with no deadline goes before equally urgent work.

        Without `now`, all of today is still ahead.
        """
        self.forest = forest
        self.scope = scope
        self.configured_team = team
        team = team._replace(calendar=calendar_ahead(forest, team, today))
        self.limits = resource_limits(forest, team)
        averages = {person: limit.average(team) for person, limit in self.limits.items()}
        self.team = with_limits(team, averages)
        self.today = today
        self.now = now or midnight(today)
        self.pool, self.history = pool_of(forest, scope, self.team, today)
        self.stated_share = stated_share(self.pool[0]) if len(self.pool) == 1 else None
        self._census = census
        self._put_first = put_first

    @lazy
    def project(self) -> Project:
        """The open work of the scope and its plan, with the dated work of other plans."""
        competing = []
        if not self.stated_share:
            competing = competing_tasks(self.forest, self.pool, self.history, self.team, self.today)
        roots = [*self.pool, *competing, *self.scope]
        return project_of(self.forest, roots, self.team, self.today)

    @lazy
    def targets(self) -> list[int]:
        """The steps that end the scope."""
        return [self.project.ends[root] for root in self.scope]

    @lazy
    def needed(self) -> set[int]:
        """The targets, and all the steps that lead to them."""
        return self.project.leading_to(self.targets)

    @lazy
    def work(self) -> list[int]:
        """The needed steps that someone has to work on."""
        return [index for index in self.project.work if index in self.needed]

    @lazy
    def goes_first(self) -> bool:
        """Whether the scope is put first. Asking about a deadline must not make it likelier."""
        return self._put_first and not self.deadlines()

    @lazy
    def minutes_gone(self) -> MinutesGone:
        """How much of today has passed."""
        return minutes_gone(self.forest, self.configured_team.calendar, self.now)

    @lazy
    def forecaster(self) -> Forecaster:
        """The random inputs, on which any scenario can be simulated."""
        forecaster = Forecaster(
            self.project.steps,
            self.history,
            self.team,
            self.today,
            experience=experience_of(self.forest, self.team, self.today),
            titles=self._unestimated_titles(),
            focus=self.needed if self.goes_first else set(),
            dated=dated_steps(self.project, [*self.pool, *self.scope], self.today),
            share=self.stated_share,
            limits=self.limits,
            gone=self.minutes_gone,
        )
        if growth := self._growth(forecaster):
            forecaster.draw_growth(growth)
        return forecaster

    @lazy
    def _in_scope(self) -> set[Task]:
        tasks: set[Task] = set()
        for root in self.scope:
            tasks.update(root.subtree)
        return tasks

    def holds(self, task: Task) -> bool:
        """Whether the task is in the scope."""
        return task in self._in_scope

    @property
    def has_basis(self) -> bool:
        """Whether there are enough estimates or history to give dates."""
        return self.forecaster.method != "none"

    @property
    def is_whole(self) -> bool:
        """Whether the scope is all of its plan."""
        return all(map(self.holds, self.pool))

    def _unestimated_titles(self) -> list[str]:
        """Return a title for each step, left empty where its size need not be guessed."""
        titles = [""] * len(self.project.steps)
        for index, step in enumerate(self.project.steps):
            if step.people and not step.minutes:
                titles[index] = self.project.tasks[index].name
        return titles

    def _growth(self, forecaster: Forecaster) -> Growth | None:
        """Find how fast tasks are added: from their dates, or else from an earlier count."""
        throughput = forecaster.throughput
        if not throughput or forecaster.method != "throughput" or forecaster.uses_all_plans:
            return None
        records = [record for record in self.history.own if record.counts]
        is_whole = self.is_whole
        added_days = []
        for record in records:
            if record.added and (is_whole or self.holds(record.task)):
                added_days.append(record.added)
        if added_days:
            added = sum(day > throughput.since for day in added_days)
            return Growth(added, throughput.closed) if added else None
        if not is_whole or len(self.pool) != 1:
            return None
        earlier = self._census(self.pool[0])
        if not earlier:
            return None
        closed = sum(record.closed > earlier.day for record in records if record.closed)
        added = len(self.work) + closed - earlier.open
        if added > 0 and closed >= FEWEST_CLOSINGS:
            return Growth(added, closed)
        return None

    def finish(self, samples: Samples, task: Task | None = None) -> Dates:
        """Return when the task, or else the whole scope, is likely to be finished."""
        targets = [self.project.ends[task]] if task else self.targets
        return dates_of(samples.finish(targets), samples.days)

    def milestone_finish(self, samples: Samples, task: Task) -> Dates:
        """Return when a part of the scope is likely to be finished.

        The simulation takes undated tasks in file order, which the rate of closing does not
        promise. So a part gets no earlier a date than it would if it were asked for by itself.
        """
        forecaster = self.forecaster
        ends = self.project.ends
        finish = samples.finish([ends[task]])
        steps = forecaster.by_rate.intersection(ends[each] for each in task.subtree if each in ends)
        if steps and not any(self.project.steps[index].due for index in steps):
            spent = sum(samples.finish([index]) - samples.start(index) for index in steps)
            alone = spent * (forecaster.typical_rates[EVERYONE] / forecaster.speed_on(steps))
            finish = np.clip(alone, finish, samples.finish(self.targets))
        return dates_of(finish, samples.days)

    def deadlines(self) -> list[tuple[Task, date]]:
        """Return the deadlines of the open work in scope and of what it needs, soonest first."""
        found = []
        for task, day in self.project.deadlines.items():
            if self.project.ends[task] in self.needed:
                found.append((task, day))
        return sorted(found, key=itemgetter(1))

    def milestones(self) -> list[Task]:
        """Return the tasks that are tagged as milestones, or else the main parts of the scope."""
        if len(self.scope) > 1:
            return list(filter(self._has_work, self.scope))
        tagged = []
        for task in self._needed_tasks():
            if self.holds(task) and task.has_tag("milestone") and task is not self.scope[0]:
                tagged.append(task)
        if tagged:
            return tagged
        parts = list(self.scope)
        while len(parts) == 1:
            parts = [child for child in parts[0].children if child in self.project.ends]
        return [part for part in parts if part.open_below and self._has_work(part)]

    def _has_work(self, root: Task) -> bool:
        step = self.project.steps[self.project.ends[root]]
        return bool(step.people or step.after)

    def _needed_tasks(self) -> list[Task]:
        return [task for task, index in self.project.ends.items() if index in self.needed]

    def deciding(self, samples: Samples) -> list[tuple[int, float]]:
        """Return the steps that are ever on the critical path, each with how often it is.

        The most critical come first, and among those that are about equal, the least certain.
        """
        criticality = samples.criticality(self.targets).tolist()
        critical = [index for index in self.project.work if criticality[index]]
        deviations = np.zeros(len(criticality))
        if self.forecaster.method == "effort":
            deviations[critical] = self.forecaster.sizes[critical].std(axis=1, dtype=float)
        critical.sort(key=lambda index: (-round(criticality[index], 1), -deviations[index]))
        return [(index, criticality[index]) for index in critical]
