"""Closing a task runs its TRIGGER as its package would, or is refused.

The comparison with org-edna and org-depend runs where ORGAGENT_TEST_LISP names a folder with both.
"""

import os
from pathlib import Path

import pytest

from orgagent.api import SetState
from orgagent.errors import Refused
from orgagent.org.settings import Defaults
from tests.change.test_states import NOW, by_emacs, done, edited

PLAN = """\
#+TODO: TODO NEXT WAIT | DONE CNCL
#+PROPERTY: Effort_ALL 0:10 0:30 1:00
#+PROPERTY: SIZE_ALL S M L
* TODO Top
** DONE First
** TODO Job
SCHEDULED: <2027-01-02 Sat 09:00>
:PROPERTIES:
:COLOUR:   red
:TRIGGER:  {}
:END:
** TODO [#B] Second
SCHEDULED: <2027-01-29 Fri>
:PROPERTIES:
:ID:       second
:COUNT:    1
:SIZE:     L
:Effort:   0:10
:END:
** TODO [#A] Third
DEADLINE: <2027-01-31 Sun 08:00 +1w>
"""
# A trigger, and some text that it leaves.
EDNA = {
    "next-sibling todo!(NEXT)": "** NEXT [#B] Second",
    'next-sibling todo!("")': "** [#B] Second",
    'next-sibling todo!(NEXT) chain!("TRIGGER")': ":Effort:   0:10\n:TRIGGER:  next-sibling",
    'ids("second") chain!("COLOUR")': ":Effort:   0:10\n:COLOUR:   red",
    "if siblings then parent todo!(DONE) else parent todo!(WAIT) endif": "* WAIT Top",
    "next-sibling todo!(DONE) siblings(todo-only) todo!(WAIT)": "** DONE [#B] Second",
    'next-sibling tag!("a:b")': ":a:b:",
    'next-sibling set-property!("COUNT" inc)': ":COUNT:    2",
    'next-sibling set-property!("COUNT" "inc")': ":COUNT:    inc",
    'next-sibling set-property!("SIZE" next)': ":SIZE:     S",
    'next-sibling delete-property!("COUNT")': ":ID:       second\n:SIZE:",
    'parent set-priority!("C")': "* TODO [#C] Top",
    "next-sibling set-priority!(up)": "[#A] Second",
    "rest-of-siblings set-priority!(up)": "** TODO Third",
    'next-sibling set-effort!("2:00")': ":Effort:   2:00",
    "next-sibling set-effort!(3)": ":Effort:   1:00",
    "next-sibling set-effort!(increment)": ":Effort:   0:30",
    "next-sibling scheduled!(rm)": "Second\n:PROPERTIES:",
    "next-sibling scheduled!(cp)": "Second\nSCHEDULED: <2027-01-02 Sat 09:00>",
    'next-sibling scheduled!("+1d")': "<2027-01-30 Sat>",
    'next-sibling scheduled!("+1wkdy")': "<2027-02-01 Mon>",
    'next-sibling scheduled!("-2mon")': "<2027-01-18 Mon>",
    'next-sibling scheduled!("+1m -wkdy")': "<2027-03-01 Mon>",
    'next-sibling scheduled!("+1d -wkdy")': "<2027-01-29 Fri>",
    'next-sibling scheduled!("float 2 Tue")': "<2027-02-09 Tue>",
    'next-sibling scheduled!("float --1 5 Mar")': "<2026-03-27 Fri>",
    'next-sibling scheduled!("float ++1 Mon Jan 10")': "<2028-01-10 Mon>",
    'next-sibling scheduled!("2027-05-01 14:00")': "<2027-05-01 Sat 14:00>",
    'next-sibling deadline!("++2h")': "DEADLINE: <2027-01-04 Mon 12:42> SCHEDULED:",
    'rest-of-siblings deadline!("++3d")': "Third\nDEADLINE: <2027-01-07 Thu 10:42 +1w>",
    "rest-of-siblings todo!(DONE)": "** TODO [#A] Third\nDEADLINE: <2027-02-07 Sun 08:00 +1w>",
}
DEPEND = {
    "second(WAIT)": "** WAIT [#B] Second",
    "chain-siblings(NEXT)": ":Effort:   0:10\n:TRIGGER:  chain-siblings(NEXT)",
    "chain-siblings-scheduled": "Second\nSCHEDULED: <2027-01-02 Sat>",
    "chain-find-next(NEXT)": "** NEXT [#A] Third",
    "chain-find-next(NEXT,from-top,todo-only)": "** NEXT [#B] Second",
    "when it rains": "** DONE Job",
}
GTD_FINDER = {"org-gtd-next-project-action org-gtd-update-project-task!": "** NEXT [#B] Second"}
DEFAULTS = Defaults(log_done="", log_drawer="")


@pytest.mark.parametrize(("trigger", "left"), (EDNA | DEPEND | GTD_FINDER).items())
def test_a_trigger_is_run(trigger, left):
    assert left in edited(PLAN.format(trigger), done)


