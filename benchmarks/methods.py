"""Methods: choosing among many methods, finding a past case, and writing a large plan."""

import json
import os
import sys
from pathlib import Path

from benchmarks.measure import ORGAGENT, ORGPARSE_LOAD, output, row, side_by_side
from benchmarks.plans import write_plans

METHOD = (
    "* Way {0}\n:PROPERTIES:\n:GOAL: Service the {{part}} of model{1}\n"
    ":GUARD: grade = {2}\n:ORDERED: t\n:END:\n"
)
STEP = "** Step {0} for the {{part}}\n:PROPERTIES:\n:Effort: 1:00\n:DUE: -{0}d\n{1}:END:\n"
GOAL = "* TODO Service the pump of model1\nDEADLINE: <2099-01-01>\n:PROPERTIES:\n:GRADE: 2\n:END:\n"


def _library() -> Path:
    folder = Path(os.environ["XDG_CONFIG_HOME"]) / "orgagent" / "methods"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _decomposing(plan: Path, source: str, *paths: Path) -> list[object]:
    command = [ORGAGENT, "decompose", plan, *paths, "--task", f"{plan}:1"]
    assert source in json.loads(output([*command, "--json"]))["proposals"][0]["reason"]
    return command


def many_methods(folder: Path) -> None:
    (plan := folder / "plan.org").write_text(GOAL)
    steps = "".join(STEP.format(number, "") for number in range(8))
    for count in (8, 1000):
        (_library() / "all.org").write_text(
            "".join(METHOD.format(n, n // 4, n % 4) + steps for n in range(count))
        )
        ours, theirs = side_by_side(
            _decomposing(plan, '"Way 6"'), [sys.executable, "-c", ORGPARSE_LOAD, _library()]
        )
        row(
            f"`decompose`, choosing among {count:,} methods of 8 steps",
            ours,
            "orgparse's load of them",
            theirs,
        )


def large_method(folder: Path) -> None:
    (plan := folder / "plan.org").write_text(GOAL)
    for count in (150, 1500):
        steps = (
            STEP.format(n, f":NEEDS: f{n - 1}\n" * bool(n) + f":EFFECT: f{n}\n")
            for n in range(count)
        )
        (_library() / "one.org").write_text(
            METHOD.format(0, 1, 2).replace(":ORDERED: t\n", "") + "".join(steps)
        )
        (timing,) = side_by_side(_decomposing(plan, f"{count:,} steps"))
        row(f"`decompose`, a method of {count:,} steps ordered by their conditions", timing)


def past_cases(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, 200)
    (plan := folder / "plan.org").write_text(
        "* TODO Host the Lyon meetup\n"
        "* DONE Host the Oslo meetup\n** DONE Book a hall\n** DONE Invite\n"
    )
    ours, theirs = side_by_side(
        _decomposing(plan, "Oslo", plans), [sys.executable, "-c", ORGPARSE_LOAD, plans]
    )
    row("`decompose` by a past case, among 100,000 headlines", ours, "orgparse's load", theirs)


BENCHMARKS = many_methods, large_method, past_cases
