"""The data types of a journal entry: when and why a change was made, and what it did."""

from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from orgagent.change.patches import Patch

Kind = Literal["apply", "undo", "redo", "take back"]

EVENT_MEMORY = "event"  # remembered for the task whose event caused a change


class Cause(msgspec.Struct, frozen=True):
    """A command that was typed, or an event at a task."""

    text: str
    file: str = ""
    task: str = ""


class Item(msgspec.Struct, frozen=True):
    """What the journal keeps of one applied proposal."""

    action: str
    file: str
    line: int
    title: str
    reason: str
    skill: str
    actor: str
    model: str | None
    task: str
    key: str


class Record(msgspec.Struct, frozen=True):
    """When a change was made and why, what it did, and to which files."""

    time: datetime
    cause: Cause
    items: tuple[Item, ...]
    files: tuple[str, ...]


class Intent(msgspec.Struct, frozen=True):
    """An entry whose files are about to be written. One that is found later was interrupted."""

    kind: Kind
    change: int | None  # None for a new change
    record: Record
    patches: tuple[Patch, ...] = ()  # in the order of writing
    memories: tuple[tuple[str, str, str, str], ...] = ()  # file, task, name, value
    follows: str = ""  # the hash of the entry before it
    through_emacs: bool = False


class JournalEntry(NamedTuple):
    """One step in the log: a change that was applied, undone, redone or taken back."""

    id: int
    kind: Kind
    change: int  # the id of the entry that first applied it
    record: Record
