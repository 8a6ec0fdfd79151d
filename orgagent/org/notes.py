"""Read and write the blocks that orgagent keeps under a headline: summaries and audit notes.

They are comment blocks, so Org neither exports them nor reads anything in them:

    #+begin_comment orgagent KIND v1:SOURCE:SEAL
    text
    #+end_comment

SOURCE says what the text was made from. SEAL is a digest of the text, which shows whether the user
has edited it.
"""

import re
from textwrap import dedent
from typing import Literal, NamedTuple

from orgagent.org.blocks import containers
from orgagent.text.digest import digest

Kind = Literal["summary", "archived", "audit"]

MARK = re.compile(r" orgagent (summary|archived|audit) v1:([\w@,-]+):(\w+)")


class Note(NamedTuple):
    """One of our blocks, and where it lies in its entry's text."""

    kind: str
    source: str
    text: str
    edited: bool
    start: int
    end: int


def _seal(text: str) -> str:
    # Words alone, since promoting a subtree or filling a paragraph is no edit.
    return digest(*text.split(), length=6)


def read_notes(text: str, kind: Kind | None = None) -> list[Note]:
    """Our blocks in an entry's text: all of them, or those of one kind."""
    if " orgagent " not in text:
        return []
    notes = []
    for block in containers(text):
        if block.name != "#comment":
            continue
        mark = MARK.search(text, block.start, block.inner_start)
        if not mark:
            continue
        found_kind, source, seal = mark.groups()
        if kind in (None, found_kind):
            inner = dedent(text[block.inner_start : block.inner_end])
            edited = _seal(inner) != seal
            notes.append(Note(found_kind, source, inner, edited, block.start, block.end))
    return notes


def without_notes(text: str) -> str:
    """The user's part of the text, which includes any note that they have edited."""
    for note in reversed(read_notes(text)):
        if not note.edited:
            text = text[: note.start] + text[note.end :]
    return text


def note_lines(kind: Kind, source: str, lines: list[str], upper_case: bool) -> list[str]:
    """Wrap some lines in a sealed block."""
    begin, end = "#+begin_comment", "#+end_comment"
    if upper_case:
        begin, end = begin.upper(), end.upper()
    seal = _seal(" ".join(lines))
    return [f"{begin} orgagent {kind} v1:{source}:{seal}", *lines, end]
