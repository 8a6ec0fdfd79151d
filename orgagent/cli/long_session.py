"""What `work` and `mcp` share: flags from a request, and a session that follows Emacs for as long as it lasts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orgagent.agent.session import Session
from orgagent.cli.sessions import open_session
from orgagent.commands.shared.base import Request
from orgagent.workspace.config import load_config
from orgagent.workspace.workspace import Workspace


@contextmanager
def lasting_session(request: Request) -> Iterator[tuple[Session, Callable[[], None]]]:
    """Also gives the function to call when something has been left for review."""
    from orgagent.daemon.remote_documents import Follower

    config, follower = request.configure(load_config()), Follower()
    with open_session(config, request.today) as session:
        session.workspace = Workspace(config, follower.document)
        yield session, follower.announce_review
