"""Track which files the daemon watches, and detect when a write to one has finished."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from orgagent.daemon.event_loop import EventLoop
from orgagent.daemon.problems import Problems
from orgagent.daemon.watcher import FileEvent, WatchedFolder, Watcher
from orgagent.errors import OrgagentError
from orgagent.workspace import user_dirs
from orgagent.workspace.discovery import is_plan_name, is_searched_folder, plan_files_in, walk
from orgagent.workspace.file_checks import is_conflict_copy

# All in seconds.
DEBOUNCE = 0.1
_LONGEST_WRITE = 10  # that a writer may keep a file open in silence before we read it anyway
_RESCAN_EVERY = 60  # for file systems that report nothing


class FileListener(Protocol):
    """Hears what becomes of the watched files, on the event loop's thread."""

    def file_written(self, path: Path) -> None:
        """Someone has just closed the file after writing. More may follow."""

    def file_settled(self, path: Path, unseen: bool) -> None:
        """The file can be read. With `unseen`, any change was made while nobody watched."""

    def file_renamed(self, old: Path, new: Path) -> None:
        """The user has given a watched file another name."""

    def file_gone(self, path: Path) -> None:
        """The file was deleted, or is no longer watched."""

    def config_changed(self) -> None:
        """The config file may have changed."""


class WatchedFiles:
    """Keeps the list of watched files and the watches on their folders up to date."""

    def __init__(self, loop: EventLoop, listener: FileListener, problems: Problems) -> None:
        self._loop = loop
        self._listener = listener
        self._problems = problems
        self._watcher = Watcher(lambda event: loop.post(partial(self._on_event, event)))
        self._config_file = user_dirs.config_file()

        self._named: list[Path] = []  # files, and folders with their subfolders
        self._agenda_folders: list[Path] = []  # their subfolders do not count
        self.roots: list[Path] = []  # the named paths, and the files of the agenda folders
        self.files: set[Path] = set()
        self._folders: set[Path] = set()  # all those under the roots
        self._being_written: set[Path] = set()

    @property
    def existing_roots(self) -> list[Path]:
        """The roots that can be read now."""
        return [root for root in self.roots if root.exists()]

    def set_roots(self, named: Sequence[Path], agenda_folders: Sequence[Path]) -> None:
        """Watch just these paths."""
        self._named = list(named)
        self._agenda_folders = list(agenda_folders)
        self.rescan()

    def covers(self, path: Path) -> bool:
        """Whether the file is watched, or will be once it is saved. Any thread may ask."""
        return path in self.files or path in self.roots or self._is_new_plan(path)

    def look_at(self, path: Path, delay: float = DEBOUNCE) -> None:
        """Tell the listener of a file after a delay, which starts again with each call."""
        self._loop.later(path, delay, partial(self._settle, path))

    def stop(self) -> None:
        """End the thread that receives file events."""
        self._watcher.stop()

    def rescan(self) -> None:
        """List the files afresh, and have the listener look at each."""
        self._loop.later("rescan", _RESCAN_EVERY, self.rescan)
        self._check_config_soon()
        roots = list(self._named)
        for folder in self._agenda_folders:
            roots += plan_files_in(folder)
        self.roots = list(dict.fromkeys(roots))

        # Watching starts before the listing, so that no file can arrive unnoticed in between.
        self._update_watches()
        found = list(walk(self.existing_roots))
        self._folders = {path for path, is_folder in found if is_folder}
        files = [path for path, is_folder in found if not is_folder]
        for gone in self.files.difference(files):
            self._listener.file_gone(gone)
        self.files = set(files)
        self._update_watches()

        for path in files:
            if path not in self._being_written:
                self._listener.file_settled(path, unseen=True)

    def _check_config_soon(self) -> None:
        self._loop.later("config", DEBOUNCE, self._listener.config_changed)

    def _update_watches(self) -> None:
        # Links lead out of the roots, and watchdog does not follow them.
        folders = self._folders | {root for root in self.roots if root.is_dir()}
        trees = {folder for folder in folders if folders.isdisjoint(folder.parents)}

        self._config_file = user_dirs.config_file().resolve()
        single_files = {self._config_file, *self.files, *self.roots} - folders
        single_folders = {file.parent for file in single_files}.union(self._agenda_folders)

        wanted = [WatchedFolder(tree, recursive=True) for tree in trees]
        for folder in single_folders:
            if folder not in trees and trees.isdisjoint(folder.parents):
                wanted.append(WatchedFolder(folder, recursive=False))
        self._watcher.files = frozenset(single_files)
        try:
            self._watcher.watch(wanted)
        except OrgagentError as error:
            self._problems.report(error)

    def _on_event(self, event: FileEvent) -> None:
        if event.kind == "rescan":
            self._loop.later("rescan", DEBOUNCE, self.rescan)
        elif self._config_file in (event.path, event.destination):
            self._check_config_soon()
        elif event.destination:
            self._on_move(event.path, event.destination)
        elif event.kind == "writing":
            self._being_written.add(event.path)
            self.look_at(event.path, _LONGEST_WRITE)
        else:
            self._listener.file_written(event.path)
            self.look_at(event.path)

    def _on_move(self, old: Path, new: Path) -> None:
        # A move onto a watched file is a save, and one to a conflict copy is a sync tool's doing.
        is_rename = old in self.files and new not in self.files and not is_conflict_copy(new)
        if is_rename:
            self._listener.file_renamed(old, new)
            for roots in (self.roots, self._named):
                if old in roots:
                    roots[roots.index(old)] = new
            self._watcher.files |= {new}
        self.look_at(old)
        self.look_at(new)

    def _settle(self, path: Path) -> None:
        self._being_written.discard(path)
        if not path.is_file():
            self.files.discard(path)
            self._listener.file_gone(path)
        elif self.covers(path):
            if path.parent in self._agenda_folders and path not in self.roots:
                self.roots = [*self.roots, path]
            self.files.add(path)
            self._listener.file_settled(path, unseen=False)

    def _is_new_plan(self, path: Path) -> bool:
        if not is_plan_name(path.name) or path.is_symlink():
            return False
        folder = path.parent
        if folder in self._folders or folder in self._agenda_folders:
            return True
        # Its folder may be new too.
        return folder.parent in self._folders and is_searched_folder(folder.name)
