"""Keep a bare `undo`, `redo` or `review --accept-all` to the project that the user is in.

One journal serves all of a user's plans. Without this, `undo` typed in one project could take back
what the daemon has just done in another.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from orgagent.agent.session import Session
from orgagent.change.journal import JournalEntry
from orgagent.commands.shared.base import Request, narrowing
from orgagent.workspace.discovery import find_files
from orgagent.workspace.projects import project_of


class FileScope(NamedTuple):
    """The files that a command may act on."""

    includes: Callable[[str], bool]
    folder: Path | None  # the project, if the scope came from the current folder


def current_scope(session: Session, request: Request, changed_files: Iterable[str]) -> FileScope:
    """The request's paths; else the current project, if it has plans; else every file."""
    project = None
    if session.folder and not request.paths:
        project = _current_project(session.folder, changed_files)
    if project is None:
        return FileScope(narrowing(request), folder=None)
    return FileScope(narrowing(Request(paths=(str(project),))), project)


def _current_project(folder: Path, changed_files: Iterable[str]) -> Path | None:
    project = project_of(folder)
    if project and find_files([project]):
        return project
    # A folder that holds only other folders counts if the changes are in there.
    if _any_under(folder, changed_files):
        return folder
    return None


def _any_under(folder: Path, files: Iterable[str]) -> bool:
    return any(Path(file).is_relative_to(folder) for file in files)


def undo_command(session: Session, entry: JournalEntry) -> str:
    """What to type, in the current folder, in order to take this change back."""
    if session.folder and not _any_under(session.folder, entry.record.files):
        return f"orgagent undo --change {entry.change}"
    return "orgagent undo"
