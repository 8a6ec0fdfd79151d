"""The journal's tables of who holds which task, and of what was decided."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from orgagent.change.journal import Journal
from orgagent.plan.identity import Anchor
from orgagent.workspace.user_dirs import private_folder

KEPT_EVENTS = 100_000

# What was observed of an attempt; what a task became; what was done about it; and the run itself.
Observed = Literal["running", "claimed", "passed", "refuted", "attempt"]
State = Literal["done", "failed", "blocked", "cancelled", "unknown", "review"]
Decided = Literal["retry", "change", "reopened", "applied", "proposed"]
Kind = Observed | State | Decided | Literal["start", "end"]


class RunEvent(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: Kind
    time: datetime
    by: str
    file: str
    line: int
    task: str
    title: str
    text: str
    content: str = ""  # the digest of the task as it stood
    names: tuple[
        str, ...
    ] = ()  # the worker or check that ran; for a failed attempt, all of the task's workers
    signature: str = ""  # of a failed attempt's output; empty if trying the same again is pointless
    limit: int = 0  # the attempts that each worker had
    changed: dict[str, str] = {}  # the status that a repair gave to each task, by key
    tokens: int = 0
    seconds: float = 0


class Claim(msgspec.Struct, frozen=True):
    task: Anchor
    holder: str
    run: str
    resources: list[str]
    expires: float | None  # None for a claim of `work`, which lasts as long as its process
    id: int = 0


class Ledger:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    # Claims. Whoever makes one holds the journal's lock from before reading the plan.

    def claims(self) -> list[Claim]:
        rows = self._journal.query("SELECT id, claim FROM claims ORDER BY id")
        current = self._journal.identities().current
        return [
            msgspec.structs.replace(current(self._journal.decoded(claim, Claim)), id=number)
            for number, claim in rows
        ]

    def hold(self, claim: Claim) -> Claim:
        """Make a claim, or replace the one with its number."""
        stored = msgspec.json.encode(self._journal.identities().stored(claim))
        with self._journal.transaction() as db:
            row = db.execute("REPLACE INTO claims VALUES (?, ?)", (claim.id or None, stored))
        return msgspec.structs.replace(claim, id=row.lastrowid)

    def release(self, claim: Claim) -> None:
        self._journal.query("DELETE FROM claims WHERE id = ?", claim.id)

    def is_live(self, claim: Claim) -> bool:
        if claim.expires is not None:
            return time.time() < claim.expires
        return _is_locked(self._lock_file(claim.holder))

    @contextmanager
    def alive(self, holder: str) -> Iterator[int]:
        """The holder's claims stand for as long as any process has this descriptor open."""
        path = self._lock_file(holder)
        with self._journal.locked():
            for left in path.parent.glob("*.lock"):
                if not _is_locked(left):
                    left.unlink(missing_ok=True)
            lock = path.open("a")
            fcntl.flock(lock, fcntl.LOCK_EX)
        with lock:
            try:
                yield lock.fileno()
            finally:
                path.unlink(missing_ok=True)

    def _lock_file(self, holder: str) -> Path:
        return private_folder(private_folder(self._journal.path.parent) / "runs") / f"{holder}.lock"

    # Events

    def record(self, run: str, event: RunEvent) -> None:
        event = self._journal.identities().stored(event)
        values = (
            run,
            event.time.isoformat(),
            event.file,
            event.task,
            event.kind,
            msgspec.json.encode(event),
        )
        with self._journal.transaction() as db:
            row = db.execute("INSERT INTO run_events VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
            db.execute("DELETE FROM run_events WHERE id <= ? - ?", (row.lastrowid, KEPT_EVENTS))

    def history(self, file: str, task: str) -> list[RunEvent]:
        """Oldest first, as are all lists of events."""
        return self._events(
            "file = ? AND task = ?", self._journal.identities().identity_of(file), task
        )

    def done_after_failure(self, file: str, task: str) -> set[tuple[str, str]]:
        """The files and keys of the tasks that were finished since this one last failed."""
        failure = "SELECT max(id) FROM run_events WHERE file = ? AND task = ? AND kind = 'failed'"
        identities = self._journal.identities()
        rows = self._journal.query(
            f"SELECT file, task FROM run_events WHERE kind = 'done' AND id > ({failure})",
            identities.identity_of(file),
            task,
        )
        return {(identities.path_of(identity), key) for identity, key in rows}

    def runs(self, wanted: Callable[[str], bool]) -> list[str]:
        """Latest first. Runs on one plan share a name, so one that was resumed reads as one."""
        rows = self._journal.query(
            "SELECT run, file FROM run_events GROUP BY run, file ORDER BY max(id) DESC"
        )
        path_of = self._journal.identities().path_of
        pairs = self._journal.typed(rows, list[tuple[str, str]])
        return list(dict.fromkeys(run for run, file in pairs if wanted(path_of(file))))

    def events(self, run: str) -> list[RunEvent]:
        return self._events("run = ?", run)

    def check_seconds(self) -> dict[str, float]:
        """How long each check took when it last ran."""
        return {
            event.names[0]: event.seconds for event in self._events("kind IN ('passed', 'refuted')")
        }

    def forget(self, before: datetime | None, wanted: Callable[[str], bool]) -> None:
        path_of = self._journal.identities().path_of
        recorded = self._journal.texts("SELECT DISTINCT file FROM run_events")
        files = [file for file in recorded if wanted(path_of(file))]
        moment = (before or datetime.max).isoformat()
        with self._journal.transaction() as db:
            db.executemany(
                "DELETE FROM run_events WHERE file = ? AND time < ?",
                [(file, moment) for file in files],
            )

    def _events(self, where: str, *values: object) -> list[RunEvent]:
        rows = self._journal.query(
            f"SELECT event FROM run_events WHERE {where} ORDER BY id", *values
        )
        current = self._journal.identities().current
        return [current(self._journal.decoded(event, RunEvent)) for (event,) in rows]


def _is_locked(path: Path) -> bool:
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
