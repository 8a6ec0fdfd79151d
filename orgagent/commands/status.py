"""`status`: show the daemon's activity, the tasks in each planning horizon, and LLM usage."""

from datetime import date
from pathlib import Path

from orgagent.agent.session import Session
from orgagent.agent.status import tasks_per_horizon
from orgagent.commands.render.status_result import Status
from orgagent.commands.shared.base import Request
from orgagent.commands.shared.review_queue import read_queue
from orgagent.workspace.discovery import real_roots


def status(session: Session, request: Request) -> Status:
    """Show the daemon, the horizons, what waits, and the model's use."""
    daemon = session.daemon_activity()
    watched = []
    if daemon:
        watched = [path for path in daemon.paths if Path(path).exists()]
    paths = request.paths or watched or session.config.known_paths
    forest = session.read(real_roots(paths) if paths else []).forest
    calls, tokens = session.journal.usage(date.today())
    return Status(
        daemon=daemon,
        files=len(forest.files),
        horizons=tasks_per_horizon(session, forest),
        waiting=len(read_queue(session, request.paths).items),
        model=session.config.model,
        model_calls_today=calls,
        model_tokens_today=tokens,
    )
