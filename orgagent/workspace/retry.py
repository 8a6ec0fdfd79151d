"""Try again when a file is locked, or changes between reading and writing."""

import time
from collections.abc import Callable
from typing import TypeVar

from orgagent.errors import Busy, OrgagentError, Stale

T = TypeVar("T")

_PAUSE = 0.05  # seconds


def retry_while_busy(
    work: Callable[[], T],
    seconds: float,
    on_wait: Callable[[OrgagentError], None] = lambda _: None,
    errors: tuple[type[OrgagentError], ...] = (Busy, Stale),
) -> T:
    """Run work until it raises none of the errors. After so many seconds, the error is passed on.

    The work must read afresh all that it relies on.
    """
    deadline = None
    while True:
        try:
            return work()
        except errors as error:
            if deadline is None:
                # The first try may itself have waited long, so the time counts from its end.
                deadline = time.monotonic() + seconds
            if time.monotonic() >= deadline:
                raise
            on_wait(error)
            time.sleep(_PAUSE)
