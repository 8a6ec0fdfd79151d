"""The one thread that owns the daemon's state. Other threads hand it work, and so need no locks."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple, TypeVar

from orgagent.errors import Cancelled, OrgagentError

T = TypeVar("T")
Work = Callable[[], object]

_STOP_CHECK = 0.2  # seconds between a waiting caller's looks at whether the loop is stopping
_log = logging.getLogger("orgagent")


def in_thread(work: Callable[[], T]) -> "Future[T]":
    """Give work that may hang a thread to itself, so that it holds up neither the loop nor exit."""
    future: Future[T] = Future()
    threading.Thread(target=_fulfil, args=(future, work), daemon=True).start()
    return future


def _fulfil(future: "Future[T]", work: Callable[[], T]) -> None:
    try:
        result = work()
    except Exception as error:
        future.set_exception(error)
    except SystemExit:
        future.set_exception(RuntimeError("it called sys.exit"))
    else:
        future.set_result(result)


class _Timer(NamedTuple):
    due: float  # on the monotonic clock
    work: Work


class EventLoop:
    """Runs queued work and timers, one at a time, on the thread that made it."""

    def __init__(self, on_error: Callable[[OrgagentError], None]) -> None:
        self._on_error = on_error
        self._queue: queue.SimpleQueue[Work] = queue.SimpleQueue()
        self._timers: dict[Hashable, _Timer] = {}
        self._thread = threading.current_thread()
        self.stopping = threading.Event()

    def post(self, work: Work) -> None:
        """Queue work, from any thread."""
        self._queue.put(work)

    def submit(self, work: Callable[[], T]) -> "Future[T]":
        """Queue work whose result is wanted."""
        future: Future[T] = Future()
        self.post(partial(_fulfil, future, work))
        return future

    def call(self, work: Callable[[], T]) -> T:
        """Run work on the loop's thread, and wait for its result."""
        if threading.current_thread() is self._thread:
            return work()
        future = self.submit(work)
        while not self.stopping.is_set():
            try:
                return future.result(_STOP_CHECK)
            except TimeoutError:
                continue
        raise Cancelled("the daemon is stopping")

    def in_background(self, work: Callable[[], T], then: "Callable[[Future[T]], None]") -> None:
        """Run work on a thread of its own, and give its outcome to `then` on the loop's thread."""
        in_thread(work).add_done_callback(lambda outcome: self.post(partial(then, outcome)))

    def later(self, key: Hashable, delay: float, work: Work) -> None:
        """From the loop's thread: run work after a delay, in place of any under the same key."""
        self._timers[key] = _Timer(time.monotonic() + delay, work)

    def stop(self) -> None:
        """End the loop once the work in hand is finished. This is safe in a signal handler."""
        self.post(self.stopping.set)

    def run(self) -> None:
        """Serve until `stop` is called."""
        next_due = 0.0
        while not self.stopping.is_set():
            timeout = max(next_due - time.monotonic(), 0) if self._timers else None
            try:
                work = self._queue.get(timeout=timeout)
            except queue.Empty:
                pass
            else:
                self._run_guarded(work)
                # A burst of file events sets many timers, so they are not searched after each.
                if not self._queue.empty() and time.monotonic() < next_due:
                    continue
            self._run_due_timers()
            next_due = min((timer.due for timer in self._timers.values()), default=0)

    def _run_due_timers(self) -> None:
        now = time.monotonic()
        for key in list(self._timers):
            timer = self._timers.get(key)  # an earlier one may have put it off
            if timer and timer.due <= now:
                del self._timers[key]
                self._run_guarded(timer.work)

    def _run_guarded(self, work: Work) -> None:
        try:
            work()
        except OrgagentError as error:
            self._on_error(error)
        except Exception:
            _log.exception("the daemon goes on after an internal error")
