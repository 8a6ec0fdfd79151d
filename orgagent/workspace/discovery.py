"""Which files a list of paths stands for."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from orgagent.errors import NoFiles, OrgagentError

OnError = Callable[[OrgagentError], None]

_SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "lost+found"})


def is_plan_name(name: str) -> bool:
    # Emacs's lock `.#a.org` ends in .org too.
    return name.lower().endswith(".org") and not name.startswith(".")


def is_searched_folder(name: str) -> bool:
    return not name.startswith(".") and name not in _SKIPPED_FOLDERS


def real_roots(paths: Sequence[str]) -> list[Path]:
    if not paths:
        raise NoFiles("no files to read", "name a file or folder, or set `paths` in the config")
    for name in paths:
        try:
            Path(name).stat()
        except FileNotFoundError:
            raise OrgagentError("no such file or folder", "check the path", name) from None
        except OSError as error:
            raise OrgagentError(
                f"cannot reach it: {error.strerror}", "check the path", name
            ) from None
    return list(dict.fromkeys(Path(name).resolve() for name in paths))


def walk(roots: Sequence[Path], on_error: OnError = lambda _: None) -> Iterator[tuple[Path, bool]]:
    """Each folder and Org file once, by real path, with whether it is a folder.

    Symbolic links are followed, and a file with hard links counts under the first of its names.
    """
    seen: set[object] = set()
    pending = [(root, root.is_dir()) for root in reversed(roots)]
    while pending:
        path, is_folder = pending.pop()
        if (identity := path if is_folder else _identity(path)) not in seen:
            seen.add(identity)
            yield path, is_folder
            if is_folder:
                pending += reversed(_listing(path, on_error))


def find_files(roots: Sequence[Path], on_error: OnError = lambda _: None) -> list[Path]:
    return [path for path, is_folder in walk(roots, on_error) if not is_folder]


def plan_files_in(folder: Path) -> list[Path]:
    """The Org files directly in a folder, which is what a folder in `org-agenda-files` means."""
    return [path for path, is_folder in _listing(folder, lambda _: None) if not is_folder]


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return path
    return (status.st_dev, status.st_ino) if status.st_nlink > 1 else path


def _listing(folder: Path, on_error: OnError) -> list[tuple[Path, bool]]:
    try:
        with os.scandir(folder) as entries:
            wanted = [
                (entry.is_dir(), entry.name, entry.is_symlink())
                for entry in entries
                if _is_wanted(entry)
            ]
    except FileNotFoundError:
        return []
    except OSError as error:
        on_error(
            OrgagentError(
                f"cannot read the folder: {error.strerror}", "check its permissions", folder
            )
        )
        return []
    return [
        ((folder / name).resolve() if link else folder / name, is_dir)
        for is_dir, name, link in sorted(wanted)
    ]


def _is_wanted(entry: os.DirEntry[str]) -> bool:
    try:
        return (
            is_searched_folder(entry.name)
            if entry.is_dir()
            else is_plan_name(entry.name) and entry.is_file()
        )
    except OSError:  # a link that leads to itself, or into a closed folder
        return False
