"""Forecasts from the rate at which tasks close: steady, in bursts, or long ago."""

import random
from datetime import timedelta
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
    assert "That includes 6 that git shows deleted while open." in result["basis"]


def test_one_busy_day_is_not_taken_for_a_daily_rate(forecast):
    closings = forecast("* Inbox\n" + closed_on([1] * 10) + tasks(300))["closings"]
    assert 1 < closings["median"] < 10


def test_all_that_rests_on_bursts_says_that_it_must_be_seen_through(cli, write, forecast):
    parts = "** First\n" + tasks(3, level=3) + "** Rest\n" + tasks(97, name="Other", level=3)
    lately = closed_on([1, 1, 1, 1, 2, 2, 9, 9, 9, 9, 9, 9, 10] * 4)
    shown = cli("forecast", write("* Inbox\n" + lately + parts), "--today", MONDAY).out
    assert "If you saw it through and added no task, it would" in shown
    assert "Milestones, if you see them through" in shown
    goal = f"* TODO Plan\nDEADLINE: <{workday(60)}>\n"
    assert forecast(goal + BURSTY + tasks(9))["answer"].endswith("%, if you see this through.")
    assert forecast(goal + STEADY + tasks(9))["answer"].endswith("%.")


@pytest.mark.parametrize(("added", "is_growing"), [(43, False), (60, True)])
def test_a_list_grows_only_if_clearly_more_came_than_closed(forecast, added, is_growing):
    new = f"** TODO New\n[{workday(-3)}]\n" * added
    closings = forecast("* Inbox\n" + closed_on(range(1, 41)) + new)["closings"]
    assert closings["is_growing"] == is_growing


def test_the_backtest_scores_the_counts_of_whole_periods_only(cli, write, forecast):
    steady = "* Inbox\n" + closed_on(range(1, 101)) + tasks(50)
    assert forecast(steady, "--backtest")["counts"]["within"] == 1
    slowed = "* Inbox\n" + closed_on([*range(80, 140), 60, 40, 1]) + tasks(50)
    counts = forecast(slowed, "--backtest")["counts"]
    assert counts["below"] > 0.2 > counts["above"]
    young = write("* Inbox\n" + closed_on(range(1, 11)) + tasks(50))
    for days, has_trials in ((0, False), (30, True)):
        result = cli.json("forecast", young, "--backtest", "--today", MONDAY + timedelta(days))
        assert bool(result["counts"]) == has_trials


def test_the_backtest_allows_for_the_tasks_that_were_never_closed(forecast):
    past = plan() + closed_on([60, 60, 59, 45, 45, 45, 44, 30, 2, 2, 1])
    alone, among_others = (forecast(past + tasks(count), "--backtest") for count in (0, 100))
    assert alone["dates"]["simple_loss"] == among_others["dates"]["simple_loss"]
    assert alone["dates"]["held"]["p50"] < among_others["dates"]["held"]["p50"]


def test_a_fast_burst_fades_and_a_slow_plan_is_promised_no_more_than_its_rate(forecast):
    fast = forecast(plan() + closed_on([1] * 50) + tasks(50))
    assert working_days(fast["finish"]["p50"]) > 5  # though as many were closed yesterday
    slow = forecast(plan() + closed_on([300, 299, 150, 149, 148, 50]) + tasks(6))
    assert working_days(slow["finish"]["p50"]) > 300


def test_drift_tells_a_stall_from_a_usual_pause_between_bursts(cli, write):
    path = write(plan() + BURSTY + tasks(30))

    def drift(day, *flags):
        return cli("drift", path, "--today", workday(day), *flags).out

    cli("audit", path, "--today", MONDAY)
    assert "no drift" in drift(10)
    cli("audit", path, "--today", workday(20))
    assert "41 working days with nothing closed, against 19 forecast" in drift(40)
    assert "medium drift" in drift(40)
    drift(40, "--accept")
    assert "no drift" in drift(41)
