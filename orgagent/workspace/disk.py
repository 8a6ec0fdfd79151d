"""A file on disk as a document."""

import errno
import os
import re
import stat
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from orgagent.errors import Busy, OrgagentError, Refused
from orgagent.org.hunks import Hunk, apply_hunks
from orgagent.workspace import atomic_write
from orgagent.workspace.document import Contents
from orgagent.workspace.encoding import decoded, encoded
from orgagent.workspace.file_checks import check_size

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LOCK_OWNER = re.compile(r".*@(?P<host>.*)\.(?P<pid>\d{1,9})(?::-?\d+)?")


class DiskFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> Contents:
        data = self.read_bytes()
        if data is None:
            return Contents("", "")
        text, format = decoded(data, self.path)
        return Contents(text, _version(data), format)

    def stamp(self) -> object:
        try:
            status = self.path.stat()
        except OSError:
            return None
        # A second write within one tick of the file system's clock would leave the same times.
        tick = 0.05 if status.st_ctime_ns % 10**9 else 2
        settled = time.time() - status.st_ctime > tick
        return (
            (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if settled
            else None
        )

    def read_bytes(self) -> bytes | None:
        with self._explained("read"), suppress(FileNotFoundError):
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise OrgagentError("this is not an ordinary file", file=self.path)
            check_size(self.path, status.st_size)
            return self.path.read_bytes()
        return None

    def check_writable(self) -> None:
        if owner := self._lock_owner():
            raise Busy(
                f"Emacs ({owner.partition(':')[0]}) has unsaved changes to this file",
                "save it and try again",
                self.path,
            )
        with self._explained("write"), suppress(FileNotFoundError):
            status = self.path.stat()
            if not status.st_mode & 0o222 or not os.access(self.path, os.W_OK):
                raise Refused("the file is read-only", "make it writable", self.path)
        folder = next(folder for folder in self.path.parents if os.path.lexists(folder))
        if not os.access(folder, os.W_OK):
            raise Refused("the file's folder is read-only", "make it writable", self.path)

    def apply(self, base: Contents, hunks: Sequence[Hunk]) -> None:
        old = encoded(base.text, base.format, self.path) if base.version else None
        if old is not None and _version(old) != base.version:
            raise Refused(
                f"{base.format.encoding} would not give the same bytes back",
                "save it as UTF-8",
                self.path,
            )
        new = encoded(apply_hunks(base.text, hunks), base.format, self.path)
        check_size(self.path, len(new))
        with self._explained("write"):
            atomic_write.replace(self.path, old, new, self.check_writable)

    def remove_if_empty(self) -> None:
        if (contents := self.read()).version and not contents.text:
            with self._explained("remove"):
                atomic_write.replace(
                    self.path, contents.format.encode(""), None, self.check_writable
                )

    def sync(self) -> None:
        with self._explained("write"), suppress(FileNotFoundError):
            atomic_write.sync(self.path)
            atomic_write.sync(self.path.parent)

    def put_back(self) -> None:
        """Give the file its name again, if an interrupted write had moved it aside."""
        with self._explained("write"):
            atomic_write.put_back(self.path)

    def clear_up(self, is_known: Callable[[bytes], bool]) -> None:
        """Remove what an interrupted write left beside the file."""
        with self._explained("write"):
            atomic_write.clear_up(self.path, is_known)

    def _lock_owner(self) -> str | None:
        """Who holds Emacs's lock, unless it was left by a process on this machine that has ended."""
        lock = self.path.with_name(".#" + self.path.name)
        try:
            owner = (
                str(lock.readlink())
                if lock.is_symlink()
                else lock.read_text(errors="replace").strip()
            )
        except OSError:
            return None
        parts = _LOCK_OWNER.fullmatch(owner)
        if parts and parts["host"].split(".")[0] == os.uname().nodename.split(".")[0]:
            try:
                os.kill(int(parts["pid"]), 0)
            except ProcessLookupError:
                return None
            except PermissionError:
                pass
        return owner or None

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            hint = (
                "free some space"
                if error.errno in _NO_ROOM
                else "check its permissions and its disk"
            )
            raise OrgagentError(
                f"cannot {action} the file: {error.strerror}", hint, self.path
            ) from None


def _version(data: bytes) -> str:
    return f"{len(data)}:{zlib.crc32(data)}"
