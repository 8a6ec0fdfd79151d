"""Edits are splices, and do what Org's own commands would."""

import re
from datetime import datetime

import pytest

from orgagent.api import AddNote, SetState, SetSummary, ref
from tests.support import CASES, oracle
from tests.support.operating import apply, task

NOW = datetime(2027, 1, 2, 10, 42)
STAMP = re.compile(r"\[\d{4}-\d\d-\d\d \w+ \d\d:\d\d\]")


@pytest.mark.parametrize(
    "text",
    [
        "* TODO Parent [0/2]\n** TODO Job\nbody\n** TODO Other\n",
        "#+STARTUP: logdone\n* TODO Job\nSCHEDULED: <2027-01-05 Tue>\n"
        ":PROPERTIES:\n:ID: a\n:END:\nbody\n",
        "#+STARTUP: lognotedone\n* TODO Job\n",
        "#+TODO: TODO | DONE(d!)\n* TODO Job\n:PROPERTIES:\n:ID: a\n:END:\n",
        "#+TODO: TODO(t/!) | DONE\n#+STARTUP: logdrawer\n* TODO Job\nbody\n",
        "#+TODO: TODO | DONE(d@)\n#+STARTUP: logdrawer logdone\n"
        "* TODO Job\n:LOGBOOK:\n- older\n:END:\n",
        "#+STARTUP: logdone\n* Top\n"
        ":PROPERTIES:\n:LOGGING: DONE(!)\n:LOG_INTO_DRAWER: NOTES\n:END:\n** TODO Job\n",
        "* Top [0%]\n:PROPERTIES:\n:COOKIE_DATA: todo recursive\n:END:\n"
        "** TODO Mid [0/2]\n*** TODO Job\n*** TODO x\n",
        "#+TODO: STARTED | DONE\n* STARTED Job" + " " * 58 + ":work:\n",
    ],
)
def test_closing_a_task_equals_org_todo(write, text):
    plan = write(text)
    (expected,) = oracle("set-state", [plan], "Job", "DONE")
    apply(plan, lambda forest: [SetState(ref(task(forest, "Job")), "done")])
    assert (
        STAMP.sub("[now]", plan.read_text())
        == STAMP.sub("[now]", expected).removesuffix("\n") + "\n"
    )


def test_an_edit_leaves_every_other_byte(write):
    before = (CASES / "whitespace.org").read_bytes()
    for title in ("Alpha", "Beta", "Gamma"):
        plan = write(before)
        apply(plan, lambda forest, title=title: [SetState(ref(task(forest, title)), "done")])
        assert plan.read_bytes() == before.replace(
            f"TODO {title}".encode(), f"DONE {title}".encode()
        )


def test_a_note_keeps_the_running_clock_and_earlier_notes(write):
    before = (CASES / "logbook-note.org").read_text()
    plan = write(before)
    apply(plan, lambda forest: [AddNote(ref(task(forest, "Sand")), "more paper")], now=NOW)
    note = "- Note taken on [2027-01-02 Sat 10:42] \\\\\n  orgagent: more paper\n"
    assert plan.read_text() == before.replace(":LOGBOOK:\n", ":LOGBOOK:\n" + note)


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("latin-1", "\n"), ("utf-16", "\r\n")],
)
def test_new_lines_take_the_files_format_and_indentation(write, encoding, newline):
    text = "* TODO Café\n  :PROPERTIES:\n  :ID: a\n  :END:\n"
    plan = write(text.replace("\n", newline).encode(encoding))
    apply(plan, lambda forest: [AddNote(ref(task(forest, "Caf")), "été")], now=NOW)
    added = (
        "  :LOGBOOK:\n  - Note taken on [2027-01-02 Sat 10:42] \\\\\n    orgagent: été\n  :END:\n"
    )
    assert plan.read_bytes() == (text + added).replace("\n", newline).encode(encoding)


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("* TODO Job\n  SCHEDULED: <2027-01-05 Tue>\n- item\n", ""),
        ("* TODO Job\nText[fn:1][fn:2].\n", "\n[fn:1] One.\n\n[fn:2] Two.\n"),
        ("* TODO Job\n[fn:1] One.\n\n\nText[fn:1].\n", ""),
    ],
)
def test_our_block_joins_no_list_and_no_footnote(write, above, below):
    plan = write(above + below)
    apply(plan, lambda forest: [SetSummary(ref(task(forest, "Job")), "summary", "a", ("Words.",))])
    assert plan.read_text().startswith(above + "#+begin_comment")
    assert plan.read_text().endswith("#+end_comment\n" + below)


