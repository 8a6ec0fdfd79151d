"""Run org-gtd 4's TRIGGER action that updates which of a project's tasks are marked NEXT."""

from collections import deque
from collections.abc import Callable

from orgagent.change.triggers.edits import Firing, TriggerView
from orgagent.plan.task import Task


def update_projects(firing: Firing, task: Task) -> None:
    """In each project of the task, what can be started becomes NEXT, and the rest TODO."""
    for identifier in _listed(task, "ORG_GTD_PROJECT_IDS"):
        snapshot = TriggerView(firing.draft)
        project = snapshot.with_id(identifier, snapshot.current(task))
        reached = set(_walk(snapshot, project, lambda step: _is_action(step) and _is_over(step)))
        for step in _walk(snapshot, project, lambda _: True):
            if not _is_action(step) or _is_over(step) or step.status == "waiting":
                continue
            needs = (snapshot.with_id(each, step) for each in _listed(step, "ORG_GTD_DEPENDS_ON"))
            is_ready = step in reached and all(need.done for need in needs)
            keyword = "NEXT" if is_ready else "TODO"
            if keyword != step.keyword:
                firing.set_keyword(snapshot.origin(step), keyword)


def _walk(snapshot: TriggerView, project: Task, leads_on: Callable[[Task], bool]) -> list[Task]:
    """The project's first tasks, and those that are blocked by a task that `leads_on`."""
    pending = deque(_listed(project, "ORG_GTD_FIRST_TASKS"))
    seen = set()
    steps = []
    while pending:
        identifier = pending.popleft()
        if identifier in seen:
            continue
        seen.add(identifier)
        step = snapshot.with_id(identifier, project)
        if project.id in _listed(step, "ORG_GTD_PROJECT_IDS"):
            steps.append(step)
            if leads_on(step):
                pending += _listed(step, "ORG_GTD_BLOCKS")
    return steps


def _listed(task: Task, name: str) -> list[str]:
    return task.properties.get(name, "").split()


def _is_action(task: Task) -> bool:
    return task.properties.get("ORG_GTD") == "Actions"


def _is_over(task: Task) -> bool:
    return task.done or not task.keyword
