"""A forecast for some subtrees of a forest: their project, history and draws, put together."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

import msgspec

from orgagent.errors import OrgagentError
from orgagent.forecast import pace
from orgagent.forecast.forecaster import Forecaster, Growth, quantiles
from orgagent.forecast.history import History, history_of, home_of, plans_in
from orgagent.forecast.project import project_of
from orgagent.forecast.simulation import Futures
from orgagent.forecast.workdays import Floats, Workdays
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import Team

_SHARE = re.compile(r"(\d{1,3}(?:\.\d{1,6})?|\.\d{1,6}) *(%?)")


class Dates(msgspec.Struct, frozen=True):
    """None where there is no basis for a date, or the end is not in sight."""

    p50: date | None = None
    p80: date | None = None
    p95: date | None = None

    def __str__(self) -> str:
        return ", ".join(
            f"{name.upper()} {getattr(self, name) or 'not in sight'}"
            for name in self.__struct_fields__
        )


def dates_of(times: Floats, days: Workdays) -> Dates:
    return Dates(*map(days.day_ending, quantiles(times)))


class Census(NamedTuple):
    """How many tasks were open on an earlier day. It shows what has been added, where tasks carry no such date."""

    day: date
    open: int


class Outlook:
    def __init__(
        self,
        forest: Forest,
        scope: Sequence[Task],
        team: Team,
        today: date,
        census: Callable[[Task], Census | None] = lambda _: None,
        put_first: bool = True,
    ) -> None:
        """With `put_first`, the scope goes before the rest of its plan where they are equally urgent."""
        self.forest, self.scope, self.team, self.today = forest, scope, team, today
        self.pool, self.history = pool_of(forest, scope, team, today)
        self.project = project = project_of(forest, [*self.pool, *scope], team, today)
        self.targets = [project.ends[root] for root in scope]
        self.needed = project.leading_to(self.targets)
        self.work = [index for index in project.work if index in self.needed]
        self._inside = {task for root in scope for task in root.subtree}
        titles = [
            task.name if step.people and not step.minutes else ""
            for step, task in zip(*project[:2], strict=True)
        ]
        self.stated_share = stated_share(self.pool[0]) if len(self.pool) == 1 else None
        focus = self.needed if put_first else set()
        self.forecaster = Forecaster(
            project.steps, self.history, team, today, titles, focus, self.stated_share
        )
        if growth := self._growth(census):
            self.forecaster.expect(growth)

    def holds(self, task: Task) -> bool:
        return task in self._inside

    @property
    def has_basis(self) -> bool:
        return self.forecaster.method != "none"

    @property
    def is_whole(self) -> bool:
        return all(map(self.holds, self.pool))

    def _growth(self, census: Callable[[Task], Census | None]) -> Growth | None:
        rate = self.forecaster.throughput
        if not rate or self.forecaster.method != "throughput" or self.forecaster.borrowed:
            return None
        own = [record for record in self.history.own if record.counts]
        dated = [
            record.added
            for record in own
            if record.added and (self.is_whole or self.holds(record.task))
        ]
        if added := sum(day > rate.since for day in dated):
            return Growth(added, rate.closed)
        if dated or not (self.is_whole and len(self.pool) == 1 and (then := census(self.pool[0]))):
            return None
        closed = sum(record.closed > then.day for record in own if record.closed)
        added = len(self.work) + closed - then.open
        return Growth(added, closed) if added > 0 and closed >= pace.FEWEST_CLOSINGS else None

    def finish(self, futures: Futures, task: Task | None = None) -> Dates:
        return dates_of(
            futures.finish([self.project.ends[task]] if task else self.targets), futures.days
        )

    def deadlines(self) -> list[tuple[Task, date]]:
        """Those of the open work in scope and what it needs, soonest first."""
        ends = self.project.ends
        found = [
            (task, day) for task in ends if ends[task] in self.needed and (day := deadline_of(task))
        ]
        return sorted(found, key=lambda pair: pair[1])

    def milestones(self) -> list[Task]:
        """Those that are tagged so, or else the largest parts of the scope."""
        ends = self.project.ends
        inside = [task for task in ends if ends[task] in self.needed and self.holds(task)]
        if len(self.scope) > 1:
            return [root for root in self.scope if root.open_below or root.is_open]
        if tagged := [
            task for task in inside if task.has_tag("milestone") and task is not self.scope[0]
        ]:
            return tagged
        parts = list(self.scope)
        while len(parts) == 1:
            parts = [child for child in parts[0].children if child in ends]
        return [part for part in parts if part.open_below]

    def chance(self, futures: Futures, task: Task, day: date) -> float:
        return futures.days.chance_by(futures.finish([self.project.ends[task]]), day)

    def deciding(self, futures: Futures) -> list[tuple[int, float]]:
        """The steps that decide the finish, with how often. Among equals, the least certain comes first."""
        shares = futures.criticality(self.targets)
        often = [index for index in self.project.work if shares[index]]
        spreads = (
            self.forecaster.sizes.std(axis=1, dtype=float)
            if self.forecaster.method == "effort"
            else shares * 0
        )
        often.sort(key=lambda index: (-round(float(shares[index]), 1), -spreads[index]))
        return [(index, float(shares[index])) for index in often]


def deadline_of(task: Task) -> date | None:
    return None if task.is_closed or not (day := task.day("DEADLINE")) or task.repeats else day


def pool_of(
    forest: Forest, scope: Sequence[Task], team: Team, today: date
) -> tuple[list[Task], History]:
    """The work that shares its time with the scope: its plan, or its own part of the file if that has a history."""
    if len(scope) == 1 and not scope[0].level and len(inside := plans_in(scope[0])) == 1:
        scope = inside  # a file that holds one plan
    homes, plans = (
        list(dict.fromkeys(map(find, scope))) for find in (home_of, lambda task: task.plan)
    )
    if homes != plans:
        history = history_of(forest, homes, team, today)
        worked = {
            day
            for record in history.own
            for day in (record.closed, *(day for day, _ in record.clocks))
            if day
        }
        if len(worked) >= pace.FEWEST_DAYS or any("SHARE" in home.properties for home in homes):
            return homes, history
    return plans, history_of(forest, plans, team, today)


def stated_share(plan: Task) -> float | None:
    if not (text := plan.inherited("SHARE")):
        return None
    found = _SHARE.fullmatch(text)
    share = float(found[1]) / (100 if found[2] or float(found[1]) > 1 else 1) if found else 0
    if not 0 < share <= 1:
        raise OrgagentError(
            f"{text!r} is no SHARE of the time", "write it like 40%", plan.file.path, plan.line
        )
    return share
