"""Public plans as they stood on past days, with what became of them. See `finish_dates`."""

import csv
import math
import os
import subprocess
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple, TypeVar

from orgagent.errors import Refused
from orgagent.forecast.history import History, history_of
from orgagent.forecast.project import is_wanted
from orgagent.forecast.task_history import read_records
from orgagent.git.history import whole_history
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace

T = TypeVar("T")

DATA = Path(os.environ.get("ORGAGENT_TEST_DATA", ""))
TEAM = Config().team
FEWEST_CLOSINGS = 5
MOST_MOMENTS = 12  # of each kind, in one plan
MOST_MILESTONES = 4  # at one moment
FEWEST_OPEN = 2  # tasks under a milestone


class Milestone(NamedTuple):
    task: Task
    finished: date | None


class Moment(NamedTuple):
    """The end of one day in the life of a plan."""

    project: str  # the repository, which is left out of a fit as a whole
    today: date
    is_active: bool  # the plan was changed on that day; otherwise the calendar chose it
    forest: Forest
    milestones: list[Milestone]
    record: History  # all of it, with what was still to come
    record_ends: date


def spread(items: Sequence[T], most: int) -> Sequence[T]:
    """At most so many of the items, evenly spaced."""
    if len(items) <= most:
        return items
    return [items[math.floor((step + 0.5) * len(items) / most)] for step in range(most)]


def read_plan(path: Path) -> Forest:
    return Workspace(Config()).snapshot([path]).forest


def record_of(forest: Forest) -> History:
    return History(history_of(forest, forest.roots, TEAM, date(2100, 1, 1)).everything, {})


def closings_in(record: History) -> list[date]:
    return sorted(each.closed for each in record.own if each.counts and each.closed)


def open_tasks(top: Task) -> list[Task]:
    found = [task for task in top.subtree if task.is_open and not task.tasks_below]
    return [task for task in found if all(map(is_wanted, task.lineage()))]


def milestones_in(forest: Forest) -> Sequence[Task]:
    """The headlines over open tasks, and the file. Of those over the same tasks, the innermost."""
    by_tasks = {}
    for node in forest:
        tasks = tuple(open_tasks(node))
        if len(tasks) >= FEWEST_OPEN:
            by_tasks[tasks] = node
    return spread(list(by_tasks.values()), MOST_MILESTONES)


def choose_days(changed: list[date], first: date) -> Iterator[tuple[date, bool]]:
    """Days on which the plan changed, and days a week apart, from a first day to its last."""
    active = [day for day in changed if day >= first]
    weekly = [first + timedelta(days) for days in range(3, (changed[-1] - first).days, 7)]
    for day in spread(active, MOST_MOMENTS):
        yield day, True
    for day in spread(weekly, MOST_MOMENTS):
        yield day, False


