"""The order of `next`: by urgency, then priority, deadline, and how much a task unblocks."""

from enum import IntEnum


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
