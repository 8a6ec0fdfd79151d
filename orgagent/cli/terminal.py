"""Results go to standard output; warnings, errors and progress go to standard error."""

import os
import sys
from pathlib import Path

from orgagent.commands.render.display import Display, printable

_ERASE_LINE = "\r\x1b[K"
_PROGRESS_WIDTH = 78  # a line that wrapped could not be erased


def is_interactive() -> bool:
    """Whether a person is there to answer questions."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def display() -> Display:
    """A display for standard output, which names files relative to the current folder."""
    is_terminal = sys.stdout.isatty()
    colour = is_terminal and not os.environ.get("NO_COLOR")
    return Display(Path.cwd(), colour=colour, terminal=is_terminal)


def write(text: str) -> None:
    """Write to standard output at once, in UTF-8 whatever the locale."""
    # A patch carries the bytes of a file that is not UTF-8 as surrogates.
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


def complain(message: object) -> None:
    """Print a warning or an error, with its paths relative to the current folder."""
    progress("")
    text = str(message)
    folder = Path.cwd()
    if folder.name:  # the root folder has none, and its prefix is in every path
        text = text.replace(f"{folder}/", "")
    print(f"orgagent: {printable(text)}", file=sys.stderr)


def progress(text: str) -> None:
    """Replace the line of progress on a terminal. An empty text erases it."""
    if sys.stderr.isatty():
        line = printable(text)[:_PROGRESS_WIDTH]
        print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
