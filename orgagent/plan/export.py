"""Which entries an export of a file leaves out."""

from orgagent.org.settings import Settings
from orgagent.plan.task import PlanFile, Task


def excluding_tags(settings: Settings) -> set[str]:
    return _stated(settings, "EXCLUDE_TAGS", settings.defaults.export_exclude_tags)


def selected(file: PlanFile) -> list[Task]:
    """The subtrees with a select tag. If there is one, all others are left out."""
    tags = _stated(file.settings, "SELECT_TAGS", ("export",))
    tagged = (node for node in file.nodes if not tags.isdisjoint(node.tags))
    # Org removes COMMENT subtrees before it looks.
    return [node for node in tagged if not any(each.commented for each in node.lineage())]


def left_out(file: PlanFile) -> set[Task]:
    """These tags reach the whole subtree, whatever the options for inheritance say."""
    excluding = excluding_tags(file.settings)
    hidden: set[Task] = set()
    for node in file.nodes:
        if node not in hidden and (node.is_inactive or not excluding.isdisjoint(node.tags)):
            hidden.update(node.subtree)
    for node in _tasks_left_out(file):
        hidden.update(node.subtree)
    if chosen := file.derived(selected):
        shown = {node for root in chosen for node in (*root.lineage(), *root.subtree)}
        hidden.update(node for node in file.nodes if node not in shown)
    return hidden


def _tasks_left_out(file: PlanFile) -> list[Task]:
    """The tasks that `#+OPTIONS: tasks:` leaves out."""
    words = " ".join(file.settings.lines.get("OPTIONS", ())).split()
    options = [word for word in words if word.startswith("tasks:")]
    if not options:
        return []
    kept = options[-1].removeprefix("tasks:")
    tasks = [node for node in file.nodes if node.keyword]
    if kept in ("todo", "done"):
        return [task for task in tasks if task.done != (kept == "done")]
    return tasks if kept == "nil" else []


def _stated(settings: Settings, name: str, default: tuple[str, ...]) -> set[str]:
    lines = settings.lines.get(name)
    tags = " ".join(lines).split() if lines else default
    return {member for tag in tags for member in settings.tag_groups.members(tag).tags}
