"""The proposals that wait for review, and those that the user has turned down."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from orgagent.change.journal.database import Database
from orgagent.change.journal.records import Cause
from orgagent.change.proposal import Proposal


class Pending(NamedTuple):
    id: int
    cause: Cause
    proposal: Proposal
    roots: list[str]  # the paths that were read to make it


class Queue(Database):
    def rejected_keys(self) -> set[str]:
        return set(self.texts("SELECT key FROM rejections"))

    def queue(self, proposals: Sequence[Proposal], cause: Cause, roots: Sequence[Path]) -> None:
        paths = msgspec.json.encode([str(root) for root in roots])
        rows = [(p.key, p.task.file, msgspec.json.encode(cause), msgspec.json.encode(p), paths) for p in proposals]
        with self.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO pending VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def pending(self) -> list[Pending]:
        rows = self.query("SELECT id, cause, proposal, roots FROM pending ORDER BY id")
        return [
            Pending(
                number, self.decoded(cause, Cause), self.decoded(proposal, Proposal), self.decoded(roots, list[str])
            )
            for number, cause, proposal, roots in rows
        ]

    def withdraw(self, proposals: Sequence[Proposal], reject: bool = False) -> None:
        keys = [(proposal.key,) for proposal in proposals]
        with self.transaction() as db:
            db.executemany("DELETE FROM pending WHERE key = ?", keys)
            db.executemany("INSERT OR IGNORE INTO rejections VALUES (?)", keys if reject else ())
