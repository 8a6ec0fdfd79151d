"""The audit's rule `stale`: tasks that were started, have waited or were due long ago.

How long that is depends on how often tasks are closed in the file.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import chain, pairwise

from orgagent.org.timestamps import day_of
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.periods import past_periods
from orgagent.plan.forest import Forest
from orgagent.plan.git_dates import DatesOf, without_git
from orgagent.plan.task import PlanFile, Task

_DAY = re.compile(r"[\[<](\d{4}-\d\d-\d\d)")
_ANY_DAY = re.compile(r"20\d\d-\d\d-\d\d")  # in prose too
# Two patterns, since each is then found by its opening literal.
_CLOSED_DAY = re.compile(r"CLOSED: \[(\d{4}-\d\d-\d\d)")
_LOGGED_DAY = re.compile(r'State "DONE".{0,40}? \[(\d{4}-\d\d-\d\d)')
_GAPS_OF_PATIENCE = 15  # usual gaps between two days on which something was finished
_FEWEST_GAPS = 4
_LEAST_PATIENCE = 30  # days
_USUAL_PATIENCE = 90  # days, where the plan has too few closings to have a pace
_GIVEN_UP_AFTER = 365  # days
_FEWEST_FINISHED_SINCE = 5  # tasks, before one that was not touched meanwhile counts as passed over
# A plan lies idle once it shows no work this recent. With few signs, that takes longer to tell.
_IDLE_AFTER = 120  # days
_SPARSE_IDLE_AFTER = 2 * 365
_PAUSED_BY_OWNER = ("HOLD", "ONHOLD", "ON-HOLD", "PAUSED", "SUSPENDED")  # nobody is to be chased
_FEWEST_TO_CLEAR = 4  # old dates
_FEWEST_SIGNS = 6  # of past work: dates and closed tasks


def find(
    forest: Forest, tasks: Sequence[Task], today: date, stale_days: int, dates_of: DatesOf
) -> Iterator[Doubt]:
    """Find the stale ones among some open tasks."""
    doubts = list(_find_all(forest, tasks, today, stale_days, dates_of))
    files = dict.fromkeys(doubt.task.file for doubt in doubts)
    if not doubts or not _lies_idle(forest, files, today, dates_of):
        return iter(doubts)
    # Where all work has ceased, a task's age says little about it. But its date still fills the
    # agenda, and many of those are worth one decision.
    dated = {doubt.task for doubt in doubts if doubt.task.planning}
    pressing = dated
    if len(dated) < _FEWEST_TO_CLEAR:
        pressing = {task for task in dated if _has_missed_deadline(task, today)}
    return (doubt._replace(is_minor=doubt.task not in pressing) for doubt in doubts)


def _find_all(
    forest: Forest, tasks: Sequence[Task], today: date, stale_days: int, dates_of: DatesOf
) -> Iterator[Doubt]:
    graph = forest.derived(DependencyGraph)
    periods: dict[Task, date] = {}
    committed: dict[PlanFile, list[date]] = {}
    patience: dict[PlanFile, int] = {}
    for file in {task.file for task in tasks}:
        periods |= file.derived(past_periods)
        committed[file] = _committed_closings(file, dates_of)
        patience[file] = min(
            _patience(file.derived(_stamped_closings), committed[file]), stale_days
        )
    for task in tasks:
        is_undated = task.status == "open" and not task.planning
        if is_undated and task.parent not in periods:
            doubt = _passed_over(task, today, committed[task.file], dates_of)
            if doubt and not graph.outside(task):
                yield doubt
            continue
        if task.status in ("someday", "failed"):
            continue
        judge = _left_behind if is_undated else _judge
        doubt = judge(task, today, today - timedelta(days=patience[task.file]), dates_of)
        # What waits for other work is not itself what has stalled.
        if doubt and not task.repeats and (task.status == "open" or not graph.outside(task)):
            yield doubt


def _has_missed_deadline(task: Task, today: date) -> bool:
    """Whether others may still be waiting for it, whatever became of the plan."""
    deadline = task.day("DEADLINE")
    return deadline is not None and (today - deadline).days <= _GIVEN_UP_AFTER


def _lies_idle(forest: Forest, audited: Iterable[PlanFile], today: date, dates_of: DatesOf) -> bool:
    """Whether the latest day that the files name, or that changed a task, was long ago."""
    files = forest.files.values()
    stamped = (_day(found[0]) for file in files for found in _ANY_DAY.finditer(file.text))
    committed = (dates_of(task).touched for file in audited for task in file.nodes)
    days = []
    for day in chain(stamped, committed):
        if day and day <= today:
            if (today - day).days <= _IDLE_AFTER:
                return False
            days.append(day)
    if not days:
        return False
    closed = sum(file.root.tasks_below - file.root.open_below for file in files)
    is_long_ago = len(days) > 1 and (today - max(days)).days > _SPARSE_IDLE_AFTER
    return is_long_ago or len(days) + closed >= _FEWEST_SIGNS


def _passed_over(task: Task, today: date, closings: list[date], dates_of: DatesOf) -> Doubt | None:
    """Doubt a task that nobody has changed for over a year, while the plan went on without it."""
    if not closings or task.tasks_below or not dates_of(task).touched:
        return None
    last = _last_touched(task, dates_of)
    if not last or (closings[-1] - last).days <= _GIVEN_UP_AFTER:
        return None
    finished_since = len(closings) - bisect_right(closings, last)
    if finished_since < _FEWEST_FINISHED_SINCE or task.repeats:
        return None
    message = f"it has not changed since {last}, {_ago(last, today)}, while other work went on"
    return Doubt("stale", task, message, Remedy.PARK)


def _left_behind(task: Task, today: date, limit: date, dates_of: DatesOf) -> Doubt | None:
    """Doubt a task that stayed in the list of a month or a quarter when the plan moved on."""
    assert task.parent
    end = task.file.derived(past_periods)[task.parent]
    if max(end, _last_touched(task, dates_of) or end) >= limit:
        return None
    message = f"it was listed for a period that ended on {end}, {_ago(end, today)}"
    return Doubt("stale", task, message, Remedy.PARK)


def _judge(task: Task, today: date, limit: date, dates_of: DatesOf) -> Doubt | None:
    planning = task.planning
    scheduled = day_of(planning.get("SCHEDULED"))
    deadline = day_of(planning.get("DEADLINE"))
    if scheduled and scheduled >= today:
        return None
    if task.status == "waiting" and scheduled and not _has_log_entry_after(task, scheduled):
        message = f"it was to be chased on {scheduled}, {_ago(scheduled, today)}"
        return Doubt("stale", task, message, _for_a_wait(task, scheduled, today))
    due = deadline or scheduled
    if due and due >= limit:
        return None
    last = _last_touched(task, dates_of)
    if not last or last >= limit:
        return None

    if task.status == "waiting":
        message = f"it has been waiting since {last}, {_ago(last, today)}"
        return Doubt("stale", task, message, _for_a_wait(task, last, today))
    if not due:
        if task.status != "active":
            return None
        message = f"it is {task.keyword} and was last touched on {last}, {_ago(last, today)}"
        return Doubt("stale", task, message, Remedy.PARK)
    if task.open_below:
        return None  # a late project is overdue: its date also drives the tasks under it
    verb = "due on" if deadline else "scheduled for"
    has_lapsed = deadline and (today - last).days > _GIVEN_UP_AFTER
    remedy = Remedy.CANCEL if has_lapsed else Remedy.PARK
    return Doubt("stale", task, f"it was {verb} {due}, {_ago(due, today)}", remedy)


def _has_log_entry_after(task: Task, day: date) -> bool:
    """If so, the day was no date for chasing, or has been acted on."""
    return any(entry.when and entry.when.date() > day for entry in task.prose.log)


def _for_a_wait(task: Task, since: date, today: date) -> Remedy:
    is_given_up = (today - since).days > _GIVEN_UP_AFTER
    return Remedy.PARK if is_given_up or task.keyword in _PAUSED_BY_OWNER else Remedy.CHASE


def _last_touched(task: Task, dates_of: DatesOf) -> date | None:
    """The latest date in its subtree, or of a commit to that. One in the future keeps it fresh."""
    written = _DAY.findall(task.file.text, task.start, task.subtree_end)
    stated = _day(max(written)) if written else None
    days = [stated] if stated else []
    for dates in map(dates_of, task.subtree):
        if not dates.touched:
            return stated
        # Putting an old plan into git does not make it fresh.
        if not (stated and dates.is_as_imported):
            days.append(dates.touched)
    return max(days)


def _stamped_closings(file: PlanFile) -> set[date]:
    written = {*_CLOSED_DAY.findall(file.text), *_LOGGED_DAY.findall(file.text)}
    return set(filter(None, map(_day, written)))


def _committed_closings(file: PlanFile, dates_of: DatesOf) -> list[date]:
    """The day on which git saw each task close, in order."""
    if dates_of is without_git:
        return []
    return sorted(filter(None, (dates_of(task).closed for task in file.nodes if task.is_closed)))


def _patience(stamped: set[date], committed: list[date]) -> int:
    """For how many days nothing may happen to a task of a file that has these closings."""
    days = sorted(stamped if len(stamped) > _FEWEST_GAPS else set(committed))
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
