"""Find the task that a user names."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from orgagent.errors import OrgagentError
from orgagent.plan.forest import Forest
from orgagent.plan.handles import with_handle
from orgagent.plan.task import Task
from orgagent.text.similarity import normalised
from orgagent.text.words import closest

_FILE_AND_LINE = re.compile(r"(?P<file>.+):(?P<line>\d{1,9}):?")
_MATCHES_SHOWN = 5
_LIKENESS = 75  # per cent, for a title to be suggested


class FileAndLine(NamedTuple):
    """A reference of the form FILE:LINE."""

    file: str
    line: int


def file_and_line(ref: str) -> FileAndLine | None:
    """Parse FILE:LINE, which may end with a colon as in a compiler's message."""
    if found := _FILE_AND_LINE.fullmatch(ref):
        return FileAndLine(found["file"], int(found["line"]))
    return None


def find_task(forest: Forest, ref: str) -> Task:
    """The one task that an ID, FILE:LINE, an outline path or a part of a title names.

    Line 0 stands for the whole file. The placeholders of a public view are never found.
    """
    if at_line := _at_line(forest, ref):
        return _only(ref, _visible(at_line))
    if named := _visible(_with_id(forest, ref) or with_handle(forest, ref)):
        return _only(ref, named)
    headlines = []
    for file in forest.files.values():
        headlines += _visible(file.nodes[1:])
    wanted = normalised(ref)
    if found := _with_path(headlines, wanted) or _with_title_part(headlines, wanted):
        return _only(ref, found)
    titles = [node.name for node in headlines]
    if meant := closest(wanted, titles, _LIKENESS):
        raise OrgagentError(f"no task matches {ref!r}", f'did you mean "{meant}"?')
    raise _no_match(ref)


def _visible(tasks: Iterable[Task]) -> list[Task]:
    return [task for task in tasks if not task.is_placeholder]


def _at_line(forest: Forest, ref: str) -> list[Task]:
    """The entry at FILE:LINE, in each file whose path ends with FILE."""
    place = file_and_line(ref)
    if place is None:
        return []
    parts = Path(place.file).parts
    found = []
    for path, file in forest.files.items():
        if path.parts[-len(parts) :] == parts:
            found.append(file.at_line(place.line) if place.line else file.root)
    return found


def _with_id(forest: Forest, ref: str) -> list[Task]:
    """The tasks with an ID or a CUSTOM_ID, which may be written as in a link."""
    identifier = ref.removeprefix("id:").removeprefix("#")
    if not identifier:
        return []
    mention = re.compile(re.escape(identifier))
    found = []
    for file in forest.files.values():
        for node in file.matching(mention):
            if identifier in (node.id, node.properties.get("CUSTOM_ID")):
                found.append(node)
    return found


def _with_path(headlines: list[Task], wanted: str) -> list[Task]:
    """The headlines whose whole outline path is `wanted`, or else those whose path ends so."""
    ending = "/" + wanted.lstrip("/")
    whole = []
    partial = []
    for node in headlines:
        if not (node.name and wanted.endswith(node.name.casefold())):
            continue  # few paths need to be built
        path = "/".join(node.path).casefold()
        if path == wanted:
            whole.append(node)
        elif f"/{path}".endswith(ending):
            partial.append(node)
    return whole or partial


def _with_title_part(headlines: list[Task], wanted: str) -> list[Task]:
    if not wanted:
        return []
    return [node for node in headlines if wanted in node.name.casefold()]


def _no_match(ref: str) -> OrgagentError:
    hint = "give an ID, FILE:LINE, an outline path or a part of a title"
    return OrgagentError(f"no task matches {ref!r}", hint)


def _only(ref: str, found: list[Task]) -> Task:
    """The single match, or an error that shows the choices."""
    if not found:
        raise _no_match(ref)
    if len(found) == 1:
        return found[0]
    choices = [
        f'{task.file.path.name}:{task.line} "{task.name}"' for task in found[:_MATCHES_SHOWN]
    ]
    if len(found) > _MATCHES_SHOWN:
        choices.append("...")
    raise OrgagentError(
        f"{len(found)} tasks match {ref!r}: {', '.join(choices)}", "name one as FILE:LINE"
    )