def sources(folder: str) -> list[dict[str, str]]:
    with (DATA / folder / "SOURCES.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def git(folder: Path, *arguments: object) -> str:
    command = ["git", "-C", folder, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Checkout(NamedTuple):
    """A plan after the last commit of a day."""

    forest: Forest
    numbers: dict[Task, int]  # an entry has the same in all versions
    unfinished: set[int]  # the headlines with open work
    ended: set[int]  # the tasks that have been closed or deleted, but not cleared out or moved

    def finishes(self, milestone: int, listed: set[int]) -> bool:
        return milestone in self.ended or listed <= self.ended


def check_out(folder: Path, name: str, commit: str) -> Checkout | None:
    git(folder, "checkout", "-q", commit)
    if not (folder / name).exists():
        return None
    try:
        forest = read_plan(folder / name)
    except Refused:  # it was committed with the markers of a conflict
        return None
    _ = forest.archives  # they are read now, before the next checkout replaces them
    if not (histories := whole_history(forest).version):
        return None  # no version so far is text
    (history,) = histories
    numbers = history.numbers | {forest.roots[0]: -1}
    unfinished = {number for task, number in numbers.items() if open_tasks(task)}
    ended = set()
    for number, record in enumerate(history.ledger.records):
        is_deleted = record.departure and record.departure.fate in ("deleted", "archived")
        if record.state == "closed" or is_deleted:
            ended.add(number)
    return Checkout(forest, numbers, unfinished, ended)


def finish_in(
    versions: dict[date, Checkout], today: date, known: Checkout, task: Task
) -> date | None:
    number = known.numbers[task]
    listed = {known.numbers[each] for each in open_tasks(task)}
    for day, later in versions.items():
        if day > today and number not in later.unfinished:
            return day if later.finishes(number, listed) else None
    return None


def history_moments(source: dict[str, str], scratch: Path) -> Iterator[Moment]:
    folder = scratch / source["file"].removesuffix(".bundle")
    git(scratch, "clone", "-q", DATA / "histories" / source["file"], folder)
    last_commits = {}
    day = date.min
    for line in git(folder, "log", "--reverse", "--format=%as %H").splitlines():
        written, commit = line.split()
        day = max(day, date.fromisoformat(written))
        last_commits[day] = commit
    versions = {}
    for day, commit in last_commits.items():
        if version := check_out(folder, Path(source["path"]).name, commit):
            versions[day] = version
    last_day = max(versions)
    record = record_of(versions[last_day].forest)
    counts = {day: len(closings_in(record_of(each.forest))) for day, each in versions.items()}
    known_enough = (day for day, count in counts.items() if count >= FEWEST_CLOSINGS)
    if not (first := next(known_enough, None)):
        return
    for today, is_active in choose_days(list(versions), first):
        known = versions[max(day for day in versions if day <= today)]
        milestones = []
        for task in milestones_in(known.forest):
            milestones.append(Milestone(task, finish_in(versions, today, known, task)))
        yield Moment(source["repo"], today, is_active, known.forest, milestones, record, last_day)


def wind_back(forest: Forest, today: date) -> tuple[str, list[Task]]:
    """The text of a plan and its archive on an earlier day, and the headlines that are in it."""
    file = forest.roots[0].file
    first_open = next(name for name, word in file.settings.keywords.items() if not word.done)
    texts = [file.root.text]
    kept = [file.root]
    for each in (file, *forest.archives):
        records = {record.task: record for record in each.derived(read_records, TEAM)}
        to_come = {task for task, record in records.items() if (record.added or today) > today}
        for task in each.nodes[1:]:
            if not to_come.isdisjoint(task.lineage()):
                continue
            record = records.get(task)
            text = task.text.removesuffix("\n") + "\n"
            if record and (task.is_open or (record.closed or today) > today):
                # Its dates, notes and keyword may be from later on.
                is_put_aside = task.is_open and task.status == "someday"
                keyword = task.keyword if is_put_aside else first_open
                text = f"{'*' * task.level} {keyword} {task.name}\n"
                text += f"[{record.added}]\n" if record.added else ""
            texts.append(text)
            kept.append(task)
    return "".join(texts), kept


def stamped_finish(tasks: list[Task]) -> date | None:
    """When the last of some tasks, and of those that joined them, was closed."""
    wanted = set(tasks)
    records = []
    for file in {task.file for task in tasks}:
        records += [each for each in file.derived(read_records, TEAM) if each.task in wanted]
    if any(record.task.is_open and record.counts and is_wanted(record.task) for record in records):
        return None
    return max(record.closed for record in records if record.closed and record.counts)


def corpus_moments(source: dict[str, str], scratch: Path) -> Iterator[Moment]:
    final = read_plan(DATA / "corpus" / source["file"])
    record = record_of(final)
    closings = closings_in(record)
    if len(closings) < FEWEST_CLOSINGS:
        return
    for today, is_active in choose_days(sorted(set(closings)), closings[FEWEST_CLOSINGS - 1]):
        text, kept = wind_back(final, today)
        path = scratch / "wound-back.org"
        path.write_text(text)
        forest = read_plan(path)
        milestones = []
        for task in milestones_in(forest):
            tasks = [kept[each.index] for each in task.subtree] + kept[task.index].subtree
            milestones.append(Milestone(task, stamped_finish(tasks)))
        yield Moment(source["repo"], today, is_active, forest, milestones, record, closings[-1])


def all_moments(scratch: Path) -> list[Moment]:
    """Every moment at which a plan had open tasks. A plan with a history is taken from that."""
    moments = []
    seen = set()
    for source in sources("histories"):
        moments += history_moments(source, scratch)
        seen.add((source["repo"], source["path"]))
    for source in sources("corpus"):
        # An archive is read with its plan.
        plan = (source["repo"], source["path"].removesuffix("_archive"))
        if source["kind"] != "fixture" and plan not in seen:
            moments += corpus_moments(source, scratch)
            seen.add(plan)
    return list(filter(can_be_forecast, moments))


def can_be_forecast(moment: Moment) -> bool:
    """Closings can be taken back: a deleted task returns, or a stamp is later than its commit."""
    known = [day for day in closings_in(record_of(moment.forest)) if day <= moment.today]
    return len(known) >= FEWEST_CLOSINGS and bool(open_tasks(moment.forest.roots[0]))
