"""Which files a list of paths stands for."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from orgagent.errors import OrgagentError

_SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__"})


def is_plan_name(name: str) -> bool:
    # Emacs's lock `.#a.org` ends in .org too.
    return name.lower().endswith(".org") and not name.startswith(".")


def is_searched_folder(name: str) -> bool:
    return not name.startswith(".") and name not in _SKIPPED_FOLDERS


def real_roots(paths: Sequence[str]) -> list[Path]:
    if not paths:
        raise OrgagentError("no files to read", "name a file or folder, or set `paths` in the config")
    for name in paths:
        if not Path(name).exists():
            raise OrgagentError("no such file or folder", "check the path", name)
        if name.lower().endswith((".gpg", ".asc", ".age")):
            raise OrgagentError("this file is encrypted", "orgagent leaves such files alone", name)
    return list(dict.fromkeys(Path(name).resolve() for name in paths))


def walk(roots: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each folder and Org file once, by real path, with whether it is a folder. Links are followed."""
    seen: set[Path] = set()
    pending = [(root, root.is_dir()) for root in reversed(roots)]
    while pending:
        path, is_folder = pending.pop()
        if path not in seen:
            seen.add(path)
            yield path, is_folder
            if is_folder:
                pending += reversed(_listing(path))


def find_files(roots: Sequence[Path]) -> list[Path]:
    return [path for path, is_folder in walk(roots) if not is_folder]


def _listing(folder: Path) -> list[tuple[Path, bool]]:
    try:
        with os.scandir(folder) as entries:
            wanted = [
                (entry.is_dir(), entry.name, entry.is_symlink())
                for entry in entries
                if (is_searched_folder(entry.name) if entry.is_dir() else is_plan_name(entry.name) and entry.is_file())
            ]
    except OSError:
        return []  # removed meanwhile, or not ours to read
    return [((folder / name).resolve() if link else folder / name, is_dir) for is_dir, name, link in sorted(wanted)]
