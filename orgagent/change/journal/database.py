"""The connection to the journal, and what its errors mean to the user."""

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
            if (
                not self.path.exists() or self.path.stat().st_ino != self._inode
            ):  # moved away under a daemon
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
            return (
                msgspec.msgpack.decode(data, type=kind)
                if packed
                else msgspec.json.decode(data, type=kind)
            )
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
                raise OrgagentError(
                    "another program has locked the journal", "close it", self.path
                ) from None
            bad_header = code == "SQLITE_READONLY" and os.access(self.path, os.W_OK)
            if bad_header or not (isinstance(error, OSError) or code.startswith(_NO_ROOM)):
                raise self.damaged(str(error)) from None
            cause = f"cannot write the journal: {getattr(error, 'strerror', error)}"
            raise OrgagentError(
                cause, "free some space there, or make it writable", self.path.parent
            ) from None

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
                raise OrgagentError(
                    "the journal was written by a newer orgagent", "upgrade orgagent", self.path
                )
            if version < FORMAT_VERSION:
                migrate(connection, version)
            connection.commit()
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection
