"""Keep a bare `undo`, `redo` or `review --accept-all` to the project that the user is in."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from orgagent.agent.session import Session
from orgagent.commands.shared.base import Request, narrowing
from orgagent.workspace.discovery import find_files
from orgagent.workspace.projects import project_of


class Locality(NamedTuple):
    holds: Callable[[str], bool]  # whether a file is meant
    folder: Path | None  # the project, if it was the current folder that told


def locality(session: Session, request: Request, changed_files: Iterable[str]) -> Locality:
    """The request's paths; else the current project, if it has plans; else every file."""
    if not request.paths and session.folder:
        folder = project_of(session.folder)
        if not (folder and find_files([folder])):
            # A folder that holds only other folders counts if the changes are in there.
            has_changes = any(Path(file).is_relative_to(session.folder) for file in changed_files)
            folder = session.folder if has_changes else None
        if folder:
            return Locality(narrowing(Request(paths=(str(folder),))), folder)
    return Locality(narrowing(request), None)


def undo_command(session: Session, change: int | None, files: Iterable[str]) -> str:
    """What to type, in the current folder, in order to take this change back."""
    names = list(files)
    if session.folder and not any(Path(name).is_relative_to(session.folder) for name in names):
        return f"orgagent undo --change {change}"
    return "orgagent undo"
