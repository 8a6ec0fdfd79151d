"""The daemon's copies of the Org buffers of every connected Emacs.

Emacs sends only the part of a buffer that has changed, with a checksum of the whole. Where our copy
does not come to that checksum, we ask for all the text, and until then write nothing to that file.
"""

import hashlib
import threading
from pathlib import Path
from typing import NamedTuple

import msgspec

from orgagent.daemon.wire import Peer
from orgagent.errors import OrgagentError
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.encoding import Format


class Update(msgspec.Struct):
    """News of a buffer: all but its first `head` and last `tail` characters are now `text`."""

    file: str
    sequence: int
    checksum: str
    unsaved: bool = False
    settled: bool = False
    text: str | None = None
    head: int = 0
    tail: int = 0

    def applied_to(self, former: str) -> str:
        """The buffer's text, given what it was before."""
        if self.text is None:
            return former
        tail_start = max(len(former) - self.tail, 0)
        return former[: self.head] + self.text + former[tail_start:]


class BufferCopy(NamedTuple):
    """What we know of one buffer."""

    text: str | None  # None where we have lost track, until Emacs sends it whole
    sequence: int  # of the update, since an answer to an edit may overtake one
    unsaved: bool
    settled: bool  # false while the user may still be cycling through states, or writing a note


def checksum(text: str) -> str:
    """The digest that Emacs's `md5` gives for a buffer with this text."""
    return hashlib.md5(Format(declared=True).encode(text), usedforsecurity=False).hexdigest()


class Buffers:
    """The copies, by file and by Emacs. Any thread may use it."""

    def __init__(self) -> None:
        # An inner dict is replaced and never changed, so that readers need no lock.
        self._copies: dict[Path, dict[Peer, BufferCopy]] = {}
        self._lock = threading.Lock()

    def update(self, emacs: Peer, update: Update) -> bool:
        """Take an update, and say whether our copy now equals the buffer."""
        path = Path(update.file)
        known = self.copies(path).get(emacs)
        if known and known.sequence > update.sequence:
            return known.text is not None
        text = _text_after(update, known.text if known else None)
        self.store(emacs, path, BufferCopy(text, update.sequence, update.unsaved, update.settled))
        return text is not None

    def store(self, emacs: Peer, path: Path, copy: BufferCopy) -> None:
        """Keep a copy, unless we have a later one."""
        with self._lock:
            known = self.copies(path).get(emacs)
            if not known or known.sequence <= copy.sequence:
                self._copies[path] = self.copies(path) | {emacs: copy}

    def close(self, emacs: Peer, path: Path) -> None:
        """Drop the copy of a buffer that is gone."""
        with self._lock:
            others = dict(self._copies.pop(path, {}))
            others.pop(emacs, None)
            if others:
                self._copies[path] = others

    def copies(self, path: Path) -> dict[Peer, BufferCopy]:
        """The copies of a file's buffers."""
        return self._copies.get(path, {})

    def unsaved_copies(self, path: Path) -> dict[Peer, BufferCopy]:
        """Those of them that differ from the file on disk."""
        return {emacs: copy for emacs, copy in self.copies(path).items() if copy.unsaved}

    def paths(self) -> list[Path]:
        """The files that any Emacs has open."""
        with self._lock:
            return list(self._copies)

    def is_settled(self, path: Path) -> bool:
        """Whether nobody is in the midst of editing the file."""
        return all(copy.settled for copy in self.copies(path).values())


def _text_after(update: Update, former: str | None) -> str | None:
    path = Path(update.file)
    text = update.applied_to(_text_on_disk(path) if former is None else former)
    if checksum(text) == update.checksum:
        return text
    if update.unsaved:
        return None
    text = _text_on_disk(path)  # the buffer may have been reverted
    return text if checksum(text) == update.checksum else None


def _text_on_disk(path: Path) -> str:
    try:
        return DiskFile(path).read().text
    except OrgagentError:
        return ""
