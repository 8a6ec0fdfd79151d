"""Set up file access for the long-running commands `work` and `mcp`.

Emacs may be started or closed while they run. So their `Session` goes through Emacs for a file
whenever Emacs has it open, and otherwise uses the disk.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from orgagent.agent.session import Session
from orgagent.cli.sessions import open_session
from orgagent.commands.shared.base import Request
from orgagent.workspace.config import load_config
from orgagent.workspace.workspace import Workspace


class LongSession(NamedTuple):
    """A session, and the function that tells Emacs when something is left for review."""

    session: Session
    announce_review: Callable[[], None]


@contextmanager
def long_session(request: Request) -> Iterator[LongSession]:
    """Open a session that reaches each file through Emacs whenever Emacs has it open."""
    from orgagent.daemon.daemon_finder import DaemonFinder

    config = request.configure(load_config())
    remote = DaemonFinder()
    with open_session(config, request.today) as session:
        session.workspace = Workspace(config, remote.document)
        yield LongSession(session, remote.announce_review)
