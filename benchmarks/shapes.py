"""Plans in awkward shapes, cold, beside orgparse merely loading them."""

import os
import random
import shutil
import sys
from pathlib import Path

from benchmarks.measure import ORGAGENT, ORGPARSE_LOAD, Timing, once
from benchmarks.plans import headlines, write_plans

COMMANDS = ("next", "horizons", "audit", "compress", "prune", "tidy --archive 0 --sort priority")


def one_file(folder: Path, count: int) -> None:
    write_plans(folder, count)


def tiny_files(folder: Path, count: int) -> None:
    write_plans(folder, count, count // 20)


def deep(folder: Path, count: int) -> None:
    (folder / "plan.org").write_text(
        "".join("*" * (n % 100 + 1) + e.lstrip("*") for n, e in enumerate(headlines(count)))
    )


def wide(folder: Path, count: int) -> None:
    (folder / "plan.org").write_text(
        "* TODO All\n" + "".join("**" + entry.lstrip("*") for entry in headlines(count))
    )


def dense(folder: Path, count: int) -> None:
    chance = random.Random(0)
    with (folder / "plan.org").open("w") as plan:
        for n in range(count):
            first = " ".join(f"t{chance.randrange(n)}" for _ in range(5 if n else 0))
            plan.write(f"* Part {n}\nDEADLINE: <2030-01-01>\n" * (n % 50 == 0))
            plan.write(
                f"** {'DONE' if n < count // 3 else 'TODO'} Step {n}\n:PROPERTIES:\n:ID: t{n}\n"
            )
            plan.write(f":BLOCKER: ids({first})\n:END:\n")


def long_bodies(folder: Path, count: int) -> None:
    """A hundredth of the headlines, with a hundred times the text."""
    prose = (
        "Notes on the work, which go on for some time, with a [[https://example.org][link]].\n\n"
        * 220
    )
    (folder / "plan.org").write_text(
        "".join(entry + prose for entry in headlines(max(count // 100, 1)))
    )


def corpus(folder: Path, count: int) -> None:
    """As many copies as make about so many headlines."""
    for copy in range(max(count // 3300, 1)):
        for path in Path(os.environ["ORGAGENT_TEST_DATA"]).glob("corpus/*.org"):
            shutil.copyfile(path, folder / f"{copy}-{path.name}")


def shapes(folder: Path) -> None:
    """Seconds at 100,000 headlines, and in brackets the growth of time and memory from 10,000."""
    print(
        f"| Shape | orgparse's load | {' | '.join(f'`{name.split()[0]}`' for name in COMMANDS)} |"
    )
    for shape in (one_file, tiny_files, deep, wide, dense, long_bodies, corpus)[
        : 6 + ("ORGAGENT_TEST_DATA" in os.environ)
    ]:
        timings: list[list[Timing]] = []
        for count in (10_000, 100_000):
            (plans := folder / f"{shape.__name__}-{count}").mkdir()
            shape(plans, count)
            peer = once([sys.executable, "-c", ORGPARSE_LOAD, plans])
            timings.append(
                [peer, *(once([ORGAGENT, *command.split(), plans]) for command in COMMANDS)]
            )
        cells = (
            f"{large.seconds:.1f} "
            f"({large.seconds / small.seconds:.0f}, {large.megabytes / small.megabytes:.0f})"
            for small, large in zip(*timings, strict=True)
        )
        print(f"| {shape.__name__.replace('_', ' ')} | {' | '.join(cells)} |", flush=True)


BENCHMARKS = (shapes,)
