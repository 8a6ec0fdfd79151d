"""Find which child of a `oneof` task has succeeded. They are alternatives, so one is enough."""

from orgagent.plan.task import Task

ONE_OF = "oneof"


def succeeded(option: Task) -> bool:
    """Whether an alternative is done. A group is when every task in it is."""
    if option.status:
        return option.status == "done"
    return option.is_finished and all(task.status in ("done", None) for task in option.subtree)


def winner(parent: Task) -> Task | None:
    """The first alternative that has succeeded, which makes the others unnecessary."""
    options: list[Task] = parent.children
    for option in options:
        if succeeded(option) and not option.is_inactive:
            return option
    return None
