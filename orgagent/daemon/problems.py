"""Tell the user of each problem once, however often and for however many files it happens."""

from collections.abc import Callable
from pathlib import Path

from orgagent.errors import OrgagentError


class Problems:
    """The latest problem of each file, and of the daemon as a whole."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.warn = warn
        self._latest: dict[Path | None, str] = {}

    def report(self, error: OrgagentError, path: Path | None = None) -> None:
        """Warn of an error, unless the same one still stands."""
        message = str(error)
        is_new = message not in self._latest.values()
        self._latest[path] = message
        if is_new:
            self.warn(message)

    def clear(self, path: Path) -> None:
        """Note that all is well with a file, so that its next problem is told."""
        self._latest.pop(path, None)
