"""Work out the chance of meeting a deadline, which is the same whichever command asks.

A deadline is therefore always simulated in the same setting: with all the work of its own plan,
with the dated work of the other plans, and with no task added.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.history import home_of
from orgagent.forecast.outlook import Dates, Outlook
from orgagent.forecast.pool import pool_roots
from orgagent.forecast.simulation import Samples
from orgagent.plan.task import Task

_UNCHANGED = Scenario()


class Chances:
    """The chances of an outlook's tasks, under any scenario.

    Only the plan that was last asked about is kept, since each holds large arrays. To ask about
    many tasks, take them in the order of `by_plan`.
    """

    def __init__(self, outlook: Outlook) -> None:
        self._outlook = outlook
        self._pools: dict[Task, Task] = {}  # by home
        self._last_plan = outlook
        self._runs: list[tuple[Outlook, Scenario, Samples]] = []

    def of(self, task: Task, day: date, scenario: Scenario = _UNCHANGED) -> float:
        """Return the probability that the task is finished by the end of the day."""
        if day < self._outlook.today:
            return 0.0
        outlook = self._setting(task)
        samples = self._simulation(outlook, scenario)
        return samples.chance(outlook.project.ends[task], day)

    def finish(self, task: Task, scenario: Scenario = _UNCHANGED) -> Dates:
        """Return the task's dates, from the same samples as its chance."""
        outlook = self._setting(task)
        return outlook.finish(self._simulation(outlook, scenario), task)

    def by_plan(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """Yield the tasks with those of each plan together."""
        groups = defaultdict(list)
        for task in tasks:
            groups[self._pool(task)].append(task)
        for group in groups.values():
            yield from group

    def _setting(self, task: Task) -> Outlook:
        """Return the outlook of just the plan that a deadline is in, which no scope affects."""
        asked = self._outlook
        if task not in asked.project.deadlines:
            return asked
        pool = [self._pool(task)]
        if asked.pool == pool and not asked.goes_first:
            return asked
        if self._last_plan is asked or self._last_plan.scope != pool:
            self._last_plan = Outlook(
                asked.forest,
                pool,
                asked.configured_team,
                asked.today,
                put_first=False,
                now=asked.now,
            )
        if task not in self._last_plan.project.ends:
            return asked  # its plan has put it off
        return self._last_plan

    def _pool(self, task: Task) -> Task:
        asked = self._outlook
        home = home_of(task)
        if home not in self._pools:
            (self._pools[home],) = pool_roots(asked.forest, [task], asked.team, asked.today)
        return self._pools[home]

    def _simulation(self, outlook: Outlook, scenario: Scenario) -> Samples:
        """Run the scenario, unless it is one of the last two: people compare before and after."""
        for earlier_outlook, earlier_scenario, samples in self._runs:
            if earlier_outlook is outlook and earlier_scenario is scenario:
                return samples
        restated = self._restated(scenario, outlook)
        samples = outlook.forecaster.run(restated._replace(as_listed=True), traced=False)
        self._runs = [*self._runs[-1:], (outlook, scenario, samples)]
        return samples

    def _restated(self, scenario: Scenario, other: Outlook) -> Scenario:
        """Restate the scenario, whose steps have other indexes in another outlook."""
        if other is self._outlook:
            return scenario
        indexes = self._outlook.project.ends
        without = set()
        dates = {}
        people = {}
        for index, task in enumerate(other.project.tasks):
            original = indexes.get(task, -1)
            if original in scenario.without:
                without.add(index)
            if original in scenario.dates:
                dates[index] = scenario.dates[original]
            if original in scenario.people:
                people[index] = scenario.people[original]
        return scenario._replace(without=without, dates=dates, people=people)
