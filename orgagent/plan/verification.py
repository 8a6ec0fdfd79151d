"""Read a task's VERIFY property, which names the commands that check its work.

Also tell which failures are no fault of the work.
"""

import re

from orgagent.plan.task import Task

# The property, and its value, on a task that was closed on an agent's word alone.
VERIFIED_BY = "VERIFIED_BY"
NOTHING = "nothing"

NOT_A_FAULT = re.compile(
    r"permission denied|operation not permitted|command not found|is bound to the name", re.I
)


def names_in(value: str | None) -> list[str]:
    """The names in a property, separated by commas or spaces, each once."""
    names = (value or "").replace(",", " ").split()
    return list(dict.fromkeys(names))


def checks_of(task: Task) -> list[str]:
    """The names of the checks in its VERIFY property. All of them must pass."""
    return names_in(task.properties.get("VERIFY"))


def is_unverified(task: Task) -> bool:
    """Whether an agent closed the task, and no check verified that."""
    return task.status == "done" and task.properties.get(VERIFIED_BY) == NOTHING
