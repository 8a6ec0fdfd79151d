"""Work that the user has put on a weekend counts as done there, in every command."""

import pytest

MONDAY = ("--today", "2027-01-04")
PRESENT = """* TODO Buy a present
SCHEDULED: <2027-01-09 Sat> DEADLINE: <{due}>
:PROPERTIES:
:Effort: {effort}
:END:
"""


@pytest.mark.parametrize("today", ["2027-01-04", "2027-01-09"])
def test_an_errand_on_saturday_meets_a_deadline_on_sunday(cli, write, today):
    plan = write(PRESENT.format(due="2027-01-10 Sun", effort="0:30"))
    assert cli.json("today", plan, "--today", today)["at_risk"] == []
    assert cli.json("replan", plan, "--today", today)["findings"] == []
    forecast = cli.json("forecast", plan, "--today", today)
    assert forecast["deadlines"][0]["chance"] == 1
    assert set(forecast["finish"].values()) == {"2027-01-09"}


@pytest.mark.parametrize(
    ("due", "effort"), [("2027-01-10 Sun", "20:00"), ("2027-01-08 Fri", "0:30")]
)
def test_a_day_off_holds_no_long_task_and_meets_no_earlier_deadline(cli, write, due, effort):
    plan = write(PRESENT.format(due=due, effort=effort))
    assert len(cli.json("today", plan, *MONDAY)["at_risk"]) == 1
    assert cli.json("forecast", plan, *MONDAY)["deadlines"][0]["chance"] == 0
