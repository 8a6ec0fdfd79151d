"""The changes that were made: append-only, chained by hash, and apart from their undo text."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import get_args

import msgspec

from orgagent.change.journal.database import checksum
from orgagent.change.journal.files import Files
from orgagent.change.journal.records import EVENT_MEMORY, Cause, Intent, JournalEntry, Kind, Record
from orgagent.change.patches import Patch
from orgagent.text.digest import digest

MAX_BYTES = 100 * 2**20  # of records and undo text; past it the oldest entries go
MAX_REJECTIONS = 100_000
FORGOTTEN = "(forgotten)"


def _seal(record: bytes) -> str:
    return digest(record.decode(errors="replace"), length=32)


def _link(previous: str, kind: str, change: int, seal: str) -> str:
    return digest(previous, kind, str(change), seal, length=32)


class Entries(Files):
    def last_hash(self) -> str:
        return next(iter(self.texts("SELECT hash FROM entries ORDER BY id DESC LIMIT 1")), "")

    def holds(self, intent: Intent) -> bool:
        """Whether the latest entry is this one."""
        latest = next(self.entries(), None)
        return (
            latest is not None
            and latest.record == intent.record
            and self.last_hash() != intent.follows
        )

    def append(self, intent: Intent) -> JournalEntry:
        identities = self.identities()
        record = msgspec.json.encode(identities.stored(intent.record))
        patches = [
            (identities.identity_of(patch.file), msgspec.msgpack.encode(patch))
            for patch in intent.patches
        ]
        keys = [(item.key,) for item in intent.record.items]
        with self.transaction() as db:
            latest = db.execute(
                "SELECT id, hash, bytes_so_far FROM entries ORDER BY id DESC LIMIT 1"
            ).fetchone()
            last, previous, size = self.typed(latest or (0, "", 0), tuple[int, str, int])
            # In a new journal, the number of a change from the old one would mean another.
            change = intent.change if previous == intent.follows else None
            entry = JournalEntry(last + 1, intent.kind, change or last + 1, intent.record)
            link = _link(previous, entry.kind, entry.change, seal := _seal(record))
            size += len(record) + sum(len(packed) for _, packed in patches)
            db.execute(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, 0, ?)",
                (*entry[:3], record, seal, link, size),
            )
            rows = [
                (entry.id, file, packed, checksum(file) + checksum(packed))
                for file, packed in patches
            ]
            db.executemany("INSERT INTO patches VALUES (?, ?, ?, ?)", rows)
            memories = [
                (identities.identity_of(file), task, name, value, entry.change, checksum(value))
                for file, task, name, value in intent.memories
            ]
            db.executemany("INSERT INTO memory VALUES (?, ?, ?, ?, ?, 1, ?)", memories)
            in_effect = entry.kind in ("apply", "redo")
            db.execute(
                "UPDATE memory SET in_effect = ? WHERE change = ?", (in_effect, entry.change)
            )
            db.executemany("DELETE FROM pending WHERE key = ?", keys)
            if entry.kind == "undo":
                db.executemany("INSERT OR IGNORE INTO rejections VALUES (?)", keys)
            else:
                db.executemany("DELETE FROM rejections WHERE key = ?", keys)
            _trim(db, entry.id, size)
        return entry

    def entries(self, latest_only: bool = False) -> Iterator[JournalEntry]:
        """Newest first. With `latest_only`, the one entry that says how each change stands now."""
        before = 2**62
        table = "latest" if latest_only else "entries"
        while rows := self.query(
            f"SELECT id, kind, change, record FROM {table} WHERE id < ? ORDER BY id DESC LIMIT 50",
            before,
        ):
            yield from (self._entry(*row) for row in rows)
            before = rows[-1][0]

    def standing(self, change: int) -> JournalEntry | None:
        """The last thing that happened to a change."""
        rows = self.query("SELECT id, kind, change, record FROM latest WHERE change = ?", change)
        return self._entry(*rows[0]) if rows else None

    def _entry(self, number: int, kind: Kind, change: int, record: bytes) -> JournalEntry:
        if kind not in get_args(Kind) or not isinstance(change, int):
            raise self.damaged(f"entry {number} has been altered")
        return JournalEntry(
            number, kind, change, self.identities().current(self.decoded(record, Record))
        )

    def verify(self) -> int:
        """Check the chain of hashes from the oldest entry that is kept, and count the entries."""
        if (verdict := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self.damaged(verdict)
        rows = self.query(
            "SELECT id, kind, change, record, seal, hash, forgotten FROM entries ORDER BY id"
        )
        previous = "" if rows and rows[0][0] == 1 else None
        for number, kind, change, record, seal, link, forgotten in rows:
            self._entry(number, kind, change, record)
            chained = previous is None or link == _link(previous, kind, change, str(seal))
            if not chained or not (forgotten or seal == _seal(record)):
                raise self.damaged(f"entry {number} has been altered")
            previous = str(link)
        return len(rows)

    def patches(self, entry: int) -> list[Patch]:
        rows = self.query(
            "SELECT file, patch, checksum FROM patches WHERE entry = ? ORDER BY rowid", entry
        )
        if any(checksum(file) + checksum(data) != stored for file, data, stored in rows):
            raise self.damaged(f"the text of entry {entry} has been altered")
        path_of = self.identities().path_of
        return [
            msgspec.structs.replace(self.decoded(data, Patch, packed=True), file=path_of(file))
            for file, data, _ in rows
        ]

    def memories(self, file: str, task: str, name: str) -> list[tuple[int, str]]:
        """The changes in effect that remembered a value, newest first."""
        rows = self.query(
            "SELECT change, value, checksum FROM memory "
            "WHERE file = ? AND task = ? AND name = ? AND in_effect "
            "ORDER BY change DESC",
            *(self.identities().identity_of(file), task, name),
        )
        return [(change, self.intact(value, stored)) for change, value, stored in rows]

    def forget(self, entries: Sequence[JournalEntry]) -> int:
        """Drop these entries' text but not who did what and when. Count those that had any."""
        rows = []
        for entry in entries:
            for (stored,) in self.query("SELECT record FROM entries WHERE id = ?", entry.id):
                blanked = _without_words(self.decoded(stored, Record))
                rows.append((msgspec.json.encode(blanked), entry.id))
        with self.transaction() as db:
            done = db.executemany(
                "UPDATE entries SET record = ?, forgotten = 1 WHERE id = ? AND NOT forgotten", rows
            )
            db.executemany(
                "DELETE FROM patches WHERE entry = ?", [(entry.id,) for entry in entries]
            )
            _drop_spent_memories(db)
        self.query("VACUUM")
        return max(done.rowcount, 0)


