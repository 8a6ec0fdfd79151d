"""Keep one worker process for the local model: start it on demand, and end it when idle."""

import queue
import subprocess
import sys
import threading
from contextlib import suppress
from tempfile import TemporaryFile

import msgspec

from orgagent.errors import ModelInterrupted, ModelUnavailable
from orgagent.llm.local.messages import WorkerReply, WorkerRequest, WorkerSettings
from orgagent.llm.question import POLL_SECONDS, Answer, Call

IDLE_SECONDS = 300


class _Worker:
    """A child process with a model in it."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self._errors = TemporaryFile()  # noqa: SIM115  # it lasts as long as the process
        argument = msgspec.json.encode(settings).decode()
        self._process = subprocess.Popen(
            # With -P, a Python file among the user's notes cannot stand in for a module.
            [sys.executable, "-P", "-m", "orgagent.llm.local.worker", argument],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,  # Ctrl-C is for its parent
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def answer(self, request: WorkerRequest, call: Call) -> Answer:
        lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._exchange, args=(request, lines), daemon=True).start()
        while True:
            call.check()
            with suppress(queue.Empty):
                return self._read_reply(lines.get(timeout=POLL_SECONDS))

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._errors.close()

    def _exchange(self, request: WorkerRequest, lines: queue.SimpleQueue[bytes]) -> None:
        """Write and read on a thread of their own, since either can block."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):  # it has died, and may have said why
            self._process.stdin.write(msgspec.json.encode(request) + b"\n")
            self._process.stdin.flush()
        lines.put(self._process.stdout.readline())

    def _read_reply(self, line: bytes) -> Answer:
        if not line.endswith(b"\n"):
            raise ModelInterrupted(f"the local model's process ended: {self._last_words()}")
        reply = msgspec.json.decode(line, type=WorkerReply)
        if reply.answer is None:
            raise ModelUnavailable(
                f"cannot load {self.settings.model_file}: {reply.failure}",
                "check that it is a whole GGUF file, and that there is memory for it",
            )
        return reply.answer

    def _last_words(self) -> str:
        status = self._process.wait()
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"status {status}"


class WorkerPool:
    """At most one worker, which answers one request at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worker: _Worker | None = None
        self._idle_timer: threading.Timer | None = None

    def answer(self, settings: WorkerSettings, request: WorkerRequest, call: Call) -> Answer:
        """Put a request to a worker with these settings."""
        while not self._lock.acquire(timeout=POLL_SECONDS):
            call.check()
        try:
            return self._worker_for(settings).answer(request, call)
        except BaseException:
            self._stop_worker()  # it may be in the middle of a reply
            raise
        finally:
            self._restart_idle_timer()
            self._lock.release()

    def _worker_for(self, settings: WorkerSettings) -> _Worker:
        if self._worker and not (self._worker.is_alive and self._worker.settings == settings):
            self._stop_worker()
        if self._worker is None:
            self._worker = _Worker(settings)
        return self._worker

    def _stop_worker(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = threading.Timer(IDLE_SECONDS, self._on_idle)
        self._idle_timer.daemon = True
        self._idle_timer.start()

    def _on_idle(self) -> None:
        with self._lock:
            if self._idle_timer is threading.current_thread():  # no request has come meanwhile
                self._stop_worker()


WORKERS = WorkerPool()
