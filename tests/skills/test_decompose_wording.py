"""Values that override a title, near matches, and checklists that become tasks."""

import pytest


def test_a_given_value_wins_over_the_title(cli, write):
    plan = write("* TODO Plan a trip to Portugal\n")
    cli("decompose", plan, "--task", "trip", "--set", "place=Porto", "--apply")
    assert "** TODO Book travel to Porto and back\n" in plan.read_text()


def test_a_near_match_is_offered_and_not_used(cli, write):
    plan = write("* TODO Arrange trip to Rome\n* TODO Plan a talk to give\n")
    result = cli.json("decompose", plan, "--task", "Rome")
    assert not result["proposals"]
    assert "--method Trip --set place=VALUE" in result["findings"][0]["message"]
    assert "is near" not in cli("decompose", plan, "--task", "talk").out


def test_checkboxes_become_tasks(cli, write):
    text = "* TODO Pack [1/3]\nIntro\n- [X] Tent\n- [ ] Stove\n  - [ ] Gas\n- [ ] Map\n"
    plan = write(text)
    cli("decompose", plan, "--task", "Pack", "--apply")
    tasks = "** DONE Tent\n** TODO Stove\n*** TODO Gas\n** TODO Map\n"
    assert plan.read_text() == f"* TODO Pack [1/3]\nIntro\n{tasks}"
    cli("undo")
    assert plan.read_text() == text


def test_a_box_that_holds_more_than_a_title_can_stays(cli, write):
    kept = "- [ ] Stove\n  with a second line\n- [X] Leave <2027-02-01 Mon>\n"
    kept += "#+begin_example\n- [X] Quoted\n#+end_example\n"
    plan = write(f"* TODO Pack\n- [ ] Map\n{kept}")
    cli("decompose", plan, "--task", "Pack", "--apply")
    assert plan.read_text().startswith(f"* TODO Pack\n{kept}** TODO Map\n")


@pytest.mark.parametrize("goal", ["Plan a trip", "Plan trip to Rome", "Plan a trip to oslo"])
@pytest.mark.parametrize("flags", [(), ("--method", "Trip")])
def test_a_value_that_is_set_needs_no_capital_and_settles_a_near_match(cli, write, goal, flags):
    plan = write(f"* TODO {goal}\n")
    cli("decompose", plan, "--task", "trip", "--set", "place=oslo", *flags, "--apply")
    assert "Book travel to Oslo and back" in plan.read_text()


def test_a_value_of_the_wrong_type_is_named(cli, write):
    plan = write("* TODO Plan a trip to Rome\n")
    assert "'42' is no name" in cli("decompose", plan, "--task", "trip", "--set", "place=42").out


def test_the_method_that_takes_the_values_is_offered(cli, write):
    plan = write("* TODO Summer holiday\n")
    result = cli.json("decompose", plan, "--task", "holiday", "--set", "place=oslo")
    assert result["findings"][0]["message"].endswith("or use --method Trip")
