"""Track who stays connected to the daemon (Emacs, `watch`), and the paths each wants watched."""

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orgagent.daemon.wire import Json, Peer
from orgagent.errors import ModelUnavailable, OrgagentError
from orgagent.llm.gptel import NO_EMACS, NO_EMACS_HINT
from orgagent.workspace.emacs_setups import EmacsSetup


@dataclass
class Client:
    """An Emacs, or a `watch` that has joined a daemon started by one."""

    setup: EmacsSetup | None = None  # of an Emacs
    paths: list[Path] = field(default_factory=list)  # to watch besides its agenda


class Clients:
    """The clients that hear what happens, in the order in which they connected."""

    def __init__(self) -> None:
        self.by_peer: dict[Peer, Client] = {}

    def add(self, peer: Peer) -> Client:
        """The client at a connection, which is registered if it is new."""
        return self.by_peer.setdefault(peer, Client())

    def setup_of(self, peer: Peer) -> EmacsSetup | None:
        """The Org set-up at a connection, if it is that of an Emacs."""
        client = self.by_peer.get(peer)
        return client.setup if client else None

    @property
    def setups(self) -> list[EmacsSetup]:
        """The set-up of each connected Emacs."""
        return [client.setup for client in list(self.by_peer.values()) if client.setup]

    @property
    def paths(self) -> list[Path]:
        """All that the clients want watched besides their agendas."""
        return [path for client in self.by_peer.values() for path in client.paths]

    def call_gptel(self, caller: Peer | None, message: Json) -> "Future[Any]":
        """Call gptel in the Emacs that has asked, or else in the one that connected first."""
        emacsen = [peer for peer, client in list(self.by_peer.items()) if client.setup]
        if not emacsen:
            raise ModelUnavailable(NO_EMACS, NO_EMACS_HINT)
        emacs = caller if caller and caller in emacsen else emacsen[0]
        return emacs.tell("gptel", message)

    def broadcast(self, method: str, message: dict[str, object]) -> None:
        """Call a method of every client, without waiting."""
        for peer in list(self.by_peer):
            with suppress(OrgagentError):
                peer.tell(method, message)
