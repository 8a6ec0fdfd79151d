"""What the daemon writes unasked: only at a real milestone, only there, and only what is new."""

import os
import random
import shutil
from pathlib import Path

import pytest

from orgagent.change.journal import Journal
from orgagent.org.syntax import COOKIE
from orgagent.plan.milestones import is_real_milestone
from orgagent.text.digest import digest
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.workspace import Workspace
from tests.support import CASES, CORPUS, needs_corpus, replace, wait_for

STEPS = "** DONE Pack\nOutcome: twelve boxes.\n** TODO Drive\n"
LATE = "* TODO Pay the bill\nDEADLINE: <2020-01-01 Wed>\n"


def case(write, name):
    return write((CASES / "harm" / name).read_bytes(), name)


def read(path):
    return Workspace(Config()).load(path)


def settled(path):
    """Wait until the daemon has dealt with the file as it is, its own writes included."""
    journal = Journal(user_dirs.state_folder())
    wait_for(
        lambda: (journal.seen_digest(path) or "").endswith(digest(DiskFile(path).read().text)), 60
    )
    journal.close()


def close(path, title):
    replace(path, f"TODO {title}", f"DONE {title}")
    saved = path.read_text()
    settled(path)
    return saved


@pytest.mark.parametrize(
    "title",
    [
        *(
            "2027",
            "2027-01 January",
            "2027-01-04 Monday",
            "2027-01-04 måndag",
            "2027-W01",
            "Week 3",
        ),
        *(
            "Monday, 01/04/27",
            "4 January 2027",
            "<2027-01-04 Mon>",
            "[2027-01-04 Mon 09:30] Call",
            "Today",
        ),
        *(
            "Journal",
            "Work log",
            "Notes on Ada :journal:",
            "Inbox",
            "INBOX [1/2]",
            "Tasks",
            "Errands",
            "Canceled",
        ),
        *(
            "📥 Inbox",
            "Next actions",
            "Someday/Maybe",
            "Things to do this week",
            "Shopping list",
            "@home",
        ),
        *(
            "Projects",
            "Aufgaben",
            "Loose ends :refile:",
            "Dump\n:PROPERTIES:\n:DATE_TREE: t\n:END:",
        ),
    ],
)
def test_a_date_a_journal_or_a_standing_list_is_no_milestone(write, title):
    assert not is_real_milestone(read(write(f"* {title}\n{STEPS}")).nodes[1])


@pytest.mark.parametrize(
    "title",
    [
        *("Move house", "Project", "Release 1.2", "1.2", "Tax return 2026", "Fix the log rotation"),
        *("TODO Shopping", "Inbox :milestone:", "Inbox zero campaign", "Umzug"),
    ],
)
def test_a_piece_of_work_is_a_milestone(write, title):
    assert is_real_milestone(read(write(f"* {title}\n{STEPS}")).nodes[1])


@pytest.mark.parametrize(
    ("name", "above", "wanted"),
    [
        ("journal.org", "", False),
        ("2027-01-04.org", "", False),
        ("20270104.org", "", False),
        ("plan.org", "* 2027-01-04 Monday\n", False),
        ("plan.org", "#+FILETAGS: :diary:\n", False),
        ("plan.org", "* 2027\n", True),
        ("20270104120000-move.org", "", True),
    ],
)
def test_an_entry_of_a_journal_is_no_milestone(write, name, above, wanted):
    file = read(write(f"{above}** Talk with Ada\n*** TODO Send the notes\n", name))
    assert is_real_milestone(file.nodes[-2]) == wanted


def test_closing_a_task_in_a_diary_writes_nothing(cli, watch, write, home):
    diary = case(write, "datetree.org")
    daemon = watch(home)
    assert close(diary, "Text Anna") == diary.read_text()
    assert "reached" not in daemon.output and cli.json("review")["proposals"] == []


def test_a_milestone_leaves_other_entries_cookies_alone(watch, write, home):
    plan = case(write, "cookies.org")
    daemon = watch(home)
    saved = close(plan, "B")
    daemon.expect('milestone "Project" reached')
    assert plan.read_text() == saved


def test_only_the_cookies_that_count_the_task_are_recounted(watch, write, home):
    above = "* Year [5/9]\n** House [0/2]\nAt [15%] off.\n- [ ] keys [3/4]\n"
    plan = write(
        f"{above}*** TODO Move [1/2]\n**** DONE Pack\n**** TODO Drive\n"
        "*** TODO Paint [7/7]\n**** TODO x\n"
    )
    watch(home)
    replace(plan, "TODO Drive", "DONE Drive")
    saved = close(plan, "Move")
    assert plan.read_text() == saved.replace("Move [1/2]", "Move [2/2]").replace(
        "House [0/2]", "House [1/2]"
    )


@pytest.mark.parametrize("command", [("audit",), ("tidy", "--cookies")])
def test_no_recount_touches_prose_maths_source_or_a_url(cli, write, command):
    plan = case(write, "cookies.org")
    before = plan.read_text()
    cli(*command, plan, "--apply")
    assert plan.read_text().endswith(before)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "$x[/]$",
            "$$x\n[/]$$",
            "\\(x[/]\\)",
            "\\[\nx[/]\n\\]",
            "\\sqrt[/]{2}",
            "src_sh[:results raw]{a[/]}",
        ),
        *(
            "call_f(a[/])",
            "<https://x.org/a [/]>",
            "file:a[/].txt",
            "{{{m([/])}}}",
            "@@html:[/]@@",
            "=[/]=",
        ),
    ],
)
def test_a_cookie_inside_other_markup_is_text(cli, write, text):
    plan = write(f"* Sum [/]\nSee {text} here\n- [ ] a\n")
    cli("tidy", "--cookies", plan, "--apply")
    assert plan.read_text() == f"* Sum [0/1]\nSee {text} here\n- [ ] a\n"


