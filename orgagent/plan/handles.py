"""Short names for tasks, which hold while lines come and go and need nothing written into the file."""

from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.text.digest import digest

_LONGEST_ID = 64


def handle(task: Task) -> str:
    return handle_at(str(task.file.path), task.key)


def handle_at(file: str, key: str) -> str:
    plain = (
        key.startswith("id:") and len(key) <= _LONGEST_ID and key.isprintable() and " " not in key
    )
    return key.removeprefix("id:") if plain else f"@{digest(file, key, length=10)}"


def with_handle(forest: Forest, name: str) -> list[Task]:
    """IDs are found as IDs."""
    nodes = (
        (task for file in forest.files.values() for task in file.nodes)
        if name.startswith("@")
        else ()
    )
    return [task for task in nodes if handle(task) == name]
