"""Bring archived children back to the headline that they were archived from."""

from orgagent.api import Context, Output, Restore, Task, finding, propose, ref
from orgagent.change.operations.archive_batches import (
    archived_children,
    archived_without_note,
    has_twin,
)

_AMBIGUOUS = (
    "archived tasks stay: another heading has the same path, and the archive does not say whose "
    "they are; retitle the other"
)


def run(context: Context) -> Output:
    """Propose one restoring for each headline in scope that has archived children."""
    for host in context.tasks():
        yield from _restore(context, host)


def _restore(context: Context, host: Task) -> Output:
    was_named = bool(host.level) and host in context.roots
    if was_named and has_twin(host) and archived_without_note(context.forest, host):
        yield finding("not-restored", host, _AMBIGUOUS)
    tasks = []
    for batch in archived_children(context.forest, host):
        # What Org itself archived comes back only to a task that was named.
        if batch.source or was_named:
            tasks += [entry.task for entry in batch.entries]
    if not tasks or host.is_protected:
        return
    yield propose(
        "restore",
        host,
        f"{len(tasks)} back from {tasks[0].file.path.name}",
        [Restore(ref(host, "nothing"), only_summarised=not was_named)],
        basis=" ".join(task.subtree_fingerprint for task in tasks),
        remember={"summary": ""},
    )
