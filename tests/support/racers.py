"""Programs that edit a plan while orgagent does.

Each edit leaves a mark, `typed-NAME-N.`, that must survive.
"""

import os
import random
import subprocess
import time

from tests.emacs.test_emacs import LOAD
from tests.support import emacs


def git(folder, *arguments, check=True):
    identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=folder, capture_output=True, check=check
    )


def _numbers(path, edits):
    """Bursts, in which a write of ours collides, and pauses, in which one gets through."""
    chance = random.Random(path.name)
    for number in range(edits):
        yield number
        time.sleep(0.3 if chance.random() < 1 / 8 else chance.random() / 50)


def _group(path, number, state="TODO"):
    return f"* Group {number} [/]\n** {state} Step\ntyped-{path.stem}-{number}.\n".encode()


def _edited(path, number):
    return path.read_bytes().replace(b"** TODO", b"** DONE") + _group(path, number)


def appending(path, edits):
    for number in _numbers(path, edits):
        with path.open("ab") as file:
            time.sleep(number % 3 / 200)
            file.write(_group(path, number, "DONE"))


def rewriting(path, edits):
    for number in _numbers(path, edits):
        text = _edited(path, number)
        with path.open("wb", buffering=0) as file:
            file.write(text[: len(text) // 2])
            time.sleep(number % 3 / 200)
            file.write(text[len(text) // 2 :])


def syncing(path, edits):
    """It replaces the file, and keeps its modification time."""
    for number in _numbers(path, edits):
        temporary, status = path.with_name(".sync.tmp"), path.stat()
        temporary.write_bytes(_edited(path, number))
        os.utime(temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
        temporary.replace(path)


def switching_branches(path, edits):
    """Commit each edit and switch branch. The text of both is left in a file named `both`."""
    folder = path.parent
    for command in ("init -b even", f"add {path.name}", "commit -m start", "branch odd"):
        git(folder, *command.split())
    for number in _numbers(path, edits):
        path.write_bytes(_edited(path, number))
        while True:  # git refuses to leave changes behind, and orgagent may just have made some
            git(folder, "commit", "--all", "-m", "edit", check=False)
            if not git(folder, "checkout", "even" if number % 2 else "odd", check=False).returncode:
                break
    git(folder, "commit", "--all", "-m", "edit", check=False)
    (folder / "both").write_bytes(
        b"".join(git(folder, "show", f"{name}:{path.name}").stdout for name in ("even", "odd"))
    )


def typing(path, edits, connected="nil"):
    emacs(
        *LOAD, "-l", "typist", "--eval", f'(typist-run "{path}" {edits} {connected})', timeout=600
    )


def typing_connected(path, edits):
    typing(path, edits, connected="t")


RACERS = [appending, rewriting, syncing, switching_branches, typing, typing_connected]
