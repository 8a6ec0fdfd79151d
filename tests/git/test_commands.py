"""The commands that use a plan's commits where the file itself says nothing."""

import os
from contextlib import closing

import pytest

from orgagent.daemon.client import connect
from orgagent.workspace.user_dirs import daemon_address

KEPT = "* TODO Keep the bees\n* TODO Mow the lawn\n"
TODAY = ("plan.org", "--today", "2026-06-01")


def test_why_tells_a_task_s_past(repo, cli):
    repo.commit("2026-01-01", KEPT)
    repo.commit("2026-02-01", KEPT + "* TODO Paint\nSCHEDULED: <2026-02-10 Tue>\n")
    repo.commit("2026-03-01", KEPT + "* TODO Paint\nSCHEDULED: <2026-03-10 Tue>\n")
    said = cli("why", "--task", "Paint", *TODAY).out
    assert (
        "It was added on 2026-02-01, has been put off once and has not changed since 2026-03-01."
    ) in " ".join(said.split())
    repo.commit("2026-04-01", KEPT + "* DONE Paint\n")
    assert "It was closed on 2026-04-01." in cli("why", "--task", "Paint", *TODAY).out
    repo.commit("2026-04-02", KEPT + "* DONE Paint\nCLOSED: [2026-03-20 Fri]\n")
    assert "git" not in cli("why", "--task", "Paint", *TODAY).out


@pytest.mark.parametrize("command", ["next", "today"])
def test_quick_commands_never_run_git(repo, cli, tmp_path, monkeypatch, command):
    repo.commit("2025-01-01", "* NEXT Paint\n* WAITING Oil\n* TODO Sand\nDEADLINE: <2026-06-02>\n")
    git = tmp_path / "git"
    git.write_text('#!/bin/sh\ntouch "$0.ran"\n')
    git.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    cli(command, *TODAY)
    assert not git.with_suffix(".ran").exists()
    cli("why", *TODAY)
    assert git.with_suffix(".ran").exists()


def test_the_daemon_learns_of_a_commit_that_changes_no_file(repo, watch):
    def ask(name, **flags):
        request = {"paths": [str(repo.plan)], "today": "2026-06-01", **flags}
        return str(daemon.ask("command", {"name": name, "request": request}, 30))

    animals = ["ant", "bat", "cow", "dog", "eel"]
    repo.commit("2026-05-01", KEPT + "".join(f"* TODO {name}\n" for name in animals))
    repo.write(KEPT + "".join(f"* DONE {name}\n" for name in animals))
    watch(repo.plan)
    with closing(connect(daemon_address())) as daemon:
        assert "Too little history for a date" in ask("forecast")
        repo.commit("2026-05-29")
        assert "Git commits show 5 of them" in ask("forecast")
        assert "It was closed on 2026-05-29" in ask("why", task="eel")
