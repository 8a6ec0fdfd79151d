"""`Instruction`: one change, such as done or cancel, that a sentence given to `tell` asks for.

It has the same form whether fixed rules or a model interpreted the sentence.
"""

from dataclasses import dataclass
from typing import Literal

from orgagent.api import Actor, Task
from orgagent.text.days import Period

Kind = Literal[
    "done",
    "cancel",
    "replace",
    "add",
    "schedule",
    "deadline",
    "blocked",
    "unblocked",
    "failed",
    "depends",
    "independent",
    "split",
    "away",
    "note",
]


@dataclass(frozen=True)
class Instruction:
    """One change that the user's words call for."""

    kind: Kind
    said: str  # the user's own words
    tasks: tuple[Task, ...] = ()  # for "add", the heading that is to hold the new task
    titles: tuple[str, ...] = ()  # of new tasks
    period: Period | None = None
    prerequisite: Task | None = None  # for "depends" and "independent"
    actor: Actor = "rule"


@dataclass(frozen=True)
class Unclear:
    """A statement that cannot be acted on until the user says more."""

    question: str
    choices: tuple[Task, ...] = ()


Reading = Instruction | Unclear


def which_task(said: str, choices: tuple[Task, ...] = ()) -> Unclear:
    """Ask which task a statement is about."""
    return Unclear(f'which task does "{said}" mean?', choices)
