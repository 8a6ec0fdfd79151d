"""`replan` with no model: levelling, the emergency, and the limits that the gate holds."""

import json
from collections import Counter
from datetime import timedelta

import pytest

from benchmarks.plans import headlines
from tests.support.forecasting import MONDAY, history, plan, task, tasks, workday

TODAY = ("--today", MONDAY)


@pytest.fixture
def dates(cli):
    def dates(path):
        return {
            each["title"]: each["scheduled"]
            for each in cli.json("tree", path)["headlines"]
            if each["scheduled"]
        }

    return dates


@pytest.fixture
def levelled(cli, write, dates):
    def levelled(text, *flags):
        path = write(text)
        cli("replan", path, *TODAY, "--apply", *flags)
        cli("replan", path, *TODAY, "--check", *flags)
        return dates(path)

    return levelled


def test_an_overloaded_day_is_spread(levelled):
    found = levelled(plan() + tasks(6, "4:00", scheduled=workday(3)))
    assert Counter(found.values()) == {str(workday(day)): 2 for day in (3, 4, 5)}


def test_a_schedule_that_fits_is_left_alone(cli, write):
    path = write(
        plan() + "".join(task(f"Step {n}", "6:00", scheduled=workday(2 * n)) for n in range(5))
    )
    assert "Nothing to change" in cli("replan", path, *TODAY).out


def test_it_goes_by_the_learnt_capacity_and_round_days_off(levelled, config):
    config(f'days_off = ["{workday(1)}"]')
    found = levelled(plan() + history("2:00", 2) + tasks(3, "2:00", scheduled=workday(-5)))
    assert sorted(found.values()) == [str(workday(day)) for day in (0, 2, 3)]


def test_what_is_fixed_stays(levelled):
    fixed = task("Meet", "6:00", scheduled=f"{MONDAY} 10:00") + task(
        "Mine", "6:00", scheduled=workday(1), AGENT="off"
    )
    found = levelled(plan() + task("Loose", "6:00", scheduled=MONDAY) + fixed)
    assert found == {"Loose": str(workday(2)), "Meet": f"{MONDAY}T10:00", "Mine": str(workday(1))}


def test_what_was_put_on_a_day_off_stays_there(levelled):
    saturday = workday(4) + timedelta(1)
    assert levelled(plan() + task("Fair", "3:00", scheduled=saturday)) == {"Fair": str(saturday)}


def test_the_preview_shows_the_effect_that_applying_has(cli, write):
    path = write(
        plan()
        + task("Chore", "5d", scheduled=MONDAY)
        + task("Vital", "2d", deadline=workday(4), scheduled=workday(1))
    )
    before = cli.json("forecast", path, *TODAY)["finish"]
    effect = next(
        each
        for each in cli.json("replan", path, *TODAY, "--apply")["findings"]
        if each["rule"] == "effect"
    )
    after = cli.json("forecast", path, *TODAY)["finish"]
    assert all(day in effect["message"] for day in (*before.values(), *after.values()))


def test_priority_decides_who_is_late(levelled):
    found = levelled(
        plan()
        + task("[#C] Minor", "3d", deadline=workday(3))
        + task("[#A] Major", "3d", deadline=workday(4))
    )
    assert found["Major"] < found["Minor"]


def test_urgent_chores_do_not_starve_a_long_goal(levelled):
    chores = tasks(30, "1d", name="Chore", deadline=workday(3))
    found = levelled(
        plan()
        + chores
        + task("Thesis", deadline=workday(17))
        + tasks(5, "1d", level=3, name="Chapter")
    )
    assert all(found.get(f"Chapter {number}", "never") <= str(workday(17)) for number in range(5))


def test_work_passes_to_a_colleague_with_time(cli, write):
    path = write(
        plan(deadline=workday(8))
        + tasks(8, "2d", allocate="Ann")
        + task("Small", "1:00", allocate="Bo")
    )
    cli("replan", path, *TODAY, "--apply")
    assert path.read_text().count(":allocate: Bo") == 5
    cli("replan", path, *TODAY, "--check")


