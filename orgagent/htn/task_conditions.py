"""Evaluate the planner's condition `done "Title"`: is the task with that title or ID done?"""

from orgagent.plan.dialects import Truth, delivered
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task


def done_truth(forest: Forest, asking: Task, title: str) -> Truth:
    """Whether the task with this title or ID is done. Several that disagree are a conflict."""
    verdicts = set(map(delivered, tasks_named(forest, asking, title)))
    if not verdicts:
        return "unknown"
    if len(verdicts) > 1:
        return "conflicted"
    return verdicts.pop()


def tasks_named(forest: Forest, asking: Task, title: str) -> list[Task]:
    """The tasks that a title or an ID means, as seen from the task that asks.

    Of several, those nearest to that task count. A cancelled one counts only if all are.
    """
    found = forest.all_with_id(title)
    if not found:
        found = forest.derived(_by_title, asking.plan).get(title.casefold(), [])
    if live := [task for task in found if not task.is_cancelled]:
        found = live
    for above in asking.lineage():
        if nearest := list(filter(above.contains, found)):
            return nearest
    return found


def _by_title(_: Forest, plan: Task) -> dict[str, list[Task]]:
    found: dict[str, list[Task]] = {}
    for task in plan.subtree:
        if task.status or task.tasks_below:
            found.setdefault(task.name.casefold(), []).append(task)
    return found
