"""Replace a file's bytes all at once, and never over a write that someone else made meanwhile.

Checking a file and then renaming another onto it leaves a window in which a save is lost. So the
two are swapped, and the check is made again on the displaced one, which nobody can reach by name
any more. If it has changed, they are swapped back. Whatever is left under the spare name is removed
only once it is known to hold nothing of the user's.

Where a file system cannot swap, as with NFS, the old file moves aside and is checked there. The new
one then takes the name by a hard link, which fails if a save has taken the name first. A kill in
between leaves the name free until `put_back`.
"""

import errno
import fcntl
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from orgagent.errors import Busy, Refused, Stale
from orgagent.text.digest import digest
from orgagent.workspace import user_dirs

CONFLICT_MARK = ".orgagent-conflict-"

# The C function that renames with flags, and the values of those flags.
_EXCHANGE = 2
if sys.platform == "darwin":
    _RENAME = "renameatx_np"
    _NO_REPLACE = 4
else:
    _RENAME = "renameat2"
    _NO_REPLACE = 1

_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM)
_RELINK_ATTEMPTS = 20
_NAME_PREFIX = 50  # characters of a file's name that go into the names made from it
_TRY_LATER = "try again when it has finished"


class _TemporaryPaths(NamedTuple):
    """The hidden files beside a file that is being replaced."""

    fresh: Path  # may be half written, and so can always be dropped
    spare: Path  # after a swap, may hold the user's last save
    aside: Path  # holds the old file where the file system cannot swap


def replace(
    path: Path, old: bytes | None, new: bytes | None, last_check: Callable[[], None]
) -> None:
    """Turn `old` into `new`, where None is no file, or raise Stale or Busy.

    `last_check` runs just before the swap, and may raise to stop it. Callers hold the journal's
    write lock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    clean_up(path, lambda data: data in (old, new))
    fresh, spare, _ = _temporary_paths(path)
    try:
        _write(fresh, new or b"", like=path if old is not None else None)
        can_swap = _swap_is_possible(fresh, spare)
        last_check()
        if can_swap and _is_being_written(path):
            raise Busy("another program is writing this file", _TRY_LATER, path)
        if _read(path) != old:
            raise _stale(path)
        if not can_swap:
            _replace_in_two_steps(fresh, path, old)
        elif old is None:
            _rename(spare, path, _NO_REPLACE)
        elif new is not None and not _swap_in(spare, path, old):
            raise _stale(path)
        if new is None:
            path.replace(spare)
        sync(path.parent)
    except (FileNotFoundError, FileExistsError):
        # This happens while Emacs renames the file to make its backup.
        raise _stale(path) from None
    finally:
        clean_up(path, lambda data: data in (old, new))


def clean_up(path: Path, is_known: Callable[[bytes], bool]) -> None:
    """Remove what a replacement has left beside a file, whether it was finished or not.

    `is_known` tells whether some bytes are safe to drop. Any other text is kept as a conflict copy.
    """
    fresh, spare, _ = _temporary_paths(path)
    fresh.unlink(missing_ok=True)
    _clear_aside(path, is_known)
    data = _read(spare)
    if data is None:
        return
    if _is_being_written(spare) or not (is_known(data) or _starts_with(path, data)):
        _keep_as_conflict(spare, path)
    elif spare.stat().st_nlink > 1 and path.exists():
        _relink(spare, path)
    else:
        spare.unlink()


def put_back(path: Path) -> None:
    """Give a file that was moved aside its name again, unless another has taken it."""
    aside = _temporary_paths(path).aside
    if aside.exists():
        with suppress(FileExistsError):
            os.link(aside, path)
            aside.unlink()


def _clear_aside(path: Path, is_known: Callable[[bytes], bool]) -> None:
    """Restore, drop or keep the old file that a replacement in two steps moved aside."""
    put_back(path)
    aside = _temporary_paths(path).aside
    data = _read(aside)
    if data is None:
        return
    # A program that appends while the name is free makes a file without the old text.
    current = path.read_bytes()
    superseded = is_known(data) and is_known(current)
    if superseded or current.startswith(data):
        aside.unlink()
    else:
        _keep_as_conflict(aside, path)


def _keep_as_conflict(displaced: Path, path: Path) -> None:
    """Give a displaced file a visible name beside `path`, for the user to merge."""
    stem = f"{path.stem[:_NAME_PREFIX]}{CONFLICT_MARK}{time.strftime('%Y%m%d-%H%M%S')}"
    for number in count(1):
        copy = path.with_name(f"{stem}-{number}{path.suffix}")
        if not copy.exists():
            displaced.rename(copy)
            return


def write_private(path: Path, data: bytes) -> None:
    """Replace one of orgagent's own files, durably. Nobody else may write it at the same time."""
    fresh = path.with_name(path.name + ".new")
    fresh.unlink(missing_ok=True)
    _write(fresh, data)
    fresh.replace(path)
    sync(path.parent)


