"""Open the journal (the SQLite record of changes), and explain its errors to the user."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from orgagent.change.journal.schema import FORMAT_VERSION, migrate
from orgagent.errors import OrgagentError
from orgagent.workspace.user_dirs import private_folder

T = TypeVar("T")

_LOCK_TIMEOUT = 30  # seconds to wait for another process's transaction
_CANNOT_WRITE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")


def checksum(value: object) -> int:
    """A number to store beside a value. SQLite itself does not notice a changed byte in one."""
    data = value if isinstance(value, bytes) else str(value).encode()
    return zlib.crc32(data)


class Database:
    """The journal's SQLite file, opened at first use and shared by a process's threads.

    Whatever is read from it is checked, so that damage gives one clear error and no wrong value.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "journal.sqlite"
        self._thread_lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def close(self) -> None:
        """Close the connection. The next query opens it again."""
        with self._thread_lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """A connection that commits when the block ends, and rolls back if it raises."""
        with self.explained(), self._thread_lock:
            # The user may move the journal away while a daemon has it open.
            if not self.path.exists() or self.path.stat().st_ino != self._inode:
                self.close()
            if self._connection is None:
                self._connection = self._connect()
            with self._connection:
                yield self._connection

    def query(self, sql: str, *values: object) -> list[Any]:
        """Run one statement as a transaction of its own, and return its rows."""
        with self.transaction() as db:
            return db.execute(sql, values).fetchall()

    def decoded(self, data: bytes, kind: type[T], packed: bool = False) -> T:
        """A stored value, which is JSON unless it is `packed` as MessagePack."""
        try:
            if packed:
                return msgspec.msgpack.decode(data, type=kind)
            return msgspec.json.decode(data, type=kind)
        except (ValueError, TypeError) as error:
            raise self.damaged(str(error)) from None

    def typed(self, rows: object, kind: type[T]) -> T:
        """Check the type of what a query gave. A damaged column may hold a value of any type."""
        try:
            return msgspec.convert(rows, kind)
        except msgspec.ValidationError as error:
            raise self.damaged(str(error)) from None

    def texts(self, sql: str, *values: object) -> list[str]:
        """The strings in the first column of a query's rows."""
        return self.typed([row[0] for row in self.query(sql, *values)], list[str])

    def intact(self, value: T, stored_checksum: int) -> T:
        """Return a stored value, or raise if it does not match its checksum."""
        if checksum(value) != stored_checksum:
            raise self.damaged("a stored value has been altered")
        return value

    def damaged(self, how: str) -> OrgagentError:
        """The error to raise for a journal that cannot be trusted."""
        hint = "your Org files are intact; move the journal away to start a new one"
        return OrgagentError(f"the journal is damaged: {how}", hint, self.path)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the errors of SQLite and of the disk into ones that tell the user what to do."""
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            raise self._user_error(error) from None

    def _user_error(self, error: Exception) -> OrgagentError:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith("SQLITE_BUSY"):
            return OrgagentError("another program has locked the journal", "close it", self.path)
        # SQLite calls a writable file read-only when its header is damaged.
        if code == "SQLITE_READONLY" and os.access(self.path, os.W_OK):
            return self.damaged(str(error))
        if isinstance(error, OSError) or code.startswith(_CANNOT_WRITE):
            cause = f"cannot write the journal: {getattr(error, 'strerror', error)}"
            hint = "free some space there, or make it writable"
            return OrgagentError(cause, hint, self.path.parent)
        return self.damaged(str(error))

    def _connect(self) -> sqlite3.Connection:
        """Open the journal, making it or bringing it up to date if need be."""
        private_folder(self.path.parent)
        if not self.path.exists():
            self.path.touch(0o600)
        self._inode = self.path.stat().st_ino
        connection = sqlite3.connect(self.path, timeout=_LOCK_TIMEOUT, check_same_thread=False)
        try:
            connection.execute("BEGIN IMMEDIATE")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                cause = "the journal was written by a newer orgagent"
                raise OrgagentError(cause, "upgrade orgagent", self.path)
            if version < FORMAT_VERSION:
                migrate(connection, version)
            connection.commit()
            # Text that the user has us forget must not stay in the file's free pages.
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection
