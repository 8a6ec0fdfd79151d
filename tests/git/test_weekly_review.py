"""The weekly review of a plan that has no stamps, but lives in a repository."""

WEEK = ("week", "plan.org", "--today", "2026-06-05")
PLAN = """
* {old} Oil the hinges
* {new} Paint the fence
* {new} See the doctor :private:
* {wait} Refund
* TODO Sand the floor
SCHEDULED: <{day}>
"""


def test_commits_tell_what_was_finished_put_off_and_waited_for(repo, cli):
    repo.commit("2026-04-01", PLAN.format(old="TODO", new="TODO", wait="TODO", day="2026-05-01"))
    repo.commit("2026-05-01", PLAN.format(old="DONE", new="TODO", wait="WAIT", day="2026-06-01"))
    repo.commit("2026-06-02", PLAN.format(old="DONE", new="DONE", wait="WAIT", day="2026-07-01"))
    week = cli.json(*WEEK)
    assert [each["title"] for each in week["finished"]] == ["Paint the fence", "See the doctor"]
    assert [each["postponed"] for each in week["slipped"]] == [2]
    assert [each["since"] for each in week["waiting"]] == ["2026-05-01"]
    report = cli(*WEEK, "--format", "markdown").out
    assert "Paint the fence" in report
    assert "doctor" not in report


def test_a_first_commit_finishes_nothing(repo, cli):
    repo.commit("2026-06-02", PLAN.format(old="DONE", new="DONE", wait="TODO", day="2026-07-01"))
    assert cli.json(*WEEK)["finished"] == []


def test_an_uncommitted_closing_counts_only_if_it_must_be_of_this_week(repo, cli):
    repo.commit("2026-06-01", "* DONE Old\n* TODO Paint the fence\n")
    repo.write("* DONE Old\n* DONE Paint the fence\n")
    (finished,) = cli.json(*WEEK)["finished"]
    assert (finished["title"], finished["day"]) == ("Paint the fence", "2026-06-05")
    assert cli.json("week", "plan.org", "--today", "2026-06-12")["finished"] == []


def test_deleted_tasks_are_counted_and_never_named(repo, cli):
    kept = "* TODO Sand the floor\n"
    repo.commit("2026-04-01", "* TODO Oil the hinges\n* TODO See the doctor\n" + kept)
    repo.commit("2026-05-01", "* TODO See the doctor\n" + kept)
    repo.commit("2026-06-02", kept)
    shown = cli(*WEEK).out
    assert "Git shows 1 deleted task, done or dropped." in shown
    assert "doctor" not in shown
    assert "deleted" not in cli(*WEEK, "--format", "markdown").out


def test_a_later_note_does_not_shorten_a_wait(repo, cli):
    repo.commit("2026-04-01", "* WAIT Refund\n")
    repo.write("* WAIT Refund\n- Note taken on [2026-06-01 Mon 09:00] \\\\\n  Rang them.\n")
    assert [each["since"] for each in cli.json(*WEEK)["waiting"]] == ["2026-04-01"]
