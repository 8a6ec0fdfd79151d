"""Separate a task's checkbox items from the rest of its body text.

Code that reads a task's notes needs this, so that it does not take a remark on one checkbox for a
statement about the whole task.
"""

import re
from typing import NamedTuple

from orgagent.org.blocks import without
from orgagent.org.prose import read_prose
from orgagent.plan.task import Task

_BULLET = re.compile(r"^(?P<indent>[ \t]*+)(?:[-+*]|\d+[.)]) +", re.MULTILINE)
_BOX = _BULLET.pattern + r"\[(?P<mark>[ Xx-])\] +(?P<label>.*)"
_FIRST_LINE = re.compile(_BOX, re.MULTILINE)
# An item goes on for as long as the lines are indented further than its bullet.
_ITEM = re.compile(_BOX + r"(?P<rest>(?:\n(?:[ \t\r]*+\n)?(?P=indent)[ \t].*)*+)", re.MULTILINE)


class Checkbox(NamedTuple):
    """An item of a list that has a box."""

    label: str  # its first line
    is_ticked: bool
    rest: str  # the lines after that, unwrapped, up to any list of boxes inside it


def checkboxes(task: Task) -> list[Checkbox]:
    """The outermost boxes in its body. One that is partly done counts as not ticked."""
    boxes = []
    for item in _ITEM.finditer(without(task.body)):
        rest = item["rest"]
        # A plain item beside inner boxes is one of them, and no remark on the whole.
        if _FIRST_LINE.search(rest) and (inner := _BULLET.search(rest)):
            rest = rest[: inner.start()]
        boxes.append(Checkbox(item["label"].strip(), item["mark"] in "Xx", " ".join(rest.split())))
    return boxes


def own_paragraphs(task: Task) -> list[str]:
    """Its paragraphs and plain list items, without the checkboxes and what stands under them."""
    if not _FIRST_LINE.search(task.body):
        return task.prose.paragraphs
    return read_prose(_ITEM.sub("", without(task.body))).paragraphs
