"""Make a write recoverable after a crash: take the write lock, and first record what is to come.

That write-ahead record of the change is called the intent. A change may span several files, and a
process may be killed between them. So the intent is stored before the first file is written, and
removed once the change is in the journal. Whoever finds one while holding the lock knows that its
writer was interrupted.

The intent is a file of its own, so that a start can see it cheaply and a lost database does not
take it along. It begins with a seal, which is the hash of the rest.
"""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import msgspec

from orgagent.change.journal.database import Database
from orgagent.change.journal.records import Intent
from orgagent.errors import OrgagentError
from orgagent.text.digest import digest
from orgagent.workspace.atomic_write import write_private
from orgagent.workspace.user_dirs import INTENT, private_folder

_SEAL_LENGTH = 16


class Intents(Database):
    """The part of the journal that lets an interrupted change be recovered."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer of Org files, among all of this user's processes."""
        with ExitStack() as held:
            with self.explained():
                lock_path = private_folder(self.path.parent) / "write.lock"
                lock = held.enter_context(lock_path.open("a"))
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def store_intent(self, intent: Intent | None) -> None:
        """Store an intent durably, or with None remove the stored one."""
        path = self.path.with_name(INTENT)
        with self.explained():
            if intent:
                packed = msgspec.msgpack.encode(intent)
                write_private(path, _seal(packed) + packed)
            else:
                path.unlink(missing_ok=True)

    def stored_intent(self) -> Intent | None:
        """The intent of a change that was begun and not finished, if there is one."""
        path = self.path.with_name(INTENT)
        with self.explained():
            if not path.exists():
                return None
            data = path.read_bytes()
        seal = data[:_SEAL_LENGTH]
        packed = data[_SEAL_LENGTH:]
        if seal != _seal(packed):
            hint = (
                "no text is lost, but a moved subtree may be in both places; "
                "look, then delete this file"
            )
            raise OrgagentError("the record of an interrupted change is damaged", hint, path)
        return self.decoded(packed, Intent, packed=True)


def _seal(packed: bytes) -> bytes:
    return digest(packed.decode("latin-1"), length=_SEAL_LENGTH).encode()