def test_an_ascii_file_becomes_utf_8(write):
    plan = write("* TODO a\nescape \x1b[0m\n")
    apply(plan, lambda forest: [AddNote(ref(task(forest, "a")), "é")])
    assert "é".encode() in plan.read_bytes()


def test_only_keywords_that_emacs_knows_are_written(write):
    plan = write("* CANCELLED a\n* TODO b :x:\n")
    apply(plan, lambda forest: [SetState(ref(task(forest, "b")), "cancelled")])
    assert plan.read_text() == "* CANCELLED a\n* DONE b :x:cancelled:\n"
    plan = write("#+TODO: TODO | DONE WONT-DO\n* TODO b\n")
    apply(plan, lambda forest: [SetState(ref(task(forest, "b")), "cancelled")])
    assert plan.read_text().endswith("* WONT-DO b\n")


def test_mode_and_symlink_survive(write, home):
    real = write("* TODO a\n", "elsewhere/real.org")
    real.chmod(0o640)
    (home / "link.org").symlink_to(real)
    apply(home / "link.org", lambda forest: [SetState(ref(task(forest, "a")), "done")])
    assert (home / "link.org").is_symlink() and real.read_text() == "* DONE a\n"
    assert real.stat().st_mode & 0o777 == 0o640
    assert [path.name for path in real.parent.iterdir()] == ["real.org"]


def test_a_repeating_task_that_is_done_has_no_longer_failed(cli, write):
    plan = write("* TODO Back up :failed:home:\nSCHEDULED: <2027-01-01 Fri +1d>\n")
    cli("report", plan, "--task", "Back up", "--done", "--apply")
    assert plan.read_text().startswith("* TODO Back up :home:\nSCHEDULED: <2027-01-02 Sat +1d>\n")


def test_a_report_says_when_the_task_still_waits(cli, write):
    plan = write("* TODO Job\n** TODO Part\n")
    warnings = " ".join(cli.json("report", plan, "--task", "Job", "--done")["warnings"])
    assert "still waits" in warnings
    assert cli.json("report", plan, "--task", "Part", "--done")["warnings"] == []


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("nxt", "did you mean `next`?"),
        ("why plan.org --task Pak-the-van", 'did you mean "Pack-the-van"?'),
        ("reorganize plan.org --by stauts", "did you mean `status`?"),
        ("review --accept 1,2", "repeat the flag"),
    ],
)
def test_a_slip_gets_a_suggestion(cli, write, words, hint):
    write("* TODO Pack-the-van\n* TODO Drive\n")
    assert hint in cli(*words.split(), code=None).err


def test_queue_announces_only_what_review_will_show(cli, write):
    plan = write("* TODO Shed\n** DONE Floor\n** TODO Roof\n")
    assert [each["action"] for each in cli.json("audit", plan)["proposals"]] == ["record"]
    assert cli.json("audit", plan, "--queue")["proposals"] == []
    assert cli.json("review")["proposals"] == []


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["tree", "--task", "link.org:2"], "Roof"),
        (["forecast", "--without", "link.org:2"], "1 open task"),
        (["tidy", "--task", "link.org:2", "--refile", "link.org:3"], "refile"),
        (
            ["edit", "--operations", '{"op": "add-note", "task": "link.org:2", "text": "Hi"}'],
            '"Roof"',
        ),
    ],
)
def test_every_way_to_name_a_task_follows_a_link(
    cli, write, home, monkeypatch, arguments, expected
):
    effort = ":PROPERTIES:\n:Effort: 1:00\n:END:\n"
    plan = write(f"* Shed\n** TODO Roof\n* TODO Taxes\n{effort}")
    (home / "link.org").symlink_to(plan)
    monkeypatch.chdir(home)
    assert expected in cli(*arguments, plan).out
