"""Questions from Emacs about a large workspace: after an edit, beside org-ql; and all its tree."""

import os
from pathlib import Path

from benchmarks.measure import EMACS, ORGAGENT, ROOT, Timing, output, row
from benchmarks.plans import write_plans
from benchmarks.today import DAY

LOAD = ["-Q", "--batch", "-l", ROOT / "tests/emacs/packages.el", "-l", ROOT / "benchmarks/edits.el"]
LOAD += ["--eval", f'(setq orgagent-program "{ORGAGENT}" create-lockfiles nil)']


def timings(form: str, *flags: str) -> list[Timing]:
    printed = output([EMACS, *flags, *LOAD, "--eval", form])
    return [Timing(float(seconds)) for seconds in printed.split()]


def after_an_edit(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, 200)
    ours = timings(f'(bench-orgagent "{plans}" "{DAY}")')
    theirs = [None, None]
    lisp = os.environ.get("ORGAGENT_TEST_LISP")
    if lisp and Path(lisp, "org-ql.el").exists():
        theirs = timings(f'(bench-org-ql "{plans}" "{DAY}")', "-L", lisp)
    for name, timing, peer in zip(("next", "today"), ours, theirs, strict=True):
        row(f"`{name}` drawn in Emacs after an edit, 100,000 headlines", timing, "org-ql", peer)


def large_tree(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, 200)
    (shown,) = timings(f'(bench-tree "{plans}")')
    row("`tree` shown in Emacs, 100,000 headlines", shown)


BENCHMARKS = after_an_edit, large_tree
