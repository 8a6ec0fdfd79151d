"""Build the error that says why a change was refused, with the task's file and line."""

from orgagent.errors import Refused
from orgagent.plan.task import Task


def refusal_at(task: Task, cause: str, hint: str = "") -> Refused:
    """The error to raise when an edit to this task cannot be made."""
    return Refused(cause, hint, task.file.path, task.line)


def would(task: Task, outcome: str, hint: str = "") -> Refused:
    """The gate's form of refusal: `"TASK" would OUTCOME`."""
    return refusal_at(task, f'refused: "{task.name}" would {outcome}', hint)


def require(holds: object, task: Task, otherwise: str) -> None:
    """Refuse the change unless a condition holds. `otherwise` says what the task would do."""
    if not holds:
        raise would(task, otherwise)
