"""A skill in Python. `owners.org`, beside this file, says when it runs and what it may do."""

from orgagent.api import Context, Output, SetProperty, finding, propose, ref


def run(context: Context) -> Output:
    """Give each open task the owner that it inherits, and report those that have none."""
    for task in context.tasks():
        if not task.is_open or "OWNER" in task.properties:
            continue
        owner = task.inherited("OWNER")
        if owner:
            operation = SetProperty(ref(task), "OWNER", owner)
            yield propose("assign", task, f"{owner} owns its parent", [operation])
        else:
            yield finding("no-owner", task, "nobody owns it", severity="warning")
