"""A skill in Python. `owners.org`, beside this file, says when it runs and what it may do."""

from orgagent.api import Context, Output, SetProperty, finding, propose, ref


def run(context: Context) -> Output:
    for task in context.tasks():
        if task.is_open and "OWNER" not in task.properties:
            if owner := task.inherited("OWNER"):
                yield propose(
                    "assign",
                    task,
                    f"{owner} owns its parent",
                    [SetProperty(ref(task), "OWNER", owner)],
                )
            else:
                yield finding("no-owner", task, "nobody owns it")
