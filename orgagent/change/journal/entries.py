"""Store the append-only log of the changes that orgagent made to files, undid and redid.

A hash chain reveals an altered or missing entry. Each entry has a `seal`, which is the hash of its
record, and a hash that covers the seal and the previous entry. The chain uses only the seals, and
the undo text is in a separate table, so an entry's text can be erased without breaking the chain.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

import msgspec

from orgagent.change.journal.database import checksum
from orgagent.change.journal.files import FileIdentities, Files
from orgagent.change.journal.records import EVENT_MEMORY, Intent, JournalEntry, Kind, Record
from orgagent.change.patches import Patch
from orgagent.text.digest import digest

MAX_BYTES = 100 * 2**20  # of records and undo text; past it the oldest entries go
MAX_REJECTIONS = 100_000
FORGOTTEN = "(forgotten)"

_TRIM_TO = 0.9  # of MAX_BYTES; going well below the limit makes trimming rare
_HASH_LENGTH = 32
_PAGE_SIZE = 50  # entries read at a time
_ABOVE_EVERY_ID = 2**62


class Memory(NamedTuple):
    """A value that a change remembered for a task."""

    change: int
    value: str


class _StoredPatch(NamedTuple):
    file: str  # its identity
    packed: bytes


def _seal(record: bytes) -> str:
    return digest(record.decode(errors="replace"), length=_HASH_LENGTH)


def _chain_hash(previous: str, kind: str, change: int, seal: str) -> str:
    return digest(previous, kind, str(change), seal, length=_HASH_LENGTH)


class Entries(Files):
    """The part of the journal that holds the log of changes, with their undo text."""

    def last_hash(self) -> str:
        """The hash of the latest entry; empty if there is none."""
        hashes = self.texts("SELECT hash FROM entries ORDER BY id DESC LIMIT 1")
        return hashes[0] if hashes else ""

    def is_logged(self, intent: Intent) -> bool:
        """Whether an interrupted change got as far as being appended."""
        latest = next(self.entries(), None)
        if latest is None or latest.record != intent.record:
            return False
        # An equal record may also be that of the entry before the intent.
        return self.last_hash() != intent.follows

    def append(self, intent: Intent) -> JournalEntry:
        """Log a change whose files have been written, all in one transaction."""
        identities = self.identities()
        record = msgspec.json.encode(identities.stored(intent.record))
        patches = [
            _StoredPatch(identities.identity_of(patch.file), msgspec.msgpack.encode(patch))
            for patch in intent.patches
        ]
        with self.transaction() as db:
            latest = db.execute(
                "SELECT id, hash, bytes_so_far FROM entries ORDER BY id DESC LIMIT 1"
            ).fetchone()
            last_id, last_hash, size = self.typed(latest or (0, "", 0), tuple[int, str, int])
            entry = _next_entry(intent, last_id, last_hash)
            seal = _seal(record)
            entry_hash = _chain_hash(last_hash, entry.kind, entry.change, seal)
            size += len(record) + sum(len(patch.packed) for patch in patches)
            db.execute(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, 0, ?)",
                (entry.id, entry.kind, entry.change, record, seal, entry_hash, size),
            )
            _insert_patches(db, entry, patches)
            _update_memories(db, entry, intent, identities)
            _update_queue(db, entry)
            _trim(db, entry.id, size)
        return entry

    def entries(self, latest_only: bool = False) -> Iterator[JournalEntry]:
        """The log, newest first. With `latest_only`, just the latest entry of each change."""
        table = "latest" if latest_only else "entries"
        sql = f"SELECT id, kind, change, record FROM {table} WHERE id < ? ORDER BY id DESC LIMIT ?"
        before = _ABOVE_EVERY_ID
        while rows := self.query(sql, before, _PAGE_SIZE):
            for row in rows:
                entry = self._entry(*row)
                before = entry.id
                yield entry

    def latest_entry(self, change: int) -> JournalEntry | None:
        """The latest entry of a change, which says whether it is in effect."""
        rows = self.query("SELECT id, kind, change, record FROM latest WHERE change = ?", change)
        return self._entry(*rows[0]) if rows else None

    def _entry(self, number: int, kind: Kind, change: int, record: bytes) -> JournalEntry:
        if kind not in get_args(Kind) or not isinstance(change, int):
            raise self.damaged(f"entry {number} has been altered")
        identities = self.identities()
        stored = self.decoded(record, Record)
        return JournalEntry(number, kind, change, identities.current(stored))

    def verify(self) -> int:
        """Check the chain of hashes from the oldest entry that is kept, and count the entries."""
        verdict = self.query("PRAGMA quick_check(1)")[0][0]
        if verdict != "ok":
            raise self.damaged(verdict)
        rows = self.query(
            "SELECT id, kind, change, record, seal, hash, forgotten FROM entries ORDER BY id"
        )
        # Once the log has been trimmed, the hash before its oldest entry is unknown.
        is_whole = bool(rows) and rows[0][0] == 1
        previous = "" if is_whole else None
        for number, kind, change, record, seal, stored_hash, forgotten in rows:
            self._entry(number, kind, change, record)  # raises if it cannot be read
            is_chained = True
            if previous is not None:
                is_chained = stored_hash == _chain_hash(previous, kind, change, str(seal))
            is_sealed = forgotten or seal == _seal(record)
            if not (is_chained and is_sealed):
                raise self.damaged(f"entry {number} has been altered")
            previous = str(stored_hash)
        return len(rows)

    def patches(self, entry: int) -> list[Patch]:
        """An entry's edits in the order of writing, with the paths that its files have now."""
        rows = self.query(
            "SELECT file, patch, checksum FROM patches WHERE entry = ? ORDER BY rowid", entry
        )
        identities = self.identities()
        patches = []
        for file, packed, stored_checksum in rows:
            if _patch_checksum(file, packed) != stored_checksum:
                raise self.damaged(f"the text of entry {entry} has been altered")
            patch = self.decoded(packed, Patch, packed=True)
            patches.append(msgspec.structs.replace(patch, file=identities.path_of(file)))
        return patches

    def memories(self, file: str, task: str, name: str) -> list[Memory]:
        """What the changes in effect remembered for a task under a name, newest first."""
        identity = self.identities().identity_of(file)
        sql = (
            "SELECT change, value, checksum FROM memory "
            "WHERE file = ? AND task = ? AND name = ? AND in_effect "
            "ORDER BY change DESC"
        )
        rows = self.query(sql, identity, task, name)
        return [Memory(change, self.intact(value, stored)) for change, value, stored in rows]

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
            ids = [(entry.id,) for entry in entries]
            db.executemany("DELETE FROM patches WHERE entry = ?", ids)
            _drop_spent_memories(db)
        self.query("VACUUM")
        return max(done.rowcount, 0)


