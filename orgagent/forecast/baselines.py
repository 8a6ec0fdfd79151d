"""Baselines: snapshots of a plan's open work, kept in the journal to measure drift against.

A baseline holds the inputs of a forecast, and no forecast, so it is cheap enough for every audit.
The structs are stored as arrays: the order of their fields is part of the journal's format.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal

import msgspec

from orgagent.forecast.project import project_of
from orgagent.forecast.step_facts import ProjectStep
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import ME, Team
from orgagent.text.digest import digest

Level = Literal["none", "small", "medium", "large"]  # of drift
LEVELS: tuple[Level, ...] = ("none", "small", "medium", "large")

_LOOK_BACK = timedelta(28)
_SPACING = timedelta(7)


class Work(msgspec.Struct, array_like=True):
    """A project network with none of the plan's text."""

    steps: list[ProjectStep]
    labels: list[str]  # of the steps that are work, in their order


class Baseline(msgspec.Struct, array_like=True):
    """The open work of one plan on one day."""

    day: date
    open: int  # how many tasks
    encoded: msgspec.Raw

    @property
    def work(self) -> Work:
        """Decoded on demand, since only one of a plan's baselines is compared with."""
        return msgspec.json.decode(self.encoded, type=Work)


def label(task: Task) -> str:
    """Identify a task through moves and into the archive, without holding any of its text."""
    return digest(task.name, length=8)


def baseline_of(forest: Forest, plan: Task, team: Team, today: date) -> Baseline:
    """Take a snapshot of the plan as it is now."""
    work = work_of(forest, plan, team, today)
    return Baseline(today, len(work.labels), msgspec.Raw(msgspec.json.encode(work)))


def work_of(forest: Forest, plan: Task, team: Team, today: date) -> Work:
    """Return the plan's open work, as a baseline holds it."""
    project = project_of(forest, [plan], team, today, alone=True)
    encrypted = plan.file.encrypted
    labels = []
    for index in project.work:
        task = project.tasks[index]
        labels.append(label(task))
        if task in encrypted:
            project.steps[index].people = (ME,)  # their names must not reach the journal
    return Work(project.steps, labels)


def reference(
    baselines: Sequence[Baseline], today: date, since: date | None = None
) -> Baseline | None:
    """Choose the baseline to compare with: the newest that is old enough, or else the oldest.

    Old enough is `since`, or four weeks. Against the last audit alone, a slow slip never shows.
    """
    past = [baseline for baseline in baselines if baseline.day <= today]
    for baseline in reversed(past):
        is_old_enough = baseline.day <= since if since else today - baseline.day >= _LOOK_BACK
        if is_old_enough:
            return baseline
    return past[0] if past else None


def with_baseline(baselines: Sequence[Baseline], new: Baseline) -> list[Baseline]:
    """Add a baseline, and thin out the earlier ones to the reference and one a week after it."""
    earlier = [baseline for baseline in baselines if baseline.day < new.day]
    later = [baseline for baseline in baselines if baseline.day > new.day]
    kept = []
    if first := reference(earlier, new.day):
        kept.append(first)
    for baseline in earlier:
        if baseline.day - kept[-1].day >= _SPACING:
            kept.append(baseline)
    return [*kept, new, *later]
