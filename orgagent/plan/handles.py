"""Short names for tasks, for agents and commands to refer to them by.

A handle holds while lines come and go, and needs nothing written into the file.
"""

from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.text.digest import digest

_LONGEST_ID = 64
_DIGEST_LENGTH = 10


def handle(task: Task) -> str:
    """The task's ID if that is easy to type, or else `@` and a digest of its file and key."""
    return handle_at(str(task.file.path), task.key)


def handle_at(file: str, key: str) -> str:
    """The same for a task that is known only by its file and key, as in the journal."""
    is_one_word = key.isprintable() and " " not in key
    if key.startswith("id:") and len(key) <= _LONGEST_ID and is_one_word:
        return key.removeprefix("id:")
    return "@" + digest(file, key, length=_DIGEST_LENGTH)


def with_handle(forest: Forest, name: str) -> list[Task]:
    """The tasks with a handle that starts with `@`. Any other handle is looked up as an ID."""
    if not name.startswith("@"):
        return []
    found = []
    for file in forest.files.values():
        found += [task for task in file.nodes if handle(task) == name]
    return found
