"""Bring archived children back."""

from orgagent.api import Context, Output, Restore, finding, propose, ref
from orgagent.change.operations.archive_batches import (
    archived_children,
    archived_without_note,
    has_twin,
)


def run(context: Context) -> Output:
    for host in context.tasks():
        named = bool(host.level) and host in context.scope
        if named and has_twin(host) and archived_without_note(context.forest, host):
            why = "another heading has the same path, and the archive does not say whose they are"
            yield finding("not-restored", host, f"archived tasks stay: {why}; retitle the other")
        # What Org itself archived comes back only to a task that was named.
        found = archived_children(context.forest, host)
        batches = [batch for batch in found if batch.source or named]
        if batches and not host.is_protected:
            operation = Restore(ref(host, "nothing"), only_summarised=not named)
            tasks = [each.task for batch in batches for each in batch.entries]
            reason = f"{len(tasks)} back from {tasks[0].file.path.name}"
            basis = " ".join(task.subtree_fingerprint for task in tasks)
            yield propose(
                "restore",
                host,
                reason,
                [operation],
                basis=basis,
                remember={"summary": ""},
            )
