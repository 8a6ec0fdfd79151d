"""Cache, between runs, the dates that git history gives for the entries of one Org file.

This cache is called the file's ledger. For a task that has left the file it also holds a digest of
the title, to recognise the task if it comes back or turns up in an archive. The only text that it
holds is TODO keywords.
"""

from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal

import msgspec

from orgagent.plan.task import Task
from orgagent.text.digest import digest
from orgagent.workspace.user_dirs import cache_folder, private_folder

_FOLDER = "git"

EntryState = Literal["heading", "open", "closed"]
# How a task left its file. It was `cleared` if it went with so many others that it tells nothing.
Fate = Literal["deleted", "cleared", "archived", "moved"]


class Departure(msgspec.Struct, array_like=True, gc=False):
    """How a task left its file."""

    day: date | None
    fate: Fate
    title: str  # a digest
    ancestors: list[int]  # the numbers of their records, innermost first
    counts: bool  # as one task: it had none below it, and did not repeat


class EntryRecord(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """One entry, through all the versions. `GitDates` explains the dates."""

    state: EntryState
    touched: date | None = None
    keyword_since: date | None = None
    added: date | None = None
    closed: date | None = None
    postponed: tuple[date, ...] = ()
    departure: Departure | None = None
    closed_since: date | None = None


class Ledger(msgspec.Struct):
    """The records of one file. An entry's number is its index in `records`."""

    basis: str  # a digest of all, besides the commits, that the records depend on
    head: str = ""  # the commit up to which the repository was read
    blob: str = ""  # the last version that could be read
    first_day: date | None = None  # of the first version
    last_day: date | None = None  # of the last
    records: list[EntryRecord] = []
    order: list[int] = []  # the numbers of the last version's entries
    keywords: dict[str, bool] = {}  # those that old versions declared, and whether each is done


def title_digest(task: Task) -> str:
    """Identify a task outside its file, without holding its title."""
    return digest(task.name.casefold(), length=8)


def load_ledger(path: Path, basis: str) -> Ledger:
    """The cached ledger of an Org file, or an empty one if that is missing, damaged or outdated."""
    with suppress(OSError, msgspec.DecodeError):
        ledger = msgspec.json.decode(_cache_file(path).read_bytes(), type=Ledger)
        if ledger.basis == basis:
            return ledger
    return Ledger(basis)


def save_ledger(path: Path, ledger: Ledger) -> None:
    """Replace the cached ledger in one step. Without a cache it is just worked out again."""
    target = _cache_file(path)
    with suppress(OSError):
        private_folder(cache_folder())
        with NamedTemporaryFile(dir=private_folder(target.parent), delete=False) as temporary:
            temporary.write(msgspec.json.encode(ledger))
        Path(temporary.name).replace(target)


def _cache_file(path: Path) -> Path:
    return cache_folder() / _FOLDER / digest(str(path), length=32)
