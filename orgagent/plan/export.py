"""Which entries an export of a file leaves out."""

from orgagent.org.settings import Settings
from orgagent.plan.task import PlanFile, Task


def excluding_tags(settings: Settings) -> set[str]:
    """The tags that keep a subtree out of the export, with the members of their groups."""
    return _stated(settings, "EXCLUDE_TAGS", settings.defaults.export_exclude_tags)


def selected(file: PlanFile) -> list[Task]:
    """The subtrees with a select tag. If there is one, all others are left out."""
    tags = _stated(file.settings, "SELECT_TAGS", ("export",))
    found = []
    for node in file.nodes:
        if tags.isdisjoint(node.tags):
            continue
        # Org removes COMMENT subtrees before it looks.
        if not any(each.commented for each in node.lineage()):
            found.append(node)
    return found


def left_out(file: PlanFile) -> set[Task]:
    """The entries that an export omits. Its tags reach a whole subtree, inherited or not."""
    excluding = excluding_tags(file.settings)
    hidden: set[Task] = set()
    for node in file.nodes:
        if node not in hidden and (node.is_inactive or not excluding.isdisjoint(node.tags)):
            hidden.update(node.subtree)
    for node in _tasks_left_out(file):
        hidden.update(node.subtree)
    if chosen := file.derived(selected):
        shown: set[Task] = set()
        for root in chosen:
            shown.update(root.lineage(), root.subtree)
        hidden |= set(file.nodes) - shown
    return hidden


def _tasks_left_out(file: PlanFile) -> list[Task]:
    """The tasks that `#+OPTIONS: tasks:` leaves out."""
    words = " ".join(file.settings.lines.get("OPTIONS", ())).split()
    options = [word for word in words if word.startswith("tasks:")]
    if not options:
        return []
    kept = options[-1].removeprefix("tasks:")
    tasks = [node for node in file.nodes if node.keyword]
    if kept == "todo":
        return [task for task in tasks if task.done]
    if kept == "done":
        return [task for task in tasks if not task.done]
    return tasks if kept == "nil" else []


def _stated(settings: Settings, name: str, default: tuple[str, ...]) -> set[str]:
    lines = settings.lines.get(name)
    tags = " ".join(lines).split() if lines else default
    members: set[str] = set()
    for tag in tags:
        members |= settings.tag_groups.members(tag).tags
    return members
