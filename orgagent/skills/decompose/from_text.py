"""Read the steps that a text already lists, from its headings and list items."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orgagent.api import OrgagentError, PlanFile, Step
from orgagent.api.text import brief
from orgagent.org.blocks import without

_HEADING = re.compile(r"(?P<marks>#{1,6}|\*+) +(?P<title>.+?)[ #]*")
_ITEM = re.compile(
    r"(?P<indent>[ \t]*)(?:[-+*]|(?P<number>\d+)[.)]) +(?:\[(?P<box>[ xX-])\] +)?(?P<text>.+)"
)
_FENCED = re.compile(r"^[ \t]*```.*?^[ \t]*```", re.MULTILINE | re.DOTALL)
_LOG_ITEM = re.compile(r'State "|Note taken on|CLOSING NOTE|Rescheduled|New deadline|Refiled')
_LONGEST_TITLE = 100
_DEEPEST = 8
_ITEM_DEPTH = 100  # added to an item's indentation, so that it is deeper than any heading


class _OutlineRow(NamedTuple):
    depth: int
    text: str
    is_numbered: bool = False


def listed_steps(text: str, stars_are_headings: bool = True) -> tuple[Step, ...]:
    """Return the steps in Org or Markdown text. Numbered items wait for each other."""
    return _nested(list(_rows(text, stars_are_headings)), _DEEPEST)


def _rows(text: str, stars_are_headings: bool) -> Iterator[_OutlineRow]:
    """Yield headings and items, but no ticked item or log entry, nor anything under one."""
    skipped_indent = None
    for line in _FENCED.sub("", without(text)).splitlines():
        heading = _HEADING.fullmatch(line)
        if heading and line.startswith("*") == stars_are_headings:
            skipped_indent = None
            yield _OutlineRow(len(heading["marks"]), heading["title"])
            continue
        item = _ITEM.fullmatch(line.expandtabs())
        if not item:
            continue
        indent = len(item["indent"])
        if skipped_indent is not None and indent > skipped_indent:
            continue
        if item["box"] in ("x", "X") or _LOG_ITEM.match(item["text"]):
            skipped_indent = indent
        else:
            skipped_indent = None
            yield _OutlineRow(_ITEM_DEPTH + indent, item["text"], bool(item["number"]))


def _nested(rows: Sequence[_OutlineRow], levels: int) -> tuple[Step, ...]:
    """Make a tree of at most so many levels. On the last one, deeper rows become siblings."""
    groups: list[list[_OutlineRow]] = []  # each is a row, and those under it
    for row in rows:
        if groups and levels > 1 and row.depth > groups[-1][0].depth:
            groups[-1].append(row)
        else:
            groups.append([row])

    steps: list[Step] = []
    previous_is_numbered = False
    for row, *below in groups:
        is_long = len(row.text) > _LONGEST_TITLE
        title = brief(row.text, _LONGEST_TITLE) if is_long else row.text
        waits = row.is_numbered and previous_is_numbered
        step = Step(
            title.rstrip(".:"),
            notes=row.text if is_long else "",
            steps=_nested(below, levels - 1),
            after=(len(steps),) if waits else (),
        )
        steps.append(step)
        previous_is_numbered = row.is_numbered
    return tuple(steps)


def shareable_document(file: PlanFile) -> tuple[str, str]:
    """Return a document's title, and its text without any private or noexport subtree."""
    text = "".join(node.text for node in file.nodes if node not in file.unquotable)
    if not text.strip():
        raise OrgagentError("the document is empty or private", file=file.path)
    title = file.settings.first("TITLE") or _opening_heading(text) or file.path.stem
    return title, text


def _opening_heading(text: str) -> str | None:
    for line in text.splitlines():
        if line.strip() and not line.startswith("#+"):
            heading = _HEADING.fullmatch(line)
            return heading["title"] if heading else None
    return None
