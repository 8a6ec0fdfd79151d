"""Work out what a change means for the rest of the plan: for dependants, and for deadlines."""

from collections import deque
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from orgagent.api import Context, Output, SetDate, Task, finding, propose, ref
from orgagent.api.plan import DependencyGraph
from orgagent.api.text import listed
from orgagent.plan.forest import Forest
from orgagent.skills.tell.appointments import (
    first_round_in,
    is_appointment,
    round_after_skip,
    start_date_of,
)
from orgagent.text.days import Period

_MOST_NAMED = 3
_LONGEST_BREAK = 366  # days; a calendar may have no working day at all


def dependants(context: Context, tasks: Iterable[Task]) -> list[Task]:
    """Return the other open tasks that state a wait for one of these."""
    going = list(tasks)
    waiting_for = context.forest.derived(_dependants_by_task)
    found = [dependant for task in going for dependant in waiting_for.get(task, ())]
    return [task for task in dict.fromkeys(found) if task not in going]


def _dependants_by_task(forest: Forest) -> dict[Task, list[Task]]:
    found: dict[Task, list[Task]] = {}
    for task, needs in forest.derived(DependencyGraph).stated.items():
        for need in needs:
            if need.target and task.is_open:
                found.setdefault(need.target, []).append(task)
    return found


def freed_by(context: Context, task: Task) -> list[Task]:
    """Return the dependants that wait for nothing else."""
    graph = context.forest.derived(DependencyGraph)
    freed = []
    for dependant in dependants(context, [task]):
        if all(need.target is task for need in graph.unmet(dependant)):
            freed.append(dependant)
    return freed


def names(tasks: Sequence[Task]) -> str:
    """Quote the first few titles, for a reason."""
    return listed([f'"{task.name}"' for task in tasks], _MOST_NAMED, ", ")


def day_text(day: date) -> str:
    """Write a day with its weekday, by which the user sees at once whether it is the one meant."""
    return f"{day:%a %Y-%m-%d}"


def after_a_move(context: Context, moves: dict[Task, date]) -> Output:
    """Move the dependants that would now start too early, and name each missed deadline."""
    moves = dict(moves)
    pending = deque(moves)
    while pending:
        task = pending.popleft()
        day = moves[task]
        yield from _missed_deadline(task, day, "it would start")
        for dependant in dependants(context, [task]):
            if dependant in moves:
                continue
            scheduled = dependant.day("SCHEDULED")
            if scheduled and scheduled < day and not (dependant.repeats or dependant.is_protected):
                moves[dependant] = day
                pending.append(dependant)
                reason = f'to {day_text(day)}, since it waits for "{task.name}"'
                operation = SetDate(ref(dependant), "SCHEDULED", day, all_day=True)
                yield propose("schedule", dependant, reason, [operation], basis=str(day))
            else:
                yield from _missed_deadline(
                    dependant, day, f'"{task.name}", which it waits for, would start'
                )


def _missed_deadline(task: Task, day: date, what: str) -> Output:
    deadline = task.day("DEADLINE")
    if deadline and deadline < day:
        message = f"it is due on {day_text(deadline)}, and {what} on {day_text(day)}"
        yield finding("consequence", task, message)


def during_absence(context: Context, tasks: Sequence[Task], absence: Period) -> Output:
    """Move what is scheduled in an absence to the first working day after it.

    Deadlines and appointments involve other people, so they are only pointed out.
    """
    back = _working_day_after(context, absence.last)
    away = f"you are away from {day_text(absence.first)} to {day_text(absence.last)}"
    if absence.first == absence.last:
        away = f"you are away on {day_text(absence.first)}"
    moves = {}
    for task in tasks:
        deadline = task.day("DEADLINE")
        if _is_within(deadline, absence):
            assert deadline
            message = (
                f"it is due on {day_text(deadline)}, when you are away; finish it first, or move it"
            )
            yield finding("consequence", task, message)
        elif task.is_protected or not (day := first_round_in(task, absence)):
            continue
        elif task.is_open and task.repeats:
            yield from _skip_rounds(context, task, day, absence, away)
        elif is_appointment(task) or start_date_of(task) == "TIMESTAMP":
            message = f"it is on {day_text(day)}, when you are away; move it, or call it off"
            yield finding("consequence", task, message)
        else:
            moves[task] = back
            operation = SetDate(ref(task), "SCHEDULED", back, all_day=True)
            yield propose(
                "schedule", task, f"to {day_text(back)}: {away}", [operation], basis=str(back)
            )
    yield from after_a_move(context, moves)


def _skip_rounds(context: Context, task: Task, day: date, absence: Period, away: str) -> Output:
    """Have a habit go on after an absence, unless it still has a round before that."""
    resumed = round_after_skip(context, task, absence)
    if resumed is None:
        yield finding("consequence", task, f"it comes round on {day_text(day)}, when you are away")
        return
    operation = SetDate(ref(task), start_date_of(task), resumed)
    reason = f"it comes next on {day_text(resumed)}: {away}"
    yield propose("schedule", task, reason, [operation], basis=str(resumed))


def _is_within(day: date | None, period: Period) -> bool:
    return day is not None and period.first <= day <= period.last


def _working_day_after(context: Context, last: date) -> date:
    for offset in range(1, _LONGEST_BREAK):
        if context.config.calendar.is_working_day(last + timedelta(offset)):
            return last + timedelta(offset)
    return last + timedelta(1)
