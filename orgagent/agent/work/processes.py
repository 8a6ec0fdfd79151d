"""Run one bound command within its limits, so that nothing of it outlives us."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from orgagent.digest import digest
from orgagent.errors import OrgagentError
from orgagent.workspace.bindings import WorkSettings

Ending = Literal["exit", "time", "output", "stopped"]

# It leads the command's process group, and ends the group when our end of its input closes, even if we are killed.
_GUARD = "trap '' TERM INT HUP; read _; kill -9 0"
_GRACE = 2
_TICK = 0.05
_ESCAPE = re.compile(r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]")
_TAIL = 300
_CANNOT_RUN = (os.EX_TEMPFAIL, os.EX_NOPERM, 126, 127)


class Ran(NamedTuple):
    ending: Ending
    code: int = 0
    out: str = ""
    err: str = ""
    seconds: float = 0

    @property
    def succeeded(self) -> bool:
        return self.ending == "exit" and not self.code

    @property
    def could_not_run(self) -> bool:
        return self.ending == "exit" and self.code in _CANNOT_RUN

    @property
    def signature(self) -> str:
        return digest(self.ending, str(self.code), self.out, self.err)

    @property
    def last_line(self) -> str:
        return next(reversed(_lines(self.out)), "")[:_TAIL]

    @property
    def complaint(self) -> str:
        """The end of what it printed, where errors are."""
        return " / ".join(_lines(self.out)[-3:] + _lines(self.err)[-3:])[-_TAIL:]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in _ESCAPE.sub("", text.rstrip()[-20 * _TAIL :]).splitlines() if line.strip()]


def run_command(
    command: str,
    given: str,
    variables: Mapping[str, str],
    settings: WorkSettings,
    stop: threading.Event,
    locks: Sequence[int] = (),
) -> Ran:
    """`given` goes to its standard input. The descriptors in `locks` stay open for as long as it may be running."""
    started = time.monotonic()
    folder = Path(settings.directory or ".").expanduser()
    with _process_group(locks) as group, tempfile.TemporaryFile() as source:
        source.write(given.encode(errors="replace"))
        source.seek(0)
        try:
            process = subprocess.Popen(
                command,
                shell=True,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder,
                env={**os.environ, **variables},
                process_group=group,
            )
        except OSError as error:
            raise OrgagentError(f"cannot run a command here: {error.strerror}", "check `directory`", folder) from None
        with process:
            ending, printed = _watch(process, started + settings.step_seconds, settings.max_output, stop)
            if ending != "exit":
                os.killpg(group, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_GRACE)
                process.kill()
    out, err = (bytes(each[: settings.max_output]).decode(errors="replace") for each in printed)
    return Ran(ending, process.returncode, out, err, time.monotonic() - started)


@contextmanager
def _process_group(locks: Sequence[int]) -> Iterator[int]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        _GUARD, shell=True, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0, pass_fds=locks
    ) as guard:
        try:
            yield guard.pid
        finally:
            with suppress(ProcessLookupError, PermissionError):  # the command may have ended its own group
                os.killpg(guard.pid, signal.SIGKILL)


def _watch(
    process: "subprocess.Popen[bytes]", deadline: float, most: int, stop: threading.Event
) -> tuple[Ending, list[bytearray]]:
    printed = [bytearray(), bytearray()]
    with selectors.DefaultSelector() as pipes:
        for pipe, text in zip((process.stdout, process.stderr), printed, strict=True):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, text)
        while not stop.is_set():
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK)
            # Something left in the background may hold the pipes open, so their end is not waited for.
            ended = process.poll() is not None
            readable = pipes.select(0 if ended else _TICK) if pipes.get_map() else []
            for key, _ in readable:
                key.data.extend(data := os.read(key.fd, 2**16))
                if not data:
                    pipes.unregister(key.fileobj)
            if sum(map(len, printed)) > most:
                return "output", printed
            if ended and not readable:
                return "exit", printed
            if time.monotonic() > deadline:
                return "time", printed
    return "stopped", printed
