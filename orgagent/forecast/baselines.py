"""What the journal keeps of a plan so that it can be compared later: its open work, and the words of its goals.

A baseline holds the inputs of a forecast, and no forecast. That makes it cheap enough for every audit.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal

import msgspec

from orgagent.forecast.project import ProjectStep, project_of
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import ME, Team
from orgagent.text.digest import digest

Level = Literal["none", "small", "medium", "large"]
LEVELS: tuple[Level, ...] = ("none", "small", "medium", "large")

_LOOK_BACK = timedelta(28)
_SPACING = timedelta(7)


class Work(msgspec.Struct, array_like=True):
    steps: list[ProjectStep]
    labels: list[str]  # of the steps that are work, in their order


class Baseline(msgspec.Struct, array_like=True):
    day: date
    open: int
    encoded: msgspec.Raw  # read only for the one baseline that is compared with

    @property
    def work(self) -> Work:
        return msgspec.json.decode(self.encoded, type=Work)


def label(task: Task) -> str:
    """Follows a task through moves and into the archive, and holds none of its text."""
    return digest(task.name, length=8)


def baseline_of(forest: Forest, plan: Task, team: Team, today: date) -> Baseline:
    project = project_of(forest, [plan], team, today, alone=True)
    work, encrypted = project.work, plan.file.encrypted
    for index in work if encrypted else ():
        if project.tasks[index] in encrypted:
            project.steps[index].people = (ME,)
    labels = [label(project.tasks[index]) for index in work]
    return Baseline(today, len(work), msgspec.Raw(msgspec.json.encode(Work(project.steps, labels))))


def reference(
    baselines: Sequence[Baseline], today: date, since: date | None = None
) -> Baseline | None:
    """The newest that is four weeks old, or else the oldest. Against the last audit alone, a slow slip never shows."""
    past = [baseline for baseline in baselines if baseline.day <= today]
    old = [
        each for each in past if (each.day <= since if since else today - each.day >= _LOOK_BACK)
    ]
    return old[-1] if old else next(iter(past), None)


def with_baseline(baselines: Sequence[Baseline], new: Baseline) -> list[Baseline]:
    """The reference and one a week after it are kept, and the newest."""
    earlier = [baseline for baseline in baselines if baseline.day < new.day]
    kept = list(filter(None, [reference(earlier, new.day)]))
    for baseline in earlier:
        if baseline.day - kept[-1].day >= _SPACING:
            kept.append(baseline)
    return [*kept, new, *(baseline for baseline in baselines if baseline.day > new.day)]
