"""Receive file system events from watchdog, and pass on only those that the daemon needs."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from orgagent.errors import OrgagentError
from orgagent.workspace.discovery import is_plan_name, is_searched_folder

_REPORTS_CLOSING = sys.platform == "linux"  # only inotify says when a writer has closed the file
_EMACS_LOCK = ".#"
# Our own reads would give events too.
_WANTED_EVENTS = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.FileClosedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class FileEvent(NamedTuple):
    """Something that happened to a plan. `rescan` means that files may have come or gone."""

    kind: Literal["writing", "changed", "moved", "rescan"]
    path: Path
    destination: Path | None = None


class WatchedFolder(NamedTuple):
    """A real folder to watch, with or without its subfolders."""

    path: Path
    recursive: bool


class _Watch(NamedTuple):
    handle: ObservedWatch
    inode: int  # a folder that was deleted and made again is a new one


class Watcher(events.FileSystemEventHandler):
    """Passes events to `report`, which must only queue: an exception would end our thread."""

    def __init__(self, report: Callable[[FileEvent], None]) -> None:
        self._report = report
        self._observer = Observer()
        self._watches: dict[WatchedFolder, _Watch] = {}
        self.files: frozenset[Path] = frozenset()  # watched by name, whatever their ending
        self._observer.start()

    def watch(self, folders: Iterable[WatchedFolder]) -> None:
        """Watch just these folders, and renew any watch that has died."""
        inodes = {}
        for folder in folders:
            with suppress(OSError):
                inodes[folder] = folder.path.stat().st_ino
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for folder, watch in list(self._watches.items()):
            if inodes.get(folder) != watch.inode or watch.handle not in alive:
                del self._watches[folder]
                with suppress(KeyError):
                    self._observer.unschedule(watch.handle)
        for folder, inode in inodes.items():
            if folder not in self._watches:
                self._watches[folder] = _Watch(self._schedule(folder), inode)

    def _schedule(self, folder: WatchedFolder) -> ObservedWatch:
        try:
            return self._observer.schedule(
                self, str(folder.path), recursive=folder.recursive, event_filter=_WANTED_EVENTS
            )
        except OSError as error:
            cause = f"cannot watch this folder: {error.strerror}"
            hint = "watch fewer folders, or raise the fs.inotify limits"
            raise OrgagentError(cause, hint, folder.path) from None

    def stop(self) -> None:
        """End watchdog's threads."""
        self._observer.stop()
        self._observer.join()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Take one event from watchdog, on its thread."""
        path = Path(os.fsdecode(event.src_path))
        destination = Path(os.fsdecode(event.dest_path)) if event.dest_path else None
        if event.is_directory:
            if self._is_searched(destination or path):
                self._report(FileEvent("rescan", path))
        elif isinstance(event, events.EventsLostEvent):
            self._report(FileEvent("rescan", path))
        elif path.name.startswith(_EMACS_LOCK):
            if event.event_type == "deleted":  # Emacs has let go of the file
                unlocked = path.with_name(path.name.removeprefix(_EMACS_LOCK))
                self._report(FileEvent("changed", unlocked))
        elif destination and self._is_plan(path) and self._is_plan(destination):
            self._report(FileEvent("moved", path, destination))
        else:
            self._report_change(event.event_type, path, destination)

    def _report_change(self, event_type: str, path: Path, destination: Path | None) -> None:
        # A move to `a.org~` is Emacs making a backup, and a move onto `a.org` is an atomic save.
        still_open = event_type == "modified" and _REPORTS_CLOSING
        for each in (path, destination):
            if each and self._is_plan(each):
                self._report(FileEvent("writing" if still_open else "changed", each))
        # Path.is_symlink raises on a folder that we may not enter.
        if event_type == "created" and os.path.islink(path):  # noqa: PTH114
            self._report(FileEvent("rescan", path))

    def _is_plan(self, path: Path) -> bool:
        return is_plan_name(path.name) or path in self.files

    def _is_searched(self, folder: Path) -> bool:
        for watched in list(self._watches):
            if folder.is_relative_to(watched.path):
                names = folder.relative_to(watched.path).parts
                if all(map(is_searched_folder, names)):
                    return True
        return False
