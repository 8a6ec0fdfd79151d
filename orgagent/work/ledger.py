"""Record who holds which task and what happened in each run, in the journal (the database).

A claim keeps a task to one holder. An agent's claim is a lease, which expires unless renewed. A
claim of `work` lasts while a lock file is held, so it lapses with the process, even after a kill.

Files are stored by their identity in the journal, so that a renamed file keeps its records.
"""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from orgagent.change.journal import Journal
from orgagent.plan.identity import Anchor
from orgagent.plan.task import Task
from orgagent.workspace.user_dirs import private_folder

KEPT_EVENTS = 100_000

# What was observed of an attempt. "claimed" is a claim of success, "refuted" a failed check, and
# "attempt" a failed attempt.
Observed = Literal["running", "claimed", "passed", "refuted", "attempt"]
# What a task became.
State = Literal["done", "failed", "blocked", "cancelled", "unknown", "review"]
# What was done about it. "change" is a change of worker.
Decided = Literal["retry", "change", "reopened", "applied", "proposed"]
Kind = Observed | State | Decided | Literal["start", "end"]


class TaskId(NamedTuple):
    """What a task's events are filed under."""

    file: str
    key: str

    @classmethod
    def of(cls, task: Task) -> "TaskId":
        """The id of a task as it now stands in the plan."""
        return cls(str(task.file.path), task.key)


class RunEvent(msgspec.Struct, frozen=True, omit_defaults=True):
    """One thing that was observed or decided at a task. It is stored, and printed by --json."""

    kind: Kind
    time: datetime
    by: str  # the holder
    file: str
    line: int
    task: str  # its key
    title: str
    text: str
    content: str = ""  # the digest of the task as it stood
    names: tuple[str, ...] = ()  # the worker or check that ran; for "attempt", all the workers
    signature: str = ""  # of a failed attempt's output; empty if trying the same again is pointless
    limit: int = 0  # the attempts that each worker had
    changed: dict[str, str] = {}  # the status that a repair gave to each task, by key
    tokens: int = 0
    seconds: float = 0

    @property
    def task_id(self) -> TaskId:
        return TaskId(self.file, self.task)


class Claim(msgspec.Struct, frozen=True):
    """One holder's sole right to work on a task, and to use the resources that it names."""

    task: Anchor
    holder: str
    run: str
    resources: list[str]
    expires: float | None  # None for a claim of `work`, which lasts as long as its process
    id: int = 0

    @property
    def is_lease(self) -> bool:
        """Whether an outside agent holds it, and not a run of `work`."""
        return self.expires is not None


