"""The cold command line beside orgparse merely loading the files; the daemon's reaction time."""

import os
import statistics
import sys
import time
from pathlib import Path

from benchmarks.measure import (
    EMACS,
    ORGAGENT,
    Timing,
    daemon,
    once,
    orgparse_load,
    row,
    side_by_side,
)
from benchmarks.plans import write_plans

MILESTONE = """* TODO Milestone {0} [/]
** DONE First step
Outcome: it took two tries.
** DONE Second step
"""
TODO_LIST = """(let ((org-agenda-files '("{}")) (org-agenda-inhibit-startup t)
      (inhibit-message t))
  (org-todo-list))"""
OPEN_LEAVES = """(let ((org-inhibit-startup t) (inhibit-message t))
  (or (org-ql-select (directory-files "{}" t "org$") '(and (todo) (not (descendants (todo))))
        :action '(org-get-heading t t))
      (error "It found no task")))"""
QUESTIONS = (
    "next",
    "today",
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
    """`next` with nothing cached, beside three other ways to read the same plans."""
    plans = write_plans(folder / "plans", 100_000, 200)
    ready, load = side_by_side([ORGAGENT, "next", plans], orgparse_load(plans))
    row("`next`, 100,000 headlines", ready, "orgparse's load", load)
    agenda = once([EMACS, "-Q", "--batch", "-l", "org-agenda", "--eval", TODO_LIST.format(plans)])
    row("the same", ready, "`org-todo-list`", agenda)
    lisp = os.environ.get("ORGAGENT_TEST_LISP")
    if lisp and Path(lisp, "org-ql.el").exists():
        query = OPEN_LEAVES.format(plans)
        select = once([EMACS, "-Q", "--batch", "-L", lisp, "-l", "org-ql", "--eval", query])
        row("the same", ready, "`org-ql-select` of the open leaf tasks", select)


def small(folder: Path) -> None:
    plans = write_plans(folder / "plans", 114)  # about 100 of the headlines are tasks
    questions = ([ORGAGENT, name, plans] for name in QUESTIONS)
    *ours, peer = side_by_side(*questions, [sys.executable, "-c", "import orgparse"], runs=9)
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
                time.sleep(3)  # so that the audit of the last save has ended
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