def test_a_summary_that_would_repeat_the_titles_is_not_written(watch, write, home):
    plan = write("* Move house\n** DONE Pack\n** TODO Drive\n")
    daemon = watch(home)
    assert close(plan, "Drive") == plan.read_text()
    daemon.expect("reached")


def test_one_save_makes_one_change(cli, watch, write, home):
    inner = STEPS.replace("** ", "*** ")
    plan = write(
        f"* Leave town [/]\n** DONE Resign\nOutcome: no hard feelings.\n** Move house [/]\n{inner}"
    )
    watch(home)
    saved = close(plan, "Drive")
    assert "twelve boxes" in plan.read_text() and "Leave town [1/1]" in plan.read_text()
    assert len(cli.json("log")["entries"]) == 1
    cli("undo")
    assert plan.read_text() == saved


def test_the_audit_goes_to_the_person_and_lapses(cli, watch, write, home):
    plan = write(f"* Move house\n{STEPS}{LATE}")
    daemon = watch(home)
    close(plan, "Drive")
    daemon.expect('"Pay the bill": was due on 2020-01-01')
    assert "orgagent audit" not in plan.read_text() and plan.read_text().endswith(LATE)
    line = plan.read_text().count("\n") - 1
    assert f"plan.org:{line}: Pay the bill: was due on 2020-01-01" in cli("review").out
    replace(plan, "2020-01-01 Wed", "2040-01-01 Sun")
    assert cli.json("review")["audits"] == []


def test_a_tagged_plan_keeps_its_audit_but_no_list_of_what_is_next(watch, write, home):
    plan = write("* Big move :plan:\n" + f"* Move house\n{STEPS}{LATE}".replace("* ", "** "))
    watch(home)
    close(plan, "Drive")
    note = plan.read_text().partition("** Move house")[0]
    assert "orgagent audit" in note and "Overdue" in note and "Next" not in note


def test_an_audit_note_never_waits_for_review(cli, watch, write, home):
    plan = write("* Big move :plan:\n" + f"* Move house\n{STEPS}".replace("* ", "** "))
    cli("audit", plan, "--queue")
    watch(home, "--autonomy", "propose")
    close(plan, "Drive")
    assert {each["action"] for each in cli.json("review")["proposals"]} == {"summarise"}


def test_a_summary_outside_the_milestone_waits_for_review(cli, watch, write, home):
    plan = write(f"* Move house\n{STEPS}** TODO Keys handed over :milestone:\n")
    watch(home)
    assert close(plan, "Keys") == plan.read_text()
    assert [each["title"] for each in cli.json("review")["proposals"]] == ["Move house"]


def closings():
    """Each open task of the corpus, with the outermost milestone that closing it may reach."""
    for source in filter(lambda path: path.suffix == ".org", CORPUS):  # archives are not watched
        for task in read(source).active:
            if task.is_open and task.keyword and "DONE" in task.file.settings.keywords:
                ended = [
                    node
                    for node in task.lineage()
                    if node is task or (not node.status and node.open_below == 1)
                ]
                yield task, next(filter(is_real_milestone, reversed(ended)), None)


@needs_corpus
def test_closing_a_task_of_the_corpus_changes_nothing_outside_its_milestone(
    watch, home, record_property
):
    trials = list(closings())
    if not os.environ.get("ORGAGENT_SOAK"):
        random.Random(1).shuffle(trials)
        trials = [each for each in trials if each[1]][:16] + [
            each for each in trials if not each[1]
        ][:4]
    copies = []
    for number, (task, _) in enumerate(trials):
        (home / str(number)).mkdir()
        copies.append(
            Path(shutil.copyfile(task.file.path, home / str(number) / task.file.path.name))
        )
    watch(home)
    written = 0
    for (task, milestone), copy in zip(trials, copies, strict=True):
        lines = copy.read_bytes().split(b"\n")
        lines[task.line - 1] = lines[task.line - 1].replace(task.keyword.encode(), b"DONE", 1)
        copy.write_bytes(saved := b"\n".join(lines))
        before = Workspace(Config()).parse(
            copy, DiskFile(copy).read()._replace(text=closed_text(task))
        )
        settled(copy)
        written += copy.read_bytes() != saved
        assert milestone or copy.read_bytes() == saved, (copy, task)
        for original, old, new in zip(task.file.nodes, before.nodes, read(copy).nodes, strict=True):
            if (
                milestone
                and original.level
                and original.contains(milestone)
                and original is not milestone
            ):
                assert (
                    COOKIE.sub("", old.text).split() == COOKIE.sub("", new.text).split()
                    and old.body == new.body
                )
            elif not (milestone and milestone.contains(original)):
                assert old.text == new.text, (copy, task)
    assert written
    record_property("closed", f"{len(trials)} tasks, {written} with a write")


def closed_text(task):
    text = task.file.text
    return text[: task.start] + text[task.start :].replace(task.keyword, "DONE", 1)
