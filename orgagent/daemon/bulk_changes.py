"""Tell the user's own saves from changes that arrive in bulk, by git or by a sync, and are no news."""

import os
import time
from collections import deque
from pathlib import Path

QUIET = 1.0  # seconds to wait for the rest of what may be a batch
LONGEST_BATCH = 15
MOST_FILES = 5  # with milestones in one batch

_CROWD = 3
_GIT_TAKES = 10


class Arrivals:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, Path]] = deque(maxlen=100)

    def note(self, path: Path) -> None:
        self._recent.append((time.monotonic(), path))

    def may_be_batch(self, path: Path) -> bool:
        """An ordinary save is none of these, and so is answered without delay."""
        now = time.monotonic()
        if len({other for when, other in self._recent if now - when < QUIET}) >= _CROWD:
            return True
        status, git = _status(path), _git_folder(path)
        if (
            status and status.st_ctime - status.st_mtime > QUIET
        ):  # sync tools keep the time of the original
            return True
        index = git and _status(git / "index")
        return git_is_busy(path) or bool(status and index and index.st_mtime >= status.st_ctime)


def git_is_busy(path: Path) -> bool:
    lock = (git := _git_folder(path)) and _status(git / "index.lock")
    return bool(lock and time.time() - lock.st_mtime < _GIT_TAKES)


def came_from_git(path: Path) -> bool:
    """Whether the file was last written just before a checkout, merge, pull, rebase or reset moved HEAD."""
    if (
        not (git := _git_folder(path))
        or not (log := _status(git / "logs/HEAD"))
        or not (status := _status(path))
    ):
        return False
    if not 0 <= log.st_mtime - status.st_ctime < _GIT_TAKES:
        return False
    with (git / "logs/HEAD").open("rb") as lines:
        lines.seek(max(log.st_size - 4096, 0))
        return (
            not lines.read().rstrip().rpartition(b"\n")[2].partition(b"\t")[2].startswith(b"commit")
        )


def _git_folder(path: Path) -> Path | None:
    git = next((folder / ".git" for folder in path.parents if _status(folder / ".git")), None)
    if git and git.is_file():  # in a worktree or a submodule, it names the real one
        return git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
    return git


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None
