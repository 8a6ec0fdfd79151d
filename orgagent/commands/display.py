"""Results as lines of text, for a terminal or an Emacs buffer."""

import re
from pathlib import Path

Part = str | tuple[str, str]  # text, or a style and text

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

STATUS_STYLES = {"open": "yellow", "active": "cyan", "waiting": "magenta", "failed": "red", "done": "green"}


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return _CONTROL.sub("\ufffd", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Display:
    def __init__(self, base: Path | None = None, colour: bool = False, terminal: bool = True) -> None:
        self.base = base  # files under it are named relative to it
        self.colour = colour
        self.terminal = terminal
        self._lines: list[str] = []
        self._names: dict[str, str] = {}

    def line(self, *parts: Part) -> None:
        self._lines.append("".join(map(self._styled, parts)).rstrip(" "))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def diff(self, patch: str, indent: str = "") -> None:
        for line in patch.removesuffix("\n").split("\n") if patch else ():
            self.line(indent, ({"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""), line.removesuffix("\r")))

    def patch(self, patch: str) -> None:
        """Exact for a program, and safe and coloured for a person."""
        if self.terminal:
            self.diff(patch)
        elif patch:
            self._lines.append(patch.removesuffix("\n"))

    def place(self, file: str, line: int) -> Part:
        return "dim", f"{self.name(file)}:{line}: "

    def name(self, file: str) -> str:
        if file not in self._names:
            inside = self.base and Path(file).is_relative_to(self.base)
            self._names[file] = str(Path(file).relative_to(self.base)) if inside and self.base else file
        return self._names[file]

    @property
    def text(self) -> str:
        return "".join(line + "\n" for line in self._lines)

    def _styled(self, part: Part) -> str:
        style, text = ("", part) if isinstance(part, str) else part
        return f"\x1b[{_CODES[style]}m{printable(text)}\x1b[0m" if style and self.colour and text else printable(text)
