"""What a running daemon watches and has done so far, for `orgagent status` and the metrics."""

import msgspec


class DaemonActivity(msgspec.Struct):
    """What a daemon watches, and what it has done since it started."""

    pid: int
    paths: list[str]
    emacs_clients: int
    counts: dict[str, dict[str, float]]  # by metric, then by label
