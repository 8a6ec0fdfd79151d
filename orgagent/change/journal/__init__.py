"""The journal: one SQLite database of what changed and why, and of what waits for review.

`schema` owns the tables, and docs/formats.md describes them. `database` holds the connection, and
`records` the values that are stored. Each other module adds the methods for one job to `Journal`.
"""

from orgagent.change.journal.entries import Entries
from orgagent.change.journal.file_state import FileState
from orgagent.change.journal.intents import Intents
from orgagent.change.journal.queue import Pending, Queue, stored_key
from orgagent.change.journal.records import (
    EVENT_MEMORY,
    Cause,
    Intent,
    Item,
    JournalEntry,
    Kind,
    Record,
)
from orgagent.change.journal.usage import Usage
from orgagent.change.journal.values import Values

__all__ = [
    "EVENT_MEMORY",
    "Cause",
    "Intent",
    "Item",
    "Journal",
    "JournalEntry",
    "Kind",
    "Pending",
    "Record",
    "stored_key",
]


class Journal(Entries, Intents, Queue, FileState, Values, Usage):
    """One database, with a class for each of its jobs."""
