"""The tasks that can be started now, most urgent first."""

from collections.abc import Sequence
from datetime import date

from orgagent.org.timestamps import day_of
from orgagent.plan.dependencies import Graph
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

_SET_ASIDE = frozenset({"waiting", "someday", "cancelled"})


def ready_tasks(forest: Forest, scope: Sequence[Task], today: date) -> list[Task]:
    graph = forest.derived(Graph)
    ranked: list[tuple[date, bool, str, int, Task]] = []
    for root in scope:
        if any(node.status in _SET_ASIDE for node in root.lineage()):
            continue
        skip_until = 0
        for task in forest.active(root):
            if task.index < skip_until:
                continue
            if task.status in _SET_ASIDE or (task.open_below and task.is_cancelled):
                skip_until = task.stop
            elif task.is_open and not task.open_below and task.status != "failed":
                if task in graph.held_by_order or graph.unmet(task):
                    continue
                planning = task.planning
                if (day_of(planning.get("SCHEDULED")) or today) <= today:
                    deadline = day_of(planning.get("DEADLINE")) or date.max
                    ranked.append((deadline, task.status != "active", task.priority or "B", len(ranked), task))
    return [entry[-1] for entry in sorted(ranked)]
