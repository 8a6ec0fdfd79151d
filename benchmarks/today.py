"""`today` against Org's day agenda: from a cold start, and drawn again in Emacs."""

from pathlib import Path

from benchmarks.measure import EMACS, ORGAGENT, ROOT, Timing, once, output, row
from benchmarks.plans import write_plans

LOAD = ["-Q", "--batch", "-l", ROOT / "tests/emacs/packages.el", "-l", ROOT / "benchmarks/today.el"]
LOAD += ["--eval", f'(setq orgagent-program "{ORGAGENT}")']
# The plans' dates begin in January 2026, so some hundred entries are late or coming up.
DAY = "2026-02-02"
ROUNDS = 7  # in which the two take turns, so that a busy moment slows both


def _one_round(plans: Path) -> tuple[Timing, ...]:
    cold = once([ORGAGENT, "today", plans, "--today", DAY])
    printed = output([EMACS, *LOAD, "--eval", f'(bench-agenda "{plans}" "{DAY}")'])
    agenda, redo = map(Timing, map(float, printed.split()))
    again = Timing(float(output([EMACS, *LOAD, "--eval", f'(bench-today "{plans}" "{DAY}")'])))
    return cold, agenda, redo, again


def today(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, 200)
    rounds = [_one_round(plans) for _ in range(ROUNDS)]
    cold, agenda, redo, again = (sorted(each)[ROUNDS // 2] for each in zip(*rounds, strict=True))
    row("cold `today`, 100,000 headlines", cold, "`org-agenda-list`", agenda)
    row("`today` drawn again in Emacs", again, "`org-agenda-redo`", redo)


BENCHMARKS = (today,)
