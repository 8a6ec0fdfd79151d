"""Cold commands on a folder of many small notes, as org-roam keeps them, with a few tasks."""

import random
from datetime import timedelta
from pathlib import Path

from benchmarks.measure import command_table
from benchmarks.plans import ACCENTED, START, TAGS, words

COMMANDS = ("next", "today", "audit", "week", "inbox", "compress", "restore")


def write_notes(folder: Path, count: int) -> Path:
    """So many linked notes, a file each. Half have accents, and one in 50 has tasks."""
    folder.mkdir(parents=True)
    chance = random.Random(0)
    for number in range(count):
        lines = [
            ":PROPERTIES:",
            f":ID:       note-{number}",
            ":END:",
            f"#+title: {words(chance, 2, 5)}",
            f"#+filetags: :{chance.choice(TAGS)}:",
            "",
            _paragraph(chance, count),
        ]
        for _ in range(chance.randrange(4)):
            lines += [f"* {words(chance, 2, 4)}", _paragraph(chance, count)]
        if chance.random() < 0.5:
            lines.append(chance.choice(ACCENTED))
        if number % 50 == 0:
            lines += _tasks(chance)
        text = "\n".join(lines) + "\n"
        (folder / f"note-{number:05}.org").write_text(text, encoding="utf-8")
    return folder


def _paragraph(chance: random.Random, notes: int) -> str:
    link = f"[[id:note-{chance.randrange(notes)}][{words(chance, 1, 3)}]]"
    return f"{words(chance, 20, 60)}. See {link}."


def _tasks(chance: random.Random) -> list[str]:
    lines = []
    for _ in range(chance.randint(1, 3)):
        lines.append(f"* {chance.choice(['TODO', 'TODO', 'DONE'])} {words(chance, 3, 6)}")
        if chance.random() < 0.3:
            day = START + timedelta(days=chance.randrange(500))
            lines.append(f"DEADLINE: <{day:%Y-%m-%d %a}>")
    return lines


def notes(folder: Path) -> None:
    """Each command on 20,000 notes, and the growth of its time and memory from 2,000."""
    few = write_notes(folder / "few", 2_000)
    many = write_notes(folder / "many", 20_000)
    command_table(COMMANDS, few, many)


BENCHMARKS = (notes,)
