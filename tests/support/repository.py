"""Real git repositories with dated commits."""

import os
import subprocess
from pathlib import Path
from textwrap import dedent

from orgagent.git.history import GitHistory
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace


class Repo:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = folder / "plan.org"
        self.day = "2026-01-01"
        if not (folder / ".git").exists():
            self.git("init", "-q", "-b", "main")

    def git(self, *arguments: object, check: bool = True) -> str:
        moment = f"{self.day}T12:00:00+00:00"
        variables = {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        return subprocess.run(
            ["git", *identity, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | variables,
            check=check,
            capture_output=True,
            text=True,
        ).stdout.strip()

    def write(self, text: str | bytes, name: str = "plan.org") -> None:
        data = text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode()
        (self.folder / name).write_bytes(data)

    def commit(self, day: object, text: str | bytes | None = None) -> None:
        """Commit everything on a day, after writing the plan if a text is given."""
        if text is not None:
            self.write(text)
        self.day = str(day)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change the plan")

    def forest(self, *paths: Path):
        return Workspace(Config()).snapshot(paths or [self.plan]).forest

    def dates(self, *paths: Path) -> dict:
        """The dates of each headline of the plan and its archives, by title."""
        forest = self.forest(*paths)
        history = GitHistory(forest)
        found = {}
        for file in (*forest.files.values(), *forest.archives):
            found |= {task.name: history.dates(task) for task in file.nodes[1:]}
        return found

    def deleted(self, *paths: Path) -> list:
        forest = self.forest(*paths)
        return GitHistory(forest).deleted(forest.files[self.plan])

    def closings(self, *paths: Path) -> list[str]:
        """The day of each closing or deletion that would count as work done."""
        days = [dates.closed for dates in self.dates(*paths).values() if dates.closed]
        days += [task.ended for task in self.deleted(*paths)]
        return sorted(map(str, days))
