"""Write the day plan's explanations: why a task is listed, and what to do about a deadline."""

from datetime import date, datetime

from orgagent.commands.render.today_result import AtRisk
from orgagent.forecast.task_history import waiting_since
from orgagent.org.timestamps import format_minutes
from orgagent.plan.appointments import AgendaEntry
from orgagent.plan.calendar import END_OF_DAY
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.explanation import name_of
from orgagent.plan.task import Task
from orgagent.plan.timeline import TimelinePart
from orgagent.schedule.daily import DailyPlan
from orgagent.schedule.deadline_check import Shortfall
from orgagent.text.words import counted

_WEEK = 7
_LONGEST_CHAIN = 1000  # of inherited deadlines; it ends the walk in a cycle


def day_name(day: date, today: date) -> str:
    """A day from today on, as one would say it: today, tomorrow, Thursday or 29 January."""
    ahead = (day - today).days
    if ahead < _WEEK:
        return {0: "today", 1: "tomorrow"}.get(ahead, f"{day:%A}")
    year = "" if day.year == today.year else f" {day.year}"
    return f"{day.day} {day:%B}{year}"


def _due_text(day: date, today: date) -> str:
    if day < today:
        return f"overdue by {counted((today - day).days, 'day')}"
    return f"due {day_name(day, today)}"


def entry_reason(entry: AgendaEntry, day: date, today: date) -> str:
    """What puts an entry on a day's agenda."""
    if entry.source == "deadline":
        return "due that day" if day > today else _due_text(entry.day, today)
    if entry.source == "appointment":
        if entry.last_day is None or entry.last_day == entry.day:
            return ""
        return f"day {(day - entry.day).days + 1} of {(entry.last_day - entry.day).days + 1}"
    if entry.task.status == "waiting" and (since := waiting_since(entry.task)):
        return f"waiting for {counted(max((day - since).days, 0), 'day')}"
    if entry.day < day:
        return f"scheduled {counted((day - entry.day).days, 'day')} ago"
    return "scheduled for that day" if day > today else "scheduled today"


def task_reasons(plan: DailyPlan, task: Task, has_deadline_entry: bool) -> list[str]:
    """What else makes an open task matter: a deadline that it serves, and its priority."""
    part = plan.times.part_of(task)
    reasons = []
    source = _deadline_source(part, task)
    if source in part.stated_due and not (source is task and has_deadline_entry):
        due = _due_text(part.stated_due[source].date(), plan.today)
        if source is task:
            reasons.append(due)
        elif source.contains(task):
            reasons.append(f"for {name_of(source)}, {due}")
        else:
            reasons.append(f"{name_of(source)}, {due}, waits for it")
    important = part.priority_from.get(task)
    if important and important.priority:
        cookie = f"[#{important.priority}]"
        if important is task or important is source:
            reasons.append(cookie)
        elif important.contains(task):
            reasons.append(f"part of {cookie} {name_of(important)}")
        else:
            reasons.append(f"{cookie} {name_of(important)} waits for it")
    return reasons


def _deadline_source(part: TimelinePart, task: Task) -> Task:
    for _ in range(_LONGEST_CHAIN):
        if task not in part.cause:
            break
        task = part.cause[task]
    return task


def undated_reason(plan: DailyPlan, task: Task) -> str:
    """Why a task with no date and no priority is suggested."""
    part = plan.times.part_of(task)
    if task.status == "active":
        return f"you marked it {task.keyword}"
    if source := part.planned_by.get(task):
        if source is task:
            return "carried over"
        return f"part of {name_of(source)}, which is scheduled"
    if waiters := part.waiters.get(task):
        return f"{name_of(waiters[0])} waits for it"
    return "there is time for it"


def obstacle_reason(plan: DailyPlan, task: Task) -> str | None:
    """What a task waits for, if anything."""
    for _, dependency in plan.forest.derived(DependencyGraph).obstacles(task):
        if dependency.target:
            return f"waits for {name_of(dependency.target)}"
        return "blocked"
    return None


def needs_text(minutes: int, is_guess: bool) -> str:
    """How much work is left, and whether that rests on stand-ins for estimates."""
    text = f"needs {format_minutes(minutes)}"
    return f"{text} (a guess)" if is_guess else text


def at_risk(shortfall: Shortfall, today: date) -> AtRisk:
    """A deadline that cannot be met, in words."""
    task = shortfall.task
    due = shortfall.due
    reason = _due_text(due.date(), today)
    if due.time() != END_OF_DAY:
        reason += f" at {due:%H:%M}"
    if shortfall.starts and shortfall.starts > due.date():
        reason += f", cannot be started before {day_name(shortfall.starts, today)}"
    elif shortfall.starts and shortfall.has >= shortfall.needs:
        reason += f", has too little time from {day_name(shortfall.starts, today)} on"
    else:
        reason += f", {needs_text(shortfall.needs, shortfall.is_guess)}"
        reason += f" and has {format_minutes(shortfall.has)}"
    ways_out = _ways_out(shortfall, today)
    advice = ways_out[-1]
    if len(ways_out) > 1:
        advice = f"{', '.join(ways_out[:-1])} or {advice}"
    return AtRisk(
        file=str(task.file.path),
        line=task.line,
        title=task.name,
        due=_iso(due),
        needs_minutes=shortfall.needs,
        is_guess=shortfall.is_guess,
        has_minutes=shortfall.has,
        reason=reason,
        ways_out=ways_out,
        message=f"{reason}. {advice[0].upper()}{advice[1:]}.",
    )


def _ways_out(shortfall: Shortfall, today: date) -> list[str]:
    ways = []
    if shortfall.is_guess and shortfall.has:
        ways.append("correct the guess with an Effort")
    if shortfall.starts:
        held_back = "it" if shortfall.held_back is shortfall.task else name_of(shortfall.held_back)
        ways.append(f"schedule {held_back} before {day_name(shortfall.starts, today)}")
    if shortfall.competitor and shortfall.has < shortfall.needs:
        ways.append(f"move {name_of(shortfall.competitor)}")
    if 0 < shortfall.has < shortfall.needs and not shortfall.is_guess:
        ways.append(f"cut {format_minutes(shortfall.needs - shortfall.has)} of it")
    if shortfall.possible and shortfall.possible > shortfall.due.date():
        ways.append(f"ask for {day_name(shortfall.possible, today)}")
    else:
        ways.append("ask for more time")
    return ways


def _iso(due: datetime) -> str:
    if due.time() == END_OF_DAY:
        return due.date().isoformat()
    return due.isoformat(timespec="minutes")
