"""Run one bound command within its limits, so that nothing of it outlives us."""

import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from orgagent.errors import OrgagentError
from orgagent.text.digest import digest
from orgagent.workspace.user_dirs import expanded
from orgagent.workspace.work_settings import WorkSettings

Ending = Literal["exit", "time", "output", "stopped"]

_GUARD = 'read _; kill -s KILL -- "-$0"'  # nothing is ever written to it, so it waits for its input to close
_HELD_BACK = (
    'read _ && exec /bin/sh -c "$0"'  # the first line of input says that the guard is in place
)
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
    return [
        line.strip()
        for line in _ESCAPE.sub("", text.rstrip()[-20 * _TAIL :]).splitlines()
        if line.strip()
    ]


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
    folder = expanded(settings.directory or ".")
    try:
        # A session of its own has no terminal, so a prompt for a password fails instead of hanging.
        process = subprocess.Popen(
            ["/bin/sh", "-c", _HELD_BACK, command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env={**os.environ, **variables},
            start_new_session=True,
        )
    except OSError as error:
        raise OrgagentError(
            f"cannot run a command here: {error.strerror}", "check `directory`", folder
        ) from None
    with process, _guarded(process.pid, locks):
        assert process.stdin
        threading.Thread(
            target=_feed, args=(os.dup(process.stdin.fileno()), "\n" + given), daemon=True
        ).start()
        process.stdin.close()
        ending, printed = _watch(
            process, started + settings.step_seconds, settings.max_output, stop
        )
        if ending != "exit":
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(_GRACE)
    out, err = (bytes(each[: settings.max_output]).decode(errors="replace") for each in printed)
    return Ran(ending, process.returncode, out, err, time.monotonic() - started)


def _guarded(group: int, locks: Sequence[int]) -> "subprocess.Popen[bytes]":
    """Leaving this context ends the process group, and so does our death."""
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, str(group)],
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        pass_fds=locks,
        start_new_session=True,
    )


def _feed(descriptor: int, text: str) -> None:
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:  # it need not read its input
        pipe.write(text.encode(errors="replace"))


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
