"""What a move, a restore, a rename or an undo must keep. Real Emacs judges where it can."""

import json
from datetime import datetime

import pytest

from orgagent.api import Move, propose, ref
from orgagent.change.gate import check
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace
from tests.faults import files_in
from tests.support import CASES, replace

INLINE = "*" * 15


def case(write, name):
    return write((CASES / name).read_bytes())


def edit(cli, *paths, code=0, **operation):
    return cli("edit", *paths, "--apply", "--operations", json.dumps([operation]), code=code)


def test_numbered_episodes_are_not_merged(cli, write):
    assert not cli.json("tidy", case(write, "harm/episodes.org"), "--merge")["proposals"]


@pytest.mark.parametrize("command", ["tidy --archive 30d", "tidy --sort status", "tidy --repair", "compress --archive"])
def test_inline_tasks_stay_in_their_paragraphs(cli, write, home, command):
    plan = case(write, "meaning/inline-tasks.org")
    before = files_in(home)
    cli(*command.split(), plan, "--apply")
    assert files_in(home) == before


def test_inline_tasks_move_with_their_entry_and_keep_their_stars(cli, write, home):
    body = f"One.\n{INLINE} DONE Short\nTwo.\n{INLINE} DONE Long\nInside.\n{INLINE} END\nThree.\n"
    plan = write(f"* Book\n** DONE Chapter\n{body}** DONE Open\n{INLINE} TODO Left\n[[*Long]]\n")
    assert "it holds an open inline task" in cli("tidy", plan, "--archive", "0", "--apply").out
    assert (home / "plan.org_archive").read_text().endswith(body)
    assert "[[file:plan.org_archive::*Long]]" in plan.read_text()


@pytest.mark.parametrize("typed", ["A note.\n", "*** TODO A subtask\n"])
@pytest.mark.parametrize("target", ["other.org::There", "plan.org::There"])
def test_undo_refuses_to_strand_what_was_typed_under_a_moved_task(cli, write, home, typed, target):
    plan = write("* Here\n** TODO Call :x:\n* There\n** TODO Stay\n")
    write("* There\n** TODO Stay\n", "other.org")
    before = files_in(home)
    cli("tidy", plan, "--match", "x", "--refile", target, "--apply")
    moved_to = home / target.partition("::")[0]
    moved_to.write_text(moved_to.read_text() + typed)
    edited = files_in(home)
    assert 'typed under "Call" since' in cli("undo", code=2).err
    assert files_in(home) == edited
    replace(moved_to, typed, "")
    cli("undo")
    assert files_in(home) == before


def test_undo_leaves_a_new_subtask_with_the_neighbour(cli, write):
    plan = write("* TODO First\n* DONE Second\n* TODO Third\n")
    cli("tidy", plan, "--archive", "0", "--apply")
    replace(plan, "First\n", "First\nA note.\n** TODO New\n")
    cli("undo")
    assert plan.read_text() == "* TODO First\nA note.\n** TODO New\n* DONE Second\n* TODO Third\n"


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("command", ["compress --archive", "tidy --archive 0"])
def test_restore_keeps_to_the_files_own_tasks(cli, write, home, config, shared, command):
    if shared:
        config(f'archive_location = "{home}/all.org_archive::"')
    texts = {name: f"* TODO Week\n** DONE Of {name}\n** TODO Open\n" for name in "ab"}
    plans = {name: write(text, f"{name}/todo.org") for name, text in texts.items()}
    for plan in plans.values():
        cli(*command.split(), plan, "--apply")
    cli("restore", plans["b"], "--task", "Week", "--apply")
    assert "Of b" in plans["b"].read_text() and "DONE Of a" not in plans["b"].read_text()
    cli("restore", home, "--task", f"{plans['a']}:1", "--apply")
    assert "** DONE Of a" in plans["a"].read_text()


def test_restore_works_in_a_folder_that_was_moved(cli, write, home):
    text = "* TODO Week\n** DONE One\n** TODO Open\n"
    cli("compress", write(text, "old/todo.org"), "--archive", "--apply")
    (home / "old").rename(home / "new")
    cli("restore", home, "--apply")
    assert (home / "new/todo.org").read_text() == text


def test_restore_tells_headings_of_one_title_apart(cli, write):
    text = "* TODO Week\n** DONE One\n** TODO a\n* TODO Week\n** DONE Two\n** TODO b\n"
    plan = write(text)
    for line in (4, 1):
        cli("compress", plan, "--archive", "--task", f"{plan}:{line}", "--apply")
    cli("restore", plan, "--apply")
    assert plan.read_text() == text
    cli("tidy", plan, "--archive", "0", "--apply")
    assert "the same path" in cli("restore", plan, "--task", f"{plan}:1", "--apply").out
    assert "DONE" not in plan.read_text()


def test_restore_skips_the_levels_that_were_skipped(cli, write):
    text = "* TODO House\n**** DONE Gutters\n*** DONE Drains\n** TODO Roof\n"
    plan = write(text)
    cli("compress", plan, "--archive", "--apply")
    assert "DONE" not in plan.read_text()
    cli("restore", plan, "--apply")
    assert plan.read_text() == text


def test_links_in_files_that_were_not_named_are_mended(write):
    plan, target = write("* TODO Call\n"), write("* Later\n", "later.org")
    notes = write("* Notes\n[[file:../plan.org::*Call][the call]]\n", "sub/notes.org")
    workspace = Workspace(Config())
    forest = workspace.snapshot([plan, target]).forest
    task = forest.files[plan].nodes[1]
    move = propose("refile", task, "", [Move(ref(task), ref(forest.files[target].root))])
    revisions = check(forest, [move], datetime.now(), True, others=lambda: [workspace.load(notes)])
    texts = {revision.after.path: revision.after.text for revision in revisions}
    assert texts[notes] == "* Notes\n[[file:../later.org::*Call][the call]]\n"
