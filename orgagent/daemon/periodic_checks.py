"""Schedule the daemon's background check for tasks that are coming up (see `horizon_checks`).

It runs at intervals, and soon after a file has changed. Two runs never overlap.
"""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from orgagent.daemon.event_loop import EventLoop
from orgagent.daemon.horizon_checks import LONGEST_PAUSE
from orgagent.errors import OrgagentError

_AFTER_A_CHANGE = 1  # seconds

# Runs away from the event loop, and returns the seconds until it is due again.
Check = Callable[[], float]


class PeriodicChecks:
    """Runs one check at a time. `prepare` is called on the event loop, and gives the check."""

    def __init__(self, loop: EventLoop, prepare: Callable[[], Check]) -> None:
        self._loop = loop
        self._prepare = prepare
        self._running = False
        self._wanted_again = False  # while it was running

    def run_soon(self) -> None:
        """Ask for a check, since something has changed."""
        self._run_in(_AFTER_A_CHANGE)

    def _run_in(self, seconds: float) -> None:
        self._loop.later("periodic checks", seconds, self._start)

    def _start(self) -> None:
        self._wanted_again = self._running
        if not self._running:
            self._running = True
            self._loop.in_background(self._prepare(), self._finish)

    def _finish(self, outcome: "Future[float]") -> None:
        self._running = False
        if self._wanted_again:
            self.run_soon()
            return
        self._run_in(LONGEST_PAUSE)  # in case it has failed
        with suppress(OrgagentError):  # reading the files reports the same
            self._run_in(outcome.result())
