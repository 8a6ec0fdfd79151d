"""Write the two sentences that open a forecast: its main result, and what would change that."""

from datetime import date

from orgagent.commands.render.forecast_result import Forecast
from orgagent.forecast.chances import Chances
from orgagent.forecast.closings import Closings
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.step_facts import deadline_of
from orgagent.plan.task import Task
from orgagent.skills.shared.simulations import percent
from orgagent.text.words import counted

_MORE_TIME = 1.5
_WITH_MORE_TIME = "With half as much time again"
_DECIDES = 0.5  # the share of the samples in which a task must be critical, to be named
_MOST_OF_THE_WORK = 2 / 3
_WORTH_SAYING = 0.05  # the smallest gain in a chance


def answer(outlook: Outlook, result: Forecast) -> str:
    """Say in one sentence what can be said: a count, a deadline's chance, or a date."""
    if goal := goal_with_a_deadline(outlook):
        for each in result.deadlines:
            if (each.file, each.line) == (str(goal.file.path), goal.line):
                day = f"{each.deadline:%a} {each.deadline}"
                if not _needs_all_the_work(outlook, goal):
                    day += f' for "{goal.name}"'
                chance = percent(each.chance)
                proviso = _proviso(outlook, result)
                return f"The chance of meeting the deadline of {day} is {chance}{proviso}."
    if result.closings:
        return _count(result.closings, result.open_tasks, outlook.forecaster.dormant_since)
    finish = result.finish
    if finish.p80:
        return f"{_subject(outlook, result)} will probably be done by {finish.words('p80')}."
    if finish.p50:
        return f"This has an even chance of being done by {finish.words('p50')}, but may never be."
    return "At this pace it will probably never be done."


def may_be_abandoned(outlook: Outlook) -> bool:
    """Whether the dates come from bursts of work. Such work is often never finished."""
    forecaster = outlook.forecaster
    if not forecaster.throughput or forecaster.by_rate.isdisjoint(outlook.work):
        return False
    return forecaster.throughput.is_bursty or forecaster.throughput.is_dormant


def _proviso(outlook: Outlook, result: Forecast) -> str:
    """End the sentence that gives a chance, with what the chance assumes."""
    conditions = []
    if result.if_seen_through:
        is_dormant = outlook.forecaster.dormant_since
        conditions.append("you take this up again now" if is_dormant else "you see this through")
    if result.as_listed:
        conditions.append("no task is added")
    return f", if {' and '.join(conditions)}" if conditions else ""


def _subject(outlook: Outlook, result: Forecast) -> str:
    """Begin the sentence that gives a date, with what the date assumes."""
    if last := outlook.forecaster.dormant_since:
        return f"Nothing has closed since {last}; if you take this up again now, it"
    return "If you see this through, it" if result.if_seen_through else "This"


def _count(closings: Closings, open_tasks: int, dormant_since: date | None) -> str:
    amount = counted(closings.high, "task")
    if not closings.high:
        amount = "no task"
    elif not closings.low:
        amount = f"at most {amount}"
    elif closings.low < closings.high:
        amount = f"{closings.low:,} to {amount}"
    if dormant_since:
        return (
            f"Nothing has closed since {dormant_since}, so you will probably close {amount} "
            f"by {closings.by}, with {open_tasks:,} open."
        )
    trend = ", and the list is growing" if closings.is_growing else ""
    return f"You will probably close {amount} by {closings.by}, with {open_tasks:,} open{trend}."


def what_would_change_it(
    outlook: Outlook, scenario: Scenario, deciding: list[tuple[int, float]], result: Forecast
) -> str | None:
    """Name what does most for the answer: no new tasks, more time, or else a date or a wait."""
    listed = result.as_listed or result.finish
    leads_with_a_count = result.closings and not goal_with_a_deadline(outlook)
    if listed.p80 and (leads_with_a_count or not result.finish.p80):
        condition = "no task were added"
        if outlook.forecaster.dormant_since:
            condition = "you took it up again now and added no task"
        elif result.if_seen_through:
            condition = "you saw it through and added no task"
        return f"If {condition}, it would probably be done by {listed.words('p80')}."
    if result.slowest_part:
        return f'It depends most on "{result.slowest_part}", which goes more slowly than the rest.'
    return _more_time(outlook, scenario, result) or _deciding_wait(outlook, deciding)


def goal_with_a_deadline(outlook: Outlook) -> Task | None:
    """Return the outermost task with a coming deadline that most of the scope's work is for."""
    parts = list(outlook.scope)
    while part := _main_part(outlook, parts):
        deadline = deadline_of(part)
        if deadline and deadline >= outlook.today:
            return part
        parts = [child for child in part.children if child in outlook.project.ends]
    return None


def _main_part(outlook: Outlook, parts: list[Task]) -> Task | None:
    if len(parts) == 1:
        return parts[0]
    largest = max(parts, key=lambda part: part.open_below, default=None)
    all_open = sum(root.open_below for root in outlook.scope)
    if largest and largest.open_below >= _MOST_OF_THE_WORK * all_open > 0:
        return largest
    return None


def _needs_all_the_work(outlook: Outlook, goal: Task) -> bool:
    return outlook.project.leading_to([outlook.project.ends[goal]]).issuperset(outlook.work)


def _deciding_wait(outlook: Outlook, deciding: list[tuple[int, float]]) -> str | None:
    steps = outlook.project.steps
    usual = [index for index, share in deciding if share >= _DECIDES]
    # Of several dates, the last is the one that holds back the finish.
    for index in sorted(usual, key=lambda index: steps[index].not_before or date.min, reverse=True):
        step = steps[index]
        name = outlook.project.tasks[index].name
        if step.waiting_since:
            return f'It depends most on the wait for "{name}".'
        if step.not_before and step.not_before > outlook.today:
            return f'It depends most on "{name}", which is scheduled for {step.not_before}.'
    return None


def _more_time(outlook: Outlook, scenario: Scenario, result: Forecast) -> str | None:
    faster = scenario._replace(capacity=scenario.capacity * _MORE_TIME)
    if scenario.minutes:
        faster = scenario._replace(minutes=scenario.minutes * _MORE_TIME)
    goal = goal_with_a_deadline(outlook)
    if goal and (deadline := deadline_of(goal)):
        chances = Chances(outlook)
        chance = chances.of(goal, deadline, faster)
        if chance - chances.of(goal, deadline, scenario) >= _WORTH_SAYING:
            return f"{_WITH_MORE_TIME}, it would be {percent(chance)}."
    finish = outlook.finish(outlook.forecaster.run(faster, traced=False))
    if finish.p80 and finish.words("p80") != result.finish.words("p80"):
        return f"{_WITH_MORE_TIME}, it would probably be done by {finish.words('p80')}."
    return None
