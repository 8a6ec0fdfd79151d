"""A forecast calls only real milestones by that name."""

from tests.support.forecasting import MONDAY

STEP = "** TODO {}\n:PROPERTIES:\n:Effort: 2:00\n:END:\n"
PLAN = "* Redo the kitchen\n" + STEP.format("Paint") + "* Errands\n" + STEP.format("Post it")


def test_a_standing_list_has_its_dates_under_another_heading(cli, write):
    plan = write(PLAN)
    parts = cli.json("forecast", plan, "--today", MONDAY)["milestones"]
    assert {each["title"]: each["is_milestone"] for each in parts} == {
        "Redo the kitchen": True,
        "Errands": False,
    }
    sections = cli("forecast", plan, "--today", MONDAY).out.split("\n\n")
    by_heading = dict(each.split("\n", 1) for each in sections if "P80 2" in each)
    assert "Errands" not in by_heading["Milestones"]
    assert "Errands" in by_heading["Open work by file or list"]


def test_a_file_is_no_milestone(cli, write):
    files = [write(PLAN, "home.org"), write(PLAN, "inbox.org")]
    assert "Milestones" not in cli("forecast", *files, "--today", MONDAY).out
