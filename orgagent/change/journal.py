"""What changed, why and on whose word; what waits for review; and what the daemon last saw.

Entries are append-only and chained by hash. The text that undo needs is in `patches`, apart from them.
"""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from orgagent.change.patches import Patch
from orgagent.change.proposal import Proposal
from orgagent.digest import digest
from orgagent.errors import OrgagentError
from orgagent.plan.milestones import Mark
from orgagent.workspace.places import private_folder

FORMAT_VERSION = 1

Kind = Literal["apply", "undo", "redo", "take back"]

_SCHEMA = f"""
CREATE TABLE entries (id INTEGER PRIMARY KEY, kind TEXT, change INTEGER, record BLOB, hash TEXT);
CREATE INDEX entries_by_change ON entries (change);
CREATE TABLE patches (entry INTEGER, file TEXT, patch BLOB);
CREATE INDEX patches_by_entry ON patches (entry);
CREATE TABLE intents (intent BLOB);
CREATE TABLE pending (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, file TEXT, cause BLOB, proposal BLOB,
    roots BLOB);
CREATE TABLE rejections (key TEXT PRIMARY KEY);
CREATE TABLE memory (file TEXT, task TEXT, name TEXT, value TEXT, change INTEGER);
CREATE INDEX memory_by_task ON memory (file, task, name);
CREATE TABLE kept (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE seen (file TEXT PRIMARY KEY, digest TEXT, marks BLOB);
CREATE TABLE usage (day TEXT, model TEXT, calls INTEGER, tokens_in INTEGER, tokens_out INTEGER,
    PRIMARY KEY (day, model));
CREATE VIEW latest AS SELECT * FROM entries WHERE id = (SELECT max(id) FROM entries e WHERE e.change = entries.change);
PRAGMA user_version = {FORMAT_VERSION};
"""


class Cause(msgspec.Struct, frozen=True):
    """A command that was typed, or an event at a task."""

    text: str
    file: str = ""
    task: str = ""


class Item(msgspec.Struct, frozen=True):
    """What the journal keeps of one applied proposal."""

    action: str
    file: str
    line: int
    title: str
    reason: str
    skill: str
    actor: str
    model: str | None
    task: str
    key: str


class Record(msgspec.Struct, frozen=True):
    time: datetime
    cause: Cause
    items: tuple[Item, ...]
    files: tuple[str, ...]


class Intent(msgspec.Struct, frozen=True):
    """An entry whose files are about to be written. One that is found later was interrupted."""

    kind: Kind
    change: int | None  # None for a new change
    record: Record
    patches: tuple[Patch, ...]
    memories: tuple[tuple[str, str, str, str], ...] = ()  # file, task, name, value


class Entry(NamedTuple):
    id: int
    kind: Kind
    change: int
    record: Record


class Pending(NamedTuple):
    id: int
    cause: Cause
    proposal: Proposal
    roots: list[str]  # the paths that were read to make it


