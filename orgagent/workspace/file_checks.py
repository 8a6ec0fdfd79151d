"""The files that orgagent will not read as plans: those past its limits, encrypted, or in the midst of a conflict."""

import re
from pathlib import Path

from orgagent.errors import Refused
from orgagent.org.blocks import is_verbatim

MAX_BYTES = 256 * 2**20
MAX_HEADLINES = 2_000_000
MAX_DEPTH = 2_000
MAX_LINE = 10_000_000  # characters; a picture can be pasted as one line

_ENCRYPTED = (".gpg", ".asc", ".age")
# As Syncthing, Dropbox, Nextcloud, Seafile, Unison, ownCloud, `git mergetool` and we ourselves name them.
_CONFLICT_COPY = re.compile(
    r"\.(?:sync|orgagent)-conflict-\d|\((?:[^()]*[Cc]onflicted copy|SFConflict |conflict (?:#\d+ )?on \d)"
    r"|_conflict-\d{8}-|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+\."
)
_TOO_DEEP = re.compile(rf"\n{re.escape('*' * 40)}\*{{{MAX_DEPTH - 39},}}+ ")
_HEADLINE = re.compile(r"\n\*+ ")
_MERGE_MARKERS = [
    re.compile(pattern) for pattern in (r"\n<<<<<<<(?!\S)", r"\n=======(?!\S)", r"\n>>>>>>>(?!\S)")
]


def is_conflict_copy(path: Path) -> bool:
    return _CONFLICT_COPY.search(path.name) is not None


def check_name(path: Path) -> None:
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
    if size > MAX_BYTES:
        raise Refused(f"the file is over the limit of {MAX_BYTES >> 20} MB", "split it", path)


def check_text(path: Path, text: str) -> None:
    text = "\n" + text  # the patterns start with a line feed, which makes them quick

    def refuse(cause: str, hint: str, position: int) -> Refused:
        return Refused(cause, hint, path, text.count("\n", 0, position + 1))

    if (position := _long_line(text)) is not None:
        raise refuse(
            f"the line is over the limit of {MAX_LINE:,} characters", "shorten it", position
        )
    if deep := _TOO_DEEP.search(text):
        raise refuse(
            f"the headline is over the limit of {MAX_DEPTH:,} levels", "promote it", deep.start()
        )
    if len(text) > 3 * MAX_HEADLINES and _has_too_many_headlines(text):
        raise Refused(
            f"the file is over the limit of {MAX_HEADLINES:,} headlines", "split it", path
        )
    if (position := _merge_conflict(text)) is not None:
        raise refuse("the file has merge markers", "resolve the conflict", position)


def _long_line(text: str) -> int | None:
    start = 0
    while len(text) - start - 1 > MAX_LINE:
        if (end := text.rfind("\n", start + 1, start + MAX_LINE + 2)) < 0:
            return start
        start = end
    return None


def _has_too_many_headlines(text: str) -> bool:
    return (
        text.count("\n*") > MAX_HEADLINES
        and sum(1 for _ in _HEADLINE.finditer(text)) > MAX_HEADLINES
    )


def _merge_conflict(text: str) -> int | None:
    """Notes about git may show the markers in an example or a source block."""
    starts = [marker.start() + 1 for marker in _MERGE_MARKERS[0].finditer(text)]
    first = next(
        (
            start
            for start, shown in zip(starts, is_verbatim(text, starts), strict=True)
            if not shown
        ),
        None,
    )
    middle = first and _MERGE_MARKERS[1].search(text, first)
    return first if middle and _MERGE_MARKERS[2].search(text, middle.start()) else None
