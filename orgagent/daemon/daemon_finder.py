"""Let a long-running command reach Org files through the daemon whenever one is running.

Otherwise the files are read and written on disk. The choice is made at each access, because over
hours a daemon may start or stop, and Emacs may open or close a file.
"""

from contextlib import suppress
from pathlib import Path

from orgagent.daemon.client import Remote, connect
from orgagent.daemon.wire import Peer
from orgagent.errors import OrgagentError
from orgagent.workspace import user_dirs
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import Document


class DaemonFinder:
    """Finds the daemon that is running at each moment, if any."""

    def __init__(self) -> None:
        self._daemon: Peer | None = None

    def document(self, path: Path) -> Document:
        """The way to read and write a file just now."""
        daemon = self._connected()
        if daemon is None:
            return DiskFile(path)
        try:
            return Remote(daemon).document(path)
        except OrgagentError:
            if daemon.closed.is_set():
                return DiskFile(path)
            raise

    def _connected(self) -> Peer | None:
        if self._daemon is None or self._daemon.closed.is_set():
            address = user_dirs.daemon_address()
            self._daemon = connect(address) if address else None
        return self._daemon

    def announce_review(self) -> None:
        """Have Emacs count again what waits for review."""
        if self._daemon:
            with suppress(OrgagentError):
                self._daemon.tell("changed", {})