def _link(previous: str, kind: str, change: int, record: bytes) -> str:
    return digest(previous, kind, str(change), record.decode(errors="replace"), length=32)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "journal.sqlite"
        self._threads = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def close(self) -> None:
        with self._threads:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer of Org files, among all of this user's processes."""
        with (private_folder(self.path.parent) / "write.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._threads:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
        except (sqlite3.Error, OSError) as error:
            hint = "your Org files are intact; free some space, or move the journal away to start a new one"
            raise OrgagentError(f"cannot use the journal: {error}", hint, self.path) from None

    def _connect(self) -> sqlite3.Connection:
        private_folder(self.path.parent)
        self.path.touch(0o600)
        connection = sqlite3.connect(self.path, timeout=30, check_same_thread=False)
        connection.execute("BEGIN IMMEDIATE")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            connection.close()
            raise OrgagentError("the journal was written by a newer orgagent", "upgrade orgagent", self.path)
        for statement in _SCHEMA.split(";") if not version else ():
            connection.execute(statement)
        connection.commit()
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def query(self, sql: str, *values: object) -> list[Any]:
        with self.transaction() as db:
            return db.execute(sql, values).fetchall()

    # Changes

    def intend(self, intent: Intent | None) -> None:
        with self.transaction() as db:
            db.execute("DELETE FROM intents")
            if intent:
                db.execute("INSERT INTO intents VALUES (?)", (msgspec.msgpack.encode(intent),))

    def interrupted(self) -> Intent | None:
        rows = self.query("SELECT intent FROM intents")
        return msgspec.msgpack.decode(rows[0][0], type=Intent) if rows else None

    def append(self, intent: Intent) -> Entry:
        record = msgspec.json.encode(intent.record)
        keys = [(item.key,) for item in intent.record.items]
        with self.transaction() as db:
            db.execute("DELETE FROM intents")
            last, previous = db.execute("SELECT id, hash FROM entries ORDER BY id DESC LIMIT 1").fetchone() or (0, "")
            entry = Entry(last + 1, intent.kind, intent.change or last + 1, intent.record)
            link = _link(previous, entry.kind, entry.change, record)
            db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", (*entry[:3], record, link))
            patches = [(entry.id, patch.file, msgspec.msgpack.encode(patch)) for patch in intent.patches]
            db.executemany("INSERT INTO patches VALUES (?, ?, ?)", patches)
            db.executemany("INSERT INTO memory VALUES (?, ?, ?, ?, ?)", [(*row, entry.id) for row in intent.memories])
            db.executemany("DELETE FROM pending WHERE key = ?", keys)
            if entry.kind == "undo":
                db.executemany("INSERT OR IGNORE INTO rejections VALUES (?)", keys)
            else:
                db.executemany("DELETE FROM rejections WHERE key = ?", keys)
        return entry

    def entries(self, latest_only: bool = False) -> Iterator[Entry]:
        """Newest first. With `latest_only`, the one entry of each change that says how it stands now."""
        before = 2**62
        table = "latest" if latest_only else "entries"
        while rows := self.query(
            f"SELECT id, kind, change, record FROM {table} WHERE id < ? ORDER BY id DESC LIMIT 50", before
        ):
            for before, kind, change, record in rows:  # the last id starts the next page
                yield Entry(before, kind, change, msgspec.json.decode(record, type=Record))

    def standing(self, change: int) -> Entry | None:
        """The last thing that happened to a change."""
        rows = self.query("SELECT id, kind, record FROM entries WHERE change = ? ORDER BY id DESC LIMIT 1", change)
        return next(
            (Entry(id, kind, change, msgspec.json.decode(record, type=Record)) for id, kind, record in rows), None
        )

    def verify(self) -> int:
        """Check the chain of hashes, and count the entries."""
        previous, rows = "", self.query("SELECT id, kind, change, record, hash FROM entries ORDER BY id")
        for number, kind, change, record, link in rows:
            if link != _link(previous, kind, change, record):
                raise OrgagentError(
                    f"entry {number} has been altered", "move the journal away to start a new one", self.path
                )
            previous = link
        return len(rows)

    def patches(self, entry: int) -> list[Patch]:
        rows = self.query("SELECT file, patch FROM patches WHERE entry = ? ORDER BY rowid", entry)
        return [msgspec.structs.replace(msgspec.msgpack.decode(patch, type=Patch), file=file) for file, patch in rows]

    def memories(self, file: str, task: str, name: str) -> list[tuple[int, str]]:
        """The changes in effect that remembered a value, newest first."""
        return self.query(
            "SELECT change, value FROM memory m WHERE file = ? AND task = ? AND name = ? AND "
            "(SELECT kind FROM entries WHERE change = m.change ORDER BY id DESC) IN ('apply', 'redo') "
            "ORDER BY change DESC",
            *(file, task, name),
        )

    # Review

    def rejected_keys(self) -> set[str]:
        return {key for (key,) in self.query("SELECT key FROM rejections")}

    def queue(self, proposals: Sequence[Proposal], cause: Cause, roots: Sequence[Path]) -> None:
        paths = msgspec.json.encode([str(root) for root in roots])
        rows = [(p.key, p.task.file, msgspec.json.encode(cause), msgspec.json.encode(p), paths) for p in proposals]
        with self.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO pending VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def pending(self) -> list[Pending]:
        return [
            Pending(
                number,
                msgspec.json.decode(cause, type=Cause),
                msgspec.json.decode(proposal, type=Proposal),
                msgspec.json.decode(roots),
            )
            for number, cause, proposal, roots in self.query(
                "SELECT id, cause, proposal, roots FROM pending ORDER BY id"
            )
        ]

    def withdraw(self, proposals: Sequence[Proposal], reject: bool = False) -> None:
        keys = [(proposal.key,) for proposal in proposals]
        with self.transaction() as db:
            db.executemany("DELETE FROM pending WHERE key = ?", keys)
            db.executemany("INSERT OR IGNORE INTO rejections VALUES (?)", keys if reject else ())

    # Models

    def count_call(self, day: date, model: str, tokens_in: int, tokens_out: int) -> None:
        self.query(
            "INSERT INTO usage VALUES (?1, ?2, 1, ?3, ?4) ON CONFLICT DO UPDATE "
            "SET calls = calls + 1, tokens_in = tokens_in + ?3, tokens_out = tokens_out + ?4",
            *(day.isoformat(), model, tokens_in, tokens_out),
        )

    def usage(self, day: date) -> tuple[int, int]:
        """The day's calls and tokens."""
        ((calls, tokens),) = self.query(
            "SELECT total(calls), total(tokens_in + tokens_out) FROM usage WHERE day = ?", day.isoformat()
        )
        return int(calls), int(tokens)

    # Watching

    def keep(self, name: str, value: str) -> None:
        self.query("INSERT OR REPLACE INTO kept VALUES (?, ?)", name, value)

    def recalled(self, name: str) -> str | None:
        return next((value for (value,) in self.query("SELECT value FROM kept WHERE name = ?", name)), None)

    def seen_digest(self, file: Path) -> str | None:
        return next((row[0] for row in self.query("SELECT digest FROM seen WHERE file = ?", str(file))), None)

    def seen_marks(self, file: Path) -> list[Mark]:
        rows = self.query("SELECT marks FROM seen WHERE file = ?", str(file))
        return msgspec.msgpack.decode(rows[0][0], type=list[Mark]) if rows else []

    def see(self, file: Path, text_digest: str, marks: Sequence[Mark]) -> None:
        self.query(
            "INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", str(file), text_digest, msgspec.msgpack.encode(marks)
        )

    def follow_tasks(self, file: Path, new_keys: Mapping[str, str]) -> None:
        with self.transaction() as db:
            rows = db.execute("SELECT rowid, task FROM memory WHERE file = ?", (str(file),)).fetchall()
            moved = [(new_keys[task], row) for row, task in rows if task in new_keys]
            db.executemany("UPDATE memory SET task = ? WHERE rowid = ?", moved)

    def follow_file(self, old: Path, new: Path) -> None:
        before, after = (b'"file":' + msgspec.json.encode(str(path)) for path in (old, new))
        with self.transaction() as db:
            for number, cause, proposal in db.execute(
                "SELECT id, cause, proposal FROM pending WHERE file = ?", (str(old),)
            ).fetchall():
                moved = proposal.replace(before, after)
                key = msgspec.json.decode(moved, type=Proposal).key
                db.execute(
                    "UPDATE OR REPLACE pending SET key = ?, cause = ?, proposal = ? WHERE id = ?",
                    (key, cause.replace(before, after), moved, number),
                )
            for table in ("patches", "pending", "memory", "seen"):
                db.execute(f"UPDATE OR REPLACE {table} SET file = ? WHERE file = ?", (str(new), str(old)))
