"""A file on disk as a document."""

import os
import re
import stat
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from orgagent.errors import Busy, OrgagentError, Refused, Stale
from orgagent.org.hunks import Hunk, apply_hunks
from orgagent.workspace.document import Contents, Format, encoded

MAX_BYTES = 256 * 2**20

# With every code page in the running, a short Latin-1 file is taken for Vietnamese or Hebrew.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "iso8859-1", "shift_jis", "euc-jp", "gb18030", "big5", "euc-kr"]
_LOCK_OWNER = re.compile(r".*@(?P<host>.*)\.(?P<pid>\d{1,9})(?::-?\d+)?")


class DiskFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> Contents:
        data = self.read_bytes()
        if data is None:
            return Contents("", "")
        encoding = "utf-8" if data.isascii() and b"\0" not in data else _detect(data)
        try:
            text = data.decode(encoding)
        except (UnicodeError, LookupError):
            raise OrgagentError("this is not text in any one encoding", "save it as UTF-8", self.path) from None
        newline = _newline(text)
        return Contents(
            text if newline == "\n" else text.replace(newline, "\n"), _version(data), Format(encoding, newline)
        )

    def stamp(self) -> object:
        try:
            status = self.path.stat()
        except OSError:
            return None
        # A second write within one tick of the file system's clock would leave the same times.
        tick = 0.05 if status.st_ctime_ns % 10**9 else 2
        settled = time.time() - status.st_ctime > tick
        return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if settled else None

    def read_bytes(self) -> bytes | None:
        with self._explained("read"), suppress(FileNotFoundError):
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise OrgagentError("this is not an ordinary file", file=self.path)
            if status.st_size > MAX_BYTES:
                raise OrgagentError(f"the file is over the limit of {MAX_BYTES >> 20} MB", "split it", self.path)
            return self.path.read_bytes()
        return None

    def check_writable(self) -> None:
        if owner := self._lock_owner():
            raise Busy(f"Emacs ({owner}) has unsaved changes to this file", "save it and try again", self.path)
        with suppress(FileNotFoundError):
            status = self.path.stat()
            if not status.st_mode & 0o222 or not os.access(self.path, os.W_OK):
                raise Refused("the file is read-only", "make it writable", self.path)
            if status.st_nlink > 1:
                raise Refused("the file has hard links, which a safe write would cut", "use symbolic links", self.path)

    def apply(self, base: Contents, hunks: Sequence[Hunk]) -> None:
        old = encoded(base.text, base.format, self.path) if base.version else None
        if old is not None and _version(old) != base.version:
            raise Refused(f"{base.format.encoding} would not give the same bytes back", "save it as UTF-8", self.path)
        new = encoded(apply_hunks(base.text, hunks), base.format, self.path)
        with self._explained("write"):
            self._replace(old, new)

    def remove_if_empty(self) -> None:
        if not self.read().text:
            self.path.unlink(missing_ok=True)

    def _replace(self, old: bytes | None, new: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Writers hold the journal's lock, so one name will do, and what a crash leaves is swept up here.
        temporary = self.path.with_name(f".{self.path.name[:60]}.orgagent-new")
        temporary.unlink(missing_ok=True)
        try:
            with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
                out.write(new)
                out.flush()
                if old is not None:
                    _copy_ownership(self.path, temporary)
                os.fsync(out.fileno())
            self.check_writable()
            if self.read_bytes() != old:
                raise Stale("the file changed while orgagent was working", "run the command again", self.path)
            temporary.replace(self.path)
        finally:
            temporary.unlink(missing_ok=True)
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def _lock_owner(self) -> str | None:
        """Who holds Emacs's lock, unless it was left by a process on this machine that has ended."""
        lock = self.path.with_name(".#" + self.path.name)
        try:
            owner = str(lock.readlink()) if lock.is_symlink() else lock.read_text(errors="replace").strip()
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
            raise OrgagentError(
                f"cannot {action} the file: {error.strerror}", "nothing was changed", self.path
            ) from None


def _detect(data: bytes) -> str:
    import chardet

    return (chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"] or "unknown").lower()


def _newline(text: str) -> str:
    """As in Emacs, a file with mixed line ends keeps its carriage returns in the text."""
    if "\r" not in text:
        return "\n"
    if "\n" not in text:
        return "\r"
    return "\r\n" if text.count("\r\n") == text.count("\n") else "\n"


def _version(data: bytes) -> str:
    return f"{len(data)}:{zlib.crc32(data)}"


def _copy_ownership(source: Path, target: Path) -> None:
    import shutil

    status = source.stat()
    with suppress(PermissionError):
        os.chown(target, status.st_uid, status.st_gid)
    shutil.copystat(source, target)
    os.utime(target)
