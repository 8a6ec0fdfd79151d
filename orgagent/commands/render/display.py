"""Results as lines of styled text, for a terminal or an Emacs buffer.

A result's `show` adds lines to a `Display`. The CLI prints its `text`, and the daemon sends its
`rows` to Emacs, which makes faces and buttons of them. Titles and file names are not trusted: their
control characters are replaced on the way in, so that they cannot drive a terminal.
"""

import re
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """Styled text that links to a line of a file."""

    style: str
    text: str
    file: str
    line: int


Styled = tuple[str, str] | Place  # both begin with a style and a text
Part = str | Styled
Row = list[Styled]

STATUS_STYLES = {
    "open": "yellow",
    "active": "cyan",
    "waiting": "magenta",
    "failed": "red",
    "done": "green",
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_EXACT = "exact"  # the style of text that is printed byte for byte
_ANSI_CODES = {
    "bold": 1,
    "dim": 2,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "blue": 34,
    "magenta": 35,
    "cyan": 36,
}
# Every control character but the tab, and the marks that change the direction of text.
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return _CONTROL.sub("\ufffd", text)


class Display:
    """Collects the lines of a result."""

    def __init__(
        self, base: Path | None = None, colour: bool = False, terminal: bool = True
    ) -> None:
        self.base = base  # files under it are named relative to it
        self.colour = colour
        self.terminal = terminal  # false where the output goes to a pipe or a file
        self.rows: list[Row] = []
        self._names: dict[str, str] = {}

    def line(self, *parts: Part) -> None:
        """Add a line. Parts with no text are left out."""
        row = []
        for part in parts:
            styled = ("", part) if isinstance(part, str) else part
            text = styled[1]
            if not text:
                continue
            # `tree` comes here for every headline, and nearly all text is printable as it is.
            if not text.isprintable():
                styled = _made_printable(styled)
            row.append(styled)
        self.rows.append(row)

    def gap(self) -> None:
        """Add a blank line, unless it would be the first line or would follow another."""
        if self.rows and self.rows[-1]:
            self.rows.append([])

    def diff(self, patch: str, indent: str = "") -> None:
        """Add a diff for a person to read, with its lines coloured."""
        if not patch:
            return
        for line in patch.removesuffix("\n").split("\n"):
            style = _DIFF_STYLES.get(line[:1], "")
            self.line(indent, (style, line.removesuffix("\r")))

    def patch(self, patch: str) -> None:
        """Add a patch: exact for a program, and safe and coloured for a person."""
        if self.terminal:
            self.diff(patch)
        elif patch:
            self.rows.append([(_EXACT, patch.removesuffix("\n"))])

    def place(self, file: str, line: int) -> Part:
        """The `FILE:LINE: ` that starts a line, as compilers write it."""
        return Place("dim", f"{self.name(file)}:{line}: ", file, line)

    def name(self, file: str) -> str:
        """A file's name, relative to `base` if the file is under it."""
        if file not in self._names:
            name = file
            if self.base and Path(file).is_relative_to(self.base):
                name = str(Path(file).relative_to(self.base))
            self._names[file] = name
        return self._names[file]

    @property
    def text(self) -> str:
        """All the lines, with escape codes for the styles if `colour` is set."""
        return "".join(map(self._render, self.rows))

    def _render(self, row: Row) -> str:
        if row and row[0][0] == _EXACT:
            return row[0][1] + "\n"
        text = ""
        for part in row:
            if self.colour and part[0] in _ANSI_CODES:
                text += f"\x1b[{_ANSI_CODES[part[0]]}m{part[1]}\x1b[0m"
            else:
                text += part[1]
        return text.rstrip(" ") + "\n"


def _made_printable(part: Styled) -> Styled:
    if isinstance(part, Place):
        return part._replace(text=printable(part.text))
    style, text = part
    return style, printable(text)
