"""Simulate the remedies for a plan that has drifted far from its forecast.

The remedies are to cut work, move the deadline, or add capacity.
"""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

from orgagent.forecast.chances import Chances
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Dates, Outlook
from orgagent.forecast.project import Project
from orgagent.plan.task import Task

ESSENTIAL = "essential"
_TARGET_CHANCE = 0.8
_CAPACITY_FACTORS = (1.1, 1.25, 1.5, 2, 3)
_CUT_SIZES = 32  # how many sizes of cut are considered
_AS_LISTED = Scenario(as_listed=True)

Choice = Literal["cut", "deadline", "capacity"]


class DriftRemedy(NamedTuple):
    """One option, with its simulated outcome."""

    choice: Choice
    goal: Task
    day: date  # by which the goal is wanted, with this option
    chance: float
    finish: Dates
    cut: list[Task] = []
    capacity: float = 1


class DeadlineRisk(NamedTuple):
    """A date that a goal may well miss."""

    goal: Task
    day: date
    chance: float  # of meeting it


def at_risk(outlook: Outlook, promised: Dates) -> DeadlineRisk | None:
    """Return the last deadline that is in doubt. With no deadline, the promised P80 is one."""
    chances = Chances(outlook)
    deadlines = outlook.deadlines()
    if not deadlines and promised.p80:
        deadlines = [(outlook.scope[0], promised.p80)]
    for goal, day in reversed(deadlines):
        chance = chances.of(goal, day)
        if chance < _TARGET_CHANCE:
            return DeadlineRisk(goal, day, chance)
    return None


def options(outlook: Outlook, goal: Task, day: date) -> Iterator[DriftRemedy]:
    """Yield the smallest remedy of each kind that makes the goal likely to be on time."""
    chances = Chances(outlook)

    def simulate(choice: Choice, scenario: Scenario, by: date = day) -> DriftRemedy:
        samples = outlook.forecaster.run(scenario, traced=False)
        return DriftRemedy(
            choice=choice,
            goal=goal,
            day=by,
            chance=chances.of(goal, by, scenario),
            finish=outlook.finish(samples, goal),
            cut=[outlook.project.tasks[index] for index in sorted(scenario.without)],
            capacity=scenario.capacity,
        )

    def smallest(choice: Choice, scenarios: list[Scenario]) -> DriftRemedy:
        """Find by bisection the first that is enough, or else take the last."""

        def is_enough(scenario: Scenario) -> bool:
            return chances.of(goal, day, scenario) >= _TARGET_CHANCE

        position = bisect_left(scenarios, True, key=is_enough)
        return simulate(choice, scenarios[min(position, len(scenarios) - 1)])

    can_be_met = day >= outlook.today
    if can_be_met and (cuts := _cuts(_dispensable(outlook.project, goal))):
        yield smallest("cut", cuts)
    if later := chances.finish(goal).p80:
        yield simulate("deadline", _AS_LISTED, by=later)
    if can_be_met:
        increases = [_AS_LISTED._replace(capacity=factor) for factor in _CAPACITY_FACTORS]
        yield smallest("capacity", increases)


def _cuts(steps: list[int]) -> list[Scenario]:
    """Return scenarios that leave out more and more of the steps."""
    counts = {len(steps) * size // _CUT_SIZES for size in range(1, _CUT_SIZES + 1)}
    counts.discard(0)
    return [_AS_LISTED._replace(without=frozenset(steps[:count])) for count in sorted(counts)]


def _dispensable(project: Project, goal: Task) -> list[int]:
    """Return up to half of the goal's tasks to cut: the least important and the last first."""
    prerequisites = _prerequisites(project, goal)
    essential: set[Task] = set()
    for tagged in goal.file.tagged(frozenset({ESSENTIAL})):
        essential.update(tagged.subtree)
    total = 0
    found = []
    for index in project.work:
        task = project.tasks[index]
        if task is goal or not goal.contains(task):
            continue
        total += 1
        if index in prerequisites or project.steps[index].started:
            continue
        if not (task in essential or task.is_protected or task.day("DEADLINE")):
            found.append(index)
    found.sort(key=lambda index: (project.steps[index].priority, -index))
    return found[: total // 2]


def _prerequisites(project: Project, goal: Task) -> set[int]:
    """Return the steps that other work waits for. A group's end waiting for its parts is none."""
    found: set[int] = set()
    for index in sorted(project.leading_to([project.ends[goal]]), reverse=True):
        task = project.tasks[index]
        for predecessor in project.steps[index].after:
            is_part = project.ends.get(task) == index and task.contains(project.tasks[predecessor])
            if index in found or not is_part:
                found.add(predecessor)
    return found
