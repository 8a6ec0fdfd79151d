"""The lock that makes one writer of all processes, and the note that it leaves before writing.

The note is a file of its own, so that a start can see it cheaply and a lost database does not take
it along.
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

_SEAL = 16


class Intents(Database):
    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer of Org files, among all of this user's processes."""
        with ExitStack() as held:
            with self.explained():
                lock = held.enter_context(
                    (private_folder(self.path.parent) / "write.lock").open("a")
                )
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def intend(self, intent: Intent | None) -> None:
        path = self.path.with_name(INTENT)
        with self.explained():
            if intent:
                packed = msgspec.msgpack.encode(intent)
                write_private(path, _seal(packed) + packed)
            else:
                path.unlink(missing_ok=True)

    def interrupted(self) -> Intent | None:
        path = self.path.with_name(INTENT)
        with self.explained():
            if not path.exists():
                return None
            data = path.read_bytes()
        if data[:_SEAL] != _seal(data[_SEAL:]):
            hint = (
                "no text is lost, but a moved subtree may be in both places; "
                "look, then delete this file"
            )
            raise OrgagentError("the record of an interrupted change is damaged", hint, path)
        return self.decoded(data[_SEAL:], Intent, packed=True)


def _seal(packed: bytes) -> bytes:
    return digest(packed.decode("latin-1"), length=_SEAL).encode()
