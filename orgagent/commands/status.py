"""`status`: the daemon, the horizons and the model's use."""

from datetime import date
from pathlib import Path
from typing import Any

from orgagent.agent.session import Session
from orgagent.agent.status import DaemonActivity, tasks_per_horizon
from orgagent.commands.render.display import Display
from orgagent.commands.review import ReviewRequest, standing_proposals
from orgagent.commands.shared.base import Request, Result
from orgagent.text.words import counted
from orgagent.workspace.discovery import real_roots


class Status(Result):
    daemon: DaemonActivity | None
    files: int
    horizons: dict[str, int]
    waiting: int
    model: str | None
    model_calls_today: int
    model_tokens_today: int

    def show(self, out: Display, request: Any) -> None:
        def row(label: str, text: str) -> None:
            out.line(("bold", f"{label:11}"), text)

        running = (
            self.daemon
            and f"running as process {self.daemon.pid}, {self.daemon.emacs_clients} Emacs connected"
        )
        row("daemon", running or "not running: `orgagent watch` or orgagent-mode starts it")
        row("files", f"{self.files:,}")
        row("open tasks", _listed(self.horizons))
        row("review", f"{counted(self.waiting, 'proposal')} waiting")
        used = f"{counted(self.model_calls_today, 'call')} and {counted(self.model_tokens_today, 'token')} today"
        row("model", f"{self.model or 'none'}; {used}")
        counts = self.daemon.counts if self.daemon else {}
        if rereads := counts.get("rereads", {}).get(""):
            row(
                "rereads",
                f"{rereads:,.0f}, {1000 * counts['reread_seconds'][''] / rereads:.1f} ms each",
            )
        for name, label in (
            ("horizon_moves", "moves"),
            ("skill_runs", "skill runs"),
            ("proposals", "proposals"),
        ):
            if counts.get(name):
                row(label, _listed(counts[name]))


def _listed(counts: dict[str, Any]) -> str:
    return ", ".join(f"{count:,.0f} {name}" for name, count in counts.items())


def status(session: Session, request: Request) -> Status:
    """Show the daemon, the horizons, what waits, and the model's use."""
    daemon = session.daemon_activity()
    watched = [path for path in daemon.paths if Path(path).exists()] if daemon else []
    paths = request.paths or watched or session.config.known_paths
    forest = session.read(real_roots(paths) if paths else []).forest
    calls, tokens = session.journal.usage(date.today())
    return Status(
        daemon=daemon,
        files=len(forest.files),
        horizons=tasks_per_horizon(session, forest),
        waiting=len(standing_proposals(session, ReviewRequest(paths=request.paths))[0]),
        model=session.config.model,
        model_calls_today=calls,
        model_tokens_today=tokens,
    )
