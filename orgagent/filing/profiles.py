"""What filing compares about entries: their words, and how and when they were written.

It is kept with the file's version, so that filing one capture reads only two files again.
"""

import re
from typing import NamedTuple

from orgagent.org.timestamps import STAMP, day_of
from orgagent.plan.task import PlanFile, Task

_BODY_READ = 1200  # characters
_WORDS_KEPT = 600  # characters
# Drawers, planning, clocks, logged changes of state, and timestamps.
_BOOKKEEPING = re.compile(
    r'^[ \t]*(?:[:#]|CLOCK:|CLOSED:|DEADLINE:|SCHEDULED:|- State ").*|' + STAMP, re.MULTILINE
)
# A small plan has too few words to show by their frequency that these say nothing.
_COMMON_LIST = """
    a an the to for of and or with about on at in by from is are was be it this that my our we i
"""
_COMMON = frozenset(_COMMON_LIST.split())
_INACTIVE_STAMP = re.compile(r"\[\d{4}-\d\d-\d\d")


class Profile(NamedTuple):
    """One entry, as it is compared with a capture."""

    words: str  # its title and the start of its text, on one line
    title_length: int
    body_length: int
    style: str  # whether its title starts with a capital, and ends with a full stop
    day: int  # the ordinal of its first inactive timestamp, or 0


def profile_of(node: Task) -> Profile:
    """The profile of a headline, or of a file's root."""
    return node.file.derived(_profiles)[node.index]


def _profiles(file: PlanFile) -> list[Profile]:
    return [_profile(node) for node in file.nodes]


def _profile(node: Task) -> Profile:
    title = node.name
    text = node.file.text[node.start : min(node.end, node.start + _BODY_READ)]
    body = text.partition("\n")[2] if node.level else ""
    day = None
    if body:
        if stamp := _INACTIVE_STAMP.search(body):
            day = day_of(stamp[0])
        body = " ".join(_BOOKKEEPING.sub("", body).split())[:_WORDS_KEPT]
    style = "A" if title[:1].isupper() else "a"
    if title.endswith("."):
        style += "."
    words = " ".join(word for word in f"{title} {body}".lower().split() if word not in _COMMON)
    return Profile(words, len(title), len(body), style, day.toordinal() if day else 0)
