"""Results go to standard output; warnings and errors go to standard error."""

import os
import sys
from pathlib import Path

from orgagent.cli import progress
from orgagent.commands.render.display import Display, printable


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
    progress.show("")
    text = str(message)
    folder = Path.cwd()
    if folder.name:  # the root folder has none, and its prefix is in every path
        text = text.replace(f"{folder}/", "")
    print(f"orgagent: {printable(text)}", file=sys.stderr)