def _next_entry(intent: Intent, last_id: int, last_hash: str) -> JournalEntry:
    """The entry for an intent. A new change takes the number of its first entry."""
    number = last_id + 1
    change = number
    # In a new journal, the number of a change from the old one would mean another.
    if intent.change and last_hash == intent.follows:
        change = intent.change
    return JournalEntry(id=number, kind=intent.kind, change=change, record=intent.record)


def _patch_checksum(file: str, packed: bytes) -> int:
    return checksum(file) + checksum(packed)


def _insert_patches(
    db: sqlite3.Connection, entry: JournalEntry, patches: Sequence[_StoredPatch]
) -> None:
    rows = [(entry.id, file, packed, _patch_checksum(file, packed)) for file, packed in patches]
    db.executemany("INSERT INTO patches VALUES (?, ?, ?, ?)", rows)


def _update_memories(
    db: sqlite3.Connection, entry: JournalEntry, intent: Intent, identities: FileIdentities
) -> None:
    """Store what a change remembers. It counts only while the change is in effect."""
    rows = [
        (identities.identity_of(file), task, name, value, entry.change, checksum(value))
        for file, task, name, value in intent.memories
    ]
    db.executemany("INSERT INTO memory VALUES (?, ?, ?, ?, ?, 1, ?)", rows)
    in_effect = entry.kind in ("apply", "redo")
    db.execute("UPDATE memory SET in_effect = ? WHERE change = ?", (in_effect, entry.change))


def _update_queue(db: sqlite3.Connection, entry: JournalEntry) -> None:
    """Take an entry's proposals out of review. One that was undone is not offered again."""
    keys = [(item.key,) for item in entry.record.items]
    db.executemany("DELETE FROM pending WHERE key = ?", keys)
    if entry.kind == "undo":
        db.executemany("INSERT OR IGNORE INTO rejections VALUES (?)", keys)
    else:
        db.executemany("DELETE FROM rejections WHERE key = ?", keys)


def _without_words(record: Record) -> Record:
    """A record without its titles, its reasons and the text of its cause."""
    items = tuple(
        msgspec.structs.replace(item, title="", reason=FORGOTTEN) for item in record.items
    )
    cause = msgspec.structs.replace(record.cause, text=FORGOTTEN)
    return msgspec.structs.replace(record, cause=cause, items=items)


def _trim(db: sqlite3.Connection, latest: int, size: int) -> None:
    """Drop the oldest rejections and entries that are past the limits, but never the latest."""
    db.execute(
        "DELETE FROM rejections WHERE rowid <= (SELECT max(rowid) FROM rejections) - ?",
        (MAX_REJECTIONS,),
    )
    (oldest,) = db.execute("SELECT bytes_so_far FROM entries ORDER BY id LIMIT 1").fetchone()
    if size - oldest > MAX_BYTES:
        db.execute(
            "DELETE FROM entries WHERE bytes_so_far < ? AND id < ?",
            (size - _TRIM_TO * MAX_BYTES, latest),
        )
        db.execute("DELETE FROM patches WHERE entry < (SELECT min(id) FROM entries)")
        _drop_spent_memories(db)


def _drop_spent_memories(db: sqlite3.Connection) -> None:
    """Of the changes that are past undo and redo, keep only each task's latest values."""
    final = "NOT IN (SELECT change FROM latest WHERE NOT forgotten)"
    db.execute(
        f"DELETE FROM memory WHERE change {final} AND (NOT in_effect OR name = ?)", (EVENT_MEMORY,)
    )
    db.execute(
        f"DELETE FROM memory WHERE change {final} AND (file, task, name, change) NOT IN "
        f"(SELECT file, task, name, max(change) FROM memory WHERE change {final} "
        "GROUP BY file, task, name)"
    )
