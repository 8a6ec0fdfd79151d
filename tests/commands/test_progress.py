"""A slow command says on a terminal what it is doing."""

import os
import pty
import subprocess

from orgagent.change.journal import Journal
from orgagent.workspace import user_dirs
from tests.support import ORGAGENT


def test_a_slow_command_shows_its_stage_and_then_erases_it(write):
    plan = write("* TODO Plan [/]\n** DONE Step\n")
    ours, theirs = pty.openpty()
    command = [ORGAGENT, "tidy", plan, "--apply"]
    shown = b""
    with Journal(user_dirs.state_folder()).locked():  # so that it is slow until we let go
        process = subprocess.Popen(command, stdout=theirs, stderr=theirs)
        while b" s: " not in shown:
            shown += os.read(ours, 4096)
    while b"undo" not in shown:
        shown += os.read(ours, 4096)
    assert process.wait(20) == 0
    assert b" s: " not in shown.rpartition(b"\r\x1b[K")[2]


def test_no_progress_goes_to_a_pipe(cli, write):
    assert cli("audit", write("* TODO Step\n")).err == ""
