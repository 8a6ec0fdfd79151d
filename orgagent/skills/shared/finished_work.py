"""Which finished work a summary covers, and whether it may be archived."""

from collections.abc import Sequence

from orgagent.api import Context, Forest, Refused, Task
from orgagent.api.plan import archive_location, why_it_must_stay
from orgagent.api.text import digest

_DIGEST_LENGTH = 6


def finished_children(context: Context, host: Task) -> list[Task]:
    """Return the children that a summary in `host` is about."""
    return [child for child in context.forest.active_children(host) if child.is_finished]


def summary_source(children: Sequence[Task]) -> str:
    """Return the digest that a summary carries. When it differs, the summary is out of date."""
    return digest(*(child.subtree_fingerprint for child in children), length=_DIGEST_LENGTH)


def is_in_archive(task: Task) -> bool:
    """Whether the task's file is itself an archive."""
    return task.file.path.name.endswith("_archive")


def why_not_archived(forest: Forest, task: Task) -> str | None:
    """Say what keeps a task from going to its archive, if anything does."""
    try:
        forest.archive(task.file, archive_location(task))
        return why_it_must_stay(forest, task)
    except Refused as error:
        return f"{error.cause}; {error.hint}"
