"""Look up what git knows about a task. The commits are read when they are first needed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from orgagent.git.repository import GitFailed, Repository, top_folder
from orgagent.org.outline import lazy
from orgagent.plan.forest import Forest
from orgagent.plan.git_dates import NO_DATES, DeletedTask, GitDates, git_lookups
from orgagent.plan.task import PlanFile, Task

if TYPE_CHECKING:  # a plan outside any repository needs none of the rest of this package
    from orgagent.git.file_history import FileHistory


@dataclass
class _Kept:
    """Stays with a parsed file, so that the daemon reads its history once for each commit."""

    head: str = ""
    history: "FileHistory | None" = None


def _kept(_: PlanFile) -> _Kept:
    return _Kept()


def whole_history(forest: Forest) -> "GitHistory":
    """The history of all the files, for work that asks again and again until they are next read."""
    lookups = forest.original.derived(git_lookups)
    history: GitHistory | None = lookups.get(forest)
    if history is None:
        history = GitHistory(forest)
        history.read(forest.files.values())
        lookups[forest] = history
    return history


class GitHistory:
    """Answers for the commits as they are when it first looks. Make one for each command.

    It takes the tasks of the forest or of its public view. Without git it knows nothing.
    """

    def __init__(self, forest: Forest) -> None:
        self._view = forest
        self._forest = forest.original
        self._histories: dict[PlanFile, FileHistory | None] = {}
        self._heads: dict[Path, str] = {}

    def dates(self, task: Task) -> GitDates:
        """What the commits show of a task in the plan or in one of its archives."""
        found = self._dates(task.original)
        if task.is_placeholder:  # it keeps its CLOSED stamp too, but not its log
            return GitDates(closed=found.closed, closed_since=found.closed_since)
        return found

    def _dates(self, task: Task) -> GitDates:
        if task.file.path in self._forest.files:
            history = self._history(task.file)
            dates = history.dates(task) if history else NO_DATES
            if dates.closed or task not in self._forest.history:
                return dates
        for source in self._forest.sources_of(task.file):
            history = self._history(source)
            if history and (record := history.archived(task)):
                return record
        return NO_DATES

    def deleted(self, file: PlanFile) -> list[DeletedTask]:
        """The tasks that have gone from one of the forest's files, and are in no other."""
        history = self._history(file.root.original.file)
        if not history:
            return []
        others = [*self._forest.files.values(), *self._forest.archives]
        found = []
        for task in history.deleted(others):
            found.append(task._replace(parent=self._view.own(task.parent)))
        return found

    def read(self, files: Iterable[PlanFile]) -> None:
        """Read the history of some files, which is quicker together than one by one."""
        self._read(file.root.original.file for file in files)

    @lazy
    def version(self) -> tuple[object, ...]:
        """The key for a cache of what was worked out from it. It is empty if git knows nothing."""
        self.read(self._forest.files.values())
        return tuple(filter(None, self._histories.values()))

    def _history(self, file: PlanFile) -> "FileHistory | None":
        if file not in self._histories:
            self._read([file])
        return self._histories[file]

    def _read(self, files: Iterable[PlanFile]) -> None:
        by_folder = defaultdict(list)
        for file in files:
            if file not in self._histories:
                self._histories[file] = None
                by_folder[file.path.parent].append(file)
        by_repository: dict[Path, list[PlanFile]] = defaultdict(list)
        for in_folder in by_folder.values():
            if top := top_folder(in_folder[0].path):
                by_repository[top] += filter(self._may_have_tasks, in_folder)
        for top, in_repository in by_repository.items():
            with suppress(GitFailed):
                self._read_repository(Repository(top), in_repository)

    def _may_have_tasks(self, file: PlanFile) -> bool:
        """Among thousands of notes, only the plans are worth the time."""
        return bool(file.root.tasks_below) or len(self._forest.files) == 1

    def _read_repository(self, repository: Repository, files: Sequence[PlanFile]) -> None:
        if not files:
            return
        if repository.top not in self._heads:
            self._heads[repository.top] = ""  # so that a failure is not tried again
            self._heads[repository.top] = repository.head()
        if not (head := self._heads[repository.top]):
            return
        if outdated := [file for file in files if file.derived(_kept).head != head]:
            from orgagent.git.file_history import read_histories

            known = {file: file.derived(_kept).history for file in outdated}
            for file, history in read_histories(repository, head, known).items():
                kept = file.derived(_kept)
                kept.history = history
                kept.head = head
        for file in files:
            self._histories[file] = file.derived(_kept).history
