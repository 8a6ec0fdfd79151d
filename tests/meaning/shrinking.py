"""Cut a failure down to a small reproduction."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import astuple

from tests.meaning.emacs import EmacsError
from tests.meaning.trial import Failure, Result, Trial
from tests.meaning.workspace import Workspace, is_org

_ENTRY_START = re.compile(rb"^(?=\*{1,14} )", re.MULTILINE)
_PARAGRAPH_START = re.compile(
    rb"(?<=\n\n)|(?<=\n\r\n)|^(?=\*{1,14} |[ \t]*:PROPERTIES:)|(?<=:END:\n)", re.MULTILINE
)
# Half a block or drawer would be another fault than the one that was found.
_LINE_START = re.compile(
    rb"^(?=\*{1,14} |#\+[A-Z_]+: |[ \t]*:(?!END|PROPERTIES|LOGBOOK)\S+: )", re.MULTILINE
)


def describe(trial: Trial, failure: Failure) -> str:
    """The seed, and the smallest workspace found in which the operation fails in the same way."""
    workspace = failure.workspace
    result = _failing(trial, workspace, failure)
    if not result:  # it depends on the journal
        faults = "\n".join(fault.description for fault in failure.faults)
        return f"seed {failure.seed}: {failure.operation}\n{faults}\n{workspace}"
    for cut in (
        _without_settings,
        _without_entries,
        _without_paragraphs,
        _without_lines,
        _without_settings,
    ):
        position = 0
        while smaller := next(iter(list(cut(workspace))[position:]), None):
            if found := _failing(trial, smaller, failure):
                workspace, result = smaller, found
            else:
                position += 1
    lines = [
        f"seed {failure.seed}: {failure.operation}",
        *(fault.description for fault in result.faults),
    ]
    return "\n".join(
        [*lines, str(workspace), "--- what orgagent did", *_patch(workspace.files, result.files)]
    )


def _failing(trial: Trial, workspace: Workspace, failure: Failure) -> Result | None:
    try:
        return _same_fault(trial, workspace, failure)
    except EmacsError:
        return None  # the cut broke the file


def _same_fault(trial: Trial, workspace: Workspace, failure: Failure) -> Result | None:
    trial.open(workspace)
    present = trial.emacs.meaning(workspace.files).subjects
    named = re.findall(r"'(e\d+x[ab]?|[\w/]+\.org)'", repr(astuple(failure.operation)))
    was_there = [
        name for name in named if name in failure.workspace.files or _is_in(name, failure.workspace)
    ]
    if not set(was_there) <= set(present):
        return None
    result = trial.apply(workspace, failure.operation)
    return result if failure.faults[0].kind in [fault.kind for fault in result.faults] else None


def _is_in(key: str, workspace: Workspace) -> bool:
    return any(key.rstrip("ab").encode() in content for content in workspace.files.values())


def _without_settings(workspace: Workspace) -> Iterator[Workspace]:
    for option in workspace.options:
        yield workspace._replace(options=[each for each in workspace.options if each is not option])
    for name in workspace.files:
        files = {other: content for other, content in workspace.files.items() if other != name}
        is_needed = not is_org(name) and any(name.encode() in content for content in files.values())
        if not is_needed:
            yield workspace._replace(
                files=files, agenda=[each for each in workspace.agenda if each != name]
            )


def _without_pieces(
    workspace: Workspace, start: re.Pattern[bytes], first_line_only: bool
) -> Iterator[Workspace]:
    for name in filter(is_org, workspace.files):
        pieces = list(filter(None, start.split(workspace.files[name])))
        for index, piece in enumerate(pieces):
            rest = piece.partition(b"\n")[2] if first_line_only else b""
            content = b"".join([*pieces[:index], rest, *pieces[index + 1 :]])
            yield workspace._replace(files=workspace.files | {name: content})


def _without_entries(workspace: Workspace) -> Iterator[Workspace]:
    return _without_pieces(workspace, _ENTRY_START, first_line_only=False)


def _without_paragraphs(workspace: Workspace) -> Iterator[Workspace]:
    return _without_pieces(workspace, _PARAGRAPH_START, first_line_only=False)


def _without_lines(workspace: Workspace) -> Iterator[Workspace]:
    return _without_pieces(workspace, _LINE_START, first_line_only=True)


def _patch(old: dict[str, bytes], new: dict[str, bytes]) -> Iterator[str]:
    for name in old | new:
        before, after = (
            files.get(name, b"").decode(errors="backslashreplace").splitlines()
            for files in (old, new)
        )
        yield from difflib.unified_diff(before, after, name, name, n=1, lineterm="")
