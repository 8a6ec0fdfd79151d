"""The command line, cold, beside orgparse merely loading the same files; and the daemon's reaction time."""

import statistics
import sys
import time
from pathlib import Path

from benchmarks.measure import ORGAGENT, ORGPARSE_LOAD, Timing, daemon, row, side_by_side
from benchmarks.plans import write_plans

MILESTONE = "* TODO Milestone {0} [/]\n** DONE First step\n** DONE Second step\n"


def cold(folder: Path) -> None:
    for count, files in ((100, 1), (10_000, 20), (100_000, 200)):
        plans = write_plans(folder / str(count), count, files)
        size = sum(path.stat().st_size for path in plans.iterdir()) / 1e6
        names = ("next", "tree", "audit", "compress", "prune")
        *ours, peer = side_by_side(
            *([ORGAGENT, name, plans] for name in names), [sys.executable, "-c", ORGPARSE_LOAD, plans]
        )
        for name, timing in zip(names, ours, strict=True):
            row(f"`{name}`, {count:,} headlines, {size:.2g} MB", timing, "orgparse's load", peer)


def milestone(folder: Path) -> None:
    for count, files in ((100, 1), (100_000, 200), (10_000, 1)):
        plans = write_plans(folder / str(count), count, files)
        plan = plans / "plan-0000.org"
        plan.write_text(plan.read_text() + "".join(map(MILESTONE.format, range(5))))
        times = []
        with daemon(plans):
            for number in range(5):
                time.sleep(0.5)
                text = plan.read_text().replace(f"TODO Milestone {number}", f"DONE Milestone {number}")
                start = time.perf_counter()
                plan.write_text(text)
                while f"Milestone {number} [2/2]\n#+begin_comment" not in plan.read_text():
                    if time.perf_counter() - start > 60:
                        raise TimeoutError("the daemon wrote no summary")
                    time.sleep(0.005)
                times.append(time.perf_counter() - start)
        row(f"save to summary, {count:,} headlines in {files} files", Timing(statistics.median(times)))


BENCHMARKS = cold, milestone
