"""What the daemon last saw in each file, so that it can tell what has happened since."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from orgagent.change.journal.files import Files
from orgagent.plan.identity import Mark


class FileState(Files):
    """The part of the journal that holds each file's digest and the states of its tasks."""

    def seen_digest(self, file: Path) -> str | None:
        """The digest of the file's text when it was last seen; None if it never was."""
        identity = self.identities().identity_of(file)
        digests = self.texts("SELECT digest FROM seen WHERE file = ?", identity)
        return digests[0] if digests else None

    def seen_marks(self, file: Path) -> list[Mark]:
        """The state of each of the file's tasks when it was last seen."""
        identity = self.identities().identity_of(file)
        rows = self.query("SELECT marks FROM seen WHERE file = ?", identity)
        return self.decoded(rows[0][0], list[Mark], packed=True) if rows else []

    def record_seen(self, file: Path, text_digest: str, marks: Sequence[Mark]) -> None:
        """Replace what is stored of a file with its state now."""
        identity = self.identities().identity_of(file)
        packed = msgspec.msgpack.encode(marks)
        self.query("REPLACE INTO seen VALUES (?, ?, ?)", identity, text_digest, packed)

    def drop_missing_files(self) -> None:
        """Forget the states of files that no longer exist, and the proposals for them."""
        identities = self.identities()
        seen = self.texts("SELECT file FROM seen")
        gone = [(file,) for file in seen if not os.path.lexists(identities.path_of(file))]
        with self.transaction() as db:
            db.executemany("DELETE FROM seen WHERE file = ?", gone)
            db.executemany("DELETE FROM pending WHERE file = ?", gone)

    def rename_tasks(self, file: Path, new_keys: Mapping[str, str]) -> None:
        """Move what changes remembered for renamed and moved tasks to their new keys."""
        identity = self.identities().identity_of(file)
        rows = self.query("SELECT rowid, task FROM memory WHERE file = ?", identity)
        moved = [(new_keys[task], row) for row, task in rows if task in new_keys]
        with self.transaction() as db:
            db.executemany("UPDATE memory SET task = ? WHERE rowid = ?", moved)
