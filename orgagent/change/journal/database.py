"""The journal's tables, and the connection to them."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from orgagent.errors import OrgagentError
from orgagent.workspace.places import private_folder

T = TypeVar("T")

FORMAT_VERSION = 1

# A table that is missing is made, so adding one needs no new version.
_SCHEMA = """
TABLE entries (id INTEGER PRIMARY KEY, kind TEXT, change INTEGER, record BLOB, seal TEXT, hash TEXT,
    forgotten INTEGER, bytes_so_far INTEGER);
INDEX entries_by_change ON entries (change);
TABLE patches (entry INTEGER, file TEXT, patch BLOB, checksum INTEGER);
INDEX patches_by_entry ON patches (entry);
TABLE memory (file TEXT, task TEXT, name TEXT, value TEXT, change INTEGER, in_effect INTEGER, checksum INTEGER);
INDEX memory_by_task ON memory (file, task, name);
INDEX memory_by_change ON memory (change);
TABLE pending (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, file TEXT, cause BLOB, proposal BLOB, roots BLOB);
TABLE rejections (key TEXT PRIMARY KEY);
TABLE kept (name TEXT PRIMARY KEY, value TEXT, checksum INTEGER);
TABLE seen (file TEXT PRIMARY KEY, digest TEXT, marks BLOB);
TABLE usage (day TEXT, model TEXT, calls INTEGER, tokens_in INTEGER, tokens_out INTEGER, PRIMARY KEY (day, model));
VIEW latest AS SELECT * FROM entries WHERE id = (SELECT max(id) FROM entries e WHERE e.change = entries.change)
"""
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")


def checksum(value: object) -> int:
    return zlib.crc32(value if isinstance(value, bytes) else str(value).encode())


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "journal.sqlite"
        self._threads = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def close(self) -> None:
        with self._threads:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.explained(), self._threads:
            if not self.path.exists() or self.path.stat().st_ino != self._inode:  # moved away under a daemon
                self.close()
            self._connection = self._connection or self._connect()
            with self._connection:
                yield self._connection

    def query(self, sql: str, *values: object) -> list[Any]:
        with self.transaction() as db:
            return db.execute(sql, values).fetchall()

    def decoded(self, data: bytes, kind: type[T], packed: bool = False) -> T:
        """A stored value, which is JSON unless it is `packed` as MessagePack."""
        try:
            return msgspec.msgpack.decode(data, type=kind) if packed else msgspec.json.decode(data, type=kind)
        except (ValueError, TypeError) as error:
            raise self.damaged(str(error)) from None

    def typed(self, rows: object, kind: type[T]) -> T:
        """SQLite lets a damaged column hold a value of any type."""
        try:
            return msgspec.convert(rows, kind)
        except msgspec.ValidationError as error:
            raise self.damaged(str(error)) from None

    def texts(self, sql: str, *values: object) -> list[str]:
        """The first column."""
        return self.typed([row[0] for row in self.query(sql, *values)], list[str])

    def intact(self, value: T, stored_checksum: int) -> T:
        if checksum(value) != stored_checksum:
            raise self.damaged("a stored value has been altered")
        return value

    def damaged(self, how: str) -> OrgagentError:
        hint = "your Org files are intact; move the journal away to start a new one"
        return OrgagentError(f"the journal is damaged: {how}", hint, self.path)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith("SQLITE_BUSY"):
                raise OrgagentError("another program has locked the journal", "close it", self.path) from None
            bad_header = code == "SQLITE_READONLY" and os.access(self.path, os.W_OK)
            if bad_header or not (isinstance(error, OSError) or code.startswith(_NO_ROOM)):
                raise self.damaged(str(error)) from None
            cause = f"cannot write the journal: {getattr(error, 'strerror', error)}"
            raise OrgagentError(cause, "free some space there, or make it writable", self.path.parent) from None

    def _connect(self) -> sqlite3.Connection:
        private_folder(self.path.parent)
        if not self.path.exists():
            self.path.touch(0o600)
        self._inode = self.path.stat().st_ino
        connection = sqlite3.connect(self.path, timeout=30, check_same_thread=False)
        try:
            connection.execute("BEGIN IMMEDIATE")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise OrgagentError("the journal was written by a newer orgagent", "upgrade orgagent", self.path)
            for statement in _SCHEMA.split(";"):
                kind, definition = statement.split(maxsplit=1)
                connection.execute(f"CREATE {kind} IF NOT EXISTS {definition}")
            if not version:
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            connection.commit()
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection
