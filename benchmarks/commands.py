"""The cold command line beside orgparse merely loading the files; the daemon's reaction time."""

import statistics
import sys
import time
from pathlib import Path

from benchmarks.measure import (
    EMACS,
    ORGAGENT,
    ORGPARSE_LOAD,
    Timing,
    daemon,
    once,
    row,
    side_by_side,
)
from benchmarks.plans import write_plans

MILESTONE = "* TODO Milestone {0} [/]\n** DONE First step\n** DONE Second step\n"
TODO_LIST = """(let ((org-agenda-files '("{}")) (org-agenda-inhibit-startup t) (inhibit-message t)
      (org-todo-keywords '((sequence "TODO" "NEXT" "WAITING" "|" "DONE"))))
  (org-todo-list))"""
QUESTIONS = (
    "next",
    "tree",
    "horizons",
    "why",
    "context",
    "audit",
    "drift",
    "diagnose",
    "log",
    "status",
    "skills",
)


def cold(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, 200)
    ready, audit, peer = side_by_side(
        [ORGAGENT, "next", plans],
        [ORGAGENT, "audit", plans],
        [sys.executable, "-c", ORGPARSE_LOAD, plans],
        runs=5,
    )
    row("`next`, 100,000 headlines", ready, "orgparse's load", peer)
    agenda = once([EMACS, "-Q", "--batch", "-l", "org-agenda", "--eval", TODO_LIST.format(plans)])
    row("the same", ready, "`org-todo-list`", agenda)
    row("`audit`, 100,000 headlines", audit, "orgparse's load", peer)


def small(folder: Path) -> None:
    plans = write_plans(folder / "plans", 114)  # about 100 of the headlines are tasks
    questions = ([ORGAGENT, name, plans] for name in QUESTIONS)
    *ours, peer = side_by_side(*questions, [sys.executable, "-c", "import orgparse"], runs=21)
    for name, timing in zip(QUESTIONS, ours, strict=True):
        row(f"`{name}`, 100 tasks", timing, "`import orgparse`", peer)


def milestone(folder: Path) -> None:
    for count, files in ((100, 1), (100_000, 200), (10_000, 1)):
        plans = write_plans(folder / str(count), count, files)
        plan = plans / "plan-0000.org"
        plan.write_text(plan.read_text() + "".join(map(MILESTONE.format, range(5))))
        times = []
        with daemon(plans):
            for number in range(5):
                time.sleep(0.5)
                text = plan.read_text().replace(
                    f"TODO Milestone {number}", f"DONE Milestone {number}"
                )
                start = time.perf_counter()
                plan.write_text(text)
                while f"Milestone {number} [2/2]\n#+begin_comment" not in plan.read_text():
                    if time.perf_counter() - start > 60:
                        raise TimeoutError("the daemon wrote no summary")
                    time.sleep(0.005)
                times.append(time.perf_counter() - start)
        row(
            f"save to summary, {count:,} headlines in {files} files",
            Timing(statistics.median(times)),
        )


BENCHMARKS = cold, small, milestone
