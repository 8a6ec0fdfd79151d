"""A session for the command line. Files that Emacs has open are read and written through the running daemon."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from orgagent.agent.session import Session
from orgagent.cli import terminal
from orgagent.errors import OrgagentError
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace


@contextmanager
def open_session(config: Config, today: date | None = None) -> Iterator[Session]:
    daemon = remote = None
    if address := user_dirs.daemon_address():
        from orgagent.daemon.client import Remote, connect

        daemon = connect(address)
        remote = daemon and Remote(daemon)
    workspace = Workspace(config, remote.document) if remote else Workspace(config)
    session = Session(config, workspace, today, progress=terminal.progress, warn=terminal.complain)
    with suppress(FileNotFoundError):
        session.folder = Path.cwd()
    if remote:
        session.daemon_activity = remote.activity
    try:
        yield session
    finally:
        session.cancelled.set()
        terminal.progress("")
        if daemon and "journal" in vars(session):
            with suppress(OrgagentError):
                daemon.ask("changed", {}, timeout=2)
        if daemon:
            daemon.close()
