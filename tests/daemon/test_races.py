"""Others write the files while orgagent does."""

import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from tests.daemon.test_daemon import DONE, PLAN, settle, summarised
from tests.support import replace
from tests.support.faults import SOAK, Checkpoint, at_step, files_in, in_child
from tests.support.racers import RACERS, git

SAVES = {
    "appending": "echo typed >> plan.org",
    "slowly appending": "exec >> plan.org; sleep 0.05; echo typed",
    "in place": "cat ../typed > plan.org",
    "by a sync tool": "cp ../typed .new; touch -r plan.org .new; mv .new plan.org",
    "after a backup": "mv plan.org ../plan.org~; sleep 0.03; cp ../typed plan.org",
}
_STEPS = {"fcntl", "fsync", "open", "unlink"} if SOAK else {"fcntl"}


def saving(script):
    """A save that is given time to finish, unless it has to wait for us."""

    def save():
        print("saved", flush=True)
        with suppress(subprocess.TimeoutExpired):
            subprocess.Popen(["sh", "-c", script], stderr=sys.stdout).wait(0.02)

    return save


@pytest.mark.parametrize("how", SAVES)
def test_a_save_at_any_step_of_our_write_is_kept(write, home, record_property, how):
    plan = write(DONE)
    (home.parent / "typed").write_text(DONE + "typed\n")
    start = Checkpoint(home)
    for step in count():
        start.restore()
        if (
            "saved"
            not in in_child(
                ("compress", plan, "--apply"), at_step(step, saving(SAVES[how]), _STEPS)
            ).output
        ):
            break
        assert plan.read_text().endswith("* TODO Other\ntyped\n"), step
        assert list(home.iterdir()) == [plan], step
    assert step > 5
    record_property("racing edits", step)


def test_a_save_and_then_a_kill_lose_nothing(cli, write, home, record_property):
    """A kill between the swap and the check leaves the user's last save under the spare name."""
    plan, copies, kills = write(DONE), 0, 0
    start = Checkpoint(home)

    for step in range(30 if SOAK else 5):
        for later in range(4 if SOAK else 2):
            start.restore()
            ended = in_child(
                ("compress", plan, "--apply"),
                at_step(step, saving(SAVES["appending"]), _STEPS, dying_after=later),
            )
            said, kills = cli("tree", home).err, kills + ended.killed
            visible = [data for name, data in files_in(home).items() if name[0] != "."]
            assert any(b"typed" in data for data in visible) == ("saved" in ended.output)
            assert ("this is a conflict copy" in said) == (len(visible) > 1)
            copies += len(visible) > 1
    assert copies
    record_property("kills", kills)


def keep_running(commands, stop, **environment):
    """A process that runs the commands over and over until the file `stop` exists."""
    script = (
        "import os, sys; from orgagent.cli.main import run\n"
        f"while not os.path.exists({str(stop)!r}): [run(command) for command in {commands!r}]"
    )
    with stop.with_suffix(".log").open("a") as log:
        return subprocess.Popen(
            [sys.executable, "-c", script],
            stdout=subprocess.DEVNULL,
            stderr=log,
            env=os.environ | environment,
        )


@pytest.mark.parametrize("round_", range(17) if SOAK else [0])
def test_no_edit_is_lost_when_everything_writes_at_once(
    cli, watch, write, home, tmp_path, record_property, round_
):
    edits = 100 if SOAK else 20
    plans = [
        write("#+TITLE: Race\n", f"{racer.__name__}/{racer.__name__}{round_}.org")
        for racer in RACERS
    ]
    daemon, stop = watch(home), tmp_path / "stop"
    archiving = [
        ["compress", str(plan), "--archive", "--apply"]
        for plan in plans
        if "branches" not in plan.name
    ]
    others = [["compress", str(plan), "--apply"] for plan in plans]
    others += [["tidy", str(home), "--apply"], ["undo", str(plans[0])]]
    runs = [keep_running(commands, stop) for commands in (archiving, others)]
    runs.append(keep_running(others[:-2], stop, XDG_STATE_HOME=str(tmp_path / "another user")))
    try:
        with ThreadPoolExecutor(len(RACERS)) as pool:
            list(pool.map(lambda racer, plan: racer(plan, edits), RACERS, plans))
    finally:
        stop.touch()
        assert [each.wait(120) for each in runs] == [0, 0, 0], stop.with_suffix(".log").read_text()
    assert daemon.stop() == 0
    cli("tree", home)
    for plan in plans:
        # Not in a backup, in git's store or in a hidden file, but where the user would look.
        kept = b"".join(
            path.read_bytes()
            for path in plan.parent.iterdir()
            if re.fullmatch(r"\w.*[^~]", path.name)
        )
        assert set(re.findall(rb"typed-\w+-(\d+)\.", kept)) == {
            b"%d" % number for number in range(edits)
        }, plan
    changes = len(cli.json("log", "--all")["entries"])
    assert changes > 5 and not list(home.rglob(".*.orgagent-*"))
    record_property("racing edits", edits * len(RACERS))
    record_property("changes made meanwhile", changes)
    record_property("conflict copies", len(list(home.rglob("*.orgagent-conflict-*"))))


