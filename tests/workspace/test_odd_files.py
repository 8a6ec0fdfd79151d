"""Odd files, paths and machines give the usual result, or a message that names the cause."""

import json
import os
import subprocess
import unicodedata

import pytest

from tests.change.test_crashes import as_a_user
from tests.support import ORGAGENT, oracle
from tests.support.faults import files_in

CLEAN = """#+TODO: TODO NEXT | DONE
* DONE Café crème [0/2] :work:
CLOSED: [2027-03-28 Sun 04:00]
:PROPERTIES:
:EFFORT: 1:00
:END:
** DONE Größe prüfen
:LOGBOOK:
CLOCK: [2027-03-27 Sat 10:00]--[2027-03-27 Sat 11:30] =>  1:30
:END:
Outcome: drei Meter, très précis.
** DONE Décider
* NEXT Über alles nachdenken
DEADLINE: <2027-03-29 Mon>
"""
# How to save the clean text, in a way that is also true of what orgagent adds.
FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.removesuffix("\n").encode(),
}
SPELLINGS = {
    "lower case": lambda text: (
        text.replace("#+TODO", "#+todo")
        .replace(":PROPERTIES:", ":properties:")
        .replace(":END:", ":end:")
        .replace(":EFFORT:", ":effort:")
        .replace(":LOGBOOK:", ":logbook:")
    ),
    "tabs": lambda text: (
        text.replace(" :work:", "\t\t:work:").replace("\n:", "\n\t:").replace("\nCLO", "\n\tCLO")
    ),
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "mixed line ends": lambda text: text.replace(":\n", ":\r\n"),
    "German day names": lambda text: (
        text.replace(" Sun", " So.").replace(" Sat", " Sa.").replace(" Mon", " Mo.")
    ),
}


def read(cli, path):
    return [{**headline, "file": ""} for headline in cli.json("tree", path)["headlines"]]


@pytest.fixture
def clean(cli, write):
    """What is read from the clean file, and its text once it is summarised."""
    plan = write(CLEAN, "../clean.org")
    headlines = read(cli, plan)
    cli("compress", plan, "--apply")
    assert "Größe prüfen: drei Meter, très précis" in plan.read_text()
    return headlines, plan.read_text()


@pytest.mark.parametrize("form", FORMS)
def test_each_encoding_and_line_end_is_read_written_and_kept(cli, write, clean, form):
    plan = write(FORMS[form](CLEAN))
    assert read(cli, plan) == clean[0]
    cli("compress", plan, "--apply")
    assert plan.read_bytes() == FORMS[form](clean[1])
    cli("undo")
    assert plan.read_bytes() == FORMS[form](CLEAN)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_read_alike(cli, write, clean, spelling):
    plan = write(before := SPELLINGS[spelling](CLEAN).encode())
    assert read(cli, plan) == clean[0]
    cli("compress", plan, "--apply")
    assert "Größe prüfen: drei Meter, très précis" in plan.read_text()
    cli("undo")
    assert plan.read_bytes() == before


NAMES = [
    "my plans/año 2027.org",
    unicodedata.normalize("NFD", "é.org"),
    "PLAN.ORG",
    "a%s'\"$(b)[*].org",
    "-n.org",
]


@pytest.mark.parametrize("name", [*NAMES, "計画" * 40 + ".org"], ids=range(6))
def test_any_name_will_do(cli, write, home, clean, name):
    plan = write(CLEAN, name)
    cli("compress", home, "--apply")
    assert plan.read_text() == clean[1]
    cli("compress", home, "--archive", "--apply")
    cli("restore", home, "--apply")
    assert read(cli, plan)[1]["title"] == "Größe prüfen"


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_file_with_two_names_is_read_once_and_stays_one_file(cli, write, home, clean, link):
    plan = write(CLEAN)
    getattr(home / "also.org", link)(plan)
    (home / "again").symlink_to(home)
    (home / "loop.org").symlink_to("loop.org")
    (home / "dangling.org").symlink_to("nowhere")
    assert read(cli, home) == clean[0]
    cli("compress", home, "--apply")
    assert plan.read_text() == clean[1] and plan.samefile(home / "also.org")


def test_the_mode_and_extended_attributes_stay(cli, write):
    plan = write(CLEAN)
    plan.chmod(0o640)
    try:
        os.setxattr(plan, "user.colour", b"red")
    except (AttributeError, OSError):
        pytest.skip("there are no extended attributes here")
    cli("compress", plan, "--apply")
    assert plan.stat().st_mode & 0o777 == 0o640 and os.getxattr(plan, "user.colour") == b"red"


