"""Define `Doubt`, an audit finding that a task may not be what its keyword says.

Each audit rule in this package returns doubts. A `Remedy` is the action that would settle one.
"""

from enum import StrEnum
from typing import NamedTuple

from orgagent.plan.outcomes import brief
from orgagent.plan.task import Task

_QUOTE_LENGTH = 70


class Remedy(StrEnum):
    """What would settle a doubt. Its value is the proposal's action."""

    CLOSE = "close"
    REOPEN = "reopen"
    CANCEL = "cancel"
    MERGE = "merge"  # into the other task
    DEPEND = "depend"  # on the other task
    HOLD = "hold"  # mark it as waiting, since the other task will not be done
    RELEASE = "release"  # note that it no longer waits for the other task
    CHASE = "chase"
    SCHEDULE = "schedule"  # for today
    PARK = "park"
    CLARIFY = "clarify"
    SPLIT = "split"


class Doubt(NamedTuple):
    """A reason to think that a task is not what its keyword says."""

    rule: str
    task: Task
    message: str  # a clause, which quotes only what may be written into the task
    remedy: Remedy
    other: Task | None = None  # a second headline that it rests on
    parts: tuple[str, ...] = ()  # the jobs to split it into
    is_minor: bool = False  # weak evidence, or mere bookkeeping: it is told only when asked for


def quoted(text: str) -> str:
    """The start of a text, in quotation marks, for a message."""
    return f'"{brief(text, _QUOTE_LENGTH).rstrip(".")}"'
