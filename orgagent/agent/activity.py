"""What a running daemon says of itself, for `status` and the metrics."""

import msgspec


class DaemonActivity(msgspec.Struct):
    """What a daemon watches, and what it has done since it started."""

    pid: int
    paths: list[str]
    emacs_clients: int
    counts: dict[str, dict[str, float]]  # by metric, then by label
