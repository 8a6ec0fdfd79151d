"""Stale tasks in a plan that has no dates, but lives in a repository."""


def stale(cli):
    audit = cli.json("audit", "plan.org", "--all", "--today", "2026-06-01", code=None)
    return {each["line"]: each["message"] for each in audit["findings"] if each["rule"] == "stale"}


def test_started_work_that_no_commit_has_touched_is_stale(repo, cli):
    repo.commit("2025-01-01", "* STARTED Paint the fence\n* STARTED Oil the hinges\n")
    repo.commit("2026-05-20", "* STARTED Paint the fence\n* STARTED Oil the hinges\nTwo left.\n")
    assert stale(cli) == {1: "it is STARTED and was last touched on 2025-01-01, 516 days ago"}
    repo.write("* STARTED Paint the fence\nIn green.\n* STARTED Oil the hinges\nTwo left.\n")
    assert stale(cli) == {}


def test_an_edit_makes_a_task_fresh_but_a_first_commit_does_not(repo, cli):
    repo.commit("2026-05-01", "* STARTED Paint the fence\n[2020-01-01 Wed]\n")
    assert list(stale(cli)) == [1]
    repo.commit("2026-05-20", "* STARTED Paint the fence\n[2020-01-01 Wed] In green.\n")
    assert stale(cli) == {}


def test_an_undated_task_is_stale_only_if_the_plan_went_on_without_it(repo, cli):
    text = "* TODO Paint the fence\n"
    repo.commit("2024-01-01", text)
    assert stale(cli) == {}
    for month, job in enumerate(["Mow", "Dig", "Sow", "Weed", "Water"], 1):
        text += f"* DONE {job} the garden\n"
        repo.commit(f"2026-0{month}-01", text)
    assert stale(cli)[1].startswith("it has not changed since 2024-01-01, 2 years ago")
