"""How often `inbox` finds a task's own parent in public plans, and how long it takes.

`python -m benchmarks.filing` fits the weights of `orgagent.filing.places` again.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measure import ORGAGENT, row, side_by_side
from benchmarks.plans import headlines, write_plans
from orgagent.filing.places import WEIGHTS, PlaceFinder
from orgagent.org.settings import Defaults, Settings
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task, Vocabulary

FEWEST_TASKS = 20
FEWEST_PARENTS = 4
PENALTY = 0.3  # on the squares of the weights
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

    finder: PlaceFinder
    capture: Task
    parent: Task


def parsed(name: str, text: str, keywords: tuple[str, ...] = ()) -> PlanFile:
    settings = Settings(text, Defaults(keywords), lambda _: [])
    return PlanFile(Path(name), text, settings, Vocabulary())


def leaf_tasks(plan: PlanFile) -> list[Task]:
    return [
        task for task in plan.active if task.status and task.parent.level and not task.tasks_below
    ]


def halves() -> dict[str, list[PlanFile]]:
    """The corpus's plans that have enough structure, dealt out in turn by name."""
    plans = []
    for path in sorted(Path(os.environ["ORGAGENT_TEST_DATA"]).glob("corpus/*.org")):
        plan = parsed("plan.org", path.read_text(errors="replace"))
        tasks = leaf_tasks(plan)
        parents = {task.parent for task in tasks}
        if (
            len(tasks) >= FEWEST_TASKS
            and len(parents) >= FEWEST_PARENTS
            and "test" not in path.name
        ):
            plans.append(plan)
    return {"tuning": plans[0::2], "held-out": plans[1::2]}


def trials(plans: list[PlanFile], form: str) -> Iterator[Trial]:
    for plan in plans:
        for task in leaf_tasks(plan):
            rest = plan.with_text(plan.text[: task.start] + plan.text[task.subtree_end :])
            inbox = parsed("inbox.org", f"*{FORMS[form](task)}\n", plan.settings.sequences)
            forest = Forest([rest, inbox], lambda *_: parsed("archive", ""))
            capture = inbox.nodes[1]
            yield Trial(PlaceFinder(forest, [capture]), capture, rest.nodes[task.parent.index])


def filing(_: Path) -> None:
    if "ORGAGENT_TEST_DATA" not in os.environ:
        return
    for half, plans in halves().items():
        for form in FORMS:
            first = among_three = total = 0
            for trial in trials(plans, form):
                places = [each.place for each in trial.finder.suggest(trial.capture, 3)]
                first += places[:1] == [trial.parent]
                among_three += trial.parent in places
                total += 1
            figures = f"{first / total:.1%} first, {among_three / total:.1%} within three"
            row(f"`inbox`, {total} tasks of {len(plans)} {half} plans, {form}", figures)


def inbox_speed(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, files=200)
    titles = (entry.split("\n")[0].lstrip("* ") for entry in headlines(20, seed=-1))
    (plans / "inbox.org").write_text("".join(f"* TODO {title.lower()}\n" for title in titles))
    inbox, week, tasks = side_by_side(
        *([ORGAGENT, name, plans] for name in ("inbox", "week", "next"))
    )
    row("`inbox`, 20 captures and 100,000 headlines", inbox, "`next`", tasks)
    row("`week`, the same", week, "`next`", tasks)


def fit() -> dict[str, float]:
    """Fit a conditional logit to the tuning half, by Newton's method with short steps."""
    cases = []
    for form in FORMS:
        for finder, capture, parent in trials(halves()["tuning"], form):
            signals = finder.signals(capture, finder.similarities(capture))
            absent = np.zeros(len(finder.nodes))
            table = np.column_stack([signals.get(name, absent) for name in WEIGHTS])
            cases.append((table, finder.nodes.index(parent)))
    weights = np.zeros(len(WEIGHTS))
    for _ in range(15):
        gradient = PENALTY * weights
        hessian = PENALTY * np.eye(len(weights))
        for table, right in cases:
            chances = np.exp(table @ weights)
            chances /= chances.sum()
            expected = chances @ table
            gradient += expected - table[right]
            hessian += (table.T * chances) @ table - np.outer(expected, expected)
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1, abs(step).max() / 1.5)
    return dict(zip(WEIGHTS, weights.round(1).tolist(), strict=True))


BENCHMARKS = (filing, inbox_speed)

if __name__ == "__main__":
    print(fit())
