"""The ways out of a large drift, each simulated: cut work, move the deadline, or add capacity."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Dates, Outlook
from orgagent.plan.task import Task

ESSENTIAL = "essential"
_SAFE = 0.8  # the chance that an option aims for
_MORE_CAPACITY = (1.1, 1.25, 1.5, 2, 3)

Choice = Literal["cut", "deadline", "capacity"]


class DriftRemedy(NamedTuple):
    choice: Choice
    goal: Task
    day: date  # by which the goal is wanted, with this option
    chance: float
    finish: Dates
    cut: list[Task] = []
    capacity: float = 1


def at_risk(outlook: Outlook, promised: Dates) -> tuple[Task, date, float] | None:
    """The last deadline that is in doubt, with its chance; in a plan with no deadline, the P80 that was forecast."""
    futures = outlook.forecaster.run(Scenario(as_listed=True))
    aims = outlook.deadlines() or [(outlook.scope[0], day) for day in [promised.p80] if day]
    chances = [(task, day, outlook.chance(futures, task, day)) for task, day in aims]
    return next((each for each in reversed(chances) if each[2] < _SAFE), None)


def options(outlook: Outlook, goal: Task, day: date) -> Iterator[DriftRemedy]:
    start = Scenario(as_listed=True)

    def tried(choice: Choice, scenario: Scenario, by: date = day) -> DriftRemedy:
        futures = outlook.forecaster.run(scenario)
        cut = [outlook.project.tasks[index] for index in sorted(scenario.without)]
        chance, finish = outlook.chance(futures, goal, by), outlook.finish(futures, goal)
        return DriftRemedy(choice, goal, by, chance, finish, cut, scenario.capacity)

    def least(choice: Choice, scenarios: list[Scenario]) -> DriftRemedy:
        """The first that is enough, or else the last."""
        enough = bisect_left(
            scenarios, True, key=lambda scenario: tried(choice, scenario).chance >= _SAFE
        )
        return tried(choice, scenarios[min(enough, len(scenarios) - 1)])

    if spare := _spare(outlook, goal):
        counts = sorted({max(len(spare) * step // 32, 1) for step in range(1, 33)})
        yield least("cut", [start._replace(without=frozenset(spare[:count])) for count in counts])
    if later := tried("deadline", start).finish.p80:
        yield tried("deadline", start, later)
    yield least("capacity", [start._replace(capacity=factor) for factor in _MORE_CAPACITY])


def _spare(outlook: Outlook, goal: Task) -> list[int]:
    """Up to half of the goal's tasks, of those that nothing waits for. The least important and the last come first."""
    steps, tasks = outlook.project.steps, outlook.project.tasks
    awaited: set[int] = set()
    for index in sorted(outlook.project.leading_to([outlook.project.ends[goal]]), reverse=True):
        for other in steps[index].after:
            if index in awaited or not (
                outlook.project.ends.get(tasks[index]) == index
                and tasks[index].contains(tasks[other])
            ):
                awaited.add(other)
    essential = {task for top in goal.file.tagged(frozenset({ESSENTIAL})) for task in top.subtree}
    inside = [
        index
        for index in outlook.project.work
        if goal.contains(tasks[index]) and tasks[index] is not goal
    ]
    spare = [
        index
        for index in inside
        if not (
            index in awaited
            or steps[index].started
            or tasks[index] in essential
            or tasks[index].is_protected
        )
        and not tasks[index].day("DEADLINE")
    ]
    return sorted(spare, key=lambda index: (steps[index].priority, -index))[: len(inside) // 2]
