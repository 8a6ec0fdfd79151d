"""Summaries, archiving and restoring."""

import pytest

from tests.support import oracle, replace

GROUP = "* DONE Move house\n** DONE Pack\n** DONE Drive\n"


def flat(path):
    return " ".join(path.read_text().split())


def test_a_summary_holds_what_a_reader_needs(cli, launch):
    replace(launch, "NEXT Invite", "DONE Invite")
    replace(launch, "TODO Private beta", "DONE Private beta")
    cli("compress", launch, "--task", "Private beta", "--apply")
    summary = flat(launch).partition("#+begin_comment")[2].partition("#+end_comment")[0]
    for fact in (
        "7 done, 1 cancelled",
        "2026-11-06 to 2026-12-18",
        "13:10 clocked, 10:00 estimated",
        "photos are resized on upload",
        "one small virtual server",
        "Cancelled: Map of nearby plants (Testers did not want their street shown)",
        "Request form; Accept and decline",
        "https://example.org/plant-swap/sketches",
    ):
        assert fact in summary


def test_changes_are_only_shown_until_applied(cli, write):
    plan = write(GROUP)
    assert "Done: Pack; Drive." in cli("compress", plan).out
    assert "+- Done: Pack; Drive." in cli("compress", plan, "--diff").out
    cli("compress", plan, "--check", code=1)
    assert plan.read_text() == GROUP
    cli("compress", plan, "--apply")
    cli("compress", plan, "--check", code=0)


def test_an_open_group_gets_a_roll_up(cli, write):
    plan = write("* TODO Move house\n** DONE Pack\n** DONE Drive\n** TODO Unpack\n")
    cli("compress", plan, "--apply")
    assert "Done: Pack; Drive." in flat(plan) and flat(plan).count("Unpack") == 1


def test_a_summary_follows_its_children(cli, write):
    plan = write(GROUP)
    cli("compress", plan, "--apply")
    plan.write_text(plan.read_text() + "** DONE Unpack\n")
    assert "stale-summary" in [finding["rule"] for finding in cli.json("audit", plan)["findings"]]
    cli("compress", plan, "--apply")
    assert "Pack; Drive; Unpack." in flat(plan) and flat(plan).count("#+begin_comment") == 1


def test_an_edited_summary_is_the_users(cli, write):
    plan = write(GROUP)
    cli("compress", plan, "--apply")
    replace(plan, "Pack; Drive.", "It went well.")
    plan.write_text(plan.read_text() + "** DONE Unpack\n")
    assert cli.json("compress", plan, "--again")["proposals"] == []


def test_a_deleted_summary_comes_back_only_when_asked(cli, write):
    plan = write(GROUP)
    cli("compress", plan, "--apply")
    plan.write_text(GROUP)
    assert cli.json("compress", plan)["proposals"] == []
    assert cli.json("compress", plan, "--task", "Move house")["proposals"]


def test_private_and_noexport_text_stays_in_its_subtree(cli, write):
    plan = write(
        GROUP + "** DONE See the doctor :private:\nOutcome: measles\n** DONE Draft :noexport:\n"
    )
    cli("compress", plan, "--apply")
    cli("audit", plan, "--apply")
    assert [flat(plan).count(word) for word in ("doctor", "measles", "Draft")] == [1, 1, 1]
    assert "4 done (2 private)" in flat(plan)


def test_our_notes_stay_out_of_exports(cli, launch):
    (before,) = oracle("export", [launch])
    cli("compress", launch, "--apply")
    assert "Summary:" in launch.read_text()
    assert oracle("export", [launch]) == [before]


def test_archive_and_restore_give_the_same_bytes(cli, write, home):
    text = (
        "* TODO Move house\n** DONE Pack\nboxes\n** TODO Unpack\n"
        "** DONE Drive\n:PROPERTIES:\n:ID:       a\n:END:\n"
    )
    plan = write(text)
    cli("compress", plan, "--archive", "--apply")
    archive = (home / "plan.org_archive").read_text()
    assert "** DONE" not in plan.read_text() and "Pack" in plan.read_text()
    assert "* DONE Pack\n" in archive and ":ARCHIVE_OLPATH: Move house" in archive
    replace(plan, "Move house", "Move home")
    cli("restore", plan, "--apply")
    assert plan.read_text() == text.replace("house", "home")


def test_archiving_follows_the_inherited_property(cli, write, home):
    plan = write(
        "#+ARCHIVE: no.org::\n* Top\n:PROPERTIES:\n:ARCHIVE: old.org::* Past\n:END:\n** DONE a\n"
        "** TODO b\n"
    )
    cli("compress", plan, "--archive", "--apply")
    assert "* Past\n** DONE a\n" in (home / "old.org").read_text()
    assert [task["title"] for task in cli.json("next", home)["tasks"]] == ["b"]
    assert cli.json("compress", home, "--archive")["proposals"] == []


def test_archiving_leaves_what_a_clock_table_counts(cli, write):
    clock = "CLOCK: [2027-01-01 Fri 10:00]--[2027-01-01 Fri 11:30] =>  1:30\n"
    plan = write(f"#+BEGIN: clocktable :scope file\n#+END:\n{GROUP}{clock}")
    assert "would lose its time" in cli("compress", plan, "--archive").out


def test_repeating_tasks_stay_and_links_follow(cli, write):
    plan = write(GROUP + "SCHEDULED: <2027-01-04 Mon +1w>\n* Notes\nSee [[*Pack]].\n")
    result = cli.json("compress", plan, "--archive", "--apply")
    assert [finding["message"] for finding in result["findings"]] == ["stays: it repeats"]
    assert "See [[file:plan.org_archive::*Pack]]." in plan.read_text()
    cli("restore", plan, "--apply")
    assert "See [[*Pack]]." in plan.read_text()


@pytest.mark.parametrize("note", ["Done: [2026-08-21 Fri]", "Result: the parts are:\n- a\n- b"])
def test_a_bare_date_or_a_lead_in_is_no_outcome(cli, write, note):
    plan = write(f"* DONE Trip\n** DONE Pack\n{note}\n** DONE Drive\n")
    assert "- Done: Pack; Drive." in cli("compress", plan).out
