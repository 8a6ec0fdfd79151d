"""Tell the user's own saves from changes made by git or a file sync, which need no reaction."""

import os
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

QUIET = 1.0  # seconds to wait for the rest of what may be a batch
_FILES_IN_A_BATCH = 3
_GIT_TAKES = 10  # seconds at most, from writing a file to moving HEAD
_REFLOG_TAIL = 4096  # bytes that hold its last line
_WRITES_KEPT = 100


class _NotedWrite(NamedTuple):
    time: float
    path: Path


class RecentWrites:
    """The latest writes to watched files."""

    def __init__(self) -> None:
        self._writes: deque[_NotedWrite] = deque(maxlen=_WRITES_KEPT)

    def note(self, path: Path) -> None:
        """Record that a file has just been written."""
        self._writes.append(_NotedWrite(time.monotonic(), path))

    def may_be_batch(self, path: Path) -> bool:
        """Whether a change shows any sign of git or a sync. One with none is answered at once."""
        now = time.monotonic()
        just_written = {write.path for write in self._writes if now - write.time < QUIET}
        if len(just_written) >= _FILES_IN_A_BATCH or git_is_busy(path):
            return True
        status = _status(path)
        if status is None:
            return False
        if status.st_ctime - status.st_mtime > QUIET:  # sync tools keep the time of the original
            return True
        index = _git_status(path, "index")
        return index is not None and index.st_mtime >= status.st_ctime


def git_is_busy(path: Path) -> bool:
    """Whether git is at work in the file's repository."""
    lock = _git_status(path, "index.lock")
    return lock is not None and time.time() - lock.st_mtime < _GIT_TAKES


def came_from_git(path: Path) -> bool:
    """Whether the file was written just before a checkout, merge, rebase or reset moved HEAD."""
    git = _git_folder(path)
    status = _status(path)
    reflog = _git_status(path, "logs/HEAD")
    if not (git and status and reflog):
        return False
    if not 0 <= reflog.st_mtime - status.st_ctime < _GIT_TAKES:
        return False
    with (git / "logs/HEAD").open("rb") as lines:
        lines.seek(max(reflog.st_size - _REFLOG_TAIL, 0))
        last_line = lines.read().rstrip().rpartition(b"\n")[2]
    action = last_line.partition(b"\t")[2]
    return not action.startswith(b"commit")


def _git_status(path: Path, name: str) -> os.stat_result | None:
    git = _git_folder(path)
    return _status(git / name) if git else None


def _git_folder(path: Path) -> Path | None:
    for folder in path.parents:
        git = folder / ".git"
        if not _status(git):
            continue
        if git.is_file():  # in a worktree or a submodule, it names the real one
            return folder / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        return git
    return None


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None
