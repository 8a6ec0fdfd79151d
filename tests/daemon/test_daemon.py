"""The real daemon on real files."""

import os
import re
import signal
import socket
import time

import pytest

from tests.support import emacs, replace, wait_for

OUTCOME = "Outcome: twelve boxes.\n"
PLAN = f"* TODO Move house [1/2]\n** DONE Pack\n{OUTCOME}** TODO Drive\n* TODO Other\n"
DONE = f"* DONE Move house [1/2]\n** DONE Pack\n{OUTCOME}** DONE Drive\n* TODO Other\n"


def summarised(path):
    return wait_for(
        lambda: "Pack: twelve boxes." in path.read_text() and "[2/2]" in path.read_text()
    )


def settle(daemon, write):
    """Once a later event has been dealt with, an earlier one would have been too."""
    count = daemon.output.count("reached")
    marker = write(PLAN, f"marker-{count}.org")
    time.sleep(0.5)
    marker.write_text(DONE)
    wait_for(lambda: re.search(rf"{marker.name}:\d+: milestone", daemon.output))


@pytest.mark.parametrize(
    "setup",
    [
        "(setq backup-enable-predicate (lambda (_) t) make-backup-files t)",
        "(setq file-precious-flag t)",
        "nil",
    ],
    ids=["backup", "precious", "in place"],
)
def test_a_milestone_saved_from_emacs_is_summarised_and_audited(cli, watch, launch, home, setup):
    daemon = watch(home)
    close = '(progn (goto-char (org-find-exact-headline-in-buffer "{}" nil t)) (org-todo "DONE"))'
    steps = [
        close.format("Invite twenty testers"),
        close.format("Private beta"),
        "(setq noninteractive nil)",
    ]
    emacs(
        "--eval",
        setup,
        launch,
        "--eval",
        f"(let ((noninteractive t)) {' '.join(steps)} (save-buffer))",
    )
    daemon.expect("2 to review")
    assert (home / "launch.org~").exists() == ("backup" in setup)
    text = launch.read_text()
    assert (
        "Summary: 7 done, 1 cancelled" in text
        and "Private beta [6/6]" in text
        and "site [1/4]" in text
    )
    waiting = [
        (proposal["action"], proposal["title"]) for proposal in cli.json("review")["proposals"]
    ]
    assert sorted(waiting) == [("prune", "Self-hosted mail"), ("retry", "Load test")]
    cli("review", "--accept-all")
    assert "CANCELLED Self-hosted mail" in launch.read_text()
    assert daemon.stop() == 0
    assert daemon.output.count("reached") == 1


def test_the_first_start_changes_nothing_and_a_later_one_catches_up(watch, write, home):
    old, plan = write(DONE, "old.org"), write(PLAN)
    daemon = watch(home)
    settle(daemon, write)
    assert daemon.stop(signal.SIGINT) == 0
    plan.write_text(DONE)
    watch(home)
    summarised(plan)
    assert old.read_text() == DONE


def test_it_leaves_no_socket_behind(watch, write, tmp_path):
    daemon = watch(write(PLAN))
    address = (tmp_path / "state/orgagent/daemon.lock").read_text()
    assert os.stat(os.path.dirname(address)).st_mode & 0o077 == 0  # noqa: PTH116, PTH120
    daemon.stop()
    assert not os.path.lexists(address)


def test_a_half_written_file_is_left_alone(watch, write, home):
    plan = write(PLAN)
    watch(home)
    with plan.open("w") as out:
        out.write(DONE[:-10])
        out.flush()
        time.sleep(0.6)
        out.write(DONE[-10:])
    summarised(plan)
    assert plan.read_text().endswith("* TODO Other\n")


def test_links_new_folders_and_renames_are_followed(cli, watch, write, home, tmp_path):
    outside = tmp_path / "outside.org"
    outside.write_text(PLAN)
    (home / "link.org").symlink_to(outside)
    (tmp_path / "door").symlink_to(home)
    daemon = watch(tmp_path / "door")
    outside.write_text(DONE)
    summarised(outside)
    nested = write(PLAN, "new/deeper/plan.org")
    settle(daemon, write)
    renamed = nested.rename(nested.with_name("renamed.org"))
    renamed.write_text(DONE.replace("Move house", "Move home"))
    summarised(renamed)
    assert (home / "link.org").is_symlink()


def test_reopening_takes_back_what_was_written(watch, write, home):
    plan = write(PLAN)
    daemon = watch(home)
    plan.write_text(DONE)
    daemon.expect("reached")
    replace(plan, "DONE Move", "TODO Move")
    replace(plan, "DONE Drive", "TODO Drive")
    daemon.expect("reopened")
    assert plan.read_text() == PLAN


def test_cancelling_reaches_no_milestone_and_a_group_needs_no_keyword(watch, write, home):
    cancelled, group = write(PLAN, "a.org"), write(PLAN.replace("TODO Move", "Move"), "b.org")
    watch(home)
    cancelled.write_text(text := DONE.replace("DONE Move", "CANCELLED Move"))
    replace(group, "TODO Drive", "DONE Drive")
    summarised(group)
    assert cancelled.read_text() == text


def test_it_waits_for_emacss_lock(watch, write, home):
    plan = write(PLAN)
    daemon = watch(home)
    (home / ".#plan.org").symlink_to(f"someone@{socket.gethostname()}.{os.getpid()}")
    plan.write_text(DONE)
    daemon.expect("waiting: Emacs")
    assert plan.read_text() == DONE
    (home / ".#plan.org").unlink()
    summarised(plan)


def test_autonomy(cli, watch, write, home):
    dead = "* DONE Gone :cancelled:\n** TODO Left\n"
    plan = write(PLAN + dead)
    daemon = watch(home, "--autonomy", "propose")
    plan.write_text(DONE + dead)
    daemon.expect("to review")
    assert plan.read_text() == DONE + dead
    daemon.stop()
    other = write(PLAN + dead, "other.org")
    daemon = watch(home, "--autonomy", "full")
    other.write_text(DONE + dead)
    daemon.expect("reached")
    assert "DONE Left :cancelled:" in other.read_text()


def test_a_second_watch_joins_the_first(watch, write):
    first, second = write(PLAN, "a/plan.org"), write(PLAN, "b/plan.org")
    watch(first.parent)
    assert watch(second.parent).process.wait(20) == 0
    second.write_text(DONE)
    summarised(second)


def test_a_model_that_is_down_leaves_the_rules(watch, write, home, server):
    plan, flags = write(PLAN), server.flags()
    server.script = ["nonsense"]
    daemon = watch(home, *flags)
    plan.write_text(DONE)
    summarised(plan)
    daemon.expect("the reply is not JSON")


def test_finishing_one_alternative_proposes_to_prune_the_others_and_nothing_else(
    cli, watch, write, home
):
    plan = write(
        "* TODO Get there :oneof:\n** TODO Train\n** TODO Bus\n"
        "* CANCELLED Gone\n** TODO Left over\n"
    )
    daemon = watch(home)
    replace(plan, "TODO Train", "DONE Train")
    daemon.expect("1 to review")
    assert [proposal["title"] for proposal in cli.json("review")["proposals"]] == ["Bus"]
