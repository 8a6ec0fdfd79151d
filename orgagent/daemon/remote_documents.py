"""Documents for a program that runs for hours, while daemons and buffers come and go."""

from contextlib import suppress
from pathlib import Path

from orgagent.daemon.client import Remote, connect
from orgagent.daemon.wire import Peer
from orgagent.errors import OrgagentError
from orgagent.workspace import user_dirs
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import Document


class Follower:
    def __init__(self) -> None:
        self._daemon: Peer | None = None

    def document(self, path: Path) -> Document:
        if self._daemon is None or self._daemon.closed.is_set():
            self._daemon = connect(address) if (address := user_dirs.daemon_address()) else None
        try:
            return Remote(self._daemon).document(path) if self._daemon else DiskFile(path)
        except OrgagentError:
            if self._daemon and self._daemon.closed.is_set():
                return DiskFile(path)
            raise

    def announce_review(self) -> None:
        """Have Emacs count again what waits for review."""
        if self._daemon:
            with suppress(OrgagentError):
                self._daemon.tell("changed", {})
