"""Find the task that a user names."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from orgagent.errors import OrgagentError
from orgagent.plan.forest import Forest
from orgagent.plan.handles import with_handle
from orgagent.plan.task import Task

_FILE_AND_LINE = re.compile(r"(.+):(\d{1,9}):?")
_SHOWN = 5
_LIKENESS = 75  # per cent, for a title to be suggested


def find_task(forest: Forest, ref: str) -> Task:
    """`ref` is an ID, FILE:LINE, an outline path, or a part of a title that only one headline has.

    Line 0 stands for the whole file. The placeholders of a public view are never found.
    """

    def visible(tasks: Iterable[Task]) -> list[Task]:
        return [task for task in tasks if not task.is_placeholder]

    if (place := _FILE_AND_LINE.fullmatch(ref)) and (files := _files_named(forest, place[1])):
        line = int(place[2])
        return _only(
            ref,
            visible(forest.files[p].at_line(line) if line else forest.files[p].root for p in files),
        )
    identifier = ref.removeprefix("id:").removeprefix("#")
    files_ = forest.files.values()
    named = [
        n
        for f in files_
        for n in f.with_property("ID", "CUSTOM_ID")
        if identifier in (n.id, n.properties.get("CUSTOM_ID"))
    ]
    if named := visible(named or with_handle(forest, ref)):
        return _only(ref, named)
    wanted = " ".join(ref.casefold().split())
    headlines = visible(node for file in files_ for node in file.nodes[1:])
    ending = [node for node in headlines if node.name and wanted.endswith(node.name.casefold())]
    found = (
        [node for node in ending if "/".join(node.path).casefold() == wanted]
        or [
            node
            for node in ending
            if ("/" + "/".join(node.path).casefold()).endswith("/" + wanted.lstrip("/"))
        ]
        or [node for node in headlines if wanted and wanted in node.name.casefold()]
    )
    if not found:
        from rapidfuzz import fuzz, process

        titles = [node.name.casefold() for node in headlines]
        if near := process.extractOne(wanted, titles, scorer=fuzz.ratio, score_cutoff=_LIKENESS):
            raise OrgagentError(
                f"no task matches {ref!r}", f'did you mean "{headlines[near[2]].name}"?'
            )
    return _only(ref, found)


def by_real_path(ref: str) -> str:
    """Files are known by their real paths, so FILE:LINE through a link or `..` is put in those terms."""
    if place := _FILE_AND_LINE.fullmatch(ref):
        path = Path(place[1])
        with suppress(OSError):
            if path.is_file() and path.resolve() != path.absolute():
                return f"{path.resolve()}:{place[2]}"
    return ref


def _files_named(forest: Forest, name: str) -> list[Path]:
    parts = Path(name).parts
    return [path for path in forest.files if path.parts[-len(parts) :] == parts]


def _only(ref: str, found: list[Task]) -> Task:
    if not found:
        raise OrgagentError(
            f"no task matches {ref!r}",
            "give an ID, FILE:LINE, an outline path or a part of a title",
        )
    if len(found) > 1:
        choices = ", ".join(
            f'{task.file.path.name}:{task.line} "{task.name}"' for task in found[:_SHOWN]
        )
        more = ", ..." if len(found) > _SHOWN else ""
        raise OrgagentError(
            f"{len(found)} tasks match {ref!r}: {choices}{more}", "name one as FILE:LINE"
        )
    return found[0]
