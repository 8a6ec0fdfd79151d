"""Tell a refiled or archived task from a deleted or new one, by the commit's other Org files."""

from typing import NamedTuple

from orgagent.git.entries import EntryReader, split_entries
from orgagent.git.ledger import title_digest
from orgagent.git.repository import BlobReader
from orgagent.git.versions import Version
from orgagent.org.outline import lazy
from orgagent.plan.task import Task

_MOST_FILES = 50  # a commit that changes more is a reorganisation, and is not looked into


class Transfer(NamedTuple):
    """An entry as another file has it."""

    task: Task
    is_archived: bool


class _Transfers(NamedTuple):
    put_in: dict[str, Transfer]  # by the digest of the title
    taken_out: dict[str, Transfer]


class Neighbours:
    """The other Org files of one commit. They are read only if a task came or went."""

    def __init__(self, version: Version | None, blobs: BlobReader, reader: EntryReader) -> None:
        changes = version.commit.changes if version else []
        self._changes = [each for each in changes if version and each is not version.change]
        self._blobs = blobs
        self._reader = reader

    @property
    def are_too_many(self) -> bool:
        """Whether any task may have come from them, or gone there, without our seeing it."""
        return len(self._changes) > _MOST_FILES

    def destination(self, task: Task) -> Transfer | None:
        """The entry of this title that was put into one of them."""
        return self._transfers.put_in.get(title_digest(task)) if self._changes else None

    def origin(self, task: Task) -> Transfer | None:
        """The entry of this title that was taken out of one of them."""
        return self._transfers.taken_out.get(title_digest(task)) if self._changes else None

    @lazy
    def _transfers(self) -> _Transfers:
        transfers = _Transfers({}, {})
        if self.are_too_many:
            return transfers
        for change in self._changes:
            old = self._entries(change.old_blob)
            new = self._entries(change.blob)
            transfers.put_in.update(self._by_title(new - old, change.path))
            transfers.taken_out.update(self._by_title(old - new, change.path))
        return transfers

    def _entries(self, blob: str) -> set[str]:
        text = self._reader.text_of(self._blobs.read(blob)) if blob else None
        return set(split_entries(text or "")[1:])

    def _by_title(self, entries: set[str], path: str) -> dict[str, Transfer]:
        found = {}
        for task in self._reader.parse(sorted(entries)):
            is_archived = "archive" in path.lower() or "ARCHIVE_TIME" in task.properties
            found[title_digest(task)] = Transfer(task, is_archived)
        return found
