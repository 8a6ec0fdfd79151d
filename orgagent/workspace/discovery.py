"""Find the Org files that a list of files and folders stands for."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from orgagent.errors import NoFiles, OrgagentError

OnError = Callable[[OrgagentError], None]

_SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "lost+found"})


class FoundPath(NamedTuple):
    """An Org file or a folder that a search has come to."""

    path: Path
    is_folder: bool


def _ignore(error: OrgagentError) -> None:
    """The `OnError` of callers that have nobody to tell of an unreadable folder."""


def is_plan_name(name: str) -> bool:
    """Whether a search of a folder takes in a file of this name."""
    # Emacs's lock `.#a.org` ends in .org too.
    return name.lower().endswith(".org") and not name.startswith(".")


def is_searched_folder(name: str) -> bool:
    """Whether a search goes down into a subfolder of this name."""
    return not name.startswith(".") and name not in _SKIPPED_FOLDERS


def real_roots(paths: Sequence[str]) -> list[Path]:
    """Resolve the paths that the user gave, each once. Raise if one of them does not exist."""
    if not paths:
        raise NoFiles("no files to read", "name a file or folder, or set `paths` in the config")
    for name in paths:
        try:
            Path(name).stat()
        except FileNotFoundError:
            raise OrgagentError("no such file or folder", "check the path", name) from None
        except OSError as error:
            cause = f"cannot reach it: {error.strerror}"
            raise OrgagentError(cause, "check the path", name) from None
    return list(dict.fromkeys(Path(name).resolve() for name in paths))


def walk(roots: Sequence[Path], on_error: OnError = _ignore) -> Iterator[FoundPath]:
    """Each folder and Org file under the roots once, by real path, depth first.

    Symbolic links are followed, and a file with hard links counts under the first of its names.
    """
    seen: set[object] = set()
    stack = [FoundPath(root, root.is_dir()) for root in reversed(roots)]
    while stack:
        found = stack.pop()
        identity = _identity(found)
        if identity in seen:
            continue
        seen.add(identity)
        yield found
        if found.is_folder:
            stack += reversed(_list_folder(found.path, on_error))


def find_files(roots: Sequence[Path], on_error: OnError = _ignore) -> list[Path]:
    """The files among the roots, and the Org files at any depth under the folders."""
    return [found.path for found in walk(roots, on_error) if not found.is_folder]


def plan_files_in(folder: Path) -> list[Path]:
    """The Org files directly in a folder, which is what a folder in `org-agenda-files` means."""
    return [found.path for found in _list_folder(folder, _ignore) if not found.is_folder]


def _identity(found: FoundPath) -> object:
    """A key that is equal for all the hard links of one file."""
    if found.is_folder:
        return found.path
    try:
        status = found.path.stat()
    except OSError:
        return found.path
    if status.st_nlink > 1:
        return (status.st_dev, status.st_ino)
    return found.path


def _list_folder(folder: Path, on_error: OnError) -> list[FoundPath]:
    """A folder's Org files and then its subfolders, each sorted by name."""
    try:
        with os.scandir(folder) as entries:
            wanted = sorted(
                filter(_is_wanted, entries), key=lambda each: (each.is_dir(), each.name)
            )
        links = {entry.name for entry in wanted if entry.is_symlink()}
    except FileNotFoundError:
        return []
    except OSError as error:
        cause = f"cannot read the folder: {error.strerror}"
        on_error(OrgagentError(cause, "check its permissions", folder))
        return []
    found = []
    for entry in wanted:
        path = folder / entry.name
        if entry.name in links:
            path = path.resolve()
        found.append(FoundPath(path, entry.is_dir()))
    return found


def _is_wanted(entry: os.DirEntry[str]) -> bool:
    try:
        if entry.is_dir():
            return is_searched_folder(entry.name)
        return is_plan_name(entry.name) and entry.is_file()
    except OSError:  # a link that leads to itself, or into a closed folder
        return False
