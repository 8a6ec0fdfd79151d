"""Open the `Session` (access to settings, files and journal) for one run of the command line.

If a daemon is running, the files that Emacs has open are read and written through it, so that a
command sees unsaved edits and does not change a file under its buffer.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from orgagent.agent.session import Session
from orgagent.cli import progress, terminal
from orgagent.errors import OrgagentError
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace

_NOTIFY_TIMEOUT_SECONDS = 2


@contextmanager
def open_session(config: Config, today: date | None = None) -> Iterator[Session]:
    """A session that reports to the terminal. Leaving the block cancels what it still runs."""
    daemon = None
    remote = None
    if address := user_dirs.daemon_address():
        from orgagent.daemon.client import Remote, connect

        if daemon := connect(address):
            remote = Remote(daemon)

    workspace = Workspace(config, remote.document) if remote else Workspace(config)
    session = Session(config, workspace, today, progress=progress.show, warn=terminal.complain)
    session.on_stage = progress.set_stage
    with suppress(FileNotFoundError):  # the current folder may have been deleted
        session.folder = Path.cwd()
    if remote:
        session.daemon_activity = remote.activity
        session.call_emacs = remote.call_emacs
    try:
        yield session
    finally:
        session.cancelled.set()
        progress.show("")
        if daemon:
            # The journal is opened on first use. If it was, the review queue may have changed.
            if "journal" in vars(session):
                with suppress(OrgagentError):
                    daemon.ask("changed", {}, timeout=_NOTIFY_TIMEOUT_SECONDS)
            daemon.close()
