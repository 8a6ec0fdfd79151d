"""Finding the task that a sentence means, among very many."""

from pathlib import Path

from benchmarks.measure import ORGAGENT, output, row, side_by_side
from benchmarks.plans import write_plans


def telling(folder: Path) -> None:
    plans = write_plans(folder / "plans", 100_000, files=200)
    (plans / "party.org").write_text("* TODO Book the hall\n")
    tell = [ORGAGENT, "tell", "the hall is booked", plans]
    assert 'done "Book the hall"' in output(tell)
    ours, listing = side_by_side(tell, [ORGAGENT, "next", plans])
    row("`tell` by the rules, 100,000 headlines", ours, "`next`", listing)


BENCHMARKS = (telling,)
