"""Forecasts from the rate at which tasks close: steady, in bursts, or long ago."""

import random
from statistics import median

import pytest

from tests.support.forecasting import MONDAY, done, history, plan, tasks, workday, working_days
from tests.support.repository import Repo

STEADY = history(None, None)
# As many tasks in as many days, but on six of them.
BURSTS = {40: 3, 39: 12, 22: 2, 21: 14, 2: 1, 1: 8}


def closed_on(days_ago):
    return "".join(done(f"Past {n}", None, workday(-ago)) for n, ago in enumerate(days_ago))


BURSTY = closed_on(ago for ago, count in BURSTS.items() for _ in range(count))


@pytest.fixture
def forecast(cli, write):
    return lambda text, *flags: cli.json("forecast", write(text), "--today", MONDAY, *flags)


def spread(result):
    return working_days(result["finish"]["p95"]) / working_days(result["finish"]["p50"])


def test_bursts_widen_the_range_and_the_answer_says_what_it_assumes(forecast):
    steady, bursty = (forecast(plan() + past + tasks(30)) for past in (STEADY, BURSTY))
    assert spread(steady) < 2 < 5 < spread(bursty)
    assert steady["answer"].startswith("This will probably be done by ")
    assert bursty["answer"].startswith("If you see this through, it will probably be done by ")


def test_the_ranges_hold_for_someone_who_closes_tasks_steadily(forecast):
    chance = random.Random(0)
    held = []
    widths = []
    for _ in range(20):
        past = closed_on(chance.randint(1, 100) for _ in range(200))
        closings = forecast("* Inbox\n" + past + tasks(200))["closings"]
        actual = sum(chance.randint(1, 100) <= 23 for _ in range(200))  # in 23 more working days
        held.append(closings["low"] <= actual <= closings["high"])
        widths.append(closings["high"] / closings["low"])
    assert sum(held) >= 16  # the range is for four in five
    assert median(widths) < 4


def test_a_listed_milestone_is_not_early_just_for_standing_first(forecast):
    parts = "** First\n" + tasks(3, level=3) + "** Rest\n" + tasks(27, name="Other", level=3)
    text = plan() + BURSTY + parts
    whole = forecast(text)
    listed = working_days(whole["milestones"][0]["finish"]["p80"])
    asked = working_days(forecast(text, "--task", "First")["finish"]["p80"])
    assert listed == pytest.approx(asked, rel=0.1)
    assert 15 < listed < working_days(whole["finish"]["p80"])


def test_a_dormant_backlog_closes_nothing_and_a_dormant_plan_gets_a_date_if_resumed(forecast):
    old = closed_on(range(600, 640))
    backlog = forecast("* Inbox\n" + old + tasks(30))
    since = f"Nothing has closed since {workday(-600)}"
    assert backlog["closings"]["median"] == 0
    assert backlog["answer"].startswith(f"{since}, so you will probably close no task by ")
    goal = forecast(plan() + old + tasks(30))
    assert goal["answer"].startswith(f"{since}; if you take this up again now, it will probably")
    assert 30 < working_days(goal["finish"]["p50"]) < 400


@pytest.mark.parametrize("ago", [0, 1, 30, 3000])
def test_five_closings_are_enough_even_on_one_day(forecast, ago):
    assert forecast(plan() + closed_on([ago] * 5) + tasks(9))["finish"]["p95"]
    assert forecast(plan() + closed_on([ago] * 4) + tasks(9))["method"] == "none"


def test_commits_give_the_forecast_that_stamps_would(home, cli, forecast):
    def text(closed, stamps=False):
        lines = [plan()]
        for number in range(16):
            keyword = "DONE" if number < closed else "TODO"
            lines.append(f"** {keyword} Step {number}\n")
            if stamps and number < closed:
                lines.append(f"CLOSED: [{workday(number - 6)}]\n")
        return "".join(lines)

    stamped = forecast(text(6, stamps=True))
    repo = Repo(home)
    for closed in range(7):
        repo.commit(workday(closed - 7), text(closed))
    committed = cli.json("forecast", repo.plan, "--today", MONDAY)
    assert committed["finish"] == stamped["finish"]
    assert "Git commits show 6 of them." in committed["basis"]


def test_a_plan_whose_tasks_are_deleted_when_done_gets_a_forecast(home, cli):
    repo = Repo(home)
    steps = tasks(16).splitlines(keepends=True)
    for deleted in range(7):
        repo.commit(workday(deleted - 7), plan() + "".join(steps[deleted:]))
    result = cli.json("forecast", repo.plan, "--today", MONDAY)
    assert 10 <= working_days(result["finish"]["p50"]) < 30  # ten are left, at one a day so far
    assert "including 6 deleted while open" in result["basis"]
