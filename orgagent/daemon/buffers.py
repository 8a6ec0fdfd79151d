"""Emacs buffers as documents."""

import hashlib
import threading
import time
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec

from orgagent.daemon.wire import Peer
from orgagent.errors import Busy, OrgagentError, Refused
from orgagent.org.hunks import Hunk, apply_hunks, split_lines
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import EMACS_ANSWERS_WITHIN, Contents, Document
from orgagent.workspace.encoding import Format

_GRACE = 25  # for a save that began in time


class Update(msgspec.Struct):
    """The buffer is its former text with all but `head` and `tail` characters replaced by `text`."""

    file: str
    sequence: int
    checksum: str
    unsaved: bool = False
    settled: bool = False
    text: str | None = None
    head: int = 0
    tail: int = 0


class _Copy(NamedTuple):
    text: str | None  # None where we have lost track, until Emacs sends it whole
    sequence: int
    unsaved: bool
    settled: bool  # false while the user may still be cycling through states or writing a log note


def checksum(text: str) -> str:
    return hashlib.md5(Format(declared=True).encode(text), usedforsecurity=False).hexdigest()


class Buffers:
    """Our copies of the buffers of every connected Emacs. Any thread may use it."""

    def __init__(self) -> None:
        self._copies: dict[Path, dict[Peer, _Copy]] = {}
        self._lock = threading.Lock()

    def update(self, emacs: Peer, update: Update) -> bool:
        """Take an update, and say whether our copy now equals the buffer."""
        path = Path(update.file)
        known = self.copies(path).get(emacs)
        if known and known.sequence > update.sequence:
            return known.text is not None
        text: str | None = known.text if known and known.text is not None else _on_disk(path)
        if text is not None and update.text is not None:
            text = text[: update.head] + update.text + text[max(len(text) - update.tail, 0) :]
        if text is not None and checksum(text) != update.checksum:
            text = None if update.unsaved else _on_disk(path)
            text = text if text is not None and checksum(text) == update.checksum else None
        self.store(emacs, path, _Copy(text, update.sequence, update.unsaved, update.settled))
        return text is not None

    def store(self, emacs: Peer, path: Path, copy: _Copy) -> None:
        with self._lock:
            known = self._copies.get(path, {}).get(emacs)
            if not known or known.sequence <= copy.sequence:
                self._copies[path] = self._copies.get(path, {}) | {emacs: copy}

    def close(self, emacs: Peer, path: Path) -> None:
        with self._lock:
            if others := {
                peer: copy for peer, copy in self._copies.pop(path, {}).items() if peer is not emacs
            }:
                self._copies[path] = others

    def copies(self, path: Path) -> dict[Peer, _Copy]:
        return self._copies.get(path, {})

    def paths(self) -> list[Path]:
        with self._lock:
            return list(self._copies)

    def is_settled(self, path: Path) -> bool:
        return all(copy.settled for copy in self.copies(path).values())

    def is_unsaved(self, path: Path) -> bool:
        return any(copy.unsaved for copy in self.copies(path).values())

    def document(self, path: Path) -> Document:
        return LiveBuffer(path, self) if path in self._copies else DiskFile(path)


def _on_disk(path: Path) -> str:
    try:
        return DiskFile(path).read().text
    except OrgagentError:
        return ""


class LiveBuffer:
    """A file that an Emacs visits. It reads as the buffer while that has unsaved edits, and else as the disk."""

    def __init__(self, path: Path, buffers: Buffers) -> None:
        self.path = path
        self._buffers = buffers
        self._disk = DiskFile(path)

    def _unsaved(self) -> dict[Peer, _Copy]:
        return {
            emacs: copy for emacs, copy in self._buffers.copies(self.path).items() if copy.unsaved
        }

    def read(self) -> Contents:
        for copy in self._unsaved().values():
            if copy.text is not None:
                return Contents(copy.text, f"buffer {copy.sequence}", unsaved=True)
        return self._disk.read()

    def stamp(self) -> object:
        return tuple(self._unsaved().values()) or self._disk.stamp()

    def check_writable(self) -> None:
        unsaved = list(self._unsaved().values())
        if len(unsaved) > 1:
            raise Busy(
                "two Emacs instances have unsaved changes to this file",
                "save or revert one",
                self.path,
            )
        if unsaved and unsaved[0].text is None:
            raise Busy(
                "Emacs has unsaved changes that it could not share",
                "save the file and try again",
                self.path,
            )
        if not unsaved:
            self._disk.check_writable()

    def apply(self, base: Contents, hunks: Sequence[Hunk]) -> None:
        copies = self._unsaved() or self._buffers.copies(self.path)
        if not copies:
            self._disk.apply(base, hunks)
            return
        if any("\0" in hunk.new for hunk in hunks):
            raise Refused(
                "text with a NUL character cannot be sent to Emacs",
                "close the buffer and try again",
                self.path,
            )
        emacs, copy = next(iter(copies.items()))
        starts = [0, *accumulate(map(len, split_lines(base.text)))]
        request = {
            "file": str(self.path),
            "checksum": checksum(base.text),
            "edits": [_edit(starts[hunk.start], hunk) for hunk in hunks],
            "deadline": time.time() + EMACS_ANSWERS_WITHIN,
        }
        reply = emacs.ask("edit", request, EMACS_ANSWERS_WITHIN + _GRACE)
        edited = _Copy(
            apply_hunks(base.text, hunks), reply["sequence"], reply["unsaved"], copy.settled
        )
        self._buffers.store(emacs, self.path, edited)
        if not edited.unsaved:
            self._disk.sync()  # Emacs does not, and a source may be about to give up its text
        for other in self._buffers.copies(self.path):
            if other is not emacs and not edited.unsaved:
                other.tell("refresh", {"file": str(self.path)})


def _edit(start: int, hunk: Hunk) -> dict[str, object]:
    return {"start": start, "end": start + len(hunk.old), "text": hunk.new}
