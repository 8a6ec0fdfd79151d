"""Cold commands on one person's files: a few hundred open tasks, and years of records."""

import random
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.measure import command_table
from benchmarks.plans import ACCENTED, KEYWORDS, TAGS, mixed_headlines, stamp, words

AREAS = ("work", "home", "garden", "money", "study", "travel")
NOW = datetime(2026, 7, 1, 9)  # amid the dates of the open tasks
COMMANDS = tuple(
    f"{name} --today {NOW:%Y-%m-%d}"
    for name in ("next", "today", "audit", "week", "inbox", "forecast")
)


def write_personal(folder: Path, years: int) -> Path:
    """Plans with their archives, an inbox, habits, and a journal for each year.

    Each day of the past has six archived tasks, three journal entries and five habits done.
    """
    (folder / "journal").mkdir(parents=True)
    chance = random.Random(0)
    days = [NOW - timedelta(days=ago) for ago in range(365 * years, 0, -1)]
    for seed, area in enumerate(AREAS):
        plan = folder / f"{area}.org"
        _write(plan, [KEYWORDS, *mixed_headlines(150, seed)])
        _write(folder / f"{area}.org_archive", [_archived(chance, day, plan) for day in days])
    _write(folder / "inbox.org", [_capture(chance, day) for day in days[-20:]])
    _write(folder / "habits.org", [_habit(chance, days) for _ in range(5)])
    for year in range(days[0].year, NOW.year + 1):
        of_year = [day for day in days if day.year == year]
        _write(folder / "journal" / f"{year}.org", _date_tree(chance, of_year))
    return folder


def _write(path: Path, entries: Iterable[str]) -> None:
    path.write_text("".join(entries), encoding="utf-8")


def _archived(chance: random.Random, day: datetime, plan: Path) -> str:
    keyword = "CANCELLED" if chance.random() < 0.1 else "DONE"
    hours = chance.randint(1, 4)
    began = day - timedelta(hours=hours)
    lines = [
        f"* {keyword} {words(chance, 3, 6)} :{chance.choice(TAGS)}:",
        f"CLOSED: [{stamp(day)}] SCHEDULED: <{day:%Y-%m-%d %a}>",
        ":PROPERTIES:",
        f":ID:       {chance.getrandbits(128):032x}",
        f":Effort:   {chance.randint(1, 4)}:00",
        f":ARCHIVE_TIME: {stamp(day)}",
        f":ARCHIVE_FILE: {plan}",
        f":ARCHIVE_OLPATH: {words(chance, 1, 2)}",
        f":ARCHIVE_CATEGORY: {plan.stem}",
        f":ARCHIVE_TODO: {keyword}",
        ":END:",
        ":LOGBOOK:",
        f"CLOCK: [{stamp(began)}]--[{stamp(day)}] =>  {hours}:00",
        ":END:",
        f"{words(chance, 5, 24)}. {chance.choice(ACCENTED)}",
    ]
    return "\n".join(lines) + "\n"


def _capture(chance: random.Random, day: datetime) -> str:
    return f"* TODO {words(chance, 3, 6)}\n[{stamp(day)}]\n"


def _habit(chance: random.Random, days: list[datetime]) -> str:
    lines = [
        f"* TODO {words(chance, 2, 3)}",
        f"SCHEDULED: <{NOW:%Y-%m-%d %a} .+1d>",
        ":PROPERTIES:",
        ":STYLE:    habit",
        f":LAST_REPEAT: [{stamp(days[-1])}]",
        ":END:",
        ":LOGBOOK:",
        *(f'- State "DONE"       from "TODO"       [{stamp(day)}]' for day in reversed(days)),
        ":END:",
    ]
    return "\n".join(lines) + "\n"


def _date_tree(chance: random.Random, days: list[datetime]) -> Iterator[str]:
    """A year of journal, as Org's capture files it. The first entry of each day was a meeting."""
    yield f"* {days[0]:%Y}\n"
    for day in days:
        if day.day == 1 or day == days[0]:
            yield f"** {day:%Y-%m %B}\n"
        yield f"*** {day:%Y-%m-%d %A}\n"
        for when in (f"<{stamp(day)}-10:00>", f"[{stamp(day)}]", f"[{stamp(day)}]"):
            prose = f"{words(chance, 30, 90)}. {chance.choice(ACCENTED)}"
            yield f"**** {words(chance, 2, 5)}\n{when}\n{prose}\n"


def personal(folder: Path) -> None:
    """Each command after ten years, and the growth of its time and memory from one year."""
    new = write_personal(folder / "new", years=1)
    old = write_personal(folder / "old", years=10)
    command_table(COMMANDS, new, old)


BENCHMARKS = (personal,)
