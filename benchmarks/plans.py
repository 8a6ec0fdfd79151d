"""Seeded plans of any size, with the dates, drawers, clocks and prose that real ones have."""

import random
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

VOCABULARY = (
    "review draft send call fix order plan write test clean book check update prepare budget "
    "report garden invoice meeting release server kitchen lease chapter survey backup contract "
    "slides roof permit the for with and new"
)
WORDS = VOCABULARY.split()
TAGS = ("work", "home", "errand", "phone", "@desk")
START = datetime(2026, 1, 5, 9)
KEYWORDS = "#+TODO: TODO NEXT WAITING BLOCKED | DONE FAILED CANCELLED\n"
SETBACKS = ("FAILED", "BLOCKED", "CANCELLED")
ACCENTED = ("Réunion à Zürich.", "Привет из офиса.", "会議の準備。", "Mañana, ¿quizás?")
ID_LINE = re.compile(r":ID: +(\w+)")


def words(chance: random.Random, least: int, most: int) -> str:
    """A phrase of some words."""
    return " ".join(chance.choices(WORDS, k=chance.randint(least, most))).capitalize()


def stamp(moment: datetime) -> str:
    """A timestamp without its brackets."""
    return f"{moment:%Y-%m-%d %a %H:%M}"


def headlines(count: int, seed: int = 0) -> Iterator[str]:
    """Plain entries: no dependencies, no failures, and hardly an accent."""
    chance = random.Random(seed)
    level = 0
    for number in range(count):
        level = 1 if number % 50 == 0 else chance.randint(2, min(level + 1, 4))
        keyword = (
            ""
            if level == 1
            else chance.choices(["TODO ", "DONE ", "NEXT ", "WAITING ", ""], [40, 42, 5, 3, 10])[0]
        )
        priority = f"[#{chance.choice('ABC')}] " if keyword and chance.random() < 0.1 else ""
        tags = f" :{chance.choice(TAGS)}:" if chance.random() < 0.25 else ""
        lines = [f"{'*' * level} {keyword}{priority}{words(chance, 3, 6)}{tags}"]
        moment = START + timedelta(minutes=chance.randrange(500_000))
        if keyword == "DONE ":
            lines.append(f"CLOSED: [{stamp(moment)}]")
        elif keyword and chance.random() < 0.5:
            day = moment + timedelta(days=chance.randrange(200))
            lines.append(f"{chance.choice(['SCHEDULED', 'DEADLINE'])}: <{day:%Y-%m-%d %a}>")
        if chance.random() < 0.45:
            lines += [
                ":PROPERTIES:",
                f":ID:       {chance.getrandbits(128):032x}",
                f":Effort:   {chance.randint(1, 4)}:00",
                ":END:",
            ]
        if keyword and chance.random() < 0.35:
            minutes = chance.randint(10, 200)
            began = moment - timedelta(minutes=minutes)
            clock = (
                f"CLOCK: [{stamp(began)}]--[{stamp(moment)}] => {minutes // 60:2}:{minutes % 60:02}"
            )
            lines += [":LOGBOOK:", clock, ":END:"]
        if chance.random() < 0.65:
            lines.append(
                words(chance, 12, 24) + "." + " Ask in the café." * (chance.random() < 0.02)
            )
        yield "\n".join(lines) + "\n"


def mixed_headlines(count: int, seed: int = 0) -> Iterator[str]:
    """One in 40 waits for another by ID, a few percent are set back, and most have accents."""
    chance = random.Random(seed)
    identifiers: list[str] = []
    for entry in headlines(count, seed):
        if chance.random() < 0.1:
            entry = entry.replace("* TODO ", f"* {chance.choice(SETBACKS)} ", 1)
        if found := ID_LINE.search(entry):
            # Fewer than half of the entries have a drawer.
            if identifiers and chance.random() < 1 / 18:
                blocker = f":BLOCKER:  ids({chance.choice(identifiers)})"
                entry = entry.replace(":END:", f"{blocker}\n:END:", 1)
            identifiers.append(found[1])
        if chance.random() < 0.7:
            entry += chance.choice(ACCENTED) + "\n"
        yield entry


def write_plans(folder: Path, count: int, files: int = 1) -> Path:
    """The workload of most benchmarks: so many mixed headlines, shared evenly among the files."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        text = KEYWORDS + "".join(mixed_headlines(count // files, number))
        (folder / f"plan-{number:04}.org").write_text(text, encoding="utf-8")
    return folder
