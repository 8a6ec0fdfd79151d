"""What changed, why and on whose word; what waits for review; and what the daemon last saw. See docs/formats.md."""

from orgagent.change.journal.entries import Entries
from orgagent.change.journal.intents import Intents
from orgagent.change.journal.queue import Pending, Queue
from orgagent.change.journal.records import EVENT_MEMORY, Cause, Entry, Intent, Item, Kind, Record
from orgagent.change.journal.sightings import Sightings
from orgagent.change.journal.usage import Usage

__all__ = ["EVENT_MEMORY", "Cause", "Entry", "Intent", "Item", "Journal", "Kind", "Pending", "Record"]


class Journal(Entries, Intents, Queue, Sightings, Usage):
    """One database, with a class for each of its jobs."""
