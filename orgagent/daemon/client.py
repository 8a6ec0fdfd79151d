"""Connect the command line to a running daemon, and through it to the files open in Emacs."""

import socket
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import msgspec

from orgagent.agent.activity import DaemonActivity
from orgagent.daemon.wire import PROTOCOL, Json, Method, Peer
from orgagent.errors import OrgagentError
from orgagent.org.hunks import Hunk
from orgagent.text.digest import digest
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import Contents, Document

TIMEOUT = 40  # seconds


def connect(address: str, methods: dict[str, Method] | None = None) -> Peer | None:
    """A connection to the daemon at a socket, or None if none listens there."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(address)
    except OSError:
        connection.close()
        return None
    peer = Peer(connection, methods or {})
    threading.Thread(target=peer.run, daemon=True).start()
    return peer


class Remote:
    """A running daemon, with the files that an Emacs had open when we connected."""

    def __init__(self, daemon: Peer) -> None:
        self.daemon = daemon
        reply = daemon.ask("buffers", {}, TIMEOUT)
        if reply["protocol"] != PROTOCOL:
            raise OrgagentError("the running daemon is of another version", "restart it")
        self._open = set(map(Path, reply["files"]))

    def activity(self) -> DaemonActivity:
        """What the daemon watches and has done."""
        return msgspec.convert(self.daemon.ask("activity", {}, TIMEOUT), DaemonActivity)

    def call_emacs(self, message: Json) -> "Future[Any]":
        """Pass a step of a request to gptel on to a connected Emacs."""
        return self.daemon.tell("gptel", message)

    def document(self, path: Path) -> Document:
        """The way to read and write a file."""
        return RemoteBuffer(path, self.daemon) if path in self._open else DiskFile(path)


class RemoteBuffer:
    """A `Document` that the daemon reads and changes for us, through an Emacs buffer."""

    def __init__(self, path: Path, daemon: Peer) -> None:
        self.path = path
        self._daemon = daemon

    def read(self) -> Contents:
        unsaved = self._daemon.ask("read", {"file": str(self.path)}, TIMEOUT)
        return msgspec.convert(unsaved, Contents) if unsaved else DiskFile(self.path).read()

    def stamp(self) -> object:
        return None

    def check_writable(self) -> None:
        self._daemon.ask("read", {"file": str(self.path), "check": True}, TIMEOUT)

    def apply(self, base: Contents, hunks: Sequence[Hunk]) -> None:
        self._daemon.ask(
            "edit", {"file": str(self.path), "digest": digest(base.text), "hunks": hunks}, TIMEOUT
        )
