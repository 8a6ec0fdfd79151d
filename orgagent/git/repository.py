"""Run git safely to read a repository, which may come from someone untrusted.

Its config and attributes can name programs, so we ask only for things that run none: the names of
changed files, and stored bytes. Git makes no diff of contents, checks no signature, starts no file
monitor, and may use no transport, through which a partial clone would fetch what it lacks.
"""

import os
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from orgagent.workspace.file_checks import MAX_BYTES

_PATIENCE = 120  # seconds for one process
_AT_ONCE = 20  # versions that are held in memory
_OPTIONS = ("--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor=")
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


class GitFailed(Exception):
    """Git is not installed, or cannot or will not read the repository."""


def top_folder(path: Path) -> Path | None:
    """The top of the working tree that a file is in. Finding it starts no process."""
    for folder in path.parents:
        if os.path.lexists(folder / ".git"):
            return folder
    return None


class BlobReader:
    """Reads stored versions of files from one running `git cat-file`."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._requests = process.stdin
        self._replies = process.stdout

    def read(self, blob: str) -> bytes:
        """The bytes that have this object name."""
        return next(self.read_each([blob]))

    def read_each(self, blobs: Sequence[str]) -> Iterator[bytes]:
        """The bytes of each. Asking for several at once spares waiting for git each time."""
        for start in range(0, len(blobs), _AT_ONCE):
            batch = blobs[start : start + _AT_ONCE]
            self._requests.write("\n".join([*batch, ""]).encode())
            self._requests.flush()
            # All the replies are taken first, so that the caller can read other blobs meanwhile.
            yield from [self._reply(blob) for blob in batch]

    def _reply(self, blob: str) -> bytes:
        header = self._replies.readline().split()
        if header[1:2] != [b"blob"] or int(header[2]) > MAX_BYTES:
            raise GitFailed(f"{blob} is missing or too large")
        size = int(header[2])
        data = self._replies.read(size)
        if self._replies.read(1) != b"\n":
            raise GitFailed(f"{blob} was cut short")
        return data


class Repository:
    """The repository of one working tree."""

    def __init__(self, top: Path) -> None:
        self.top = top

    def output(self, *arguments: str) -> str:
        """What a git command prints."""
        with self._running(*arguments) as process:
            printed, _ = process.communicate()
        if process.returncode:
            raise GitFailed(f"git {arguments[0]} failed")
        return os.fsdecode(printed)

    def head(self) -> str:
        """The commit that is checked out."""
        return self.output("rev-parse", "--verify", "HEAD^{commit}").strip()

    def roots(self, head: str) -> str:
        """Where a shallow clone is cut off, which changes when more of it is fetched."""
        if self.output("rev-parse", "--is-shallow-repository").strip() != "true":
            return ""
        return self.output("rev-list", "--first-parent", "--max-parents=0", head, "--").strip()

    def continues(self, earlier: str, head: str) -> bool:
        """Whether commits were only added to a branch, which was not rewritten or switched."""
        walk = ("rev-list", "--first-parent", "--parents", "--ignore-missing")
        commits = self.output(*walk, head, f"^{earlier}", "--").splitlines()
        return bool(commits) and commits[-1].split()[1:2] == [earlier]

    @contextmanager
    def blobs(self) -> Iterator[BlobReader]:
        """Keep one process open, to read any number of stored versions."""
        with self._running("cat-file", "--batch") as process:
            yield BlobReader(process)

    @contextmanager
    def _running(self, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
        # Inside a hook, git's own variables would lead to another repository.
        inherited = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        try:
            with subprocess.Popen(
                ["git", "-C", self.top, *_OPTIONS, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=inherited | _VARIABLES,
            ) as process:
                watchdog = threading.Timer(_PATIENCE, process.kill)
                watchdog.daemon = True
                watchdog.start()
                try:
                    yield process
                finally:
                    watchdog.cancel()
                    process.kill()
        except OSError as error:
            raise GitFailed(str(error)) from None
