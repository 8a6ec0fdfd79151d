"""The line of progress, on standard error. It is drawn only on a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from orgagent.commands.render.display import printable

_ERASE_LINE = "\r\x1b[K"
_WIDTH = 78  # a line that wrapped could not be erased
_TICK_SECONDS = 1


@dataclass
class _Latest:
    """What the work last said of itself."""

    text: str = ""
    stage: str = "working"


_latest = _Latest()


def show(text: str) -> None:
    """Replace the line at once. An empty text erases it."""
    _latest.text = text
    _draw(text)


def set_stage(stage: str) -> None:
    """Name the stage of the work, which is shown only if the work turns out to be slow."""
    _latest.stage = stage


@contextmanager
def while_slow() -> Iterator[None]:
    """Once the block has run for a second, keep showing what it does and how long it has taken."""
    if not sys.stderr.isatty():
        yield
        return
    ended = threading.Event()
    clock = threading.Thread(target=_count_seconds, args=(ended,), daemon=True)
    clock.start()
    try:
        yield
    finally:
        ended.set()
        clock.join()
        show("")


def _count_seconds(ended: threading.Event) -> None:
    start = time.monotonic()
    while not ended.wait(_TICK_SECONDS):
        _draw(f"{time.monotonic() - start:.0f} s: {_latest.text or _latest.stage}")


def _draw(text: str) -> None:
    if sys.stderr.isatty():
        print(_ERASE_LINE + printable(text)[:_WIDTH], end="", file=sys.stderr, flush=True)
