"""A text that can be read, and changed if it is still the version that was read."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from orgagent.org.hunks import Hunk
from orgagent.workspace.encoding import Format

EMACS_ANSWERS_WITHIN = 5  # seconds; it drops a request that it reads later than that


class Contents(NamedTuple):
    """`text` is what an Emacs buffer would hold: no byte-order mark, and line feeds for line ends."""

    text: str
    version: str  # empty for a file that does not exist
    format: Format = Format()
    unsaved: bool = False


class Document(Protocol):
    path: Path

    def read(self) -> Contents: ...

    def stamp(self) -> object:
        """Something cheap that stays equal only while the text does; None if there is no telling."""

    def check_writable(self) -> None:
        """Raise Busy or Refused if `apply` would."""

    def apply(self, base: Contents, hunks: Sequence[Hunk]) -> None:
        """Change the text, or raise Stale if it is no longer `base`. Nothing is ever half applied."""