def test_a_replacement_with_the_same_size_and_time_is_noticed(watch, write, home):
    plan = write(PLAN)
    settle(watch(home), write)
    status = plan.stat()
    with plan.open("r+") as file:
        file.write(DONE)
    os.utime(plan, ns=(status.st_atime_ns, status.st_mtime_ns))
    summarised(plan)


@pytest.mark.parametrize("files", [1, 12])
def test_switching_branches_sets_nothing_off(cli, watch, write, home, files):
    plans = [write(PLAN, f"repo/{number}.org") for number in range(files)]
    repo = home / "repo"
    for command in ("init -b before", "add .", "commit -m start", "checkout -b after"):
        git(repo, *command.split())
    for plan in plans:
        plan.write_text(DONE)
    git(repo, "commit", "--all", "-m", "finish")
    git(repo, "checkout", "before")
    daemon = watch(home)
    for times, branch in enumerate(["after", "before"], 1):
        git(repo, "checkout", branch)
        daemon.expect(f"git or a sync changed milestones in {files} file", times)
    assert git(repo, "status", "--porcelain").stdout == b"" and cli.json("log")["entries"] == []
    plans[0].write_text(DONE)  # a save is still news, though it is committed at once
    git(repo, "commit", "--all", "-m", "finish again")
    summarised(plans[0])


@pytest.mark.parametrize(("files", "audited"), [(3, True), (20, False)])
def test_a_synced_batch_is_audited_only_if_it_is_small(cli, watch, write, home, files, audited):
    plans = [write(PLAN, f"{number}.org") for number in range(files)]
    daemon = watch(home)
    for plan in plans:
        temporary = write(DONE, ".sync.tmp")
        os.utime(temporary, (time.time() - 3600,) * 2)
        temporary.replace(plan)
        time.sleep(0.03)
    daemon.expect(
        *(("reached", 3) if audited else ("git or a sync changed milestones in 20 files",))
    )
    assert len(cli.json("log")["entries"]) == files * audited


MARKERS = "<<<<<<< HEAD\n** DONE Mine\n=======\n** DONE Theirs\n>>>>>>> other\n"
COPIES = [
    "plan.sync-conflict-20270101-120000-ABCDEFG.org",
    "plan (conflicted copy 2027-01-01 120000).org",
    "plan (laptop's conflicted copy 2027-01-01).org",
    "plan_BACKUP_4242.org",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_conflicts_are_reported_and_not_written(cli, write, home, newline):
    merged = write(
        DONE.replace("* TODO Other\n", MARKERS).replace("\n", newline).encode(), "merged.org"
    )
    copies = [write(DONE, name) for name in COPIES]
    shown = write(
        f"{DONE}#+begin_example\n{MARKERS.replace('** ', '')}#+end_example\n", "about conflicts.org"
    )
    before = files_in(home)
    said = cli("compress", home, "--archive", "--apply").err
    assert "merged.org:5: the file has merge markers" in said and said.count(
        "this is a conflict copy"
    ) == len(COPIES)
    assert all(path.read_bytes() == before[path.name] for path in (merged, *copies))
    assert "Pack: twelve boxes." in shown.read_text()
    assert "merge markers" in cli("compress", merged, "--apply", code=2).err


def test_the_daemon_reports_a_conflict_and_takes_the_file_up_once_it_is_resolved(
    watch, write, home
):
    plan = write(PLAN)
    daemon = watch(home)
    plan.write_text(DONE + MARKERS)
    write(DONE, COPIES[0])
    daemon.expect("merge markers")
    daemon.expect("conflict copy")
    replace(plan, MARKERS, "")
    summarised(plan)


@pytest.mark.parametrize("slow", [False, True], ids=["quick sync", "slow sync"])
def test_two_machines_that_sync_one_folder_settle(watch, write, home, tmp_path, monkeypatch, slow):
    """With a slow sync, each gets the finished milestone first, and writes its own summary."""
    plans, daemons = [write(PLAN, f"{name}/plan.org") for name in ("here", "there")], []
    for plan in plans:
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / plan.parent.name))
        daemons.append(watch(plan.parent))

    def send(source, target):
        shutil.copy2(source, target.with_name(".sync.tmp"))
        target.with_name(".sync.tmp").replace(target)

    def sync_until_quiet():
        sent, quiet_since = 0, time.monotonic()
        while time.monotonic() - quiet_since < 2.5:
            if plans[0].read_bytes() != plans[1].read_bytes():
                send(*sorted(plans, key=lambda plan: -plan.stat().st_mtime_ns))
                sent, quiet_since = sent + 1, time.monotonic()
                assert sent < 4
            time.sleep(0.05)

    plans[0].write_text(DONE)
    send(*plans)
    if slow:
        for plan in plans:
            summarised(plan)
    sync_until_quiet()
    assert plans[0].read_text().count("Pack: twelve boxes.") == 1
    replace(plans[1], "DONE Move", "TODO Move")
    replace(plans[1], "DONE Drive", "TODO Drive")
    sync_until_quiet()
    assert plans[0].read_text() == plans[1].read_text() == PLAN
    assert [daemon.stop() for daemon in daemons] == [0, 0]
