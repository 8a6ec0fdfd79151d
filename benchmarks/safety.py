"""What it costs to survive a crash, and how soon a file past a limit is refused."""

import signal
import subprocess
import time
from pathlib import Path

from benchmarks.measure import ORGAGENT, once, row
from benchmarks.plans import write_plans
from orgagent.workspace import file_checks


def recovery(folder: Path) -> None:
    plans = write_plans(folder / "plans", 10_000, 200)
    before = {path: path.read_bytes() for path in plans.iterdir()}
    with subprocess.Popen(
        [ORGAGENT, "compress", plans, "--archive", "--apply"], stdout=subprocess.DEVNULL
    ) as move:
        while len(list(plans.glob("*_archive"))) < 100 and move.poll() is None:
            time.sleep(0.005)
        move.kill()
    timing = once([ORGAGENT, "next", plans])
    if move.returncode != -signal.SIGKILL or before != {
        path: path.read_bytes() for path in plans.iterdir()
    }:
        raise RuntimeError("the change was not interrupted and rolled back")
    row(
        "`next` after a kill in the midst of archiving 200 files",
        timing,
        "`next` alone",
        once([ORGAGENT, "next", plans]),
    )


def refusal(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100, 1)
    texts = {
        "line length": "x" * (file_checks.MAX_LINE + 1),
        "headlines": "* a\n" * (file_checks.MAX_HEADLINES + 1),
    }
    for limit, text in texts.items():
        (plans / "huge.org").write_text(text)
        timing = once([ORGAGENT, "next", plans])
        row(f"`next`, passing over a file past the limit on {limit}", timing)


BENCHMARKS = recovery, refusal
