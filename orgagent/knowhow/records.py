"""What tasks record of the methods that they came from."""

from orgagent.plan.task import Task

METHOD, VERSION, FAILED_METHODS, ANSWER = "METHOD", "METHOD_VERSION", "METHODS_FAILED", "ANSWER"
UNDECIDED = "undecided"  # in place of a method's name: the goal is broken down when more is known


def is_undecided(task: Task) -> bool:
    return task.properties.get(METHOD) == UNDECIDED


def is_goal(task: Task) -> bool:
    """Whether a method has broken it down, or will."""
    return VERSION in task.properties or is_undecided(task)


def outermost_goal(task: Task) -> Task | None:
    return next(filter(is_goal, reversed(list(task.lineage()))), None)


def is_delivered(task: Task) -> bool:
    return task.status == "done"


def has_started(task: Task) -> bool:
    return any(map(is_delivered, task.subtree))
