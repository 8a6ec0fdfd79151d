"""The steps that a text already lists, read from its headings and list items."""

import re

import msgspec

from orgagent.api import Step
from orgagent.errors import OrgagentError
from orgagent.org.blocks import without
from orgagent.plan.outcomes import brief
from orgagent.plan.task import PlanFile

_HEADING = re.compile(r"(#{1,6}|\*+) +(.+?)[ #]*")
_ITEM = re.compile(r"([ \t]*)(?:[-+*]|(\d+)[.)]) +(?:\[([ xX-])\] +)?(.+)")
_FENCED = re.compile(r"^[ \t]*```.*?^[ \t]*```", re.MULTILINE | re.DOTALL)
_LOG = re.compile(r'State "|Note taken on|CLOSING NOTE|Rescheduled|New deadline|Refiled')
_TITLE = 100
_DEEPEST = 8
_Row = tuple[int, str, bool]  # depth, text, and whether it is numbered


def listed_steps(text: str, stars_are_headings: bool = True) -> tuple[Step, ...]:
    """Ticked items are left out, and numbered ones wait for each other."""
    rows: list[_Row] = []
    ticked_at = None
    for line in _FENCED.sub("", without(text)).splitlines():
        heading, item = _HEADING.fullmatch(line), _ITEM.fullmatch(line.expandtabs())
        if heading and (line[0] == "*") == stars_are_headings:
            rows.append((len(heading[1]), heading[2], False))
            ticked_at = None
        elif item and not (ticked_at is not None and len(item[1]) > ticked_at):
            ticked_at = len(item[1]) if item[3] in ("x", "X") or _LOG.match(item[4]) else None
            if ticked_at is None:
                rows.append((100 + len(item[1]), item[4], bool(item[2])))
    return _nested(rows, _DEEPEST)


def _nested(rows: list[_Row], levels: int) -> tuple[Step, ...]:
    groups: list[list[_Row]] = []
    for row in rows:
        if groups and levels > 1 and row[0] > groups[-1][0][0]:
            groups[-1].append(row)
        else:
            groups.append([row])
    steps = []
    for index, ((_, text, numbered), *below) in enumerate(groups):
        title = brief(text, _TITLE).rstrip(".:") if len(text) > _TITLE else text.rstrip(".:")
        step = Step(
            title, notes=text if len(text) > _TITLE else "", steps=_nested(below, levels - 1)
        )
        follows = index and numbered and groups[index - 1][0][2]
        steps.append(msgspec.structs.replace(step, after=(index,)) if follows else step)
    return tuple(steps)


def shareable_document(file: PlanFile) -> tuple[str, str]:
    """A document's title, and its text without any private or noexport subtree."""
    text = "".join(node.text for node in file.nodes if node not in file.unquotable)
    if not text.strip():
        raise OrgagentError("the document is empty or private", file=file.path)
    first = next(
        (line for line in text.splitlines() if line.strip() and not line.startswith("#+")), ""
    )
    heading = _HEADING.fullmatch(first)
    return file.settings.first("TITLE") or (heading[2] if heading else file.path.stem), text
