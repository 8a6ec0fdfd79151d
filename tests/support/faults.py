"""Run a command in a child process, and have something happen at any one step of its writing."""

import errno
import fcntl
import os
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

from orgagent.cli.main import run
from orgagent.workspace import user_dirs

SOAK = bool(os.environ.get("ORGAGENT_SOAK"))

# The calls that can change what is on disk, and `fcntl`, which comes just before a swap.
_OF_FILES = {
    "open",
    "write",
    "flush",
    "fsync",
    "truncate",
    "unlink",
    "replace",
    "rename",
    "mkdir",
    "chmod",
    "fcntl",
}
_OF_SQLITE = {"execute", "executemany", "commit"}
_NEED_ROOM = {"write", "flush", "fsync", "replace", "mkdir"}


class Ended(NamedTuple):
    code: int  # negative for a signal
    output: str

    @property
    def killed(self):
        return self.code < 0


def in_child(arguments, prepare=lambda: None):
    """Forking spares each trial the start of an interpreter."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        code = 70
        try:
            sys.stdout = sys.stderr = os.fdopen(writing, "w")
            prepare()
            code = run(list(map(str, arguments)))
        except BaseException:
            traceback.print_exc()
        finally:
            sys.setprofile(None)
            sys.stdout.flush()
            os._exit(code)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        output = pipe.read()
    ended = Ended(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), output)
    assert "Traceback" not in output, output
    return ended


def at_step(number, action, names=_OF_FILES | _OF_SQLITE, dying_after=None):
    """A `prepare` that calls `action` before the nth step after the write lock is taken."""

    def count(frame, event, function):
        nonlocal number
        if (
            event != "c_call"
            or function.__name__ not in names
            or "/orgagent/cli/" in frame.f_code.co_filename
        ):
            return
        if (
            not isinstance(function.__self__, str | bytes)
            and function.__module__ != "msgspec._core"
        ):
            number -= 1
            if number == -1:
                action()
            elif dying_after is not None and number == -2 - dying_after:
                die()

    def flock(*arguments, real=fcntl.flock):
        real(*arguments)
        sys.setprofile(count)

    return lambda: setattr(fcntl, "flock", flock)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def killed_at(step):
    return at_step(step, die)


def disk_full_at(step):
    def fail():
        print("injected")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return at_step(step, fail, _NEED_ROOM)


def size_limit(size, fatal):
    """No file can grow past `size`. If `fatal`, the kernel ends the process in mid-write."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


class Checkpoint:
    """The Org folder and the state folder as they are now, to go back to."""

    def __init__(self, home):
        self.home, self.files = home, files_in(home)
        self._copy = Path(tempfile.mkdtemp(dir=home.parent)) / "state"
        shutil.copytree(user_dirs.private_folder(user_dirs.state_folder()), self._copy)

    def restore(self):
        for name in files_in(self.home):
            (self.home / name).unlink()
        for name, data in self.files.items():
            (self.home / name).write_bytes(data)
        shutil.rmtree(user_dirs.state_folder())
        shutil.copytree(self._copy, user_dirs.state_folder())
