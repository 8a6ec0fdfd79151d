"""Tasks that were started, have waited or were due long ago, by the plan's own pace."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import pairwise

from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.periods import past_periods
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_DAY = re.compile(r"[\[<](\d{4}-\d\d-\d\d)")
_CLOSED_DAY = re.compile(r'(?:CLOSED:|State "DONE".{0,40}?) \[(\d{4}-\d\d-\d\d)')
_GAPS_OF_PATIENCE = 15  # usual gaps between two days on which something was finished
_FEWEST_GAPS = 4
_LEAST_PATIENCE = 30  # days
_USUAL_PATIENCE = 90  # days, where the plan has too few closings to have a pace
_GIVEN_UP_AFTER = 365  # days
# A plan lies idle once it has no date this recent. With few dates, that takes longer to tell.
_IDLE_AFTER = 120  # days
_SPARSE_IDLE_AFTER = 2 * 365
_FEWEST_DATES = 6


def find(forest: Forest, tasks: Sequence[Task], today: date, stale_days: int) -> Iterator[Doubt]:
    """Find the stale ones among some open tasks."""
    graph = forest.derived(DependencyGraph)
    periods: dict[Task, date] = {}
    for file in {task.file for task in tasks}:
        periods |= file.derived(past_periods)
    for task in tasks:
        is_undated = task.status == "open" and not task.planning
        if is_undated and task.parent not in periods:
            continue
        if task.status in ("someday", "failed") or task.repeats:
            continue
        patience = min(task.file.derived(_patience), stale_days)
        judge = _left_behind if is_undated else _judge
        doubt = judge(task, today, today - timedelta(days=patience))
        # What waits for other work is not itself what has stalled.
        if doubt and (task.status == "open" or not graph.outside(task)):
            is_minor = _stopped_with_the_plan(forest, task, today, patience)
            yield doubt._replace(is_minor=True) if is_minor else doubt


def _stopped_with_the_plan(forest: Forest, task: Task, today: date, patience: int) -> bool:
    """Whether all work ceased when this did. Then its age says nothing about the task itself."""
    idle_since = forest.derived(_idle_since, today)
    if not idle_since:
        return False
    deadline = task.day("DEADLINE")
    if deadline and (today - deadline).days <= _GIVEN_UP_AFTER:
        return False  # others may be waiting for it, whatever became of the plan
    last = _last_touched(task)
    return last is not None and (idle_since - last).days < patience


def _idle_since(forest: Forest, today: date) -> date | None:
    """The latest past day that the files name, if that was long ago."""
    latest = date.min
    count = 0
    for file in forest.files.values():
        past = [day for day in map(_day, _DAY.findall(file.text)) if day and day <= today]
        latest = max([latest, *past])
        count += len(past)
        if (today - latest).days <= _IDLE_AFTER:
            return None
    is_certain = count >= _FEWEST_DATES or (today - latest).days > _SPARSE_IDLE_AFTER
    return latest if count and is_certain else None


def _left_behind(task: Task, today: date, limit: date) -> Doubt | None:
    """Doubt a task that stayed in the list of a month or a quarter when the plan moved on."""
    assert task.parent
    end = task.file.derived(past_periods)[task.parent]
    if max(end, _last_touched(task) or end) >= limit:
        return None
    message = f"it was listed for a period that ended on {end}, {_ago(end, today)}"
    return Doubt("stale", task, message, Remedy.PARK)


def _judge(task: Task, today: date, limit: date) -> Doubt | None:
    scheduled = task.day("SCHEDULED")
    deadline = task.day("DEADLINE")
    if scheduled and scheduled >= today:
        return None
    if task.status == "waiting" and scheduled:
        message = f"it was to be chased on {scheduled}, {_ago(scheduled, today)}"
        return Doubt("stale", task, message, _for_a_wait(scheduled, today))
    due = deadline or scheduled
    if due and due >= limit:
        return None
    last = _last_touched(task)
    if not last or last >= limit:
        return None

    if task.status == "waiting":
        message = f"it has been waiting since {last}, {_ago(last, today)}"
        return Doubt("stale", task, message, _for_a_wait(last, today))
    if not due:
        if task.status != "active":
            return None
        message = f"it is {task.keyword}, but was last touched on {last}, {_ago(last, today)}"
        return Doubt("stale", task, message, Remedy.PARK)
    if task.open_below:
        return None  # a late project is overdue: its date also drives the tasks under it
    verb = "due on" if deadline else "scheduled for"
    has_lapsed = deadline and (today - last).days > _GIVEN_UP_AFTER
    remedy = Remedy.CANCEL if has_lapsed else Remedy.PARK
    return Doubt("stale", task, f"it was {verb} {due}, {_ago(due, today)}", remedy)


def _for_a_wait(since: date, today: date) -> Remedy:
    return Remedy.PARK if (today - since).days > _GIVEN_UP_AFTER else Remedy.CHASE


def _last_touched(task: Task) -> date | None:
    """The latest date in its subtree. One in the future keeps it fresh."""
    days = _DAY.findall(task.file.text, task.start, task.subtree_end)
    return _day(max(days)) if days else None


def _patience(file: PlanFile) -> int:
    """For how many days nothing may happen to a task of this file."""
    days = sorted(filter(None, map(_day, set(_CLOSED_DAY.findall(file.text)))))
    gaps = sorted((later - earlier).days for earlier, later in pairwise(days))
    if len(gaps) < _FEWEST_GAPS:
        return _USUAL_PATIENCE
    return max(_GAPS_OF_PATIENCE * gaps[len(gaps) // 2], _LEAST_PATIENCE)


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _ago(day: date, today: date) -> str:
    days = (today - day).days
    if days >= 2 * 365:
        return f"{days // 365} years ago"
    return "yesterday" if days == 1 else f"{days} days ago"
