"""How often `inbox` finds a task's own parent in public plans, and how long it takes.

`python -m benchmarks.filing FOLDER...` fits the weights of `orgagent.filing.signals` to the plans
in those folders, which must not be the ones that are measured.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measure import ORGAGENT, ORGPARSE_LOAD, row, side_by_side
from benchmarks.mixed import write_mixed_plans
from benchmarks.plans import headlines
from orgagent.filing.places import PlaceFinder
from orgagent.filing.signals import WEIGHTS
from orgagent.org.settings import Defaults, Settings
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task, Vocabulary

FEWEST_TASKS = 20
FEWEST_PARENTS = 4
TEST_FIXTURE = re.compile(r"test_fixtures|tests\.org")
MOST_TASKS_COUNTED = 50  # of one plan, so that a large one does not decide the weights
PENALTY = 1.0  # on the squares of the weights
# What the capture keeps of the task.
FORMS = {
    "the whole entry": lambda task: task.text.lstrip("*"),
    "title and text, as a TODO": lambda task: "\n".join(
        [f" TODO {task.title}", *task.prose.paragraphs]
    ),
    "the title alone, as a TODO": lambda task: f" TODO {task.title}",
}


class Trial(NamedTuple):
    """A plan with one task moved to an inbox."""

    form: str
    finder: PlaceFinder
    capture: Task
    parent: Task


class Case(NamedTuple):
    """A trial as the fit sees it."""

    table: np.ndarray  # a row of signals for each place
    right: int  # the parent's row
    weight: float


def parsed(name: str, text: str, keywords: tuple[str, ...] = ()) -> PlanFile:
    settings = Settings(text, Defaults(keywords), lambda _: [])
    return PlanFile(Path(name), text, settings, Vocabulary())


def leaf_tasks(plan: PlanFile) -> list[Task]:
    return [
        task for task in plan.active if task.status and task.parent.level and not task.tasks_below
    ]


def plans_in(folders: Iterable[Path]) -> list[PlanFile]:
    """The plans that have enough structure to choose from."""
    plans = []
    for folder in folders:
        for path in sorted(folder.glob("*.org")):
            plan = parsed("plan.org", path.read_text(errors="replace"))
            tasks = leaf_tasks(plan)
            parents = {task.parent for task in tasks}
            is_large_enough = len(tasks) >= FEWEST_TASKS and len(parents) >= FEWEST_PARENTS
            if is_large_enough and not TEST_FIXTURE.search(path.name):
                plans.append(plan)
    return plans


def trials(plan: PlanFile) -> Iterator[Trial]:
    """Take each task out of a plan in turn, and capture it in each form."""
    for task in leaf_tasks(plan):
        rest = plan.with_text(plan.text[: task.start] + plan.text[task.subtree_end :])
        finder = PlaceFinder(Forest([rest], lambda *_: parsed("archive", "")), [])
        for form, entry_of in FORMS.items():
            inbox = parsed("inbox.org", f"*{entry_of(task)}\n", plan.settings.sequences)
            yield Trial(form, finder, inbox.nodes[1], rest.nodes[task.parent.index])


def filing(_: Path) -> None:
    """The weights were fitted on other plans than these."""
    if "ORGAGENT_TEST_DATA" not in os.environ:
        return
    plans = plans_in([Path(os.environ["ORGAGENT_TEST_DATA"]) / "corpus"])
    first, among_three, total = Counter(), Counter(), Counter()
    for plan in plans:
        for form, finder, capture, parent in trials(plan):
            places = [each.place for each in finder.suggest(capture, 3)]
            first[form] += places[:1] == [parent]
            among_three[form] += parent in places
            total[form] += 1
    for form, count in total.items():
        figures = f"{first[form] / count:.1%} first, {among_three[form] / count:.1%} within three"
        row(f"`inbox`, {count} tasks of {len(plans)} plans, {form}", figures)


def write_captures(plans: Path, count: int) -> None:
    """An inbox whose captures are worded like the plans' tasks, so that each has many matches."""
    titles = (parsed("", entry).nodes[1].name for entry in headlines(count, seed=-1))
    (plans / "inbox.org").write_text("".join(f"* TODO {title}\n" for title in titles))


def inbox_speed(folder: Path) -> None:
    """`inbox` and `week` on mixed plans, and the growth of their time from a tenth of the plans."""
    small = write_mixed_plans(folder / "small", 10_000)
    large = write_mixed_plans(folder / "large", 100_000)
    for command, count in (("inbox", 20), ("inbox", 200), ("week", 20)):
        write_captures(small, count)
        write_captures(large, count)
        tenth, ours, peer = side_by_side(
            [ORGAGENT, command, small],
            [ORGAGENT, command, large],
            [sys.executable, "-c", ORGPARSE_LOAD, large],
        )
        work = f"`{command}`, {count} captures and 100,000 mixed headlines"
        row(f"{work} ({ours.seconds / tenth.seconds:.0f} times 10,000)", ours, "orgparse", peer)


def fit(plans: list[PlanFile]) -> dict[str, float]:
    """Fit a conditional logit by Newton's method, with short steps."""
    cases = [case for plan in plans for case in cases_in(plan)]
    weights = np.zeros(len(WEIGHTS))
    for _ in range(15):
        gradient = PENALTY * weights
        hessian = PENALTY * np.eye(len(weights))
        for table, right, weight in cases:
            chances = np.exp(table @ weights)
            chances /= chances.sum()
            expected = chances @ table
            gradient += weight * (expected - table[right])
            hessian += weight * ((table.T * chances) @ table - np.outer(expected, expected))
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1, abs(step).max() / 1.5)
    return dict(zip(WEIGHTS, weights.round(2).tolist(), strict=True))


def cases_in(plan: PlanFile) -> Iterator[Case]:
    """The trials in which the parent is on the shortlist."""
    weight = min(1, MOST_TASKS_COUNTED / len(leaf_tasks(plan)))
    for _, finder, capture, parent in trials(plan):
        places, signals, _ = finder.shortlist(capture)
        listed = [finder.nodes[place] for place in places]
        if parent in listed:
            absent = np.zeros(len(listed))
            table = np.column_stack([signals.get(name, absent) for name in WEIGHTS])
            yield Case(table, listed.index(parent), weight)


BENCHMARKS = (filing, inbox_speed)

if __name__ == "__main__":
    print(fit(plans_in(map(Path, sys.argv[1:]))))
