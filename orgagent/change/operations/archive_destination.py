"""Find or make the headline under which a subtree is archived."""

from datetime import date

from orgagent.change import abbreviations
from orgagent.change.draft import Draft, Node
from orgagent.change.refusals import refusal_at
from orgagent.errors import Refused
from orgagent.org.file_variables import first_line_for
from orgagent.plan.archives import archive_location, heading_in
from orgagent.plan.task import PlanFile, Task

_DATE_TREE = "datetree/"


def cannot_archive(task: Task, why: str) -> Refused:
    return refusal_at(task, f'"{task.name}" cannot be archived: {why}')


def archive_parent(draft: Draft, task: Task) -> Node:
    """The task's new parent in its archive. The file and the headlines are made if need be."""
    location = archive_location(task)
    file = draft.forest.archive(task.file, location)
    root = draft.node(file.root)
    if not file.text and not root.entry.text:
        draft.edit(root).text = _preamble(task.file)
    if file is not task.file:
        if name := abbreviations.in_conflict(task, file):
            raise cannot_archive(task, f"{file.path.name} has another #+LINK: {name}")
        abbreviations.define_missing(draft, task, file)

    if location.heading.startswith(_DATE_TREE):
        day = _day_heading(draft, root, task.day("CLOSED") or draft.now.date())
        title = location.heading.removeprefix(_DATE_TREE).lstrip("* ")
        return draft.heading(day, title) if title else day
    if location.heading.startswith("*"):
        return _named_heading(draft, file, location.heading)
    return root


def _preamble(source: PlanFile) -> str:
    """What Org writes at the top of a new archive."""
    first_line = f"#    {first_line_for(source.text)}"
    return f"{first_line}\n\n\nArchived entries from file {source.path}\n\n\n"


def _day_heading(draft: Draft, root: Node, day: date) -> Node:
    # In English, since Python leaves the locale for times alone.
    year = draft.heading(root, str(day.year), in_order=True)
    month = draft.heading(year, f"{day:%Y-%m %B}", in_order=True)
    return draft.heading(month, f"{day} {day:%A}", in_order=True)


def _named_heading(draft: Draft, file: PlanFile, heading: str) -> Node:
    """The headline that a location such as `* Finished` names, made at most once in a draft."""
    root = draft.node(file.root)
    if (root, heading) not in draft.containers:
        found = heading_in(file, heading)
        node = draft.node(found) if found else _new_heading(draft, root, heading)
        draft.containers[root, heading] = node
    return draft.containers[root, heading]


def _new_heading(draft: Draft, root: Node, heading: str) -> Node:
    """As in Org, it goes at the end of the file with the stars that the location gives it."""
    title = heading.lstrip("*")
    level = len(heading) - len(title)
    parent = root
    while parent.children:
        last_child = next(reversed(parent.children))
        if last_child.entry.level >= level:
            break
        parent = last_child
    node = draft.add(parent, title.strip() + "\n")
    draft.set_level(node, level)
    return node
