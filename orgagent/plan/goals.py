"""Store a goal that the user has worded as an Org entry, and read it back.

The first sentence becomes the headline's title. What does not fit there goes into the opening
paragraph.
"""

import re
from typing import NamedTuple

from orgagent.org.blocks import containers
from orgagent.org.inert import inert
from orgagent.org.prose import sentences
from orgagent.plan.log_notes import LOG_ITEM, NoteKind, signed
from orgagent.plan.outcomes import brief
from orgagent.plan.task import Task

_TITLE_CHARACTERS = 100
_CUT = "..."
_BLANK_LINE = re.compile(r"[ \t]*\n")
_PARAGRAPH = re.compile(r"(?:[ \t]*\S.*\n?)*")
_PROSE_LINE = re.compile(r"(?!\d+[.)] )[\w\"'(]")


class WrittenGoal(NamedTuple):
    """A goal's two parts. The text may be empty."""

    title: str
    text: str


def as_written(goal: str) -> WrittenGoal:
    """Make the first sentence the title. If it must be cut short, the text has all of it."""
    title = sentences(goal.splitlines()[0])[0]
    if len(title) > _TITLE_CHARACTERS:
        return WrittenGoal(brief(title, _TITLE_CHARACTERS), goal)
    text = goal.removeprefix(title).strip()
    if not title.endswith(".."):
        title = title.removesuffix(".")
    return WrittenGoal(title, text)


def is_title_cut_from(title: str, text: str) -> bool:
    """Whether a title is only the start of a text."""
    return title.endswith(_CUT) and " ".join(text.split()).startswith(title.removesuffix(_CUT))


def opening_paragraph(body: str) -> slice:
    """Where a goal's text stands, after its drawers and log.

    The slice is empty if the paragraph is more than plain prose, which a note could not keep.
    """
    ends = {block.start: block.end for block in containers(body)}
    start = 0
    while True:
        if start in ends:
            start = ends[start]
        elif skipped := _BLANK_LINE.match(body, start) or LOG_ITEM.match(body, start):
            start = skipped.end()
        else:
            break
    next_block = min((position for position in ends if position > start), default=len(body))
    paragraph = _PARAGRAPH.match(body, start, next_block)
    if paragraph and all(map(_is_prose, paragraph[0].splitlines())):
        return slice(start, paragraph.end())
    return slice(start, start)


def _is_prose(line: str) -> bool:
    words = " ".join(line.split())
    return bool(_PROSE_LINE.match(words)) and inert(words) == words


def statement_of(goal: Task) -> str:
    """A goal's title and opening paragraph as one text."""
    text = " ".join(goal.body[opening_paragraph(goal.body)].split())
    if is_title_cut_from(goal.name, text):
        return text
    return f"{with_full_stop(goal.name)} {text}".strip()


def with_full_stop(title: str) -> str:
    """A title as a sentence that others can follow."""
    return title if title.endswith((".", "!", "?")) else f"{title}."


def has_had_title(goal: Task, title: str) -> bool:
    """Whether a headline has this title, or had it before its goal was changed."""
    former = signed(NoteKind.FORMER_GOAL.note(""))
    titles = [goal.name]
    for entry in goal.prose.log:
        if entry.text.startswith(former):
            titles.append(as_written(entry.text.removeprefix(former)).title)
    return title in titles
