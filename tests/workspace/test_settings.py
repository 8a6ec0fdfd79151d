"""Whose settings a file is read by, where the state is, and which project a bare command means."""

import json
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

from orgagent.workspace import user_dirs
from orgagent.workspace.emacs_setups import load_setups, read_setup, save_setups
from tests.support import CASES, ORGAGENT

FLAT = (CASES / "harm" / "flat-statistics.org").read_text().replace("[1/5]", "[/]")
OPTION = "(org-hierarchical-todo-statistics . nil)"
DEAD = "* DONE Gone :cancelled:\n** TODO Left\n"


def connect(paths=(), keywords="TODO DONE", init_file=""):
    save_setups(
        [
            read_setup(
                {"paths": list(map(str, paths)), "keywords": [keywords], "init_file": init_file}
            )
        ],
        [],
    )


def titles(cli, *arguments):
    return [task["title"] for task in cli.json("next", *arguments)["tasks"]]


def test_each_emacs_speaks_for_its_own_agenda_files(cli, write):
    mine, other = (
        write("* NEXT a\n* OFFEN x\n", "a.org"),
        write("* OFFEN b\n* NEXT y\n", "other/b.org"),
    )
    connect([mine], "NEXT DONE", "init.el")
    connect([other.parent], "OFFEN FERTIG")
    connect()
    assert sorted(titles(cli)) == ["a", "b"]
    assert titles(cli, write("* NEXT c\n* OFFEN z\n", "in-no-agenda.org")) == ["c"]
    assert titles(cli, mine, "--keywords", "OFFEN | DONE") == ["x"]


def test_an_emacs_that_starts_again_replaces_its_own_settings(write):
    connect([write("", "a.org")], "NEXT DONE", "init.el")
    connect([write("", "b.org")], "OFFEN DONE", "init.el")
    assert [setup.options.keywords for setup in load_setups()] == [("OFFEN DONE",)]


def test_the_config_speaks_for_files_in_no_agenda(cli, write, config):
    config('keywords = "OFFEN | FERTIG"')
    connect()
    assert titles(cli, write("* OFFEN a\n")) == ["a"]


def test_an_agenda_folder_holds_later_files_but_no_subfolder(cli, write, home):
    connect([home])
    write("* TODO a\n")
    write("* TODO b\n", "below/b.org")
    assert titles(cli) == ["a"]


def test_the_settings_that_the_first_release_stored_are_read(cli, write):
    stored = {"paths": [str(write("* OFFEN a\n"))], "keywords": ["OFFEN DONE"], "log_done": ""}
    user_dirs.private_folder(user_dirs.state_folder()).joinpath("emacs.json").write_text(
        json.dumps(stored)
    )
    assert titles(cli) == ["a"]


@pytest.mark.parametrize(
    ("dir_locals", "before", "after", "wanted"),
    [
        (f";; Notes\n((org-mode . ({OPTION})))", "", "", "[1/5]"),
        (f"((nil {OPTION}))", "", "", "[1/5]"),
        (f'(("sub" . ((org-mode . ({OPTION})))))', "", "", "[1/5]"),
        (f'(("other" . ((org-mode . ({OPTION})))))', "", "", "[0/2]"),
        (f"((c-mode . ({OPTION})))", "", "", "[0/2]"),
        (f"((nil . ((subdirs . nil) {OPTION})))", "", "", "[0/2]"),
        ("((nil . (", "", "", "[0/2]"),
        ("", "# -*- org-hierarchical-todo-statistics: nil -*-\n", "", "[1/5]"),
        ("", "", "# Local Variables:\n# org-hierarchical-todo-statistics: nil\n# End:\n", "[1/5]"),
        (f"((nil {OPTION}))", "# -*- org-hierarchical-todo-statistics: t -*-\n", "", "[0/2]"),
        ('((nil (org-provide-todo-statistics . ("NEXT"))))', "", "", "[0/0]"),
    ],
)
def test_local_variables_are_followed(cli, write, dir_locals, before, after, wanted):
    write(dir_locals, ".dir-locals.el")
    plan = write(before + FLAT + after, "sub/plan.org")
    cli("tidy", "--cookies", plan, "--apply")
    assert f"* Project {wanted}" in plan.read_text()


def test_a_local_archive_location_cannot_lead_out_of_the_workspace(cli, write, tmp_path):
    write(f'((nil (org-archive-location . "{tmp_path}/outside.org::")))', ".dir-locals.el")
    cli("tidy", "--archive", "0", write("* DONE a\n"), "--apply", code=None)
    assert not (tmp_path / "outside.org").exists()


