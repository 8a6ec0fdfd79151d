"""What the commits tell of a task, and what must not pass for a closing."""

from datetime import date

import pytest

from orgagent.git.history import GitHistory
from orgagent.plan.git_dates import NO_DATES, GitDates
from tests.support.repository import Repo

JAN, FEB, MAR, APR = (date(2026, month, 1) for month in (1, 2, 3, 4))
KEPT = "* TODO Keep the bees\n* TODO Mow the lawn\n"
ANIMALS = "ant bat cow dog eel fox gnu hen ibis jay koi lynx mole newt owl pig".split()  # noqa: SIM905


def tasks(keyword, names=ANIMALS, stars="*"):
    return "".join(f"{stars} {keyword} {name}\n" for name in names)


def test_a_task_from_its_arrival_to_its_closing(repo):
    repo.commit(JAN, KEPT)
    repo.commit(FEB, KEPT + "* TODO Paint\nSCHEDULED: <2026-02-10 Tue>\n")
    repo.commit(MAR, KEPT + "* NEXT Paint\nSCHEDULED: <2026-03-10 Tue>\n")
    assert repo.dates()["Paint"] == GitDates(FEB, MAR, MAR, None, (MAR,))
    repo.commit(APR, KEPT + "* DONE Paint\nSCHEDULED: <2026-03-10 Tue>\n")
    assert repo.dates()["Paint"] == GitDates(FEB, APR, APR, APR, (MAR,))
    assert repo.dates()["Keep the bees"] == GitDates(None, JAN, JAN, is_as_imported=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [("<2026-02-10 Tue +1w>", "<2026-02-17 Tue +1w>"), ("<2026-02-10 Tue>", "<2026-02-03 Tue>")],
)
def test_a_repeat_or_an_earlier_date_puts_nothing_off(repo, before, after):
    repo.commit(JAN, f"* TODO Paint\nSCHEDULED: {before}\n")
    repo.commit(FEB, f"* TODO Paint\nSCHEDULED: {after}\n")
    assert repo.dates()["Paint"].postponed == ()


def test_reopening_takes_a_closing_back(repo):
    for day, keyword in ((JAN, "TODO"), (FEB, "DONE"), (MAR, "TODO")):
        repo.commit(day, f"* {keyword} Paint\n")
    assert repo.closings() == []


def test_work_that_was_added_and_done_between_commits_counts(repo):
    repo.commit(JAN, KEPT + "* IDEA Fix the gate\n")
    repo.commit(FEB, KEPT + "* DONE Fix the gate\n* DONE Paint\n")
    assert repo.closings() == [str(FEB)] * 2


def test_deleted_tasks_keep_their_dates_and_their_place(repo):
    repo.commit(JAN, KEPT + "* House\n** TODO Paint\n** TODO Sand\n** TODO Oil\n")
    repo.commit(FEB, KEPT + "* House\n** DONE Paint\n** TODO Sand\n** TODO Oil\n")
    repo.commit(MAR, KEPT + "* The house\n** TODO Oil\n")
    found = [(each.parent.name, each.ended, each.was_closed) for each in repo.deleted()]
    assert found == [("The house", FEB, True), ("The house", MAR, False)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("* TODO Paint the old fence\n", "* TODO Paint the fence white\n"),
        ("* TODO Paint\n:PROPERTIES:\n:ID: 1\n:END:\n", "* TODO X\n:PROPERTIES:\n:ID: 1\n:END:\n"),
        ("* TODO Paint\nAsk next door for a brush.\n", "* TODO X\nAsk next door for a brush.\n"),
    ],
)
def test_a_task_is_followed_through_a_new_title_and_place(repo, old, new):
    repo.commit(JAN, KEPT)
    repo.commit(FEB, KEPT + old)
    repo.commit(MAR, new + KEPT)
    assert next(iter(repo.dates().values()))[:2] == (FEB, MAR)
    assert repo.closings() == []


def test_tasks_of_one_title_are_told_apart(repo):
    text = "* A\n** {} Test\n* B\n** {} Test\n"
    repo.commit(JAN, text.format("TODO", "TODO"))
    repo.commit(FEB, text.format("TODO", "DONE"))
    repo.commit(MAR, text.format("DONE", "DONE"))
    forest = repo.forest()
    assert [GitHistory(forest).dates(task).closed for task in forest if task.status] == [MAR, FEB]


NO_CLOSING = {
    "an import": [tasks("DONE")],
    "an import into an empty file": ["#+TITLE: Plan\n", tasks("DONE", ["ant"])],
    "a later import": [KEPT, KEPT + tasks("DONE", ANIMALS[:4])],
    "an import over a draft": [tasks("TODO"), tasks("DONE", map(str, range(16)))],
    "a clear-out": [KEPT + tasks("TODO"), KEPT],
    "emptied and restored": [KEPT + "* DONE Paint\n", "", KEPT + "* DONE Paint\n"],
    "cut and pasted later": [KEPT + "* TODO Paint\n", KEPT, "* TODO Paint\n" + KEPT],
    "demoted and reversed": [tasks("DONE"), "* All\n" + tasks("DONE", ANIMALS[::-1], "**")],
    "translated": [KEPT + "* DONE Paint\n* TODO Oil\n", KEPT + "* DONE Streichen\n* TODO Ölen\n"],
    "a keyword replaced": [f"#+TODO: A | B\n{KEPT}* B Paint\n", f"{KEPT}* DONE Paint\n"],
    "a keyword moved": ["#+TODO: A B | C\n* B Paint\n", "#+TODO: A | B C\n* B Paint\n"],
    "an unknown keyword": [KEPT + "* FIXED Paint\n", KEPT + "* DONE Paint\n"],
    "made a headline": [KEPT + "- [X] Paint\n", KEPT + "* DONE Paint\n"],
    "made an item": [KEPT + "* TODO Paint\n", KEPT + "- [ ] Paint\n"],
    "made a note": [KEPT + "* TODO Paint\n", KEPT + "* Paint\n"],
    "a conflict": [KEPT, f"<<<<<<< a\n{KEPT}=======\n* DONE Oil\n>>>>>>> b\n", KEPT],
    "cipher text": [KEPT + "* DONE Paint\n", b"\0GITCRYPT\0\xff\x81", KEPT + "* DONE Paint\n"],
}


