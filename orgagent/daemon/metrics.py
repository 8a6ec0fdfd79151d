"""Prometheus metrics, on loopback. No label holds text from a plan."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from orgagent.agent.status import tasks_per_horizon
from orgagent.daemon.daemon import Daemon
from orgagent.errors import OrgagentError

_COUNTERS = {
    "horizon_moves": ("move", "Tasks that went from one horizon to another"),
    "rereads": (None, "Files read again"),
    "reread_seconds": (None, "Time spent reading files again"),
    "skill_runs": ("skill", "Runs of skills"),
    "proposals": ("outcome", "Proposals made, applied and refused"),
    "model_calls": (None, "Calls to the model"),
    "model_tokens": ("direction", "Tokens sent to the model and received"),
    "model_replies": ("outcome", "Replies that were malformed, refused by a check, or accepted"),
}


class _Collector(Collector):
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    def collect(self) -> Iterator[Metric]:
        daemon = self._daemon
        session = daemon.session(daemon.config)
        tasks = GaugeMetricFamily("orgagent_tasks", "Open tasks", labels=["horizon"])
        for name, count in tasks_per_horizon(
            session, session.read(daemon.tracker.existing_roots).forest
        ).items():
            tasks.add_metric([name], count)
        yield tasks
        yield GaugeMetricFamily(
            "orgagent_proposals_waiting",
            "Proposals to review",
            daemon.owner.call(daemon.count_waiting),
        )
        counts = daemon.activity().counts
        for name, (label, text) in _COUNTERS.items():
            family = CounterMetricFamily(f"orgagent_{name}", text, labels=[label] if label else [])
            for value, amount in counts.get(name, {} if label else {"": 0}).items():
                family.add_metric([value] if label else [], amount)
            yield family


def serve_metrics(daemon: Daemon, port: int) -> str:
    registry = CollectorRegistry()
    registry.register(_Collector(daemon))
    try:
        server, _ = start_http_server(port, "127.0.0.1", registry)
    except OSError as error:
        raise OrgagentError(
            f"cannot serve metrics on port {port}: {error.strerror}", "choose another"
        ) from None
    return f"http://127.0.0.1:{server.server_port}/metrics"
