"""How things stand, for a person and for Prometheus alike."""

from collections import Counter

import msgspec

from orgagent.agent.session import Session
from orgagent.plan.calendar import UNDATED, horizon_of
from orgagent.plan.forest import Forest
from orgagent.plan.timeline import timeline


class DaemonActivity(msgspec.Struct):
    """What a daemon has done since it started."""

    pid: int
    paths: list[str]
    emacs_clients: int
    counts: dict[str, dict[str, float]]  # by metric, then by label


def tasks_per_horizon(session: Session, forest: Forest) -> dict[str, int]:
    now, calendar = session.now(), session.config.calendar
    limits = calendar.limits(now)
    dated = (
        due
        for part in timeline(forest, now, calendar).parts
        for task, due in part.due.items()
        if task.is_open
    )
    counts = Counter(horizon_of(due, limits) for due in dated)
    counts[UNDATED] = sum(task.is_open for task in forest) - counts.total()
    return {name: counts[name] for name in calendar.names}
