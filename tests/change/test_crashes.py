"""Kill the process, or fill the disk, at every step of a write. `make soak` tries more plans."""

import os
import random
import re
import shutil
import sqlite3
import subprocess
from collections import Counter
from datetime import datetime
from itertools import count

import msgspec
import pytest

from orgagent.agent.session import Session
from orgagent.change import writer
from orgagent.change.journal import Journal
from orgagent.workspace import atomic_write, user_dirs
from tests.support import ORGAGENT
from tests.support.faults import (
    SOAK,
    Checkpoint,
    disk_full_at,
    files_in,
    in_child,
    killed_at,
    size_limit,
)

TIDY = ("tidy", ".", "--archive", "1d", "--refile", "a.org", "--match", "go|old", "--apply")
ARCHIVE = ("compress", ".", "--archive", "--apply")
# What is done beforehand, and the command that meets the fault.
SCENES = {
    "one file": ([], ("compress", "a.org", "--apply")),
    "compress --archive": ([], ARCHIVE),
    "tidy": ([], TIDY),
    "split": ([], ("tidy", ".", "--split", "2", "--apply")),
    "restore": ([ARCHIVE], ("restore", ".", "--apply")),
    "undo": ([TIDY], ("undo",)),
    "redo": ([ARCHIVE, ("undo",)], ("redo",)),
}


@pytest.fixture(autouse=True)
def still_clock(monkeypatch):
    monkeypatch.setattr(Session, "wall_clock", lambda _: datetime(2027, 3, 1, 12, 0))


def make_plans(write, names="ab", seed=0):
    """Under `tidy`, a.org gives subtrees to its archive and takes more from the other files."""
    chance = random.Random(seed)
    for name in names:
        words = "".join(
            f"Line {n} about the café.\n" for n in range(chance.randint(1, 5) + 40 * (name != "a"))
        )
        text = (
            f"* Plan {name}\n** DONE Stage :old:\nCLOSED: [2026-01-05 Mon]\n"
            "*** DONE Step\nCLOSED: [2026-01-05 Mon]\n"
            f"Outcome: twelve boxes.\nsubtree-{name}-done\n** TODO Errand {name} :go:\n"
            f"subtree-{name}-open\n{words}* TODO Stay {name}\n"
        )
        form = chance.choice(["utf-8", "utf-8-sig", "latin-1"]) if seed else "utf-8"
        write(text.replace("\n", chance.choice(["\n", "\r\n"])).encode(form), f"{name}.org")


def subtrees(files):
    return Counter(
        re.findall(
            rb"subtree-\w+-\w+", b" ".join(data for name, data in files.items() if name[0] != ".")
        )
    )


class Trial:
    """A command whose outcome is known, to be run again under faults."""

    def __init__(self, cli, home, scene):
        self.cli, self.home, (setup, self.command) = cli, home, SCENES[scene]
        for command in setup:
            cli(*command)
        self.start, self.entries = Checkpoint(home), len(cli.json("log")["entries"])
        cli(*self.command)
        self.old, self.new = self.start.files, files_in(home)
        assert self.old != self.new and len(cli.json("log")["entries"]) == self.entries + 1
        self.outcomes = Counter()

    def run(self, fault):
        self.start.restore()
        ended = in_child(self.command, fault)
        self.check_whole()
        return ended

    def check_whole(self):
        now = files_in(self.home)
        for name in [name for name in now if name.endswith(".orgagent-aside")]:
            now.setdefault(name[1:].rsplit(".", 2)[0], now[name])  # the next command puts it back
        for name in self.old.keys() | self.new.keys():
            emptied = name not in self.old.keys() & self.new.keys() and now.get(name) in (
                b"",
                b"\xef\xbb\xbf",
            )
            assert emptied or now.get(name) in (self.old.get(name), self.new.get(name)), (
                f"{name} is torn"
            )
        assert subtrees(now).keys() == subtrees(self.old).keys(), "a subtree is in neither place"

    def check_recovered(self):
        """Any command settles it. Then the journal agrees with the files, and one undo works."""
        self.cli("tree", ".")
        now = files_in(self.home)
        assert now in (self.old, self.new)
        assert len(self.cli.json("log")["entries"]) == self.entries + (now == self.new)
        if now == self.new:
            self.cli("redo" if self.command == ("undo",) else "undo")
            assert files_in(self.home) == self.old
        self.outcomes["completed" if now == self.new else "rolled back"] += 1

    def kill_at_each_step(self, stride=1):
        kills = 0
        while self.run(killed_at(kills * stride)).killed:
            self.check_recovered()
            kills += 1
        assert files_in(self.home) == self.new
        assert self.outcomes["rolled back"] and (self.outcomes["completed"] or stride > 5)
        return kills


