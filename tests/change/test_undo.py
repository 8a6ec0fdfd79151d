"""Writing safely, and taking it back."""

import os
import socket
import sqlite3
import subprocess
import threading

import pytest

from orgagent.api import SetState, ref
from orgagent.errors import Busy, OrgagentError, Stale
from orgagent.org.hunks import Hunk
from orgagent.text.digest import digest
from orgagent.workspace.disk import DiskFile
from tests.support import replace
from tests.support.operating import apply, task


def test_undo_and_redo_keep_later_edits(cli, launch):
    original = launch.read_text()
    cli("prune", launch, "--apply")
    pruned = launch.read_text()

    def edited(text):
        return (
            "# a new first line\n"
            + text.replace("Open sign-ups", "Open the doors")
            + "* TODO Last\n"
        )

    launch.write_text(edited(pruned))
    cli("undo")
    assert launch.read_text() == edited(original)
    cli("redo")
    assert launch.read_text() == edited(pruned)


def test_undo_refuses_when_the_same_lines_changed(cli, launch):
    cli("prune", launch, "--apply")
    replace(launch, "CANCELLED Self-hosted mail", "CANCELLED Own mail server")
    before = launch.read_bytes()
    assert "launch.org:53: these lines have been edited" in cli("undo", code=2).err
    assert launch.read_bytes() == before


def test_undo_after_appending_to_a_file_with_no_final_newline(cli, write):
    plan = write("* DONE Gone :cancelled:\n** TODO Left")
    cli("prune", plan, "--apply")
    plan.write_text(plan.read_text() + "\n* TODO New\n")
    cli("undo")
    assert plan.read_text() == "* DONE Gone :cancelled:\n** TODO Left\n* TODO New\n"


def test_undo_walks_back_and_narrows_by_path(cli, write):
    text = "* DONE Group\n** DONE a\nOutcome: twelve boxes.\n** DONE b\n"
    first, second = write(text, "a.org"), write(text, "b.org")
    cli("compress", first, "--apply")
    cli("compress", second, "--apply")
    cli("undo", first)
    assert first.read_text() == text != second.read_text()
    cli("undo")
    assert second.read_text() == text
    assert "nothing to undo" in cli("undo", code=2).err


def test_undoing_rejects_until_the_facts_change(cli, launch):
    cli("prune", launch, "--apply")
    cli("undo")
    assert cli.json("prune", launch)["proposals"] == []
    assert len(cli.json("prune", launch, "--again")["proposals"]) == 1
    replace(launch, "Still filed as spam.", "Still spam.")
    assert len(cli.json("prune", launch)["proposals"]) == 1


def test_undo_restores_an_encoding_that_the_change_hid(cli, write):
    before = "* DONE Group\n** DONE a\nCafé crème\n".encode("latin-1")
    plan = write(before)
    cli("compress", plan, "--archive", "--apply")
    plan.write_bytes(b"* DONE Group\n" + plan.read_bytes().partition(b"\n")[2])
    cli("undo")
    assert plan.read_bytes() == before


def test_the_log_says_what_and_why_and_is_chained(cli, launch, tmp_path):
    cli("prune", launch, "--apply")
    cli("undo")
    out = cli("log", "--diff").out
    assert (
        'prune "Self-hosted mail": failed twice' in out
        and "undid change 1" in out
        and "+*** FAILED Self" in out
    )
    previous = ""
    journal = sqlite3.connect(tmp_path / "state/orgagent/journal.sqlite")
    for kind, change, record, link in journal.execute(
        "SELECT kind, change, record, hash FROM entries"
    ):
        assert link == digest(
            previous, kind, str(change), digest(record.decode(), length=32), length=32
        )
        previous = link
    assert previous


def test_a_newer_file_is_never_overwritten(write):
    document = DiskFile(write("* a\n"))
    base = document.read()
    document.path.write_text("* b\n")
    with pytest.raises(Stale):
        document.apply(base, [Hunk(0, "* a\n", "* c\n")])
    assert document.path.read_text() == "* b\n"


def lock(plan, pid):
    (plan.parent / f".#{plan.name}").symlink_to(f"someone@{socket.gethostname()}.{pid}:12345")
    return plan.parent / f".#{plan.name}"


def test_a_write_waits_for_emacss_lock(cli, launch):
    held = lock(launch, os.getpid())
    before = launch.read_bytes()
    with pytest.raises(Busy):
        apply(launch, lambda forest: [SetState(ref(task(forest, "Invite")), "done")])
    assert launch.read_bytes() == before
    threading.Timer(0.4, held.unlink).start()
    assert cli.json("prune", launch, "--apply")["applied"]
    assert not held.is_symlink()


def test_the_lock_of_a_dead_emacs_is_ignored(cli, launch):
    ended = subprocess.Popen(["true"])
    ended.wait()
    lock(launch, ended.pid)
    assert cli.json("prune", launch, "--apply")["applied"]


def test_a_failed_move_is_rolled_back(cli, launch, home, monkeypatch):
    before, real = launch.read_bytes(), DiskFile.apply

    def fail_at_the_source(self, *arguments):
        if self.path == launch:
            assert "Choose a host" in (home / "launch.org_archive").read_text(), (
                "the destination goes first"
            )
            raise OrgagentError("disk full")
        real(self, *arguments)

    monkeypatch.setattr(DiskFile, "apply", fail_at_the_source)
    cli("compress", launch, "--archive", "--apply", code=2)
    assert launch.read_bytes() == before and list(home.iterdir()) == [launch]


def test_encrypted_text_never_reaches_the_journal(cli, write, tmp_path):
    plan = write(
        "* DONE Group\n** DONE a\nOutcome: twelve boxes.\n"
        "** DONE b :crypt:\nOutcome: the combination is 4711\n"
    )
    cli("compress", plan, "--apply")
    cli("compress", plan, "--archive", "--apply")
    assert "4711" in plan.read_text()
    assert b"combination" not in (tmp_path / "state/orgagent/journal.sqlite").read_bytes()