@pytest.mark.parametrize(("package", "triggers"), [("org-edna", EDNA), ("org-depend", DEPEND)])
def test_triggers_equal_their_packages(package, triggers, tmp_path):
    if not (folder := os.environ.get("ORGAGENT_TEST_LISP")):
        pytest.skip("ORGAGENT_TEST_LISP names no folder with org-edna.el and org-depend.el")
    prepare = "(org-edna-mode)" if package == "org-edna" else "(require 'cl)"
    find_here = (
        "((symbol-function 'org-id-find) (lambda (id _) (copy-marker (org-find-entry-with-id id))))"
    )
    edit = f'(cl-letf ({find_here}) {prepare} (org-todo "DONE"))'
    texts = [PLAN.format(trigger) for trigger in triggers]
    cases = [{"text": text, "now": f"{NOW:%F %R}", "options": "()", "edit": edit} for text in texts]
    theirs = by_emacs(cases, tmp_path, Path(folder) / f"{package}.el")
    ours = [edited(text, done, NOW, DEFAULTS) for text in texts]
    for trigger, mine, expected in zip(triggers, ours, theirs, strict=True):
        assert mine.split() == expected.split(), trigger


@pytest.mark.parametrize(
    "trigger",
    [
        'next-sibling set-property!("ACTION" "deploy")',
        'next-sibling set-property!("header-args" ":eval yes")',
        'next-sibling set-property!("TRIGGER" "self archive!")',
        'next-sibling set-property!("NOTE" "[[elisp:kill-emacs][x]]")',
        'next-sibling set-property!("NOTE" "(kill-emacs)")',
        'next-sibling set-property!("NOTE" "a\\n:ACTION: deploy")',
        'next-sibling set-property!("AGENT+" "on")',
        'next-sibling delete-property!("VERIFY")',
        'next-sibling delete-property!("agent")',
        "next-sibling archive!",
        "next-sibling my-own-action!",
        "next-sibling todo!(UNKNOWN)",
        'next-sibling scheduled!("+999999y")',
        'parent scheduled!("+1d")',
        "ids(missing) todo!(NEXT)",
        "missing(NEXT)",
        "self todo!(TODO) todo!(DONE)",
    ],
)
def test_what_we_cannot_or_may_not_run_is_refused(trigger):
    with pytest.raises(Refused, match='the TRIGGER of "Job" cannot be run'):
        edited(PLAN.format(trigger), done)


def two_tasks(trigger, tags="", second=""):
    return (
        f"* TODO Job {tags}\n:PROPERTIES:\n:KEY: secret\n"
        f":TRIGGER: {trigger}\n:END:\n* TODO Other {second}\n"
    )


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (two_tasks('next-sibling tag!("x")', second=":private:"), "keeps text private"),
        (two_tasks('next-sibling chain!("KEY")', tags=":private:"), "copy private text"),
        (
            two_tasks("next-sibling todo!(DONE)", second="\n:PROPERTIES:\n:VERIFY: t\n:END:"),
            "VERIFY",
        ),
        (
            two_tasks("next-sibling todo!(DONE)", second="\n:PROPERTIES:\n:AGENT: off\n:END:"),
            "closed to",
        ),
    ],
)
def test_a_trigger_gets_round_no_guard(text, why):
    with pytest.raises(Refused, match=why):
        edited(text, done)


def test_a_model_finishes_nothing_through_a_trigger():
    with pytest.raises(Refused, match="by a model"):
        edited(
            two_tasks("next-sibling todo!(DONE)"),
            lambda job: SetState(job, "cancelled"),
            actor="model",
        )


def test_a_trigger_does_not_close_a_blocked_task():
    text = two_tasks(
        "next-sibling todo!(DONE)",
        second="\n:PROPERTIES:\n:BLOCKER: children\n:END:\n** TODO Part",
    )
    assert "* TODO Other" in edited(text, done)


def gtd_step(keyword, name, needs="", blocks=""):
    return (
        f"** {keyword} {name}\n:PROPERTIES:\n:ID: {name}\n"
        ":ORG_GTD: Actions\n:ORG_GTD_PROJECT_IDS: move\n"
        f":ORG_GTD_DEPENDS_ON: {needs}\n:ORG_GTD_BLOCKS: {blocks}\n"
        ":TRIGGER: self org-gtd-update-project-after-task-done!\n:END:\n"
    )


GTD_PROJECT = (
    "#+TODO: TODO NEXT WAIT | DONE CNCL\n* Move\n"
    ":PROPERTIES:\n:ID: move\n:ORG_GTD_FIRST_TASKS: Job\n:END:\n"
    + gtd_step("NEXT", "Job", blocks="Pack Van")
    + gtd_step("TODO", "Pack", needs="Job", blocks="Drive")
    + gtd_step("WAIT", "Van", needs="Job", blocks="Drive")
    + gtd_step("NEXT", "Drive", needs="Pack Van")
)


@pytest.mark.parametrize("status", ["done", "cancelled"])
def test_an_org_gtd_project_gets_its_next_actions(status):
    lines = edited(GTD_PROJECT, lambda job: SetState(job, status)).split("\n")
    assert [line for line in lines if line.startswith("** ")][1:] == [
        "** NEXT Pack",
        "** WAIT Van",
        "** TODO Drive",
    ]


def test_a_trigger_reaches_another_file_and_is_undone_with_its_task(cli, write, home):
    first = write(before := "* TODO Job\n:PROPERTIES:\n:TRIGGER: ids(far) todo!(DONE)\n:END:\n")
    second = write("* TODO Far\n:PROPERTIES:\n:ID: far\n:END:\n", "other.org")
    cli("report", home, "--task", "Job", "--done", "--apply")
    assert second.read_text().startswith("* DONE Far")
    cli("undo", home)
    assert first.read_text() == before and second.read_text().startswith("* TODO Far")
