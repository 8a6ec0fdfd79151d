"""`today`, `replan` and `forecast` count with the same hours, and agree on what fits."""

import random
from collections import Counter
from datetime import date, datetime, time

import pytest

from orgagent.agent.session import Session
from tests.support.forecasting import MONDAY, plan, task, tasks, workday

TODAY = ("--today", MONDAY)
ROUTINE = task("Support", "6:00", scheduled=f"{MONDAY} +1d")


def my_limits(limits):
    people = task("People :taskjuggler_resource:", keyword="", level=1)
    return people + task("Ann", keyword="", limits=f"{{ {limits} }}")


@pytest.fixture
def as_ann(config):
    config('[forecast]\nme = "ann"\n')


@pytest.fixture
def set_clock(monkeypatch):
    def set_clock(moment):
        monkeypatch.setattr(Session, "wall_clock", lambda _: moment)

    return set_clock


def at_risk(answer):
    return {each["title"] for each in answer["at_risk"]}


def not_fitting(answer):
    """The tasks whose deadlines `replan` says cannot be met."""
    titles = set()
    for each in answer["findings"]:
        message = each["message"]
        if "does not fit by" in message or "too late for" in message:
            _, _, goal = message.partition(', for "')
            titles.add(goal.partition('"')[0] or each["title"])
    return titles


def random_plan(chance):
    text = plan()
    for number in range(chance.randint(3, 8)):
        more = {"ID": f"t{number}"}
        if chance.random() < 0.4:
            more["scheduled"] = workday(chance.randint(-1, 5))
        if chance.random() < 0.7:
            more["deadline"] = f"{workday(chance.randint(0, 8))}{chance.choice(['', '', ' 12:00'])}"
        if number and chance.random() < 0.3:
            more["BLOCKER"] = f"t{chance.randrange(number)}"
        priority = chance.choice(["", "", "[#A] "])
        effort = chance.choice([None, "0:20", "2:00", "5:00", "7:00", "12:00"])
        text += task(f"{priority}t{number}", effort, **more)
    extras = [
        task("Mail", f"{chance.randint(1, 5)}:00", scheduled=f"{MONDAY} +{chance.randint(1, 2)}d"),
        task("Meeting", keyword="", body=f"<{workday(chance.randrange(4))} 10:00-15:00>"),
        task("Class", scheduled=f"{workday(chance.randrange(4))} 13:00-16:00"),
        my_limits(chance.choice(["dailymax 5h", "weeklymax 14h", "dailymax 6h weeklymax 20h"])),
    ]
    return text + "".join(extra for extra in extras if chance.random() < 0.4)


@pytest.mark.parametrize("seed", range(60))
def test_today_and_replan_name_the_same_deadlines_and_new_dates_lose_none(
    cli, write, as_ann, set_clock, seed
):
    chance = random.Random(seed)
    set_clock(datetime.combine(MONDAY, time(chance.choice([8, 8, 11, 16, 20]))))
    path = write(random_plan(chance))
    before = at_risk(cli.json("today", path))
    assert at_risk(cli.json("today", path, "--days", 4)) == before
    assert not_fitting(cli.json("replan", path, "--apply")) == before
    assert at_risk(cli.json("today", path)) == before


def test_a_daily_routine_puts_a_deadline_at_risk(cli, write):
    path = write(plan() + ROUTINE + task("Report", "10:00", deadline=workday(2)))
    (risk,) = cli.json("today", path, *TODAY)["at_risk"]
    assert (risk["title"], risk["has_minutes"]) == ("Report", 6 * 60)
    assert 'move "Support"' in risk["ways_out"]
    assert not_fitting(cli.json("replan", path, *TODAY)) == {"Report"}


def test_a_shared_task_takes_only_its_part_of_my_hours(cli, write, as_ann):
    path = write(plan() + task("Move", "12:00", allocate="ann, bo", deadline=MONDAY))
    assert not at_risk(cli.json("today", path, *TODAY))
    assert not not_fitting(cli.json("replan", path, *TODAY))


def test_a_deadline_whose_hour_has_passed_gets_no_date(cli, write, set_clock):
    set_clock(datetime.combine(MONDAY, time(14)))
    answer = cli.json("replan", write(plan() + task("Form", "1:00", deadline=f"{MONDAY} 12:00")))
    assert not answer["proposals"]
    assert "overdue" in answer["findings"][0]["message"]


def planned_hours(answer):
    hours = Counter()
    for day in answer["days"]:
        for item in day["items"]:
            if item["planned"]:
                start, end = map(datetime.fromisoformat, (item["start"], item["end"]))
                hours[date.fromisoformat(day["date"])] += (end - start).seconds / 3600
    return hours


def test_the_day_plan_keeps_to_a_daily_and_a_weekly_limit(cli, write, as_ann):
    path = write(plan() + tasks(20, "1:00") + my_limits("dailymax 3h weeklymax 7h"))
    answer = cli.json("today", path, *TODAY, "--days", 8)
    assert planned_hours(answer) == {workday(0): 3, workday(1): 3, workday(2): 1, workday(5): 3}


def test_the_week_keeps_hours_for_a_deadline_that_cannot_be_begun_yet(cli, write, as_ann):
    late = task("Late", "4:00", scheduled=workday(3), deadline=workday(3))
    path = write(plan() + tasks(9, "1:00") + late + my_limits("weeklymax 5h"))
    answer = cli.json("today", path, *TODAY, "--days", 5)
    assert not answer["at_risk"]
    assert planned_hours(answer) == {workday(0): 1, workday(3): 4}


def chance_of(cli, path, *flags):
    (deadline,) = cli.json("forecast", path, *flags)["deadlines"]
    return deadline["chance"]


def test_a_forecast_counts_only_what_is_left_of_today(cli, write, set_clock):
    path = write(plan() + task("Report", "4:00", deadline=MONDAY))
    set_clock(datetime.combine(MONDAY, time(8)))
    in_the_morning = chance_of(cli, path)
    set_clock(datetime.combine(MONDAY, time(16)))
    assert chance_of(cli, path) < 0.1 < 0.7 < in_the_morning
    assert chance_of(cli, path, *TODAY) == in_the_morning


@pytest.mark.parametrize(
    ("hours", "start", "due", "is_likely"),
    [(2, 0, 1, True), (2, 3, 3, True), (15, 0, 4, False), (4, 4, 5, True)],
)
def test_a_forecast_uses_the_hours_of_a_week_on_any_of_its_days(
    cli, write, hours, start, due, is_likely
):
    dates = {"scheduled": workday(start), "deadline": workday(due)}
    work = task("Errand", f"{hours}:00", allocate="ann", **dates)
    chance = chance_of(cli, write(plan() + work + my_limits("weeklymax 5h")), *TODAY)
    assert chance > 0.8 if is_likely else chance < 0.2