@pytest.mark.parametrize("seed", range(2) if SOAK else [0])
@pytest.mark.parametrize("scene", SCENES)
def test_a_kill_at_any_step_leaves_one_transaction(cli, write, home, record_property, scene, seed):
    make_plans(write, "ab" + "cde"[: 2 * seed], seed)
    stride = 1 if SOAK or scene == "one file" else 9
    record_property("kills", Trial(cli, home, scene).kill_at_each_step(stride))


def test_a_change_to_many_files_is_one_transaction(cli, write, home, record_property):
    make_plans(write, ["a", *(f"plan{number}" for number in range(25))])
    trial = Trial(cli, home, "compress --archive")
    assert len(trial.new) == 52
    record_property("kills", trial.kill_at_each_step(7 if SOAK else 199))


def test_moves_both_ways_between_two_files_are_refused(cli, write, home):
    write("#+ARCHIVE: b.org::* Old\n* DONE Over :go:\nCLOSED: [2026-01-05 Mon]\n", "a.org")
    write("* TODO Errand :go:\n* Old\n", "b.org")
    assert "would move both ways" in cli(*TIDY, code=2).err
    assert "Errand" in (home / "b.org").read_text()


def test_undo_brings_back_what_was_moved_to_an_archive_that_was_then_overwritten(cli, write, home):
    make_plans(write, "a")
    archive, before = write("* Old\n", "a.org_archive"), files_in(home)
    cli(*ARCHIVE)
    archive.write_text("* Old\n")
    cli("undo")
    assert files_in(home) == before


def half_made(cli, write, home):
    """Kill a move at the last step at which a.org still holds what its archive has been given."""
    make_plans(write, "a")
    trial = Trial(cli, home, "compress --archive")
    step = next(
        step for step in count() if trial.run(killed_at(step)) and (home / "a.org_archive").exists()
    )
    assert (home / "a.org").read_bytes() == trial.old["a.org"]
    return trial, step


def test_a_kill_during_recovery_is_recovered_from(cli, write, home, record_property):
    trial, _ = half_made(cli, write, home)
    crashed = Checkpoint(home)
    for step in count(0, 1 if SOAK else 4):
        crashed.restore()
        ended = in_child(("tree", "."), killed_at(step))
        trial.check_whole()
        trial.check_recovered()
        if not ended.killed:
            break
    assert "rolled back an interrupted compress" in ended.output
    record_property("kills", trial.outcomes.total() - 1)


