"""Work out the file and heading to which a subtree is archived."""

from pathlib import Path
from typing import NamedTuple

from orgagent.errors import Refused
from orgagent.plan.task import PlanFile, Task

# On a parent, the locations that children named for themselves, which left the file with them.
ARCHIVED_TO = "ARCHIVED_TO"
SEPARATOR = " | "


class Location(NamedTuple):
    """An `org-archive-location`, worked out for one file."""

    path: Path
    heading: str  # empty for the top level of the file; it may start with `datetree/`
    trusted: bool  # named by the user's own set-up, and not by text in a file


def archive_location(task: Task) -> Location:
    """As Org finds it: an inherited ARCHIVE property, else `#+ARCHIVE`, else the user's default."""
    return _location_by(task.inherited("ARCHIVE"), task)


def _location_by(archive_property: str | None, task: Task) -> Location:
    file = task.file
    stated = archive_property or file.settings.first("ARCHIVE")
    written = stated or file.settings.defaults.archive_location
    if "::" not in written:
        cause = f"the archive location {written!r} has no '::'"
        raise Refused(cause, f"write {written}::", file.path, task.line)
    return file.derived(_location, written, not stated)


def _location(file: PlanFile, written: str, trusted: bool) -> Location:
    target, _, heading = written.replace("%s", file.path.name).partition("::")
    if "\0" in target:
        raise Refused("the archive location holds a NUL character", "remove it", file.path)
    return Location(file_named(target.strip(), beside=file), heading.strip(), trusted)


def file_named(written: str, beside: PlanFile) -> Path:
    """The path that a file means by the part before `::`. An empty one means that file itself."""
    return beside.linked_path(written) if written else beside.path


def archive_locations(file: PlanFile) -> set[Location]:
    """Every place to which the file archives, or has archived."""
    found = set()
    stating = file.with_property("ARCHIVE", ARCHIVED_TO)
    # Most files state nothing, and then even the root's drawer need not be read.
    properties = {file.root: file.settings.properties.get("ARCHIVE")}
    properties |= {node: node.inherited("ARCHIVE") for node in stating}
    for node, archive_property in properties.items():
        try:
            found.add(_location_by(archive_property, node))
        except Refused:
            continue  # reported when something is archived there
    for node in stating:
        for written in node.properties.get(ARCHIVED_TO, "").split(SEPARATOR):
            if "::" in written and "\0" not in written:
                found.add(file.derived(_location, written, False))
    return found


def heading_in(file: PlanFile, heading: str) -> Task | None:
    """The headline that a location such as `* Finished` names."""
    stars, _, title = heading.partition(" ")
    return file.derived(_by_title, len(stars)).get(title)


def _by_title(file: PlanFile, level: int) -> dict[str, Task]:
    """The first headline of a level with each title, where no priority or COMMENT precedes it."""
    at_level = [node for node in reversed(file.nodes[1:]) if node.level == level]
    return {node.title: node for node in at_level if node.heading.startswith(node.title)}


def history_roots(file: PlanFile, heading: str) -> list[Task]:
    """The subtrees of a file that an archive location fills."""
    if heading.startswith("datetree/"):
        return [node for node in file.root.children if node.title.isdigit()]
    found = heading_in(file, heading) if heading.startswith("*") else None
    return [found] if found else []