def _without_words(record: Record) -> Record:
    items = tuple(
        msgspec.structs.replace(item, title="", reason=FORGOTTEN) for item in record.items
    )
    return Record(
        record.time, Cause(FORGOTTEN, record.cause.file, record.cause.task), items, record.files
    )


def _trim(db: sqlite3.Connection, latest: int, size: int) -> None:
    """Keep within the bounds, but keep the latest entry. Going a tenth below makes this rare."""
    db.execute(
        "DELETE FROM rejections WHERE rowid <= (SELECT max(rowid) FROM rejections) - ?",
        (MAX_REJECTIONS,),
    )
    (oldest,) = db.execute("SELECT bytes_so_far FROM entries ORDER BY id LIMIT 1").fetchone()
    if size - oldest > MAX_BYTES:
        db.execute(
            "DELETE FROM entries WHERE bytes_so_far < ? AND id < ?",
            (size - 0.9 * MAX_BYTES, latest),
        )
        db.execute("DELETE FROM patches WHERE entry < (SELECT min(id) FROM entries)")
        _drop_spent_memories(db)


def _drop_spent_memories(db: sqlite3.Connection) -> None:
    """Of the changes that are past undo and redo, keep only the last word on each task."""
    final = "NOT IN (SELECT change FROM latest WHERE NOT forgotten)"
    db.execute(
        f"DELETE FROM memory WHERE change {final} AND (NOT in_effect OR name = ?)", (EVENT_MEMORY,)
    )
    db.execute(
        f"DELETE FROM memory WHERE change {final} AND (file, task, name, change) NOT IN "
        f"(SELECT file, task, name, max(change) FROM memory WHERE change {final} "
        "GROUP BY file, task, name)"
    )
