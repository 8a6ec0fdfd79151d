"""Delay the daemon's reaction to a changed file until it is clear who wrote the change.

The user's own saves run skills. Changes made by git or a file sync must not.
"""

from collections.abc import Callable
from pathlib import Path

from orgagent.daemon import bulk_changes
from orgagent.daemon.event_loop import EventLoop
from orgagent.daemon.file_versions import FileVersion

_LONGEST_BATCH = 15  # seconds
_MOST_FILES = 5  # with milestones, that a person may have saved together

# Gets the versions that are news, and those that git or a sync brought.
OnRelease = Callable[[list[FileVersion], list[FileVersion]], None]


class HeldChanges:
    """The latest version of each file that is being held."""

    def __init__(self, loop: EventLoop, on_release: OnRelease) -> None:
        self._loop = loop
        self._on_release = on_release
        self.versions: dict[Path, FileVersion] = {}

    def hold(self, version: FileVersion) -> None:
        """Keep a version until no more arrive."""
        if not self.versions:
            self._loop.later("long batch", _LONGEST_BATCH, self._release)
        self.versions[version.file.path] = version
        self._release_when_quiet()

    def _release_when_quiet(self) -> None:
        self._loop.later("batch", bulk_changes.QUIET, self._release)

    def _release(self) -> None:
        if any(map(bulk_changes.git_is_busy, self.versions)):
            self._release_when_quiet()
            return
        held = list(self.versions.values())
        self.versions = {}
        is_bulk = sum(version.has_milestones for version in held) > _MOST_FILES
        news, from_elsewhere = [], []
        for version in held:
            if is_bulk or bulk_changes.came_from_git(version.file.path):
                from_elsewhere.append(version)
            else:
                news.append(version)
        self._on_release(news, from_elsewhere)