def test_the_small_hours_belong_to_the_day_before(cli, write, monkeypatch):
    monkeypatch.setattr(
        "orgagent.agent.session.Session.wall_clock", lambda _: datetime(2027, 1, 5, 2)
    )
    plan = write("* TODO Tomorrow\nSCHEDULED: <2027-01-05 Tue>\n")
    assert titles(cli, plan) == ["Tomorrow"]
    write("((nil (org-extend-today-until . 4)))", ".dir-locals.el")
    assert titles(cli, plan) == []


@pytest.mark.parametrize("key", ["paths = [{}]", "skills_folder = {}", "methods_folder = {}"])
@pytest.mark.parametrize("command", ["next", "skills", "methods", "doctor"])
def test_a_home_of_no_user_is_an_ordinary_name(cli, config, key, command):
    config(key.format('"~org"'))
    assert cli(command, code=None).code in (0, 2)


@pytest.mark.parametrize("first", ["shell", "client"])
def test_a_process_without_the_xdg_variables_finds_the_same_state(write, tmp_path, config, first):
    config(f'paths = ["{write("* TODO One" + chr(10) + "* TODO Two" + chr(10))}"]')
    client = {"HOME": str(Path.home())}
    shell = client | {
        f"XDG_{name}_HOME": str(tmp_path / name.lower()) for name in ("STATE", "CONFIG")
    }

    def claim(environment, holder, *paths):
        command = [ORGAGENT, "claim", "--agent", holder, "--json", *paths]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=True
        ).stdout

    environments = (shell, client) if first == "shell" else (client, shell)
    assert "One" in claim(environments[0], "a", "plan.org")
    assert "Task\\n[open] Two" in claim(environments[1], "b")


@pytest.mark.parametrize("had_a_daemon", [False, True])
def test_of_two_journals_only_a_stray_one_is_set_aside(tmp_path, had_a_daemon):
    default, chosen = Path.home() / ".local/state/orgagent", tmp_path / "state/orgagent"
    for folder in (default, chosen):
        folder.mkdir(parents=True)
        (folder / "journal.sqlite").write_text(folder.parent.parent.name)
    if had_a_daemon:
        (default / "daemon.lock").touch()
    assert user_dirs.state_folder() == chosen
    assert default.is_symlink() != had_a_daemon
    kept = {path.read_text() for path in default.parent.glob("*/journal.sqlite")}
    assert ".local" in kept


def test_a_trial_state_folder_is_not_linked_to_a_real_home(monkeypatch, tmp_path):
    monkeypatch.setattr(user_dirs, "_is_temporary", lambda path: path != Path.home())
    (Path.home() / ".local/state/orgagent").mkdir(parents=True)
    assert (
        user_dirs.state_folder() == tmp_path / "state/orgagent"
        and not user_dirs.state_folder().exists()
    )


def test_a_bare_undo_keeps_to_the_current_project(cli, write, home, monkeypatch):
    first, second = write(DEAD, "first/plan.org"), write(DEAD, "second/plan.org")
    (home / "first/src").mkdir()
    monkeypatch.chdir(home / "first/src")
    cli("prune", first, "--apply")
    assert "orgagent undo --change 2" in cli("prune", second, "--apply").out
    cli("undo")
    assert (first.read_text(), second.read_text() == DEAD) == (DEAD, False)
    assert "--change 2" in cli("undo", code=2).err
    cli("undo", "--change", 2)
    cli("redo")
    assert (first.read_text() == DEAD, second.read_text()) == (False, DEAD)


def test_outside_any_project_undo_takes_the_latest(cli, write, tmp_path, monkeypatch):
    plan = write(DEAD)
    cli("prune", plan, "--apply")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    cli("undo")
    assert plan.read_text() == DEAD


@pytest.mark.parametrize("flag", ["--accept-all", "--reject-all"])
def test_deciding_all_keeps_to_the_current_project(cli, write, home, monkeypatch, flag):
    write(DEAD, "first/plan.org")
    second = write(DEAD, "second/plan.org")
    cli("prune", home, "--queue")
    monkeypatch.chdir(home / "first")
    assert "left 1 proposal outside" in cli("review", flag).err
    assert [each["file"] for each in cli.json("review")["proposals"]] == [str(second)]
    assert second.read_text() == DEAD


def test_a_move_mends_links_in_known_files_that_were_not_named(cli, write, config, home):
    plan = write("* DONE Order paint\n* TODO Paint\n")
    notes = write("See [[file:plan.org::*Order paint][the order]].\n", "notes.org")
    config(f'paths = ["{home}"]')
    cli("tidy", plan, "--archive", "0", "--apply")
    assert notes.read_text() == "See [[file:plan.org_archive::*Order paint][the order]].\n"
    cli("undo")
    assert "file:plan.org::" in notes.read_text()
