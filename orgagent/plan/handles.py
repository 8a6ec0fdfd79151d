"""Give each task a handle: a short name, such as `@3fa91c07`, for use by agents and commands.

A handle stays valid when lines are added or removed, and needs nothing written into the file.
"""

from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.text.digest import digest

_DIGEST_LENGTH = 8


def handle(task: Task) -> str:
    """`@` and a digest of the task's file and key. Unlike an ID, no copy of it shares that."""
    return handle_at(str(task.file.path), task.key)


def handle_at(file: str, key: str) -> str:
    """The same for a task that is known only by its file and key, as in the journal."""
    return "@" + digest(file, key, length=_DIGEST_LENGTH)


def with_handle(forest: Forest, name: str) -> list[Task]:
    """The tasks that have this handle."""
    if not name.startswith("@"):
        return []
    found = []
    for file in forest.files.values():
        found += [task for task in file.nodes if handle(task) == name]
    return found
