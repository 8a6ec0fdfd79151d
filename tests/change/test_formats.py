"""What earlier releases stored still opens, and the manual names each format and promise."""

import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from orgagent.change.journal import Journal
from orgagent.change.journal.schema import FORMAT_VERSION
from orgagent.htn import fields
from orgagent.org.notes import read_notes
from orgagent.work.ledger import Ledger
from orgagent.workspace import user_dirs
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
MADE_IN = Path("/tmp/orgagent-fixture")
DIE_IN_MIGRATION = """
import itertools, os, signal, sys
from orgagent.change.journal import Journal, database
from orgagent.workspace import user_dirs

def dying(connection, version, migrate=database.migrate, count=itertools.count()):
    def trace(statement):
        if next(count) == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
    connection.set_trace_callback(trace)
    migrate(connection, version)

database.migrate = dying
Journal(user_dirs.state_folder()).verify()
"""
TODAY = ("--today", "2027-01-04")


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, home):
    """The sample of a version, with its plans here and its journal as ours."""
    folder = FIXTURES / f"format-{request.param}"
    shutil.copyfile(
        folder / "journal.sqlite",
        user_dirs.private_folder(user_dirs.state_folder()) / "journal.sqlite",
    )
    journal = Journal(user_dirs.state_folder())
    for plan in folder.glob("*.org*"):
        journal.rename_file(MADE_IN / plan.name, shutil.copyfile(plan, home / plan.name))
    return folder, journal


def test_the_stored_journal_opens(cli, home, stored):
    folder, journal = stored
    log = cli.json("log", "--all", "--diff")["entries"]
    assert journal.verify() == len(log) == 8
    assert [entry["kind"] for entry in log[:3]] == ["apply", "apply", "undo"] and log[-1][
        "cause"
    ] == "(forgotten)"
    assert journal.usage(date(2027, 1, 4)) == (1, 1234)
    assert [mark.state for mark in journal.seen_marks(home / "work.org")] == [
        "open",
        "done",
        "failed",
        "open",
    ]
    assert [claim.holder for claim in Ledger(journal).claims()] == ["painter"]
    assert "leaks" in cli("log", "--replay", "--all").out
    assert "2027-01-04" in json.dumps(cli.json("drift", "launch.org", "--today", "2027-01-11"))
    cli("undo")
    assert (
        "Choose a host\nCLOSED" in (home / "launch.org").read_text()
        and not (home / "launch.org_archive").exists()
    )
    cli("review", "--accept-all")
    assert "Plan a trip to Oslo" in (home / "trip.org").read_text()
    assert cli.json("prune", "launch.org", *TODAY)["rejected_before"] == 1
    shutil.copyfile(folder / "intent", user_dirs.state_folder() / "intent")
    assert [Path(patch.file).name for patch in journal.stored_intent().patches] == [
        "launch.org_archive",
        "launch.org",
    ]


def test_the_stored_plans_mean_what_they_did(cli, home, stored):
    stored[1].path.unlink()
    notes = [
        note
        for name in ("launch.org", "forgotten.org")
        for note in read_notes((home / name).read_text())
    ]
    assert {note.kind for note in notes if not note.edited} == {"audit", "archived", "summary"}
    assert cli.json("compress", "forgotten.org")["proposals"] == []
    assert "leaks" in cli("why", "work.org", "--task", "Roof").out + cli("audit", "work.org").out
    assert [task["title"] for task in cli.json("next", "trip.org", "--limit", 1)["tasks"]] == [
        "Fix the dates and the budget"
    ]
    assert "Back up the notes" in cli("methods", "imported.org").out
    cli("restore", "launch.org", "--apply")
    titles = [
        [h["title"].split(" [")[0] for h in cli.json("tree", path)["headlines"]]
        for path in ("launch.org", ROOT / "examples/launch.org")
    ]
    assert titles[0] == titles[1]


@pytest.mark.parametrize("statements", range(6))
def test_a_kill_during_the_migration_leaves_the_old_journal_whole(statements):
    path = user_dirs.private_folder(user_dirs.state_folder()) / "journal.sqlite"
    shutil.copyfile(FIXTURES / "format-1" / "journal.sqlite", path)
    killed = subprocess.run([sys.executable, "-c", DIE_IN_MIGRATION, str(statements)], check=False)
    assert killed.returncode == -signal.SIGKILL
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        assert not db.execute("SELECT * FROM sqlite_master WHERE name = 'files'").fetchall()
    journal = Journal(user_dirs.state_folder())
    assert journal.verify() == 8 and journal.query("PRAGMA user_version") == [(FORMAT_VERSION,)]


def test_a_newer_journal_is_refused_and_a_newer_block_is_left_alone(cli, write):
    plan = write(
        text := (
            "* DONE Group\n#+begin_comment orgagent summary v2:a:b\n"
            "Later.\n#+end_comment\n** DONE a\nOutcome: twelve boxes.\n** DONE b\n"
        )
    )
    cli("compress", plan, "--apply")
    assert text.partition("** DONE")[0] in plan.read_text()
    Journal(user_dirs.state_folder()).query(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    assert "upgrade orgagent" in cli("undo", code=2).err


def test_the_manual_names_every_table_and_property(stored):
    folder, journal = stored
    manual = (ROOT / "docs/formats.md").read_text()
    tables = [
        name for (name,) in journal.query("SELECT name FROM sqlite_master WHERE type = 'table'")
    ]
    written = re.findall(
        r"^:(\w+): ", "".join(plan.read_text() for plan in folder.glob("*.org*")), re.MULTILINE
    )
    names = {
        *tables,
        *written,
        *fields.STEP_FIELDS,
        *fields.METHOD_FIELDS,
        *fields.PROBLEM_FIELDS,
    } - {"sqlite_sequence"}
    assert [name for name in names if f"`{name.lower()}`" not in manual.lower()] == []


def test_each_promise_names_a_test_that_exists():
    named = re.findall(
        r"`(\w+)::(\w+)`", (ROOT / "docs/safety.md").read_text().partition("\n## ")[2]
    )
    assert len(named) > 50
    for file, test in named:
        sources = [path.read_text() for path in ROOT.glob(f"tests/*/test_{file}.py")]
        assert any(f"def test_{test}(" in source for source in sources), test
