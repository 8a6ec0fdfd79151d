"""Represent the dates that git commits give for a task. They include none of its text."""

from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

from orgagent.plan.forest import Forest
from orgagent.plan.task import Task


class GitDates(NamedTuple):
    """The days of the commits that changed one entry. Each is None where no commit shows it."""

    added: date | None = None  # as a task; unknown for one that was in the file's first commit
    # Its own text has not changed since. It is unknown while a change is not committed.
    touched: date | None = None
    keyword_since: date | None = None  # it has had its keyword at least since then
    closed: date | None = None
    postponed: tuple[date, ...] = ()  # when its SCHEDULED date or its DEADLINE was put off
    is_as_imported: bool = False  # as in the file's first commit, so it may be older than `touched`
    # If its closing is not committed yet: the day of the file's last commit, which has it open.
    closed_since: date | None = None


class DeletedTask(NamedTuple):
    """A task that is no longer in the plan or its archives. Its text is not known."""

    parent: Task  # the nearest headline above it that is still there, or the file's root
    added: date | None
    ended: date  # when it was closed, or else deleted
    was_closed: bool


NO_DATES = GitDates()

# Looking a task up may run git, so callers ask only where the file itself says nothing.
DatesOf = Callable[[Task], GitDates]


def without_git(_: Task) -> GitDates:
    """The lookup for commands that must not wait for git."""
    return NO_DATES


def git_lookups(_: Forest) -> dict[Forest, Any]:
    """For `Forest.derived`: where a forest and its public view keep what they have asked of git.

    A commit changes no file, so a forest can outlive it. Each reading of the files empties this.
    """
    return {}
