"""The one thread that owns the daemon's state. Others hand it work."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from orgagent.errors import Cancelled, OrgagentError

T = TypeVar("T")

_log = logging.getLogger("orgagent")


def in_thread(work: Callable[[], T]) -> "Future[T]":
    """Work that may hang has a thread to itself, so that it holds up neither other work nor our exit."""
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


class Owner:
    def __init__(self, complain: Callable[[OrgagentError], None]) -> None:
        self._complain = complain
        self._work: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._timers: dict[Hashable, tuple[float, Callable[[], object]]] = {}
        self._thread = threading.current_thread()
        self.stopping = threading.Event()

    def post(self, work: Callable[[], object]) -> None:
        self._work.put(work)

    def submit(self, work: Callable[[], T]) -> "Future[T]":
        future: Future[T] = Future()
        self.post(partial(_fulfil, future, work))
        return future

    def call(self, work: Callable[[], T]) -> T:
        if threading.current_thread() is self._thread:
            return work()
        future = self.submit(work)
        while not self.stopping.is_set():
            try:
                return future.result(0.2)
            except TimeoutError:
                continue
        raise Cancelled("the daemon is stopping")

    def later(self, key: Hashable, delay: float, work: Callable[[], Any]) -> None:
        """From the owner's thread: run work after a delay, in place of any that waits under the same key."""
        self._timers[key] = time.monotonic() + delay, work

    def stop(self) -> None:
        """Safe in a signal handler. The work in hand is finished first."""
        self.post(self.stopping.set)

    def run(self) -> None:
        due = 0.0
        while not self.stopping.is_set():
            try:
                self._guarded(
                    self._work.get(timeout=max(due - time.monotonic(), 0) if self._timers else None)
                )
                if not self._work.empty() and time.monotonic() < due:
                    continue
            except queue.Empty:
                pass
            now = time.monotonic()
            for key in [key for key, (when, _) in self._timers.items() if when <= now]:
                if key in self._timers and self._timers[key][0] <= now:
                    self._guarded(self._timers.pop(key)[1])
            due = min((when for when, _ in self._timers.values()), default=0)

    def _guarded(self, work: Callable[[], object]) -> None:
        try:
            work()
        except OrgagentError as error:
            self._complain(error)
        except Exception:
            _log.exception("the daemon goes on after an internal error")
