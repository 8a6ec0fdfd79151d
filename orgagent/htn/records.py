"""Name and read the Org properties that record which method (task recipe) a task came from."""

from orgagent.plan.task import Task
from orgagent.text.digest import digest

METHOD = "METHOD"  # the name of the method that broke a goal down
VERSION = "METHOD_VERSION"
FAILED_METHODS = "METHODS_FAILED"
GOAL = "METHOD_GOAL"  # the goal that was planned, where the task's title is another
GUARD = "GUARD"  # the condition under which the method was chosen
ANSWER = "ANSWER"
AUTOMATIC = "AUTOMATIC"  # the task is no work: it closes by itself when its conditions hold
ROUND = "ATTEMPT"  # the task is a further attempt at a step that failed
IMPORTER = "IMPORTER"  # on the top headline of an import
SCOPE = "METHOD_SCOPE"  # on a goal that a method of an import broke down

FIND_OUT = "Find out: "  # starts the title of a question
SEARCH = "search"  # in place of a method's name and version
UNDECIDED = "undecided"  # in place of a method's name: the goal is broken down when more is known


def is_undecided(task: Task) -> bool:
    """Whether the task is a goal that waits for an answer before it is broken down."""
    return task.properties.get(METHOD) == UNDECIDED


def is_goal(task: Task) -> bool:
    """Whether a method has broken the task down, or will."""
    return VERSION in task.properties or is_undecided(task)


def is_question(task: Task) -> bool:
    """Whether we added the task to find out about a guard or a condition."""
    return task.name.startswith(FIND_OUT) and "OBSERVE" in task.properties


def goal_of(task: Task) -> str:
    """The text that methods are matched against."""
    return task.properties.get(GOAL) or task.name


def recorded_label(task: Task) -> str:
    """The name and version of the method that broke a goal down."""
    return f"{task.properties.get(METHOD, '')} ({task.properties[VERSION]})"


def outermost_goal(task: Task) -> Task | None:
    """The highest goal on or above the task."""
    found = None
    for above in task.lineage():
        if is_goal(above):
            found = above
    return found


def scope_of(node: Task) -> str:
    """The import that a method or a task belongs to, if any."""
    for above in node.lineage():
        properties = above.properties
        if IMPORTER in properties:
            source = properties.get("IMPORT_SHA256", "")
            return digest(above.name, properties[IMPORTER], source, length=8)
        if SCOPE in properties:
            return properties[SCOPE]
    return ""


def is_delivered(task: Task) -> bool:
    """Whether the task was done, rather than cancelled or failed."""
    return task.status == "done"


def has_started(task: Task) -> bool:
    """Whether the task, or any below it, is done."""
    return any(map(is_delivered, task.subtree))
