"""Count the open tasks in each horizon (such as this week), for `status` and the metrics."""

from collections import Counter

from orgagent.agent.activity import DaemonActivity as DaemonActivity
from orgagent.agent.session import Session
from orgagent.plan.calendar import UNDATED, horizon_of
from orgagent.plan.forest import Forest
from orgagent.plan.timeline import timeline


def tasks_per_horizon(session: Session, forest: Forest) -> dict[str, int]:
    """Count the open tasks in each horizon, in the calendar's order."""
    now = session.now()
    calendar = session.config.calendar
    limits = calendar.limits(now)
    counts: Counter[str] = Counter()
    for part in timeline(forest, now, calendar).parts:
        for task, due in part.due.items():
            if task.is_open:
                counts[horizon_of(due, limits)] += 1
    open_tasks = sum(task.is_open for task in forest)
    counts[UNDATED] = open_tasks - counts.total()
    return {name: counts[name] for name in calendar.names}
