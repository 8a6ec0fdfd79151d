"""From Emacs: a warm answer, and what the mode adds to a keystroke."""

import os
import pty
import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.measure import EMACS, ORGAGENT, ROOT, Timing, output, row
from benchmarks.plans import write_plans

LOAD = ["-Q", "-l", ROOT / "tests/emacs/packages.el", "-l", ROOT / "benchmarks/emacs.el"]
LOAD += ["--eval", f'(setq orgagent-program "{ORGAGENT}")']


def warm(folder: Path) -> None:
    plans = write_plans(folder / "plans", 11_400, 20)  # about 10,000 of the headlines are tasks
    printed = output(
        [EMACS, "--batch", *LOAD, "--eval", f'(bench-command "{plans}" "{sys.executable}" "next")']
    )
    ours, theirs = map(Timing, map(float, printed.split()))
    row("warm `next` from Emacs, 10,000 tasks", ours, "an empty `epc:call-sync`", theirs)


def keystroke(folder: Path) -> None:
    plan, result = write_plans(folder / "plans", 10_600) / "plan-0000.org", folder / "result"
    child, terminal = pty.fork()
    if not child:
        os.environ["TERM"] = "xterm"
        os.execvp(
            EMACS,
            [EMACS, "-nw", *map(str, LOAD), "--eval", f'(bench-keystroke "{plan}" "{result}")'],
        )
    with suppress(OSError):
        while os.read(terminal, 65536):
            pass
    os.waitpid(child, 0)
    ours, theirs = map(Timing, map(float, result.read_text().split()))
    row(
        f"a keystroke with redisplay, {plan.stat().st_size / 1e6:.1f} MB buffer",
        ours,
        "plain Org",
        theirs,
    )


BENCHMARKS = warm, keystroke
