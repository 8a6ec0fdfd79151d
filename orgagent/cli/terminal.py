"""Results go to standard output; warnings, errors and progress go to standard error."""

import os
import sys
from pathlib import Path

from orgagent.commands.render.display import Display, printable


def display() -> Display:
    terminal = sys.stdout.isatty()
    return Display(Path.cwd(), terminal and not os.environ.get("NO_COLOR"), terminal)


def write(text: str) -> None:
    # A patch carries the bytes of a file that is not UTF-8 as surrogates.
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


def complain(message: object) -> None:
    progress("")
    print(
        f"orgagent: {printable(str(message).replace(f'{Path.cwd()}/', '') if Path.cwd().name else str(message))}",
        file=sys.stderr,
    )


def progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{printable(text)[:78]}", end="", file=sys.stderr, flush=True)
