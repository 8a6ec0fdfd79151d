"""Rank tasks for the `next` command: by urgency, then priority, deadline and work unblocked."""

import re
from enum import IntEnum
from functools import lru_cache

from orgagent.plan.task import Task

_PRIORITY = re.compile(r"\[#(\d{1,2}|\w)\]")


class Urgency(IntEnum):
    """The groups in which ready tasks are listed, the first lowest."""

    DUE = 0  # today, or overdue
    TODAY = 1  # scheduled for today or earlier, taking place today, or due tomorrow
    SOON = 2  # inside its warning period, and due in the nearest horizon
    COMING = 3  # one of those two
    ACTIVE = 4  # with a keyword such as NEXT
    ANY_TIME = 5
    ROUTINE = 6  # its deadline repeats, and its warning has not begun
    CAPTURE = 7  # it lies in an inbox as it was captured


def priority_rank(task: Task) -> int:
    """A task's priority as a number to sort by, the most important lowest."""
    found = _PRIORITY.match(task.heading)
    return rank_of(found[1] if found else task.file.default_priority)


@lru_cache(maxsize=256)
def rank_of(priority: str) -> int:
    """The same for a priority as it is written, a letter or a number."""
    if priority.isdecimal():
        return int(priority)
    return ord(priority[0])
