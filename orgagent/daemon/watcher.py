"""File events from watchdog, reduced to the few that matter."""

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

# Only inotify says when a writer has closed the file.
_REPORTS_CLOSING = sys.platform == "linux"
_WANTED = [
    *(
        events.FileCreatedEvent,
        events.FileModifiedEvent,
        events.FileMovedEvent,
        events.FileDeletedEvent,
    ),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
    *(events.FileClosedEvent, events.EventsLostEvent),
]


class FileEvent(NamedTuple):
    kind: Literal["writing", "changed", "moved", "rescan"]
    path: Path
    destination: Path | None = None


class Watcher(events.FileSystemEventHandler):
    """Its handler only queues: an exception there would end the observer's thread."""

    def __init__(self, report: Callable[[FileEvent], None]) -> None:
        self._report = report
        self._observer = Observer()
        self._watches: dict[tuple[Path, bool], tuple[ObservedWatch, int]] = {}
        self.files: frozenset[Path] = frozenset()  # watched by name, whatever their ending
        self._observer.start()

    def watch(self, folders: Iterable[tuple[Path, bool]]) -> None:
        """Watch just these real folders, each with or without its subfolders."""
        wanted = {}
        for folder, recursive in folders:
            with suppress(OSError):
                wanted[folder, recursive] = folder.stat().st_ino
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for key, (watch, inode) in list(self._watches.items()):
            if (
                wanted.get(key) != inode or watch not in alive
            ):  # a folder that was made again is a new one
                del self._watches[key]
                with suppress(KeyError):
                    self._observer.unschedule(watch)
        for (folder, recursive), inode in wanted.items():
            if (folder, recursive) not in self._watches:
                try:
                    watch = self._observer.schedule(
                        self, str(folder), recursive=recursive, event_filter=_WANTED
                    )
                except OSError as error:
                    hint = "watch fewer folders, or raise the fs.inotify limits"
                    raise OrgagentError(
                        f"cannot watch this folder: {error.strerror}", hint, folder
                    ) from None
                self._watches[folder, recursive] = watch, inode

    def stop(self) -> None:
        self._observer.stop()
        self._observer.join()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        path = Path(os.fsdecode(event.src_path))
        destination = Path(os.fsdecode(event.dest_path)) if event.dest_path else None
        if isinstance(event, events.EventsLostEvent) or event.is_directory:
            if not event.is_directory or self._is_searched(destination or path):
                self._report(FileEvent("rescan", path))
        elif path.name.startswith(".#"):
            if event.event_type == "deleted":  # Emacs has let go of the file
                self._report(FileEvent("changed", path.with_name(path.name[2:])))
        elif destination and self._is_plan(path) and self._is_plan(destination):
            self._report(FileEvent("moved", path, destination))
        else:
            # A move to `a.org~` is Emacs making a backup, and a move onto `a.org` is an atomic save.
            writing = event.event_type == "modified" and _REPORTS_CLOSING
            for each in filter(self._is_plan, filter(None, (path, destination))):
                self._report(FileEvent("writing" if writing else "changed", each))
            if event.event_type == "created" and os.path.islink(path):  # noqa: PTH114  # Path raises on a folder that we may not enter
                self._report(FileEvent("rescan", path))

    def _is_plan(self, path: Path) -> bool:
        return is_plan_name(path.name) or path in self.files

    def _is_searched(self, folder: Path) -> bool:
        roots = [root for root, _ in list(self._watches) if folder.is_relative_to(root)]
        return any(all(map(is_searched_folder, folder.relative_to(root).parts)) for root in roots)
