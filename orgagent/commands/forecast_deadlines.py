"""For `forecast`: list each deadline with the chance of meeting it and the likely finish dates."""

from typing import NamedTuple

from orgagent.commands.forecast_answer import goal_with_a_deadline
from orgagent.commands.render.forecast_result import ROWS_SHOWN, Deadline
from orgagent.commands.shared.base import naming
from orgagent.forecast.chances import Chances
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Dates, Outlook
from orgagent.plan.task import Task

DECIMALS = 3  # of a probability


class DeadlineForecast(NamedTuple):
    """What is forecast for one task with a deadline. One that has passed gets no dates."""

    row: Deadline
    finish: Dates | None = None
    usual_finish: Dates | None = None  # without the what-if, if there is one


def listed_deadlines(outlook: Outlook, scenario: Scenario) -> list[Task]:
    """The tasks with a deadline, soonest first."""
    ends = outlook.project.ends
    return [task for task, _ in outlook.deadlines() if ends[task] not in scenario.without]


def shown_deadlines(outlook: Outlook, listed: list[Task]) -> list[Task]:
    """The few for a short list. Those that can still be met go before those that have passed."""
    days = outlook.project.deadlines
    coming = [task for task in listed if days[task] >= outlook.today]
    passed = [task for task in listed if days[task] < outlook.today]
    shown = {*[*coming, *passed][:ROWS_SHOWN], goal_with_a_deadline(outlook)}
    return [task for task in listed if task in shown]


def forecast_deadlines(
    outlook: Outlook, scenario: Scenario, tasks: list[Task], has_what_if: bool
) -> dict[Task, DeadlineForecast]:
    """Forecast each of the tasks in the setting of its own plan. They keep their order."""
    chances = Chances(outlook)
    found = {}
    for task in chances.by_plan(tasks):
        day = outlook.project.deadlines[task]
        chance = round(chances.of(task, day, scenario), DECIMALS)
        usual = round(chances.of(task, day), DECIMALS) if has_what_if else None
        row = Deadline(*naming(task), deadline=day, chance=chance, usual_chance=usual)
        if day < outlook.today:
            found[task] = DeadlineForecast(row)
        else:
            usual_finish = chances.finish(task) if has_what_if else None
            found[task] = DeadlineForecast(row, chances.finish(task, scenario), usual_finish)
    return {task: found[task] for task in tasks}