@pytest.mark.parametrize(
    "environment",
    [
        {"LC_ALL": "C", "TZ": "UTC0"},
        {"LC_ALL": "tr_TR.UTF-8", "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"},
        {"LANG": "de_DE.ISO-8859-1", "TZ": "XXX-14", "PYTHONIOENCODING": "ascii"},
    ],
    ids=["C", "the clocks change", "ASCII terminal"],
)
def test_the_locale_and_time_zone_change_nothing(cli, write, home, clean, environment):
    def run(*arguments):
        command = [ORGAGENT, *arguments, home, "--today", "2027-03-28"]
        return subprocess.run(
            command, env=os.environ | environment, capture_output=True, check=True
        ).stdout.decode()

    plan = write(CLEAN, "año.org")
    assert run("horizons") == cli("horizons", home, "--today", "2027-03-28").out
    run("compress", "--apply")
    assert plan.read_text() == clean[1]


@pytest.mark.parametrize(
    "clock",
    [
        "[2027-03-28 Sun 01:30]--[2027-03-28 Sun 03:30] =>  1:00",
        "[2027-10-31 Sun 01:30]--[2027-10-31 Sun 03:30] =>  3:00",
    ],
)
def test_a_clock_that_runs_while_the_clocks_change_counts_as_in_emacs(write, monkeypatch, clock):
    plan = write(f"* TODO Night shift\nCLOCK: {clock}\n")
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    ours = json.loads(
        subprocess.run([ORGAGENT, "tree", plan, "--json"], capture_output=True, check=True).stdout
    )
    assert (
        ours["headlines"][0]["clocked_minutes"]
        == oracle("headlines", [plan])[0][0]["clocked_minutes"]
        != 120
    )


def test_encrypted_files_are_left_alone(cli, write, home, config):
    secret = write(CLEAN, "secret.org.gpg")
    (home / "link.org").symlink_to(secret)
    plan, before = write(CLEAN), files_in(home)
    config('archive_location = "secret.org.gpg::"')
    assert "this file is encrypted" in cli("tree", secret, code=2).err
    assert {headline["file"] for headline in cli.json("tree", home)["headlines"]} == {str(plan)}
    assert "this file is encrypted" in cli("compress", home, "--archive", "--apply").out
    assert secret.read_bytes() == before[secret.name]


def test_what_cannot_be_read_is_named_and_the_rest_goes_on(write, home):
    write(CLEAN)
    write(bytes(range(256)) * 4, "binary.org")
    write(CLEAN, os.fsdecode(b"caf\xe9.org"))
    write(CLEAN, "closed.org").chmod(0)
    write(CLEAN, "shut/plan.org").parent.chmod(0)
    os.mkfifo(home / "pipe.org")
    done = as_a_user("compress", ".", "pipe.org", "--apply")
    (home / "shut").chmod(0o700)
    assert done.returncode == 0 and "Applied 1 change" in done.stdout
    assert [line.split(": ", 1)[1].partition(";")[0] for line in done.stderr.splitlines()] == [
        "skipped shut: cannot read the folder: Permission denied",
        "skipped binary.org: this is not text in any one encoding",
        "skipped caf\\xe9.org: the path is not UTF-8",
        "skipped closed.org: cannot read the file: Permission denied",
        "skipped pipe.org: this is not an ordinary file",
    ]


@pytest.mark.parametrize("form", ["CRLF", "BOM and CRLF", "no final newline", "Latin-1", "UTF-16"])
def test_the_config_as_people_save_it(cli, write, form):
    write("* ÜBEN Scales\n", "mes plans/a.org")
    write(
        FORMS[form]('\tpaths = ["../../org/mes plans"]\nkeywords\t= "ÜBEN | FERTIG"\n'),
        "../config/orgagent/config.toml",
    )
    if form in ("Latin-1", "UTF-16"):
        assert "config.toml: the config is not UTF-8; save it as UTF-8" in cli("tree", code=2).err
    else:
        assert cli.json("tree")["headlines"][0]["keyword"] == "ÜBEN"


@pytest.mark.parametrize(
    ("text", "meant"),
    [("autonomie = 'safe'", "autonomy"), ("Paths = []", "paths"), ("stale-days = 3", "stale_days")],
)
def test_a_misspelt_config_key_gets_a_suggestion(cli, launch, config, text, meant):
    config(text)
    assert f"did you mean `{meant}`?" in cli("tree", launch, code=2).err
