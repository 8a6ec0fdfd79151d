"""Refuse the files that orgagent will not read: too large, encrypted, or in a conflict."""

import re
from pathlib import Path

from orgagent.errors import Refused
from orgagent.org.blocks import is_verbatim

MAX_BYTES = 256 * 2**20
MAX_HEADLINES = 2_000_000
MAX_DEPTH = 2_000
MAX_LINE = 10_000_000  # characters; a picture can be pasted as one line

_ENCRYPTED = (".gpg", ".asc", ".age")
_CONFLICT_COPY = re.compile(
    r"\.(?:sync|orgagent)-conflict-\d"  # Syncthing, and our own
    r"|\([^()]*[Cc]onflicted copy"  # Dropbox, Nextcloud
    r"|\(SFConflict "  # Seafile
    r"|\(conflict (?:#\d+ )?on \d"  # Unison
    r"|_conflict-\d{8}-"  # ownCloud
    r"|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+\."  # git mergetool
)
_TOO_DEEP = "\n" + "*" * (MAX_DEPTH + 1)
_STARS_AND_BLANK = re.compile(r"\*++ ")
_HEADLINE = re.compile(r"\n\*+ ")
_SHORTEST_HEADLINE = len("\n* ")
_CONFLICT_START = re.compile(r"\n<<<<<<<(?!\S)")
_CONFLICT_MIDDLE = re.compile(r"\n=======(?!\S)")
_CONFLICT_END = re.compile(r"\n>>>>>>>(?!\S)")


def is_conflict_copy(path: Path) -> bool:
    """Whether the name is one that sync and merge tools give to a second version of a file."""
    return _CONFLICT_COPY.search(path.name) is not None


def check_name(path: Path) -> None:
    """Refuse a file for its path alone, before it is opened."""
    if path.name.lower().endswith(_ENCRYPTED):
        raise Refused("this file is encrypted", "orgagent leaves such files alone", path)
    if is_conflict_copy(path):
        raise Refused("this is a conflict copy", "merge it into the original, then delete it", path)
    try:
        str(path).encode()
    except UnicodeEncodeError:
        shown = bytes(path).decode(errors="backslashreplace")
        raise Refused("the path is not UTF-8", "rename it", shown) from None


def check_size(path: Path, size: int) -> None:
    """Refuse a file of more than `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise Refused(f"the file is over the limit of {MAX_BYTES >> 20} MB", "split it", path)


def check_text(path: Path, text: str) -> None:
    """Refuse a text that is past one of the limits, or holds an unresolved merge conflict."""
    text = "\n" + text  # the patterns start with a line feed, which makes them quick

    def line_at(position: int) -> int:
        return text.count("\n", 0, position + 1)

    long_line = _find_long_line(text)
    if long_line is not None:
        cause = f"the line is over the limit of {MAX_LINE:,} characters"
        raise Refused(cause, "shorten it", path, line_at(long_line))
    too_deep = _find_too_deep(text)
    if too_deep is not None:
        cause = f"the headline is over the limit of {MAX_DEPTH:,} levels"
        raise Refused(cause, "promote it", path, line_at(too_deep))
    if _has_too_many_headlines(text):
        cause = f"the file is over the limit of {MAX_HEADLINES:,} headlines"
        raise Refused(cause, "split it", path)
    conflict = _find_merge_conflict(text)
    if conflict is not None:
        raise Refused("the file has merge markers", "resolve the conflict", path, line_at(conflict))


def _find_long_line(text: str) -> int | None:
    """The position of the line feed before the first line that is too long."""
    start = 0
    while len(text) - start - 1 > MAX_LINE:
        # Jump to the last line feed within reach, so that short lines cost nothing.
        end = text.rfind("\n", start + 1, start + MAX_LINE + 2)
        if end < 0:
            return start
        start = end
    return None


def _find_too_deep(text: str) -> int | None:
    """The position of the line feed before the first headline that has too many stars."""
    position = text.find(_TOO_DEEP)  # a long literal lets the search take long strides
    while position >= 0:
        if _STARS_AND_BLANK.match(text, position + 1):
            return position
        position = text.find(_TOO_DEEP, position + 1)
    return None


def _has_too_many_headlines(text: str) -> bool:
    # Two quick upper bounds spare nearly every file the exact count.
    if len(text) <= _SHORTEST_HEADLINE * MAX_HEADLINES or text.count("\n*") <= MAX_HEADLINES:
        return False
    return sum(1 for _ in _HEADLINE.finditer(text)) > MAX_HEADLINES


def _find_merge_conflict(text: str) -> int | None:
    """The position of the first conflict that has all three of its markers."""
    if "<<<<<<<" not in text:  # a plain search is quicker than the pattern
        return None
    starts = [marker.start() + 1 for marker in _CONFLICT_START.finditer(text)]
    for start, is_quoted in zip(starts, is_verbatim(text, starts), strict=True):
        if is_quoted:  # notes about git may show the markers in an example or a source block
            continue
        middle = _CONFLICT_MIDDLE.search(text, start)
        if middle and _CONFLICT_END.search(text, middle.start()):
            return start
        break  # a later start would lack the other markers too
    return None
