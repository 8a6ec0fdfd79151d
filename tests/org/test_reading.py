"""What org-element sees, we see."""

import pytest

from tests.support import CASES, CORPUS, EXAMPLE, needs_corpus, oracle

ODD = """\
#+todo: TODO(t) WIP(w!) | DONE(d@/!)
#+begin_example
#+TODO: NOT HERE
#+end_example
* TODO
* TODO\ttabbed
*  \tWIP  [#A]  COMMENT spaced   :a:b::c:
* DONE [#10] two digits
* NOT a keyword
*not a headline
*\x20
* :only:tags:
* glued:tag:
* Größe :größe:été@#%:
* TODO dated
  DEADLINE: <2027-01-04 lun. 9:05 +1w> SCHEDULED: <2027-01-03 So 10:00-11:00>  \
CLOSED: [2027-01-02 土]
  :properties:
  :id: lower
  :effort: 1d 2h
  :end:
  CLOCK: [2027-01-04 mar 23:30]--[2027-01-05 mié 00:40] =>  1:10
#+begin_src org
CLOCK: [2027-01-04 Mon 09:00]--[2027-01-04 Mon 10:00] =>  1:00
#+end_src
* TODO late drawer

:PROPERTIES:
:ID: ignored
:END:
* TODO sized
:PROPERTIES:
:Effort: M
:END:"""


def assert_agrees(cli, files):
    compared = 0
    for file, expected in zip(files, oracle("headlines", files), strict=True):
        ours = cli.json("tree", file, "--keywords", "TODO | DONE")["headlines"]
        assert [{key: headline[key] for key in expected[0]} for headline in ours] == expected, (
            file.name
        )
        compared += len(expected)
    return compared


def test_cases_read_as_in_emacs(cli, write):
    assert assert_agrees(cli, [*sorted(CASES.glob("*.org")), EXAMPLE, write(ODD)]) > 50


@needs_corpus
def test_the_corpus_reads_as_in_emacs(cli):
    assert assert_agrees(cli, CORPUS) > 3000


PLAN = (
    "* TODO Réserver l'hôtel :voyage:\nDEADLINE: <2027-02-01 lun.>\n"
    ":PROPERTIES:\n:ID: a\n:END:\n** DONE Café\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        PLAN.replace("\n", "\r\n").encode(),
        PLAN.replace("\n", "\r").encode(),
        PLAN.replace("\n", "\r\n", 3).encode(),
        PLAN.encode("utf-8-sig"),
        PLAN.encode("latin-1"),
        PLAN.encode("utf-16"),
        PLAN.rstrip().encode(),
        PLAN.replace("\n:", "\n\t:")
        .replace("PROPERTIES", "properties")
        .replace(":ID", ":Id")
        .encode(),
    ],
    ids=["crlf", "cr", "mixed", "bom", "latin-1", "utf-16", "unended", "indented"],
)
def test_a_file_reads_the_same_however_it_was_saved(cli, write, saved):
    clean = cli.json("tree", write(PLAN))
    assert clean["headlines"][0]["title"] == "Réserver l'hôtel"
    assert cli.json("tree", write(saved)) == clean


def statuses(cli, path):
    return [headline["status"] for headline in cli.json("tree", path)["headlines"]]


def test_status_comes_from_the_keywords_name_or_a_tag(cli, write, config):
    config('statuses = { MEH = "cancelled" }')
    plan = write("""
        #+TODO: TODO DOING WISH | COMPLETED WONT-DO POSTPONED FROB MEH
        * TODO a
        * DOING b
        * WISH c
        * COMPLETED d
        * WONT-DO e
        * POSTPONED f
        * FROB g
        * MEH h
        * TODO i :blocked:
        * COMPLETED j :cancelled:
        * LOUD k
    """)
    expected = [
        "open",
        "active",
        "someday",
        "done",
        "cancelled",
        "someday",
        "closed",
        "cancelled",
        "waiting",
        "cancelled",
        None,
    ]
    assert statuses(cli, plan) == expected


def test_keywords_come_from_a_setup_file(cli, write):
    write("#+SETUPFILE: plan.org\n#+SEQ_TODO: OPEN | FIXED\n", "setup.txt")
    assert statuses(cli, write('#+setupfile: "setup.txt"\n* FIXED a\n* TODO b\n')) == ["done", None]


def test_a_backlog_with_no_keywords_gets_advice_and_then_tasks(cli, write, config):
    plan = write("* Backlog\n** Search\n** Export\n")
    assert "task_match" in cli("next", plan).err
    config('task_match = "LEVEL=2"')
    assert [task["title"] for task in cli.json("next", plan)["tasks"]] == ["Search", "Export"]


def test_a_bad_value_is_a_finding(cli, write):
    plan = write(
        "* TODO a\nDEADLINE: <2027-13-45 Mon>\n:PROPERTIES:\n:Effort: soon\n:END:\n* TODO b\n"
    )
    assert len(cli.json("next", plan)["tasks"]) == 2
    assert [finding["rule"] for finding in cli.json("audit", plan)["findings"]] == [
        "bad-value",
        "bad-value",
    ]


def test_a_folder_holds_org_files_and_not_locks_backups_or_hidden_ones(cli, write, home):
    for name in (
        "a.org",
        "sub/B.ORG",
        "a.org~",
        "#a.org#",
        ".git/c.org",
        "a.org_archive",
        "d.org.gpg",
    ):
        write("* TODO x\n", name)
    (home / ".#a.org").symlink_to("someone@host.1")
    (home / "sub" / "loop").symlink_to(home)
    assert cli("next", ".").out == "a.org:1: TODO x\nsub/B.ORG:1: TODO x\n"


def test_titles_cannot_drive_the_terminal(cli, write):
    assert "\x1b" not in cli("tree", write("* TODO a \x1b[2J b\n")).out
