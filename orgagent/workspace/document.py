"""`Document`: one interface to an Org file's text, whether it is on disk or in an Emacs buffer.

The text can be changed only while it is still the version that was read.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from orgagent.org.hunks import Hunk
from orgagent.workspace.encoding import Format

EMACS_ANSWERS_WITHIN = 5  # seconds; it drops a request that it reads later than that


class Contents(NamedTuple):
    """A document as it was read.

    `text` is what an Emacs buffer would hold: no byte-order mark, and line feeds for line ends.
    """

    text: str
    version: str  # empty for a file that does not exist
    format: Format = Format()
    unsaved: bool = False  # a buffer with changes that its file lacks


class Document(Protocol):
    """The text at a path, whether it is in a file on disk or in an Emacs buffer."""

    path: Path

    def read(self) -> Contents:
        """The text as it is now, with the version that `apply` checks."""

    def stamp(self) -> object:
        """A cheap value that stays equal only while the text does; None if there is none."""

    def check_writable(self) -> None:
        """Raise Busy or Refused if `apply` would."""

    def apply(self, base: Contents, hunks: Sequence[Hunk]) -> None:
        """Change the text, all or nothing. Raise Stale if it is no longer `base`."""
