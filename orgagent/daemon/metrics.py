"""Serve the daemon's Prometheus metrics on loopback. No label holds text from a plan."""

from collections.abc import Iterator
from typing import NamedTuple

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from orgagent.agent.status import tasks_per_horizon
from orgagent.daemon.daemon import Daemon
from orgagent.errors import OrgagentError


class _Counter(NamedTuple):
    name: str  # as sessions count it
    help: str
    label: str = ""


_COUNTERS = [
    _Counter("horizon_moves", "Tasks that went from one horizon to another", "move"),
    _Counter("rereads", "Files read again"),
    _Counter("reread_seconds", "Time spent reading files again"),
    _Counter("skill_runs", "Runs of skills", "skill"),
    _Counter("proposals", "Proposals made, applied and refused", "outcome"),
    _Counter("model_calls", "Calls to the model"),
    _Counter("model_tokens", "Tokens sent to the model and received", "direction"),
    _Counter(
        "model_replies", "Replies that were malformed, refused by a check, or accepted", "outcome"
    ),
]


class _Collector(Collector):
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    def collect(self) -> Iterator[Metric]:
        yield self._open_tasks()
        waiting = self._daemon.loop.call(self._daemon.count_waiting)
        yield GaugeMetricFamily("orgagent_proposals_waiting", "Proposals to review", waiting)
        counts = self._daemon.activity().counts
        for counter in _COUNTERS:
            yield _counter_family(counter, counts.get(counter.name, {}))

    def _open_tasks(self) -> Metric:
        session = self._daemon.session(self._daemon.config)
        forest = session.read(self._daemon.tracker.watched.existing_roots).forest
        family = GaugeMetricFamily("orgagent_tasks", "Open tasks", labels=["horizon"])
        for horizon, count in tasks_per_horizon(session, forest).items():
            family.add_metric([horizon], count)
        return family


def _counter_family(counter: _Counter, amounts: dict[str, float]) -> Metric:
    name = f"orgagent_{counter.name}"
    if not counter.label:
        return CounterMetricFamily(name, counter.help, value=amounts.get("", 0))
    family = CounterMetricFamily(name, counter.help, labels=[counter.label])
    for value, amount in amounts.items():
        family.add_metric([value], amount)
    return family


def serve_metrics(daemon: Daemon, port: int) -> str:
    """Start the metrics server in the background, and return its address."""
    registry = CollectorRegistry()
    registry.register(_Collector(daemon))
    try:
        server, _ = start_http_server(port, "127.0.0.1", registry)
    except OSError as error:
        cause = f"cannot serve metrics on port {port}: {error.strerror}"
        raise OrgagentError(cause, "choose another") from None
    return f"http://127.0.0.1:{server.server_port}/metrics"
