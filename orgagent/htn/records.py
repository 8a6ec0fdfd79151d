"""What tasks record of the methods that they came from."""

from orgagent.plan.task import Task
from orgagent.text.digest import digest

METHOD, VERSION, FAILED_METHODS, ANSWER = "METHOD", "METHOD_VERSION", "METHODS_FAILED", "ANSWER"
GOAL, GUARD, AUTOMATIC, ROUND = "METHOD_GOAL", "GUARD", "AUTOMATIC", "ATTEMPT"
FIND_OUT = "Find out: "
SEARCH = "search"  # in place of a method's name and version
SCOPE, IMPORTER = "METHOD_SCOPE", "IMPORTER"
UNDECIDED = "undecided"  # in place of a method's name: the goal is broken down when more is known


def is_undecided(task: Task) -> bool:
    return task.properties.get(METHOD) == UNDECIDED


def is_goal(task: Task) -> bool:
    """Whether a method has broken it down, or will."""
    return VERSION in task.properties or is_undecided(task)


def is_question(task: Task) -> bool:
    """Whether we added it to find out about a guard or a condition."""
    return task.name.startswith(FIND_OUT) and "OBSERVE" in task.properties


def goal_of(task: Task) -> str:
    return task.properties.get(GOAL) or task.name


def recorded_label(task: Task) -> str:
    return f"{task.properties.get(METHOD, '')} ({task.properties[VERSION]})"


def outermost_goal(task: Task) -> Task | None:
    return next(filter(is_goal, reversed(list(task.lineage()))), None)


def scope_of(node: Task) -> str:
    """The import that a method or a task belongs to, if any."""
    for above in node.lineage():
        if IMPORTER in above.properties:
            return digest(
                above.name,
                above.properties[IMPORTER],
                above.properties.get("IMPORT_SHA256", ""),
                length=8,
            )
        if SCOPE in above.properties:
            return above.properties[SCOPE]
    return ""


def is_delivered(task: Task) -> bool:
    return task.status == "done"


def has_started(task: Task) -> bool:
    return any(map(is_delivered, task.subtree))