def test_edits_made_after_a_kill_survive_the_recovery(cli, write, home, record_property):
    make_plans(write)
    trial = Trial(cli, home, "tidy")
    for step in count(0, 1 if SOAK else 5):
        if not trial.run(killed_at(step)).killed:
            break
        for name in trial.old:
            with (home / name).open("ab") as file:
                file.write(b"* Typed later\r\n" if b"\r" in trial.old[name] else b"* Typed later\n")
        cli("tree", ".")
        now = files_in(home)
        assert all(b"Typed later" in now[name] for name in trial.old)
        assert {name: data.partition(b"* Typed later")[0] for name, data in now.items()} in (
            trial.old,
            trial.new,
        )
    record_property("kills", step // (1 if SOAK else 5))


def test_a_moved_subtree_that_was_edited_after_a_kill_stays_in_both_places(cli, write, home):
    half_made(cli, write, home)
    plan = home / "a.org"
    plan.write_bytes(plan.read_bytes().replace(b"subtree-a-done", b"rewritten"))
    assert "may be in both places" in cli("tree", ".").err
    assert (
        "rewritten" in plan.read_text() and "subtree-a-done" in (home / "a.org_archive").read_text()
    )
    assert cli("tree", ".").err == ""


def test_undo_after_a_kill_does_not_take_back_an_earlier_change(cli, write, home):
    other = write("* DONE Group\n** DONE a\nOutcome: twelve boxes.\n** DONE b\n", "other.org")
    cli("compress", other, "--apply")
    half_made(cli, write, home)
    assert "rolled back an interrupted compress" in cli("undo", code=2).err
    assert "Summary" in other.read_text()


def test_recovery_waits_for_an_edit_that_emacs_has_yet_to_make(cli, write, home, monkeypatch):
    trial, _ = half_made(cli, write, home)
    journal = Journal(user_dirs.state_folder())
    journal.store_intent(msgspec.structs.replace(journal.stored_intent(), through_emacs=True))
    monkeypatch.setattr(
        writer.time, "sleep", lambda _: (home / "a.org").write_bytes(trial.new["a.org"])
    )
    trial.check_recovered()
    assert trial.outcomes["completed"]


def test_recovery_needs_no_database(cli, write, home):
    trial, _ = half_made(cli, write, home)
    (user_dirs.state_folder() / "journal.sqlite").unlink()
    trial.check_recovered()


def test_a_damaged_intent_says_what_to_do(cli, write, home):
    half_made(cli, write, home)
    intent = user_dirs.state_folder() / "intent"
    intent.write_bytes(intent.read_bytes().replace(b"subtree", b"subtrea"))
    assert "then delete this file" in cli(*ARCHIVE, code=2).err
    intent.unlink()
    cli(*ARCHIVE)


@pytest.mark.parametrize("fatal", [True, False], ids=["killed in mid-write", "full disk"])
@pytest.mark.parametrize("scene", ["tidy", "undo"])
def test_no_room_to_write(cli, write, home, record_property, scene, fatal):
    make_plans(write)
    with (home / "b.org").open("ab") as file:
        file.write(
            b"x" * 120_000
        )  # larger than the journal, so that each of the two is at times the one to fail
    trial, kills = Trial(cli, home, scene), 0
    for size in [0, 300, *range(1000, 130_000, 2_000 if SOAK else 16_000)]:
        ended = trial.run(size_limit(size, fatal))
        assert ended.killed or ended.code == 0 or "free some space" in ended.output, ended
        kills += ended.killed
        trial.check_recovered()
    assert len(trial.outcomes) == 2 and bool(kills) == fatal
    record_property("kills", kills)


def test_an_error_at_any_step_is_explained_and_settled(cli, write, home):
    make_plans(write, "a")
    trial = Trial(cli, home, "compress --archive")
    for step in count():
        ended = trial.run(disk_full_at(step))
        trial.check_recovered()
        if "injected" not in ended.output:
            break
        assert ended.code == 0 or "No space left on device" in ended.output, ended
    assert step > 10


def test_hard_links_are_kept_through_a_kill_at_any_step(
    cli, write, home, tmp_path, record_property
):
    make_plans(write, "a")
    trial, other_name = Trial(cli, home, "one file"), tmp_path / "linked.org"

    def linked(step):
        other_name.unlink(missing_ok=True)
        other_name.hardlink_to(home / "a.org")
        killed_at(step)()

    for step in count():
        killed = trial.run(lambda: linked(step)).killed  # noqa: B023
        trial.check_recovered()
        assert other_name.samefile(home / "a.org")
        if not killed:
            break
    record_property("kills", step)


def test_a_file_system_that_cannot_swap_gets_a_plain_rename(
    cli, write, home, monkeypatch, record_property
):
    monkeypatch.setattr(atomic_write, "_RENAME", "no_such_call")
    make_plans(write, "a")
    record_property(
        "kills", Trial(cli, home, "compress --archive").kill_at_each_step(1 if SOAK else 3)
    )


def as_a_user(*arguments):
    """Root may write anywhere, unless it gives that up."""
    drop = (
        ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
        if not os.getuid()
        else []
    )
    return subprocess.run(
        [*drop, ORGAGENT, *arguments], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("locked", "message"),
    [
        ("sub/b.org", "b.org: the file is read-only; make it writable"),
        ("sub", "folder is read-only; make it writable"),
        ("../state/orgagent", "cannot write the journal"),
    ],
)
def test_what_is_read_only_is_named_and_nothing_changes(cli, write, home, locked, message):
    make_plans(write, ["a", "sub/b"])
    cli("log")
    before = files_in(home)
    (home / locked).chmod(0o500)
    done = as_a_user(*ARCHIVE)
    (home / locked).chmod(0o700)
    assert done.returncode == 2 and message in done.stderr, done.stderr
    assert files_in(home) == before


def damaged(whole, seed):
    """With some bytes changed, and at times cut short."""
    chance, data = random.Random(seed), bytearray(whole)
    for position in chance.sample(
        [position for position, byte in enumerate(whole) if byte], chance.choice([1, 5, 50])
    ):
        data[position] = chance.randrange(256)
    return data if seed % 10 else data[: chance.randrange(len(data))]


def test_a_damaged_journal_never_damages_a_file(cli, write, home):
    make_plans(write)
    trial, journal = Trial(cli, home, "undo"), user_dirs.state_folder() / "journal.sqlite"
    trial.start.restore()
    whole, refusals = journal.read_bytes(), 0
    for seed in range(1500 if SOAK else 40):
        trial.start.restore()
        journal.write_bytes(damaged(whole, seed))
        code, _, said = cli("undo", code=None)
        assert files_in(home) in (trial.old, trial.new), seed
        assert code == 0 or re.search("move the journal away|upgrade|nothing to undo", said), (
            seed,
            said,
        )
        refusals += code != 0
    assert refusals > 10


def test_every_use_of_a_damaged_journal_works_or_says_what_to_do(cli, launch, home):
    cli("prune", launch, "--queue")
    cli("audit", launch, "--apply")
    cli("decompose", launch, "--goal", "Plan a trip to Rome", "--queue")
    cli("claim", launch, "--agent", "one")
    start, journal = Checkpoint(home), user_dirs.state_folder() / "journal.sqlite"
    whole, complaints = journal.read_bytes(), 0
    for seed in range(300 if SOAK else 15):
        start.restore()
        journal.write_bytes(damaged(whole, seed))
        for command in (
            "audit",
            "review",
            "log --diff",
            "status",
            "drift",
            "claim --agent two",
            "log --replay",
        ):
            complaints += "move the journal away" in cli(*command.split(), launch, code=None).err
    assert complaints > 10


def test_a_deleted_journal_costs_only_the_history(cli, write, home):
    make_plans(write)
    cli(*ARCHIVE)
    shutil.rmtree(user_dirs.state_folder())
    assert cli.json(*ARCHIVE)["proposals"] == []
    assert "nothing to undo" in cli("undo", code=2).err
    cli("restore", ".", "--apply")
    assert "subtree-a-done" in (home / "a.org").read_text()


def test_an_altered_entry_is_found(cli, launch):
    cli("prune", launch, "--apply")
    with sqlite3.connect(user_dirs.state_folder() / "journal.sqlite") as db:
        db.execute("UPDATE entries SET record = CAST(replace(record, 'twice', 'often') AS BLOB)")
    assert "entry 1 has been altered" in cli("doctor", code=2).out
