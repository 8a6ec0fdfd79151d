"""Define and print the result of `status`: daemon activity, counts of tasks and model usage."""

from typing import Any

from orgagent.agent.activity import DaemonActivity
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result
from orgagent.text.words import counted

# The daemon's counters that get a row each, and the labels of those rows.
_COUNTER_LABELS = {"horizon_moves": "moves", "skill_runs": "skill runs", "proposals": "proposals"}


class Status(Result):
    """A summary of orgagent's state."""

    daemon: DaemonActivity | None  # None if it is not running
    files: int
    horizons: dict[str, int]  # the number of open tasks in each
    waiting: int  # proposals in the review queue
    model: str | None
    model_calls_today: int
    model_tokens_today: int

    def show(self, out: Display, request: Any) -> None:
        calls = counted(self.model_calls_today, "call")
        tokens = counted(self.model_tokens_today, "token")
        rows = {
            "daemon": _describe_daemon(self.daemon),
            "files": f"{self.files:,}",
            "open tasks": _list_counts(self.horizons),
            "review": f"{counted(self.waiting, 'proposal')} waiting",
            "model": f"{self.model or 'none'}; {calls} and {tokens} today",
        }
        if self.daemon:
            rows |= _counter_rows(self.daemon)
        for label, text in rows.items():
            out.line(("bold", f"{label:11}"), text)


def _describe_daemon(daemon: DaemonActivity | None) -> str:
    if daemon is None:
        return "not running: `orgagent watch` or orgagent-mode starts it"
    return f"running as process {daemon.pid}, {daemon.emacs_clients} Emacs connected"


def _counter_rows(daemon: DaemonActivity) -> dict[str, str]:
    """What the daemon has done since it started. A counter with no labels has the one key ""."""
    rows = {}
    if rereads := daemon.counts.get("rereads", {}).get(""):
        milliseconds = 1000 * daemon.counts["reread_seconds"][""] / rereads
        rows["rereads"] = f"{rereads:,.0f}, {milliseconds:.1f} ms each"
    for name, label in _COUNTER_LABELS.items():
        if counts := daemon.counts.get(name):
            rows[label] = _list_counts(counts)
    return rows


def _list_counts(counts: dict[str, Any]) -> str:
    return ", ".join(f"{count:,.0f} {name}" for name, count in counts.items())
