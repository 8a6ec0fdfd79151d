"""Run one worker or check within its limits of time and output, and leave no process behind.

A command may start children, and we may be killed with no chance to clean up. So each command has
its own process group, and a watchdog: a shell that reads a pipe from us, and kills the group when
the pipe closes. The kernel closes it however we end. The command is held back until its watchdog
has started, so it never runs unwatched.
"""

import os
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
from orgagent.work.error_excerpt import error_excerpt, output_lines
from orgagent.workspace.user_dirs import expanded
from orgagent.workspace.work_settings import WorkSettings

# It exited, reached the limit of time or of output, or was stopped by us.
Ending = Literal["exit", "time", "output", "stopped"]

# Nothing is ever written to it, so it waits for its input to close.
_WATCHDOG_SCRIPT = 'read _; kill -s KILL -- "-$0"'
# The first line of input says that the watchdog is in place.
_LAUNCH_SCRIPT = 'read _ && exec /bin/sh -c "$0"'

_GRACE_SECONDS = 2  # between SIGTERM and SIGKILL
_POLL_SECONDS = 0.05
_READ_BYTES = 2**16
_QUOTED_CHARACTERS = 300  # of output, in a note
# The shell exits with 126 for a command that is not executable, and 127 for one that is not found.
_CANNOT_RUN = (os.EX_TEMPFAIL, os.EX_NOPERM, 126, 127)


class ProcessResult(NamedTuple):
    """How a command ended, and what it printed."""

    ending: Ending
    code: int = 0
    out: str = ""
    err: str = ""
    seconds: float = 0

    @property
    def succeeded(self) -> bool:
        return self.ending == "exit" and self.code == 0

    @property
    def could_not_run(self) -> bool:
        """Whether the fault lies with its surroundings, and so says nothing about the task."""
        return self.ending == "exit" and self.code in _CANNOT_RUN

    @property
    def signature(self) -> str:
        """A digest that is equal for two runs that ended alike."""
        return digest(self.ending, str(self.code), self.out, self.err)

    @property
    def last_line(self) -> str:
        """The last line of standard output, where a worker gives its result."""
        lines = output_lines(self.out)
        return lines[-1][:_QUOTED_CHARACTERS] if lines else ""

    @property
    def error_text(self) -> str:
        """What its output says went wrong, on one line."""
        return error_excerpt(self.out, self.err)


def run_command(
    command: str,
    *,
    stdin: str,
    variables: Mapping[str, str],
    settings: WorkSettings,
    stop: threading.Event,
    locks: Sequence[int] = (),
) -> ProcessResult:
    """Run a shell command until it exits, reaches a limit, or `stop` is set.

    The descriptors in `locks` stay open for as long as it may be running.
    """
    started = time.monotonic()
    out = bytearray()
    err = bytearray()
    process = _launch(command, variables, settings)
    with process, _watchdog(process.pid, locks):
        _send_input(process, "\n" + stdin)
        ending = _collect_output(
            process,
            out,
            err,
            deadline=started + settings.step_seconds,
            max_bytes=settings.max_output,
            stop=stop,
        )
        if ending != "exit":
            _terminate(process)
    return ProcessResult(
        ending=ending,
        code=process.returncode,
        out=out[: settings.max_output].decode(errors="replace"),
        err=err[: settings.max_output].decode(errors="replace"),
        seconds=time.monotonic() - started,
    )


def _launch(
    command: str, variables: Mapping[str, str], settings: WorkSettings
) -> subprocess.Popen[bytes]:
    folder = expanded(settings.directory or ".")
    try:
        # A session of its own has no terminal, so a prompt for a password fails instead of hanging.
        return subprocess.Popen(
            ["/bin/sh", "-c", _LAUNCH_SCRIPT, command],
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


def _watchdog(group: int, locks: Sequence[int]) -> subprocess.Popen[bytes]:
    """Start the process that kills a process group when we leave its context, or die."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG_SCRIPT, str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=locks,
        start_new_session=True,
    )


def _send_input(process: subprocess.Popen[bytes], text: str) -> None:
    """Write from another thread, since the command may read its input late or never."""
    assert process.stdin
    descriptor = os.dup(process.stdin.fileno())

    def write() -> None:
        with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
            pipe.write(text.encode(errors="replace"))

    threading.Thread(target=write, daemon=True).start()
    process.stdin.close()


def _terminate(process: subprocess.Popen[bytes]) -> None:
    """Give the command a chance to clean up before the watchdog kills it."""
    with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(_GRACE_SECONDS)


def _collect_output(
    process: subprocess.Popen[bytes],
    out: bytearray,
    err: bytearray,
    *,
    deadline: float,
    max_bytes: int,
    stop: threading.Event,
) -> Ending:
    """Append what the command prints to `out` and `err`, until there is a reason to stop."""
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, out)
        pipes.register(process.stderr, selectors.EVENT_READ, err)
        while not stop.is_set():
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
            # A child in the background may hold the pipes open, so their end is not waited for.
            has_exited = process.poll() is not None
            was_readable = _read_pipes(pipes, timeout=0 if has_exited else _POLL_SECONDS)
            if len(out) + len(err) > max_bytes:
                return "output"
            if has_exited and not was_readable:
                return "exit"
            if time.monotonic() > deadline:
                return "time"
    return "stopped"


def _read_pipes(pipes: selectors.BaseSelector, timeout: float) -> bool:
    """Read once from each pipe that is ready, and say whether any was."""
    if not pipes.get_map():
        return False
    ready = pipes.select(timeout)
    for pipe, _ in ready:
        data = os.read(pipe.fd, _READ_BYTES)
        if data:
            pipe.data.extend(data)
        else:
            pipes.unregister(pipe.fileobj)
    return bool(ready)
