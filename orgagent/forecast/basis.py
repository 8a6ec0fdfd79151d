"""What a forecast rests on, in words."""

from collections.abc import Iterator

from orgagent.forecast import pace
from orgagent.forecast.forecaster import FEWEST_RATIOS
from orgagent.forecast.outlook import Outlook
from orgagent.org.timestamps import format_minutes
from orgagent.text.words import counted

_PEOPLE_NAMED = 4
_STALE_DAYS = 30
_ENOUGH_CLOSINGS = 10


def is_learnt(outlook: Outlook) -> bool:
    """Whether there is enough history for the dates to rest on it, and not on assumptions."""
    forecaster = outlook.forecaster
    if forecaster.throughput and forecaster.method == "throughput":
        return forecaster.throughput.closed >= _ENOUGH_CLOSINGS and not forecaster.borrowed
    learnt = any(capacity.days for capacity in forecaster.capacities.values())
    return forecaster.method == "effort" and (learnt or forecaster.ratios.count >= FEWEST_RATIOS)


def basis_of(outlook: Outlook) -> list[str]:
    forecaster = outlook.forecaster
    if not outlook.work:
        return ["No work is left."]
    if forecaster.method == "none":
        closed = [
            record.closed
            for record in outlook.history.everything
            if record.closed and record.counts
        ]
        dated = f"{counted(len(closed), 'closed task')} with a date" + (
            f", the last {max(closed)}" if closed else ""
        )
        return [
            f"Too little history for a date: {_estimated(outlook)}, and {dated}.",
            f"Give half of the open tasks an Effort, or close {pace.FEWEST_CLOSINGS} tasks over "
            f"{pace.FEWEST_CLOSING_DAYS} days with `#+STARTUP: logdone` in the file.",
        ]
    lines = (
        [] if is_learnt(outlook) else ["Too little history to be sure: take these dates as rough."]
    )
    lines += _by_effort(outlook) if forecaster.method == "effort" else _by_throughput(outlook)
    waiting = forecaster.waiting
    if waiting.spells and forecaster.method == "effort":
        waits = counted(waiting.spells, "wait")
        lines.append(
            f"{waiting.chance:.0%} of tasks had to wait, usually {waiting.median:.0f} working days ({waits})."
        )
    elif any(outlook.project.steps[index].waiting_since for index in outlook.needed):
        source = counted(waiting.spells, "past wait") if waiting.spells else "assumed"
        lines.append(
            f"A task that is waiting usually does so for {waiting.median:.0f} working days ({source})."
        )
    if rivals := len(forecaster.work) - len(outlook.work):
        lines.append(
            f"Of the plan's {counted(rivals, 'other open task')}, those that are more urgent or begun go first."
        )
    days = (
        day
        for record in outlook.history.everything
        for day in (record.closed, *(day for day, _ in record.clocks))
    )
    if (last := max(filter(None, days), default=None)) and (
        outlook.today - last
    ).days > _STALE_DAYS:
        lines.append(
            f"Nothing is recorded since {last}: the dates hold only if work goes on from today."
        )
    return lines


def _by_effort(outlook: Outlook) -> Iterator[str]:
    forecaster, ratios = outlook.forecaster, outlook.forecaster.ratios
    steps = [outlook.project.steps[index] for index in outlook.work]
    total = format_minutes(sum(step.minutes or 0 for step in steps))
    guessed = (
        "" if all(step.minutes for step in steps) else "; the others are guessed from similar tasks"
    )
    yield f"Effort: {_estimated(outlook)}, {total} hours in all{guessed}."
    if ratios.count:
        yield f"Work usually took {ratios.median:.2f} times its estimate ({counted(ratios.count, 'finished task')})."
    else:
        yield "No finished task has both an Effort and a clock, so each is assumed to take half to twice its estimate."
    people = list(dict.fromkeys(person for step in steps for person in step.people))
    for person in people[:_PEOPLE_NAMED]:
        capacity = forecaster.capacities[person]
        source = f"over {capacity.days} working days" if capacity.days else "from the config"
        share = f", {capacity.share:.0%} of it for this plan" if capacity.share < 0.995 else ""
        who = f"{person} works" if person else "You work"
        yield f"{who} {format_minutes(capacity.minutes)} hours a day ({source}){share}."
    if len(people) > _PEOPLE_NAMED:
        yield f"And {len(people) - _PEOPLE_NAMED:,} more people."


def _by_throughput(outlook: Outlook) -> Iterator[str]:
    forecaster, rate = outlook.forecaster, outlook.forecaster.throughput
    assert rate
    weekly = rate.per_day * len(outlook.team.calendar.working_days)
    yield f"Throughput: {_estimated(outlook)}, so the dates come from the rate at which tasks close."
    yield f"{counted(rate.closed, 'task')} closed since {rate.since}, lately {float(f'{weekly:.2g}'):g} a week."
    if forecaster.borrowed:
        yield f"That is the rate of all your plans; this one is taken to get {outlook.stated_share or 1:.0%} of it."
    if growth := forecaster.growth:
        yield f"{counted(growth.added, 'task')} came while {growth.closed:,} closed, and the dates allow for more."
    else:
        yield "No task is known to have been added meanwhile, so the dates allow for none."


def _estimated(outlook: Outlook) -> str:
    count = sum(bool(outlook.project.steps[index].minutes) for index in outlook.work)
    return f"{count:,} of {counted(len(outlook.work), 'open task')} estimated"
