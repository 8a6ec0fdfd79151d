"""Read and change an Org file on disk, respecting Emacs's lock on it."""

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
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
# The resolution of a file system's times, in seconds: with fractions of a second, and without.
_FINE_TICK = 0.05
_COARSE_TICK = 2
# Emacs's lock reads USER@HOST.PID, with or without :BOOT_TIME.
_LOCK_OWNER = re.compile(r".*@(?P<host>.*)\.(?P<pid>\d{1,9})(?::-?\d+)?")


class DiskFile:
    """The `Document` for a file that is changed directly, and not through an Emacs buffer."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> Contents:
        """The decoded file. One that does not exist has an empty text and version."""
        data = self.read_bytes()
        if data is None:
            return Contents("", "")
        text, format = decoded(data, self.path)
        return Contents(text, _version(data), format)

    def stamp(self) -> object:
        """The file's inode, size and times; None if it is missing or has only just changed."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        # A second write within one tick of the file system's clock would leave the same times.
        has_fractions = status.st_ctime_ns % 10**9 != 0
        tick = _FINE_TICK if has_fractions else _COARSE_TICK
        if time.time() - status.st_ctime <= tick:
            return None
        return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def read_bytes(self) -> bytes | None:
        """The file as it is stored, or None if it does not exist."""
        with self._explained("read"), suppress(FileNotFoundError):
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise OrgagentError("this is not an ordinary file", file=self.path)
            check_size(self.path, status.st_size)
            with self.path.open("rb", buffering=0) as file:  # a buffer would only cost time
                return file.read()
        return None

    def check_writable(self) -> None:
        """Raise Busy if Emacs has locked the file, and Refused if it or its folder is read-only."""
        if owner := _lock_owner(self.path):
            cause = f"Emacs ({owner.partition(':')[0]}) has unsaved changes to this file"
            raise Busy(cause, "save it and try again", self.path)
        with self._explained("write"), suppress(FileNotFoundError):
            status = self.path.stat()
            # `os.access` alone would let root write a file that is marked read-only.
            if not status.st_mode & _WRITE_BITS or not os.access(self.path, os.W_OK):
                raise Refused("the file is read-only", "make it writable", self.path)
        folder = self.path.parent
        while not os.path.lexists(folder):  # the missing ones will be made
            folder = folder.parent
        if not os.access(folder, os.W_OK):
            raise Refused("the file's folder is read-only", "make it writable", self.path)

    def apply(self, base: Contents, hunks: Sequence[Hunk]) -> None:
        """Write the changed text in the file's own format, or raise Stale if it is not `base`."""
        old = None
        if base.version:
            old = encoded(base.text, base.format, self.path)
            if _version(old) != base.version:
                cause = f"{base.format.encoding} would not give the same bytes back"
                raise Refused(cause, "save it as UTF-8", self.path)
        new = encoded(apply_hunks(base.text, hunks), base.format, self.path)
        check_size(self.path, len(new))
        with self._explained("write"):
            atomic_write.replace(self.path, old, new, self.check_writable)

    def remove_if_empty(self) -> None:
        """Delete the file if it holds no text, as after undoing the change that made it."""
        contents = self.read()
        if not contents.version or contents.text:
            return
        with self._explained("remove"):
            old = contents.format.encode("")  # it may still be a byte-order mark
            atomic_write.replace(self.path, old, None, self.check_writable)

    def sync(self) -> None:
        """Wait until the file and its name are on the disk."""
        with self._explained("write"), suppress(FileNotFoundError):
            atomic_write.sync(self.path)
            atomic_write.sync(self.path.parent)

    def put_back(self) -> None:
        """Give the file its name again, if an interrupted write had moved it aside."""
        with self._explained("write"):
            atomic_write.put_back(self.path)

    def clean_up(self, is_known: Callable[[bytes], bool]) -> None:
        """Remove what an interrupted write left beside the file."""
        with self._explained("write"):
            atomic_write.clean_up(self.path, is_known)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        """Turn an OSError into an error that says what failed and what to do."""
        try:
            yield
        except OSError as error:
            hint = "check its permissions and its disk"
            if error.errno in _NO_ROOM:
                hint = "free some space"
            cause = f"cannot {action} the file: {error.strerror}"
            raise OrgagentError(cause, hint, self.path) from None


def _lock_owner(path: Path) -> str | None:
    """Who holds Emacs's lock on a file. A lock left by a process that has ended does not count."""
    lock = path.with_name(".#" + path.name)
    try:
        if lock.is_symlink():
            owner = str(lock.readlink())
        else:  # as on a file system without symbolic links
            owner = lock.read_text(errors="replace").strip()
    except OSError:
        return None
    if not owner or _has_ended(owner):
        return None
    return owner


def _has_ended(owner: str) -> bool:
    """Whether a lock's owner is known to be gone, which can be told only on its own machine."""
    parts = _LOCK_OWNER.fullmatch(owner)
    if not parts or _short_name(parts["host"]) != _short_name(os.uname().nodename):
        return False
    try:
        os.kill(int(parts["pid"]), 0)  # signal 0 only asks whether the process exists
    except ProcessLookupError:
        return True
    except PermissionError:  # it runs, as another user
        pass
    return False


def _short_name(host: str) -> str:
    return host.partition(".")[0]


def _version(data: bytes) -> str:
    return f"{len(data)}:{zlib.crc32(data)}"
