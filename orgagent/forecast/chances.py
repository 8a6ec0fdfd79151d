"""The chance of meeting a deadline, which must not depend on the command or its scope.

A deadline is therefore always simulated in the same setting: with all the work of its own plan,
with the dated work of the other plans, and with no task added.
"""

from datetime import date

from orgagent.forecast.dated_work import deadline_of
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.simulation import Samples
from orgagent.plan.task import Task

_UNCHANGED = Scenario()


class Chances:
    """The chances of an outlook's tasks under one scenario."""

    def __init__(self, outlook: Outlook, scenario: Scenario = _UNCHANGED) -> None:
        self._outlook = outlook
        self._scenario = scenario._replace(as_listed=True)
        self._samples: dict[Outlook, Samples] = {}

    def of(self, task: Task, day: date) -> float:
        """Return the probability that the task is finished by the end of the day."""
        if day < self._outlook.today:
            return 0.0
        outlook, samples = self._simulation(task)
        return samples.days.chance_by(samples.finish([outlook.project.ends[task]]), day)

    def likely_day(self, task: Task) -> date | None:
        """Return the day by which the task is finished in four samples of five."""
        outlook, samples = self._simulation(task)
        return outlook.finish(samples, task).p80

    def _simulation(self, task: Task) -> tuple[Outlook, Samples]:
        outlook = self._outlook.of_own_plan(task) if deadline_of(task) else self._outlook
        if outlook not in self._samples:
            self._samples[outlook] = outlook.forecaster.run(self._scenario_in(outlook))
        return outlook, self._samples[outlook]

    def _scenario_in(self, other: Outlook) -> Scenario:
        """Restate the scenario, whose steps have other indexes in another outlook."""
        scenario = self._scenario
        if other is self._outlook:
            return scenario
        tasks = self._outlook.project.tasks
        dropped = {tasks[index] for index in scenario.without}
        dates = {tasks[index]: day for index, day in scenario.dates.items()}
        people = {tasks[index]: names for index, names in scenario.people.items()}
        ends = other.project.ends
        return scenario._replace(
            without={index for index, task in enumerate(other.project.tasks) if task in dropped},
            dates={ends[task]: dates[task] for task in dates.keys() & ends.keys()},
            people={ends[task]: people[task] for task in people.keys() & ends.keys()},
        )
