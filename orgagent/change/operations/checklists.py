"""For `add-tasks`: turn a task's checkboxes into subtasks.

It removes the boxes that new subtasks repeat, and makes done subtasks of the ticked ones.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from orgagent.change.draft import Draft
from orgagent.change.parts import line_parts
from orgagent.org.blocks import without
from orgagent.org.inert import inert_title
from orgagent.plan.keywords import spelling
from orgagent.plan.task import Task

_CHECKBOX = re.compile(r"[ \t]*(?:[-+]|\d+[.)]) +\[(?P<box>[ xX-])\] +(?P<text>.*\S)\s*")


class _Box(NamedTuple):
    line: int  # its index in the entry's text
    title: str
    is_ticked: bool


def replace_checklist(draft: Draft, host: Task, titles: Iterable[str]) -> None:
    """Remove the open boxes that the new `titles` repeat, and make the ticked ones done tasks.

    A box stays if a title could not hold its words unchanged, or if other text belongs to it.
    """
    node = draft.node(host)
    lines = node.entry.text.split("\n")
    boxes = _convertible(host, lines, Counter(titles))
    removed = {box.line for box in boxes}
    entry = draft.edit(node, line_parts("\n".join(lines[number] for number in removed)))
    entry.text = "\n".join(line for number, line in enumerate(lines) if number not in removed)

    ticked = [box for box in boxes if box.is_ticked]
    for position, box in enumerate(ticked):
        keyword = spelling(host, "done").keyword.name
        draft.add(node, f"{keyword} {box.title}\n", position)


def _convertible(host: Task, lines: list[str], titles: Counter[str]) -> list[_Box]:
    """The boxes that can go. It reads upwards, so that an item's own lines are judged before it."""
    outside_blocks = Counter(without(host.body).split("\n"))
    everywhere = Counter(lines)
    boxes = []
    kept_indent = 0  # of the next line that stays
    for number in reversed(range(len(lines))):
        line = lines[number]
        if not line.strip():
            continue
        expanded = line.expandtabs()
        indent = len(expanded) - len(expanded.lstrip())
        item = _CHECKBOX.fullmatch(line)
        if item and kept_indent <= indent and outside_blocks[line] == everywhere[line]:
            box = _Box(number, item["text"].rstrip(".:"), item["box"] in "xX")
            is_unchanged = inert_title(box.title, host.file.settings.keywords) == box.title
            if is_unchanged and (box.is_ticked or titles[box.title] > 0):
                titles[box.title] -= 1
                boxes.append(box)
                continue
        kept_indent = indent
    return boxes[::-1]
