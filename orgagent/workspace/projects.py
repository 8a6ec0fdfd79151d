"""Which project the current folder belongs to, for commands that were given no path."""

from pathlib import Path

from orgagent.workspace.discovery import plan_files_in


def project_of(folder: Path) -> Path | None:
    """The nearest folder, from this one up, that holds Org files or is a repository.

    The home folder is no project, since everything lies under it.
    """
    home = Path.home().resolve()
    for candidate in (folder, *folder.parents):
        if home.is_relative_to(candidate):
            return None
        if (candidate / ".git").exists() or plan_files_in(candidate):
            return candidate
    return None
