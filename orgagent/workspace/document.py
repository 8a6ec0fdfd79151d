"""A text that can be read, and changed if it is still the version that was read."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from orgagent.errors import Refused
from orgagent.org.hunks import Hunk

EMACS_ANSWERS_WITHIN = 5  # seconds; it drops a request that it reads later than that


class Format(NamedTuple):
    encoding: str = "utf-8"
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        return text.replace("\n", self.newline).encode(self.encoding)

    def decode(self, data: bytes) -> str:
        text = data.decode(self.encoding)
        return text if self.newline == "\n" else text.replace(self.newline, "\n")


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


def encoded(text: str, format: Format, path: Path) -> bytes:
    try:
        return format.encode(text)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise Refused(f"{format.encoding} cannot hold {character!r}", "save the file as UTF-8", path) from None
