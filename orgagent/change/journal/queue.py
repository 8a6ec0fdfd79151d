"""Store the proposed changes that wait for review, and those that the user has rejected."""

from collections import defaultdict
from collections.abc import Sequence, Set
from pathlib import Path
from typing import NamedTuple

import msgspec

from orgagent.change.journal.files import FileIdentities
from orgagent.change.journal.records import Cause
from orgagent.change.journal.values import Values
from orgagent.change.proposal import Proposal

_MOST_HELD = 50  # for one file; as many as Emacs's review buffer shows


class Pending(NamedTuple):
    """A proposal that waits for review."""

    id: int
    cause: Cause
    proposal: Proposal
    roots: list[str]  # the paths that were read to make it
    batch: int = 0  # the same for those that were put up together


class _QueuedCause(Cause, frozen=True):
    """A cause as the queue stores it, since two runs of one command have the same cause."""

    batch: int = 0


def stored_key(proposal: Proposal, identities: FileIdentities) -> str:
    """The proposal's key in the journal, which a rename of its file leaves as it is."""
    return msgspec.structs.replace(proposal, task=identities.stored(proposal.task)).key


class Rejections:
    """Tells whether a proposal is one that the user has rejected or undone."""

    def __init__(self, keys: set[str], identities: FileIdentities) -> None:
        self._keys = keys
        self._identities = identities

    def __bool__(self) -> bool:
        return bool(self._keys)

    def __contains__(self, proposal: Proposal) -> bool:
        return bool(self) and stored_key(proposal, self._identities) in self._keys


class Queue(Values):
    """The part of the journal that serves review."""

    def rejections(self) -> Rejections:
        """The proposals that must not be offered again."""
        return Rejections(set(self.texts("SELECT key FROM rejections")), self.identities())

    def hold(self, proposals: Sequence[Proposal]) -> None:
        """Prepare to take back a decision on some proposals with `offer_again`.

        A decision removes them from the queue, so copies are kept: the latest for each file.
        """
        keys = {proposal.key for proposal in proposals}
        by_file: dict[str, list[Pending]] = defaultdict(list)
        for pending in self.pending():
            if pending.proposal.key in keys:
                by_file[pending.proposal.task.file].append(pending)
        for file, decided in by_file.items():
            held = [*self._held(file), *decided][-_MOST_HELD:]
            self.keep(f"held {file}", msgspec.json.encode(held).decode())

    def _held(self, file: str) -> list[Pending]:
        return msgspec.json.decode(self.kept_value(f"held {file}") or "[]", type=list[Pending])

    def key_of(self, proposal: Proposal) -> str:
        """The key under which the journal knows a proposal."""
        return stored_key(proposal, self.identities())

    def offer_again(self, file: str, keys: Set[str]) -> None:
        """Forget that a file's proposals were rejected or undone, and queue those that are held."""
        with self.transaction() as db:
            db.executemany("DELETE FROM rejections WHERE key = ?", [(key,) for key in keys])
        for held in self._held(file):
            if self.key_of(held.proposal) in keys:
                self.queue([held.proposal], held.cause, list(map(Path, held.roots)))

    def queue(self, proposals: Sequence[Proposal], cause: Cause, roots: Sequence[Path]) -> None:
        """Put proposals up for review. One that already waits keeps its place and its number."""
        identities = self.identities()
        stored_roots = msgspec.json.encode([identities.identity_of(root) for root in roots])
        ((batch,),) = self.query("SELECT coalesce(max(id), 0) + 1 FROM pending")
        fields = msgspec.structs.asdict(identities.stored(cause))
        stored_cause = msgspec.json.encode(_QueuedCause(**fields, batch=batch))
        rows = [
            (stored.key, stored.task.file, stored_cause, msgspec.json.encode(stored), stored_roots)
            for stored in map(identities.stored, proposals)
        ]
        with self.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO pending VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def pending(self) -> list[Pending]:
        """The proposals that wait for review, oldest first."""
        identities = self.identities()
        rows = self.query("SELECT id, cause, proposal, roots FROM pending ORDER BY id")
        return [
            Pending(
                id=number,
                cause=identities.current(self.decoded(cause, Cause)),
                proposal=identities.current(self.decoded(proposal, Proposal)),
                roots=[identities.path_of(root) for root in self.decoded(roots, list[str])],
                batch=self.decoded(cause, _QueuedCause).batch,
            )
            for number, cause, proposal, roots in rows
        ]

    def withdraw(self, proposals: Sequence[Proposal], reject: bool = False) -> None:
        """Take proposals out of the queue. With `reject`, they are not offered again."""
        identities = self.identities()
        keys = [(stored_key(proposal, identities),) for proposal in proposals]
        with self.transaction() as db:
            db.executemany("DELETE FROM pending WHERE key = ?", keys)
            if reject:
                db.executemany("INSERT OR IGNORE INTO rejections VALUES (?)", keys)
