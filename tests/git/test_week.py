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
