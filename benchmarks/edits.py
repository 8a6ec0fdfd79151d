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
    works = [f"`{name}` drawn in Emacs after an edit" for name in ("next", "today")]
    for work, timing in zip(works, ours, strict=True):
        row(work, timing)
    lisp = os.environ.get("ORGAGENT_TEST_LISP")
    if not (lisp and Path(lisp, "org-ql.el").exists()):
        return
    for peer, sort in (("org-ql, unsorted", "nil"), ("org-ql, sorted", "'(priority deadline)")):
        theirs = timings(f'(bench-org-ql "{plans}" "{DAY}" {sort})', "-L", lisp)
        for work, timing, their_timing in zip(works, ours, theirs, strict=True):
            row(work, timing, peer, their_timing)


def large_tree(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, 200)
    (shown,) = timings(f'(bench-tree "{plans}")')
    row("`tree` shown in Emacs, 100,000 headlines", shown)


BENCHMARKS = after_an_edit, large_tree
