"""Read and change an Org file that is open in Emacs through its buffer, as a `Document`."""

import time
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from orgagent.daemon.buffers import BufferCopy, Buffers, checksum
from orgagent.errors import Busy, Refused
from orgagent.org.hunks import Hunk, apply_hunks, split_lines
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import EMACS_ANSWERS_WITHIN, Contents, Document

_TIME_TO_SAVE = 25  # seconds, for an edit that began in time


def document_at(buffers: Buffers, path: Path) -> Document:
    """The file's buffer if an Emacs has one, and else the file on disk."""
    return LiveBuffer(path, buffers) if buffers.copies(path) else DiskFile(path)


class LiveBuffer:
    """A `Document` that reads as the buffer while that has unsaved edits, and else as the disk."""

    def __init__(self, path: Path, buffers: Buffers) -> None:
        self.path = path
        self._buffers = buffers
        self._disk = DiskFile(path)

    def _unsaved(self) -> list[BufferCopy]:
        return list(self._buffers.unsaved_copies(self.path).values())

    def read(self) -> Contents:
        for copy in self._unsaved():
            if copy.text is not None:
                return Contents(copy.text, f"buffer {copy.sequence}", unsaved=True)
        return self._disk.read()

    def stamp(self) -> object:
        return tuple(self._unsaved()) or self._disk.stamp()

    def check_writable(self) -> None:
        unsaved = self._unsaved()
        if not unsaved:
            self._disk.check_writable()
        elif len(unsaved) > 1:
            cause = "two Emacs instances have unsaved changes to this file"
            raise Busy(cause, "save or revert one", self.path)
        elif unsaved[0].text is None:
            cause = "Emacs has unsaved changes that it could not share"
            raise Busy(cause, "save the file and try again", self.path)

    def apply(self, base: Contents, hunks: Sequence[Hunk]) -> None:
        copies = self._buffers.unsaved_copies(self.path) or self._buffers.copies(self.path)
        if not copies:  # the buffer was killed meanwhile
            self._disk.apply(base, hunks)
            return
        if any("\0" in hunk.new for hunk in hunks):
            cause = "text with a NUL character cannot be sent to Emacs"
            raise Refused(cause, "close the buffer and try again", self.path)

        emacs, copy = next(iter(copies.items()))
        request = self._edit_request(base.text, hunks)
        reply = emacs.ask("edit", request, EMACS_ANSWERS_WITHIN + _TIME_TO_SAVE)
        new_text = apply_hunks(base.text, hunks)
        edited = BufferCopy(new_text, reply["sequence"], reply["unsaved"], copy.settled)
        self._buffers.store(emacs, self.path, edited)
        if edited.unsaved:
            return
        self._disk.sync()  # Emacs does not, and a source may be about to give up its text
        for other in self._buffers.copies(self.path):
            if other is not emacs:
                other.tell("refresh", {"file": str(self.path)})

    def _edit_request(self, text: str, hunks: Sequence[Hunk]) -> dict[str, object]:
        line_starts = [0, *accumulate(map(len, split_lines(text)))]
        edits = []
        for hunk in hunks:
            start = line_starts[hunk.start]
            edits.append({"start": start, "end": start + len(hunk.old), "text": hunk.new})
        return {
            "file": str(self.path),
            "checksum": checksum(text),
            "edits": edits,
            "deadline": time.time() + EMACS_ANSWERS_WITHIN,
        }
