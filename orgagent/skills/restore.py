"""Bring archived children back."""

from orgagent.api import Context, Output, Restore, propose, ref
from orgagent.change.archiving import archived_children


def run(context: Context) -> Output:
    for host in context.tasks():
        batches = archived_children(context.forest, host)
        # What Org itself archived comes back only to a task that was named.
        if any(source or (host.level and host in context.scope) for source, _ in batches) and not host.is_protected:
            tasks = [task for _, entries in batches for task, _ in entries]
            reason = f"{len(tasks)} back from {tasks[0].file.path.name}"
            basis = " ".join(task.subtree_fingerprint for task in tasks)
            yield propose(
                "restore", host, reason, [Restore(ref(host, "nothing"))], basis=basis, remember={"summary": ""}
            )
