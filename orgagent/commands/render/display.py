"""Results as lines of text, for a terminal or an Emacs buffer."""

import re
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    style: str
    text: str
    file: str
    line: int


Part = str | tuple[str, str] | Place  # text, a style and text, or a link
Row = list[tuple[str, str] | Place]

_CODES = {
    "bold": 1,
    "dim": 2,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "blue": 34,
    "magenta": 35,
    "cyan": 36,
}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

STATUS_STYLES = {
    "open": "yellow",
    "active": "cyan",
    "waiting": "magenta",
    "failed": "red",
    "done": "green",
}


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return _CONTROL.sub("\ufffd", text)


class Display:
    def __init__(
        self, base: Path | None = None, colour: bool = False, terminal: bool = True
    ) -> None:
        self.base = base  # files under it are named relative to it
        self.colour = colour
        self.terminal = terminal
        self.rows: list[Row] = []
        self._names: dict[str, str] = {}

    def line(self, *parts: Part) -> None:
        styled = (("", part) if isinstance(part, str) else part for part in parts)
        self.rows.append([_printable(part) for part in styled if part[1]])

    def gap(self) -> None:
        if self.rows and self.rows[-1]:
            self.rows.append([])

    def diff(self, patch: str, indent: str = "") -> None:
        for line in patch.removesuffix("\n").split("\n") if patch else ():
            self.line(
                indent,
                (
                    {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""),
                    line.removesuffix("\r"),
                ),
            )

    def patch(self, patch: str) -> None:
        """Exact for a program, and safe and coloured for a person."""
        if self.terminal:
            self.diff(patch)
        elif patch:
            self.rows.append([("exact", patch.removesuffix("\n"))])

    def place(self, file: str, line: int) -> Part:
        return Place("dim", f"{self.name(file)}:{line}: ", file, line)

    def name(self, file: str) -> str:
        if file not in self._names:
            inside = self.base and Path(file).is_relative_to(self.base)
            self._names[file] = (
                str(Path(file).relative_to(self.base)) if inside and self.base else file
            )
        return self._names[file]

    @property
    def text(self) -> str:
        return "".join(map(self._rendered, self.rows))

    def _rendered(self, row: Row) -> str:
        pieces = (
            f"\x1b[{_CODES[part[0]]}m{part[1]}\x1b[0m"
            if self.colour and part[0] in _CODES
            else part[1]
            for part in row
        )
        text = "".join(pieces)
        return (text if row and row[0][0] == "exact" else text.rstrip(" ")) + "\n"


def _printable(part: tuple[str, str] | Place) -> tuple[str, str] | Place:
    if part[1].isprintable():
        return part
    return (
        part._replace(text=printable(part.text))
        if isinstance(part, Place)
        else (part[0], printable(part[1]))
    )