@pytest.mark.parametrize("case", NO_CLOSING)
def test_no_false_closing(repo, case):
    for day, text in zip((JAN, FEB, MAR), NO_CLOSING[case], strict=False):
        repo.commit(day, text)
    assert repo.closings() == []


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1", "utf-8-sig"])
def test_another_encoding_and_line_end_touch_nothing(repo, encoding):
    text = "* TODO Größere Tür für die Küche\n* DONE Bäume fällen\n"
    repo.commit(JAN, text.replace("\n", "\r\n").encode(encoding))
    repo.commit(FEB, text)
    assert set(repo.dates().values()) == {GitDates(None, JAN, JAN, is_as_imported=True)}


def test_a_change_to_every_entry_touches_none(repo):
    names = [f"{animal} {number}" for animal in ANIMALS for number in (1, 2)]
    repo.commit(JAN, tasks("TODO", names))
    repo.commit(FEB, tasks("TODO", names).replace("\n", " :zoo:\n"))
    assert {dates.touched for dates in repo.dates().values()} == {JAN}


def test_changes_that_are_not_committed_have_no_date(repo):
    repo.commit(JAN, KEPT + "* TODO Paint\n* TODO Oil\n* TODO Sand\n")
    repo.write(KEPT + "* DONE Paint\n* TODO Oil\nWith linseed.\n")
    assert repo.dates()["Paint"] == NO_DATES._replace(closed_since=JAN)
    assert repo.dates()["Oil"]._replace(keyword_since=None) == NO_DATES
    assert repo.closings() == []
    repo.commit(FEB)
    assert repo.closings() == [str(FEB)] * 2


def test_inline_tasks_shift_no_dates(repo):
    inline = f"* Notes\n{'*' * 15} TODO Ring\n{'*' * 15} END\n"
    repo.commit(JAN, inline + "* TODO Paint\n")
    repo.commit(FEB, inline + "* DONE Paint\n")
    assert repo.dates()["Paint"].closed == FEB


@pytest.mark.parametrize("was_read", [False, True])
def test_the_file_is_followed_through_renames(repo, was_read):
    repo.commit(JAN, KEPT + "* TODO Paint\n")
    repo.commit(FEB, KEPT + "* DONE Paint\n")
    if was_read:
        repo.dates()
    odd = repo.folder / ":(top) -é*\n.org"
    repo.plan.rename(repo.folder / "second.org")
    repo.commit(MAR)
    (repo.folder / "second.org").rename(odd)
    repo.commit(MAR)
    repo.commit(APR, "* DONE Paint\n")
    assert repo.dates(odd)["Paint"].closed == FEB
    assert repo.closings() == []


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_task_is_followed_into_the_archive(repo, is_committed):
    if not is_committed:
        repo.write("*_archive\n", ".gitignore")
    repo.commit(JAN, KEPT + "* TODO Paint\n* TODO Oil\n")
    repo.commit(FEB, KEPT + "* DONE Paint\n* TODO Oil\n")
    repo.write("* DONE Paint\n* DONE Oil\n", "plan.org_archive")
    repo.commit(MAR, KEPT)
    dates = repo.dates()
    assert (dates["Paint"].closed, dates["Oil"].closed) == (FEB, MAR)
    assert repo.deleted() == []


def test_refiling_closes_nothing(repo):
    repo.write(KEPT + "* DONE Oil\n", "other.org")
    repo.commit(JAN, KEPT + "* TODO Paint\n")
    repo.write(KEPT + "* TODO Paint\n", "other.org")
    repo.commit(FEB, "* DONE Oil\n" + KEPT)
    assert repo.closings() == []


def test_refiling_in_two_commits_closes_nothing(repo):
    repo.commit(JAN, KEPT + "* TODO Paint\n")
    repo.commit(FEB, KEPT)
    repo.write("* TODO Paint\n", "other.org")
    repo.commit(FEB)
    assert repo.closings(repo.folder) == []


def test_a_branch_counts_once_when_it_is_merged(repo):
    text = "* {} Paint\n" + KEPT + "* {} Oil\n"
    repo.commit(JAN, text.format("TODO", "TODO"))
    repo.git("switch", "-c", "side")
    repo.commit(FEB, text.format("DONE", "TODO"))
    assert repo.closings() == [str(FEB)]
    repo.git("switch", "main")
    assert repo.closings() == []
    repo.commit(MAR, text.format("TODO", "DONE"))
    assert repo.closings() == [str(MAR)]
    repo.day = str(APR)
    repo.git("merge", "side", "-m", "Merge")
    assert repo.closings() == [str(MAR), str(APR)]


def test_a_shallow_clone_knows_only_its_own_commits(repo, tmp_path):
    for day, done in ((JAN, 0), (FEB, 1), (MAR, 2)):
        repo.commit(day, tasks("DONE", ANIMALS[:done]) + tasks("TODO", ANIMALS[done:]))
    repo.git("clone", "--depth=2", repo.folder.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    assert clone.closings() == [str(MAR)]
    clone.git("fetch", "--unshallow")
    assert clone.closings() == [str(FEB), str(MAR)]