def _temporary_paths(path: Path) -> _TemporaryPaths:
    # Another user or machine may write in this folder too, and is not held by our journal's lock.
    writer = digest(path.name, os.uname().nodename, str(user_dirs.state_folder()), length=8)
    stem = f".{path.name[:_NAME_PREFIX]}.{writer}.orgagent"
    return _TemporaryPaths(
        fresh=path.with_name(f"{stem}-new"),
        spare=path.with_name(f"{stem}-spare"),
        aside=path.with_name(f"{stem}-aside"),
    )


def _write(path: Path, data: bytes, like: Path | None = None) -> None:
    """Create a file durably: private, or with the owner and permissions of `like`."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as out:
        out.write(data)
        out.flush()
        if like:
            import shutil

            status = like.stat()
            with suppress(PermissionError):
                os.chown(path, -1, status.st_gid)
                os.chown(path, status.st_uid, -1)
            shutil.copystat(like, path)
            os.utime(path)
        os.fsync(out.fileno())


def _swap_is_possible(fresh: Path, spare: Path) -> bool:
    """Try it on two files of our own. If it works, the new text is left under the spare name."""
    spare.touch(0o600)
    try:
        _rename(fresh, spare, _EXCHANGE)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        return False
    return True


def _swap_in(spare: Path, path: Path, expected: bytes) -> bool:
    """Swap the two files. If the displaced one is not as expected, swap back and return False."""
    with spare.open("r+b") as ours:
        with suppress(OSError):
            _lease(ours, exclusive=True)
        _rename(spare, path, _EXCHANGE)
        if not _is_being_written(spare) and spare.read_bytes() == expected:
            return True
        _rename(spare, path, _EXCHANGE)
        # Whoever opened ours just now is held by the lease, and must find the text that won.
        _overwrite(ours, path.read_bytes())
        return False


def _relink(spare: Path, path: Path) -> None:
    """Keep a file's hard links: give the displaced file the new text, and its name back."""
    for _ in range(_RELINK_ATTEMPTS):
        data = path.read_bytes()
        with spare.open("r+b") as linked:
            _overwrite(linked, data)
        if _swap_in(spare, path, data):
            sync(path.parent)
            clean_up(path, data.__eq__)
            return
    raise Busy("another program keeps writing this file", _TRY_LATER, path)


def _overwrite(file: BinaryIO, data: bytes) -> None:
    # Emptied first, it is at all times a prefix of the data, which `clean_up` can safely drop.
    file.truncate(0)
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _replace_in_two_steps(fresh: Path, path: Path, old: bytes | None) -> None:
    """Replace a file without a swap: move the old one aside, then link the new one in."""
    aside = _temporary_paths(path).aside
    _check_can_link(fresh, path)
    if old is not None:
        path.rename(aside)
        if _is_being_written(aside) or aside.read_bytes() != old:
            raise _stale(path)
    os.link(fresh, path)
    if old is not None and aside.read_bytes() == old:
        aside.unlink()


def _check_can_link(fresh: Path, path: Path) -> None:
    """Refuse where a replacement in two steps would cut hard links, or cannot be made."""
    if path.exists() and path.stat().st_nlink > 1:
        cause = "on this file system, a safe write would cut the file's hard links"
        raise Refused(cause, "use symbolic links", path)
    spare = _temporary_paths(path).spare
    spare.unlink()
    try:
        os.link(fresh, spare)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        cause = "this file system can neither swap nor link files, so a write could lose a save"
        hint = "have the file open in Emacs with orgagent-mode, or move it"
        raise Refused(cause, hint, path) from None
    spare.unlink()


def _rename(source: Path, target: Path, flag: int) -> None:
    """Rename with a flag, which Python's own `os.rename` cannot pass."""
    import ctypes

    call = getattr(ctypes.CDLL(None, use_errno=True), _RENAME, None)
    if not call:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    # With absolute paths, the two folder descriptors are not used.
    if call(-1, bytes(source.absolute()), -1, bytes(target.absolute()), flag):
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))


def _lease(file: BinaryIO, exclusive: bool) -> None:
    """Take a lease on an open file, or raise OSError.

    Linux grants one only while nobody writes the file, and makes others wait until we close it.
    """
    if sys.platform == "linux":
        # The default signal that someone waits for the lease, SIGIO, would end this process.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK if exclusive else fcntl.F_RDLCK)


def _is_being_written(path: Path) -> bool:
    """Whether any process has the file open for writing. Only Linux can tell."""
    try:
        with path.open("rb") as file:
            _lease(file, exclusive=False)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _starts_with(path: Path, prefix: bytes) -> bool:
    data = _read(path) or b""
    return data.startswith(prefix)


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _stale(path: Path) -> Stale:
    return Stale("the file changed while orgagent was working", "run the command again", path)