EMERGENCY = (
    plan()
    + task("Ship :essential:", "1d", BLOCKER="mail build")
    + task("Build", "1d", ID="build")
    + task("Mail :oneof:", ID="mail")
    + task("Own server", "1:00", "FAILED", 3)
    + task("Slow service", "5d", level=3)
    + task("Quick service", "1d", level=3)
    + task("Extras")
    + tasks(3, "5d", level=3)
    + task("Mine", "1:00", AGENT="off")
)


@pytest.mark.parametrize("keywords", ["", "#+TODO: TODO FAILED SOMEDAY | DONE\n"])
def test_the_emergency_keeps_the_shortest_viable_path_and_one_undo_lifts_it(cli, write, keywords):
    path = write(keywords + EMERGENCY)
    findings = cli.json("replan", path, *TODAY, "--emergency", "--apply")["findings"]
    by_rule = {
        rule: [each["title"] for each in findings if each["rule"] == rule]
        for rule in ("path", "parked")
    }
    assert by_rule == {
        "path": ["Quick service", "Build", "Ship"],
        "parked": ["Own server", "Slow service", "Extras"],
    }
    assert {each["title"] for each in cli.json("next", path, *TODAY)["tasks"]} == {
        "Build",
        "Quick service",
        "Mine",
    }
    assert cli.json("forecast", path, *TODAY)["open_tasks"] == 4
    cli("replan", path, *TODAY, "--emergency", "--check")
    assert not [
        each
        for each in cli.json("audit", path, *TODAY)["proposals"]
        if each["action"] in ("retry", "prune")
    ]
    cli("undo")
    assert path.read_text() == keywords + EMERGENCY


def test_the_emergency_says_what_it_cannot_do(cli, write):
    assert "essential" in cli("replan", write(plan() + tasks(2)), "--emergency", code=2).err
    path = write(
        plan()
        + task("Ship :essential:", BLOCKER="only")
        + task("Only way", keyword="FAILED", ID="only")
    )
    assert "Only way: it has failed, is needed" in cli("replan", path, "--emergency").out


@pytest.fixture
def edit(cli):
    def edit(path, title, code, **operation):
        return cli(
            "edit",
            path,
            "--operations",
            json.dumps({"task": title, **operation}),
            *TODAY,
            "--apply",
            code=code,
        ).err

    return edit


def test_the_gate_holds_the_hours_of_a_day(write, edit):
    booked = task("Long", "12:00", scheduled=MONDAY) + tasks(3, "6:00", scheduled=workday(5))
    path = write(plan() + booked + task("New", "5:00") + task("Theirs", "8:00", allocate="bo"))
    for title, day, code in (
        ("New", 1, 2),
        ("Theirs", 1, 0),
        ("New", 2, 0),
        ("Step 0", 6, 0),
        ("Step 0", 5, 2),
    ):
        said = edit(path, title, code, op="set-date", which="SCHEDULED", day=str(workday(day)))
        assert ("over the limit of 8:00" in said) == bool(code)


def test_the_gate_holds_costs_within_a_budget(cli, write, edit):
    costs = (
        task("Wood", COST="$600")
        + task("Gold :cancelled:", keyword="DONE", COST="9000")
        + task("Paint")
    )
    path = write(plan(BUDGET="1,000") + costs)
    assert "costs of 1,100 against a BUDGET of 1,000" in edit(
        path, "Paint", 2, op="set-property", key="COST", value="500"
    )
    assert "no number" in edit(path, "Paint", 2, op="set-property", key="COST", value="lots")
    edit(path, "Paint", 0, op="set-property", key="COST", value="400")
    edit(path, "Plan", 0, op="set-property", key="BUDGET", value="500")
    assert "over-budget" in [each["rule"] for each in cli.json("audit", path)["findings"]]
    edit(path, "Paint", 0, op="set-property", key="COST", value="300")


@pytest.mark.parametrize("seed", range(8))
def test_a_full_diary_settles_in_one_run(cli, write, seed):
    path = write("".join(headlines(500, seed)))
    assert cli.json("replan", path, *TODAY, "--apply")["applied"]
    assert cli.json("replan", path, *TODAY)["proposals"] == []
