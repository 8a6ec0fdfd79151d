"""Plans in awkward shapes, cold, beside orgparse merely loading them."""

import os
import random
import re
import shutil
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from benchmarks.measure import ORGAGENT, growth, once, orgparse_load
from benchmarks.plans import ID_LINE, KEYWORDS, START, mixed_headlines, stamp, write_plans

COMMANDS = ("next", "today", "audit", "compress", "prune", "tidy --archive 0 --sort priority")
SIZES = (5_000, 50_000)


def one_file(folder: Path, count: int) -> None:
    write_plans(folder, count)


def tiny_files(folder: Path, count: int) -> None:
    write_plans(folder, count, count // 20)


def across_files(folder: Path, count: int) -> None:
    """Each dependency leads to a task in any of the files, which ties them all together."""
    write_plans(folder, count, count // 500)
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(folder.iterdir())}
    identifiers = ID_LINE.findall("".join(texts.values()))
    chance = random.Random(0)
    for path, text in texts.items():
        tied = re.sub(r"ids\(\w+\)", lambda _: f"ids({chance.choice(identifiers)})", text)
        path.write_text(tied, encoding="utf-8")


def deep(folder: Path, count: int) -> None:
    entries = enumerate(mixed_headlines(count))
    _write(folder, ("*" * (n % 100 + 1) + entry.lstrip("*") for n, entry in entries))


def wide(folder: Path, count: int) -> None:
    _write(folder, ["* TODO All\n", *("**" + each.lstrip("*") for each in mixed_headlines(count))])


def _write(folder: Path, entries: Iterable[str]) -> None:
    (folder / "plan.org").write_text(KEYWORDS + "".join(entries), encoding="utf-8")


def dense(folder: Path, count: int) -> None:
    """Each task waits for five earlier ones."""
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
    _write(folder, (entry + prose for entry in mixed_headlines(max(count // 100, 1))))


def one_entry(folder: Path, count: int) -> None:
    """One task, with a tenth as many clocks and appointments as the others have headlines."""
    moments = [START + timedelta(hours=hours) for hours in range(count // 10)]
    clocks = [f"CLOCK: [{stamp(each)}]--[{stamp(each)}] =>  0:00\n" for each in moments]
    visits = [f"<{stamp(each)}> at =home=\n" for each in moments]
    _write(folder, ["* TODO Practise\n:LOGBOOK:\n", *clocks, ":END:\n", *visits])


def corpus(folder: Path, count: int) -> None:
    """As many copies as make about so many headlines."""
    for copy in range(max(count // 3300, 1)):
        for path in Path(os.environ["ORGAGENT_TEST_DATA"]).glob("corpus/*.org"):
            shutil.copyfile(path, folder / f"{copy}-{path.name}")


def shapes(folder: Path) -> None:
    """Seconds at 50,000 headlines, and in brackets the growth of time and memory from 5,000."""
    writers = [one_file, tiny_files, across_files, deep, wide, dense, long_bodies, one_entry]
    if "ORGAGENT_TEST_DATA" in os.environ:
        writers.append(corpus)
    names = [f"`{command.split()[0]}`" for command in COMMANDS]
    print(f"| Shape | orgparse's load | {' | '.join(names)} |")
    for write in writers:
        small_plans, large_plans = (folder / f"{write.__name__}-{count}" for count in SIZES)
        for plans, count in zip((small_plans, large_plans), SIZES, strict=True):
            plans.mkdir()
            write(plans, count)
        cells = [
            write.__name__.replace("_", " "),
            f"{once(orgparse_load(large_plans)).seconds:.1f}",
        ]
        for command in COMMANDS:
            small = once([ORGAGENT, *command.split(), small_plans])
            large = once([ORGAGENT, *command.split(), large_plans])
            cells.append(f"{large.seconds:.1f} ({growth(small, large)})")
        print(f"| {' | '.join(cells)} |", flush=True)


BENCHMARKS = (shapes,)
