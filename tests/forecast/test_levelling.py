"""Levelling does no harm: it keeps to deadlines, moves few dates, and says what does not fit."""

import random
import shutil
from collections import Counter
from itertools import accumulate

import pytest

from tests.support import ROOT
from tests.support.forecasting import MONDAY, history, plan, task, tasks, workday, working_days

CASES = ROOT / "tests" / "cases" / "dates"
TODAY = ("--today", MONDAY)


@pytest.fixture
def level(cli):
    """Apply levelling, and return the dates by title and the messages about what does not fit."""

    def level(path):
        findings = cli.json("replan", path, *TODAY, "--apply")["findings"]
        assert cli.json("replan", path, *TODAY)["proposals"] == []
        headlines = cli.json("tree", path)["headlines"]
        dates = {each["title"]: each["scheduled"] for each in headlines if each["scheduled"]}
        unfit = [each for each in findings if each["rule"] == "not-levelled"]
        return dates, {each["title"]: each["message"] for each in unfit}

    return level


def test_a_slow_rate_of_closing_puts_nothing_past_its_deadline(level, write):
    dates, unfit = level(write((CASES / "level-past-deadline.org").read_text()))
    assert dates["Submit expenses"] == "2027-01-04"
    assert dates["Prepare slides for all-hands"] == "2027-01-06"
    assert dates["Return library books"] <= "2027-01-05"
    assert dates["Post the tax form"] <= "2027-01-08"
    assert not unfit


def test_a_busy_history_leaves_the_short_task_today(level, home):
    dates, _ = level(shutil.copytree(CASES / "busy-history", home / "busy"))
    assert dates["Submit December expenses"] == "2027-01-04"
    assert dates["Return library books"] <= "2027-01-05"


def test_work_that_does_not_fit_is_reported_with_choices(level, write):
    dates, unfit = level(write(plan() + tasks(3, "6:00", deadline=workday(1))))
    assert sorted(dates.values()) == [str(workday(0)), str(workday(1))]
    (message,) = unfit.values()
    assert f"does not fit by its deadline, {workday(1)}: move that date" in message


def test_a_deadline_displaces_what_can_wait(level, write):
    text = task("Loose", "6:00", scheduled=MONDAY) + task("Short", "0:20", scheduled=MONDAY)
    dates, unfit = level(write(plan() + text + task("Due", "6:00", deadline=MONDAY)))
    assert dates == {"Due": str(MONDAY), "Short": str(MONDAY), "Loose": str(workday(1))}
    assert not unfit


def test_of_two_equal_moves_the_lower_priority_is_made(level, write):
    text = task("[#A] Major", "5:00", scheduled=MONDAY) + task("Minor", "4:00", scheduled=MONDAY)
    dates, _ = level(write(plan() + text))
    assert dates == {"Major": str(MONDAY), "Minor": str(workday(1))}


@pytest.mark.parametrize("seed", range(6))
def test_the_fewest_dates_move(level, write, seed):
    chance = random.Random(seed)
    made = {f"t{n}": (chance.randint(1, 6), workday(chance.randrange(4))) for n in range(12)}
    text = "".join(task(name, f"{hours}:00", scheduled=day) for name, (hours, day) in made.items())
    dates, _ = level(write(plan() + text))
    for day in map(workday, range(4)):
        names = [name for name in made if made[name][1] == day]
        totals = accumulate(sorted(made[name][0] for name in names))
        most_that_fit = sum(total <= 8 for total in totals)
        assert sum(dates[name] == str(day) for name in names) == most_that_fit


@pytest.mark.parametrize("seed", range(16))
def test_any_levelled_plan_keeps_its_deadlines_hours_and_order(level, write, seed):
    chance = random.Random(seed)
    text = plan() + chance.choice(["", history(None, None, 6)])
    made = {}
    for number in range(12):
        more = {"allocate": chance.choice(("ann", "bo"))}
        for name in ("scheduled", "deadline"):
            if chance.random() < 0.5:
                more[name] = workday(chance.randint(-1, 6))
        if number and chance.random() < 0.4:
            more["BLOCKER"] = f"t{chance.randrange(number)}"
        hours = chance.choice((0, 1, 3, 5, 8))
        made[f"t{number}"] = more | {"hours": hours}
        text += task(f"Group {number}", keyword="")  # one each, so that nobody has a colleague
        text += task(f"t{number}", hours and f"{hours}:00", level=3, ID=f"t{number}", **more)
    dates, unfit = level(write(text))

    load = Counter()
    for name, day in dates.items():
        load[made[name]["allocate"], day] += made[name]["hours"]
    for name, facts in made.items():
        day = dates.get(name, "")
        deadline = str(facts.get("deadline", "9999"))
        if day != str(facts.get("scheduled", "")):
            assert str(MONDAY) <= day <= deadline
            assert day >= dates.get(facts.get("BLOCKER"), "")
            assert load[facts["allocate"], day] <= 8
        if facts["hours"] and str(MONDAY) <= deadline < "9999":
            assert name in unfit or str(MONDAY) <= day <= deadline


def test_a_weekly_limit_sets_the_pace(cli):
    finish = cli.json("forecast", CASES / "weekly-limit.org", *TODAY)["finish"]
    assert working_days(finish["p50"]) in range(47, 55)  # ten weeks, within sampling error


def test_a_daily_limit_is_kept_whatever_the_history(level, write):
    people = task("People :taskjuggler_resource:", keyword="", level=1)
    people += task("Ann Lee", keyword="", limits="{ dailymax 2h weeklymax 30h }")
    work = history("8:00", 8, allocate="ann") + tasks(3, "2:00", allocate="ann", scheduled=MONDAY)
    dates, _ = level(write(plan() + work + people))
    assert sorted(dates.values()) == [str(workday(day)) for day in range(3)]


def test_a_weekly_limit_moves_only_what_the_week_cannot_hold(level, write):
    people = task("People :taskjuggler_resource:", keyword="", level=1)
    people += task("Ann", keyword="", limits="{ weeklymax 4h }")
    work = task("First", "3:00", scheduled=MONDAY) + task("Second", "1:00", scheduled=workday(1))
    work += task("Third", "4:00", scheduled=workday(2))
    dates, _ = level(write(plan(allocate="ann") + work + people))
    assert dates == {"First": str(MONDAY), "Second": str(workday(1)), "Third": str(workday(5))}


def test_a_task_is_not_handed_to_a_colleague_whose_day_is_full(cli, write):
    due = {"scheduled": MONDAY, "deadline": MONDAY}
    text = tasks(4, "1d", allocate="ann", **due) + task("Theirs", "1d", allocate="bo", **due)
    answer = cli.json("replan", write(plan() + text), *TODAY, "--apply")
    assert answer["proposals"] == []
    assert [each["rule"] for each in answer["findings"]] == ["not-levelled"] * 3
