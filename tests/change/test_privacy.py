"""What orgagent keeps is the user's alone, is bounded, and can be forgotten."""

import os
from pathlib import Path

import pytest

from orgagent.change.journal import entries
from orgagent.workspace import user_dirs
from tests.support.faults import files_in

SECRET = "* DONE Divorce\n** DONE Hire a lawyer\nWe decided on the marmalade firm.\n** DONE Sign\n"


@pytest.fixture
def careless_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.mark.usefixtures("careless_umask")
def test_socket_journal_and_cache_are_closed_to_others(cli, watch, write, server):
    for folder in (user_dirs.state_folder(), user_dirs.cache_folder()):
        folder.mkdir(parents=True, exist_ok=True)
    server.script, plan = [{"summary": "We did hire a lawyer and sign."}], write(SECRET)
    cli("compress", plan, "--apply", *server.flags())
    watch(plan)
    socket = Path(user_dirs.daemon_address())
    assert files_in(user_dirs.cache_folder())
    for path in (
        user_dirs.state_folder(),
        user_dirs.state_folder() / "journal.sqlite",
        user_dirs.cache_folder(),
        socket,
        socket.parent,
    ):
        assert path.stat().st_mode & 0o077 == 0, path


def kept():
    return b"".join(
        [*files_in(user_dirs.state_folder()).values(), *files_in(user_dirs.cache_folder()).values()]
    )


def test_forgetting_leaves_no_word_of_the_plan(cli, write, server):
    server.script = [{"summary": "We did hire a lawyer and sign."}]
    goal = "* TODO Elope :plan:\n:PROPERTIES:\n:DONE_WHEN: We are in Lisbon.\n:END:\n** TODO Book\n"
    plan = write(SECRET + "* DONE Affair :cancelled:\n** TODO Confess\n" + goal)
    cli("compress", plan, "--archive", "--apply", *server.flags())
    cli("prune", plan, "--queue")
    cli("audit", plan, "--apply")
    cli("claim", plan, "--agent", "one")
    words = (b"Divorce", b"lawyer", b"marmalade", b"Affair", b"Lisbon", b"Book")
    assert all(word in kept() for word in words)
    assert "Forgot the text of 3 log records and 1 cached answer" in cli("log", "--forget").out
    assert not any(word in kept() for word in words)
    assert "no longer in the journal" in cli("undo", code=2).err
    assert "plan.org:1: archive" in cli("log").out
    assert "3 records, chain intact" in cli("doctor", code=None).out


def test_forgetting_can_spare_what_is_new_or_elsewhere(cli, write):
    old, other, new = (write(SECRET, name) for name in ("old.org", "other.org", "new.org"))
    for plan, day in ((old, "2027-01-01"), (other, "2027-01-01"), (new, "2027-03-01")):
        cli("compress", plan, "--apply", "--today", day)
    assert (
        cli.json("log", old, new, "--forget", "--older-than", "30d", "--today", "2027-03-02")[
            "entries"
        ]
        == 1
    )
    assert [cli("undo", plan, code=None).code for plan in (old, other, new)] == [2, 0, 0]


def test_a_deleted_summary_stays_deleted_after_forgetting(cli, write):
    plan = write(SECRET)
    cli("compress", plan, "--apply")
    plan.write_text(SECRET)
    cli("log", "--forget")
    assert cli.json("compress", plan)["proposals"] == []


def test_the_journal_stops_growing(cli, write, monkeypatch):
    monkeypatch.setattr(entries, "MAX_BYTES", 200_000)
    plan, sizes = write(SECRET), []
    for number in range(100):
        plan.write_text(SECRET.replace("Divorce", f"Divorce {number}") + "filler\n" * 2000)
        cli("compress", plan, "--apply")
        sizes.append((user_dirs.state_folder() / "journal.sqlite").stat().st_size)
    assert sizes[-1] < 1.2 * sizes[35] < 500_000
    assert cli.json("log")["entries"][0]["change"] == 100
    assert "chain intact" in cli("doctor", code=None).out
    cli("undo")
