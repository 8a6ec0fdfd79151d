"""Write the last lines of a forecast, which say what was learnt from history and what assumed."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

from orgagent.forecast.experience import FEWEST_RATIOS
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.throughput import FEWEST_CLOSINGS
from orgagent.org.timestamps import format_minutes
from orgagent.text.words import counted

_BY_LENGTH = "A task that is due on a date takes its Effort, or what similar tasks took."
_PEOPLE_NAMED = 4
_MANY_UNMARKED = 10
_STALE_DAYS = 30
_WEEKS_IN_A_MONTH = 4.35
_ENOUGH_CLOSINGS = 10
_WHOLE_SHARE = 0.995  # it would be shown as 100%


def is_learnt(outlook: Outlook) -> bool:
    """Whether there is enough history for the dates to rest on it, and not on assumptions."""
    forecaster = outlook.forecaster
    if forecaster.throughput and forecaster.method == "throughput":
        return forecaster.throughput.closed >= _ENOUGH_CLOSINGS and not forecaster.uses_all_plans
    if forecaster.method != "effort":
        return False
    knows_capacity = any(capacity.days for capacity in forecaster.capacities.values())
    return knows_capacity or forecaster.ratios.count >= FEWEST_RATIOS


def basis_of(outlook: Outlook) -> list[str]:
    """Say what the dates were learnt from and what was assumed, or why there are none."""
    if not outlook.work:
        return ["No work is left.", *_headlines_not_counted(outlook)]
    if not outlook.has_basis:
        return list(_why_no_dates(outlook))
    lines = []
    if not is_learnt(outlook):
        lines.append("Too little history to be sure: take these dates as rough.")
    if outlook.forecaster.method == "effort":
        lines += _effort(outlook)
        lines += _capacity(outlook)
    elif outlook.forecaster.by_rate.isdisjoint(outlook.work):
        lines.append(f"{_BY_LENGTH} That holds for all of these.")
    else:
        lines += _throughput(outlook)
    lines += _waiting(outlook)
    lines += _other_work(outlook)
    lines += _staleness(outlook)
    return lines


def _headlines_not_counted(outlook: Outlook) -> Iterator[str]:
    """Some people mark only what is done, and leave their open work without a keyword."""
    count = 0
    for root in outlook.scope:
        for node in outlook.forest.active(root):
            if node.level and not node.children and not any(each.status for each in node.lineage()):
                count += 1
    if count >= _MANY_UNMARKED:
        yield f"That leaves out {count:,} headlines with no keyword; `task_match` can count them."


def _why_no_dates(outlook: Outlook) -> Iterator[str]:
    records = outlook.history.everything
    closed = [record.closed for record in records if record.closed and record.counts]
    dated = f"{counted(len(closed), 'closed task')} with a date"
    if closed:
        dated += f", the last {max(closed)}"
    yield f"Too little history for a date: {_estimated(outlook)}, and {dated}."
    yield (
        f"Give half of the open tasks an Effort, or close {FEWEST_CLOSINGS} tasks with "
        "`#+STARTUP: logdone` in the file or with a git commit after each."
    )


def _effort(outlook: Outlook) -> Iterator[str]:
    estimates = [outlook.project.steps[index].minutes for index in outlook.work]
    total = format_minutes(sum(filter(None, estimates)))
    guessed = "" if all(estimates) else "; the others are guessed from similar tasks"
    yield f"Effort: {_estimated(outlook)}, {total} hours in all{guessed}."
    ratios = outlook.forecaster.ratios
    if ratios.count:
        source = counted(ratios.count, "finished task")
        yield f"Work usually took {ratios.median:.2f} times its estimate ({source})."
    else:
        yield (
            "No finished task has both an Effort and a clock, "
            "so each is assumed to take half to twice its estimate."
        )


def _capacity(outlook: Outlook) -> Iterator[str]:
    assigned: list[str] = []
    for index in outlook.work:
        assigned += outlook.project.steps[index].people
    people = list(dict.fromkeys(assigned))
    for person in people[:_PEOPLE_NAMED]:
        capacity = outlook.forecaster.capacities[person]
        who = f"{person} works" if person else "You work"
        source = f"over {capacity.days} working days" if capacity.days else "from the config"
        if person in outlook.forecaster.limits and not capacity.days:
            source = "from the resource's limits"
        line = f"{who} {format_minutes(capacity.minutes)} hours a day ({source})"
        if capacity.share < _WHOLE_SHARE:
            line += f", {capacity.share:.0%} of it for this plan"
        yield f"{line}."
    if len(people) > _PEOPLE_NAMED:
        yield f"And {len(people) - _PEOPLE_NAMED:,} more people."


def _throughput(outlook: Outlook) -> Iterator[str]:
    forecaster = outlook.forecaster
    throughput = forecaster.throughput
    assert throughput
    yield f"The dates come from the rate at which tasks close, with {_estimated(outlook)}."
    weekly = throughput.per_day * len(outlook.team.calendar.working_days)
    closed = f"{counted(throughput.closed, 'task')} closed"
    if throughput.is_dormant:
        yield f"{closed} from {throughput.since} to {throughput.last}."
    else:
        yield f"{closed} since {throughput.since}, lately {_in_words(weekly)}."
    yield from _from_commits(outlook, throughput.since)
    if throughput.is_bursty:
        yield "That is no steady rate, and in such plans most milestones stay unfinished."
    if forecaster.uses_all_plans:
        share = outlook.stated_share or 1
        yield f"That is the rate of all your plans; this one is taken to get {share:.0%} of it."
    if not forecaster.by_rate.issuperset(outlook.work):
        yield _BY_LENGTH
    if growth := forecaster.growth:
        added = counted(growth.added, "task")
        yield f"{added} came while {growth.closed:,} closed, and the forecast allows for more."
    else:
        yield "No task is known to have been added meanwhile, so the dates allow for none."


def _in_words(weekly: float) -> str:
    if weekly >= 1:
        return f"{float(f'{weekly:.2g}'):,g} a week"
    monthly = round(weekly * _WEEKS_IN_A_MONTH)
    return f"about {monthly} a month" if monthly else "less than one a month"


def _from_commits(outlook: Outlook, since: date) -> Iterator[str]:
    history = outlook.history
    sources = Counter[str]()
    for record in history.everything if outlook.forecaster.uses_all_plans else history.own:
        if record.counts and record.closed and record.closed >= since:
            sources[record.source] += 1
    deleted = sources["deletion"]
    dated = sources["commit"] + deleted
    if deleted == dated > 0:
        yield f"That includes {deleted:,} that git shows deleted while open."
    elif deleted:
        yield f"Git commits show {dated:,} of them, including {deleted:,} deleted while open."
    elif dated:
        yield f"Git commits show {dated:,} of them."


def _waiting(outlook: Outlook) -> Iterator[str]:
    waiting = outlook.forecaster.waiting
    usual = f"{waiting.median:.0f} working days"
    if waiting.observed and outlook.forecaster.method == "effort":
        source = counted(waiting.observed, "wait")
        yield f"{waiting.chance:.0%} of tasks had to wait, usually {usual} ({source})."
    elif any(outlook.project.steps[index].waiting_since for index in outlook.needed):
        source = counted(waiting.observed, "past wait") if waiting.observed else "assumed"
        yield f"A task that is waiting usually does so for {usual} ({source})."


def _other_work(outlook: Outlook) -> Iterator[str]:
    count = len(outlook.forecaster.work) - len(outlook.work)
    if count:
        others = counted(count, "other open task")
        throughput = outlook.forecaster.throughput
        if outlook.forecaster.by_rate and throughput and throughput.is_bursty:
            yield f"The dates allow for work on {others} in between."
        else:
            yield f"Of {others}, those that are more urgent or begun go first."


def _staleness(outlook: Outlook) -> Iterator[str]:
    if outlook.forecaster.dormant_since:
        return  # the answer begins with it
    days = []
    for record in outlook.history.everything:
        days += record.active_days
    last = max(days, default=outlook.today)
    if (outlook.today - last).days > _STALE_DAYS:
        yield f"Nothing is recorded since {last}: the dates hold only if work goes on from today."


def _estimated(outlook: Outlook) -> str:
    count = sum(1 for index in outlook.work if outlook.project.steps[index].minutes)
    return f"{count:,} of {counted(len(outlook.work), 'open task')} estimated"