class Ledger:
    """Reads and writes the journal's tables of claims and run events.

    Lists of events are oldest first.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def claims(self) -> list[Claim]:
        """Every claim, lapsed ones included."""
        rows = self._journal.query("SELECT id, claim FROM claims ORDER BY id")
        identities = self._journal.identities()
        claims = []
        for number, stored in rows:
            claim = identities.current(self._journal.decoded(stored, Claim))
            claims.append(msgspec.structs.replace(claim, id=number))
        return claims

    def live_claims(self) -> list[Claim]:
        """The claims that have not lapsed."""
        return list(filter(self.is_live, self.claims()))

    def hold(self, claim: Claim) -> Claim:
        """Make a claim, or replace the one with its number.

        Whoever makes a new one must have held the journal's lock since before reading the plan.
        """
        claim = self.after_renames(claim)
        stored = msgspec.json.encode(self._journal.identities().stored(claim))
        with self._journal.transaction() as db:
            row = db.execute("REPLACE INTO claims VALUES (?, ?)", (claim.id or None, stored))
        return msgspec.structs.replace(claim, id=row.lastrowid)

    def after_renames(self, claim: Claim) -> Claim:
        """A claim that was read earlier, with the path that its file has now."""
        if not claim.id:
            return claim
        for current in self.claims():
            if current.id == claim.id:
                task = msgspec.structs.replace(claim.task, file=current.task.file)
                return msgspec.structs.replace(claim, task=task)
        return claim

    def release(self, claim: Claim) -> None:
        """Delete a claim, once the outcome of its attempt is recorded."""
        self._journal.query("DELETE FROM claims WHERE id = ?", claim.id)

    def is_live(self, claim: Claim) -> bool:
        """Whether the holder may still be working on the task."""
        if claim.expires is not None:
            return time.time() < claim.expires
        return _is_locked(self._lock_file(claim.holder))

    @contextmanager
    def alive(self, holder: str) -> Iterator[int]:
        """Keep a run's claims live for as long as any process has the yielded descriptor open."""
        path = self._lock_file(holder)
        with self._journal.locked():
            for leftover in path.parent.glob("*.lock"):
                if not _is_locked(leftover):
                    leftover.unlink(missing_ok=True)
            lock = path.open("a")
            fcntl.flock(lock, fcntl.LOCK_EX)
        with lock:
            try:
                yield lock.fileno()
            finally:
                path.unlink(missing_ok=True)

    def _lock_file(self, holder: str) -> Path:
        state_folder = private_folder(self._journal.path.parent)
        return private_folder(state_folder / "runs") / f"{holder}.lock"

    def record(self, run: str, event: RunEvent) -> None:
        """Append an event, and drop those that are too old to keep."""
        event = self._journal.identities().stored(event)
        encoded = msgspec.json.encode(event)
        values = (run, event.time.isoformat(), event.file, event.task, event.kind, encoded)
        with self._journal.transaction() as db:
            row = db.execute("INSERT INTO run_events VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
            db.execute("DELETE FROM run_events WHERE id <= ? - ?", (row.lastrowid, KEPT_EVENTS))

    def history(self, file: str, task: str) -> list[RunEvent]:
        """The events of one task, from all runs."""
        identity = self._journal.identities().identity_of(file)
        return self._events("file = ? AND task = ?", identity, task)

    def done_after_failure(self, task: TaskId) -> set[TaskId]:
        """The tasks that were finished since this one last failed."""
        failure = "SELECT max(id) FROM run_events WHERE file = ? AND task = ? AND kind = 'failed'"
        identities = self._journal.identities()
        rows = self._journal.query(
            f"SELECT file, task FROM run_events WHERE kind = 'done' AND id > ({failure})",
            identities.identity_of(task.file),
            task.key,
        )
        return {TaskId(identities.path_of(identity), key) for identity, key in rows}

    def runs(self, wanted: Callable[[str], bool]) -> list[str]:
        """The names of the runs that touched a wanted file, latest first.

        Runs on one plan share a name, so one that was resumed reads as one.
        """
        rows = self._journal.query(
            "SELECT run, file FROM run_events GROUP BY run, file ORDER BY max(id) DESC"
        )
        identities = self._journal.identities()
        runs = []
        for run, identity in self._journal.typed(rows, list[tuple[str, str]]):
            if wanted(identities.path_of(identity)):
                runs.append(run)
        return list(dict.fromkeys(runs))

    def events(self, run: str) -> list[RunEvent]:
        """The events of one run."""
        return self._events("run = ?", run)

    def check_seconds(self) -> dict[str, float]:
        """How long each check took when it last ran."""
        events = self._events("kind IN ('passed', 'refuted')")
        return {event.names[0]: event.seconds for event in events}

    def forget(self, before: datetime | None, wanted: Callable[[str], bool]) -> None:
        """Delete the events of the wanted files: those before a moment, or else all."""
        identities = self._journal.identities()
        recorded = self._journal.texts("SELECT DISTINCT file FROM run_events")
        moment = (before or datetime.max).isoformat()
        rows = [(file, moment) for file in recorded if wanted(identities.path_of(file))]
        with self._journal.transaction() as db:
            db.executemany("DELETE FROM run_events WHERE file = ? AND time < ?", rows)

    def _events(self, where: str, *values: object) -> list[RunEvent]:
        query = f"SELECT event FROM run_events WHERE {where} ORDER BY id"
        rows = self._journal.query(query, *values)
        identities = self._journal.identities()
        return [identities.current(self._journal.decoded(event, RunEvent)) for (event,) in rows]


def _is_locked(path: Path) -> bool:
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
