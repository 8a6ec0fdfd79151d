"""Cold commands on plans with dependencies, failures and accents, beside orgparse's load."""

import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ORGAGENT, ORGPARSE_LOAD, once
from benchmarks.plans import headlines

KEYWORDS = "#+TODO: TODO NEXT WAITING BLOCKED | DONE FAILED CANCELLED\n"
SETBACKS = ("FAILED", "BLOCKED", "CANCELLED")
ACCENTED = ("Réunion à Zürich.", "Привет из офиса.", "会議の準備。", "Mañana, ¿quizás?")
COMMANDS = ("next", "today", "audit", "week", "inbox", "reorganize --by tag", "drift", "replan")
_ID = re.compile(r":ID: +(\w+)")


def mixed_headlines(count: int, seed: int) -> Iterator[str]:
    """One in 40 waits for another by ID, a few percent are set back, and most have accents."""
    chance = random.Random(seed)
    identifiers: list[str] = []
    for entry in headlines(count, seed):
        if chance.random() < 0.1:
            entry = entry.replace("* TODO ", f"* {chance.choice(SETBACKS)} ", 1)
        if found := _ID.search(entry):
            # Fewer than half of the entries have a drawer.
            if identifiers and chance.random() < 1 / 18:
                blocker = f":BLOCKER:  ids({chance.choice(identifiers)})"
                entry = entry.replace(":END:", f"{blocker}\n:END:", 1)
            identifiers.append(found[1])
        if chance.random() < 0.7:
            entry += chance.choice(ACCENTED) + "\n"
        yield entry


def write_mixed_plans(folder: Path, count: int) -> Path:
    """So many headlines, in files of 500."""
    folder.mkdir(parents=True)
    for number in range(count // 500):
        text = KEYWORDS + "".join(mixed_headlines(500, number))
        (folder / f"plan-{number:04}.org").write_text(text, encoding="utf-8")
    return folder


def mixed(folder: Path) -> None:
    """Each command at 100,000 headlines, and the growth of its time and memory from 10,000."""
    small_plans = write_mixed_plans(folder / "small", 10_000)
    large_plans = write_mixed_plans(folder / "large", 100_000)
    peer = once([sys.executable, "-c", ORGPARSE_LOAD, large_plans])
    print(f"| orgparse's load | {peer.seconds:.2f} s, {peer.megabytes:.0f} MB | | |")
    for command in COMMANDS:
        small = once([ORGAGENT, *command.split(), small_plans])
        large = once([ORGAGENT, *command.split(), large_plans])
        cells = [
            f"`{command}`",
            f"{large.seconds:.2f} s, {large.megabytes:.0f} MB",
            f"{peer.seconds / large.seconds:.1f}",
            f"{large.seconds / small.seconds:.0f}, {large.megabytes / small.megabytes:.0f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


BENCHMARKS = (mixed,)
