"""`forecast`: what it learns, what it respects, and what it says when it cannot know."""

import random
import shutil
from xml.etree import ElementTree

import pytest

from tests.support import CORPUS, ROOT, needs_corpus
from tests.support.forecasting import (
    MONDAY,
    clock,
    done,
    history,
    plan,
    task,
    tasks,
    workday,
    working_days,
)

GUIDE = ROOT / "examples" / "field-guide.org"


@pytest.fixture
def forecast(cli, write):
    def forecast(text, *flags):
        return cli.json("forecast", write(text), "--today", MONDAY, *flags)

    return forecast


@pytest.fixture
def days(forecast):
    """The working days until P50."""
    return lambda text, *flags: working_days(forecast(text, *flags)["finish"]["p50"])


def test_the_answer_is_ordered_seeded_and_changes_nothing(cli, write):
    path = write(GUIDE.read_bytes())
    first, second = (cli.json("forecast", path, "--today", MONDAY) for _ in range(2))
    assert first == second
    assert str(MONDAY) < first["finish"]["p50"] < first["finish"]["p80"] < first["finish"]["p95"]
    assert first["enough_history"] and "19 finished tasks" in first["basis"]
    assert path.read_bytes() == GUIDE.read_bytes()


@pytest.mark.parametrize(
    ("effort", "expected"), [("1d", 1), ("8:00", 1), ("1w", 5), ("M", 1), ("l", 3), ("S", 0.25)]
)
def test_an_effort_is_in_working_days(days, effort, expected):
    assert expected * 20 <= days(plan() + tasks(20, effort)) <= expected * 20 * 1.4


def test_with_no_history_it_says_that_the_dates_are_rough(forecast):
    answer = forecast(plan() + tasks(3, "1d"))
    assert (
        not answer["enough_history"]
        and "Too little history" in answer["basis"]
        and answer["finish"]["p95"]
    )


def test_with_no_estimates_either_it_gives_no_date(forecast):
    answer = forecast(plan() + tasks(5) + done("One", None, workday(-3)))
    assert answer["finish"] == {"p50": None, "p80": None, "p95": None}
    assert answer["method"] == "none" and "logdone" in answer["basis"]


def test_a_finished_plan_and_a_file_with_no_tasks(forecast):
    assert forecast(plan() + history("1:00", 1))["method"] == "finished"
    assert "keyword" in forecast("* Notes\n")["basis"]


def test_it_learns_the_ratio_and_the_capacity(days, forecast):
    assert days(plan() + history("4:00", 4) + tasks(20, "4:00")) in range(20, 23)
    assert days(plan() + history("2:00", 4) + tasks(20, "4:00")) in range(35, 44)
    assert days(plan() + history("2:00", 2) + tasks(20, "4:00")) in range(39, 46)
    steady, unknown = (
        forecast(plan() + past + tasks(20, "8:00"))["finish"] for past in (history("8:00", 8), "")
    )
    assert steady["p95"] < unknown["p95"]


def test_estimates_that_were_never_clocked_still_give_a_pace(days):
    assert days(plan() + history("2:00", None) + tasks(20, "2:00")) in range(20, 28)


def test_archives_are_history(days, write):
    write(
        history("2:00", 4, level=1, ARCHIVE_FILE="~/old/plan.org", ARCHIVE_OLPATH="Plan/Part"),
        "plan.org_archive",
    )
    assert days(plan() + tasks(20, "4:00")) in range(35, 44)


def test_time_that_goes_to_other_plans(days):
    ours, theirs = (
        plan() + history("2:00", 2) + tasks(20, "2:00"),
        plan("Other") + history("6:00", 6, name="Else"),
    )
    assert days(ours + theirs + task("More", "1d"), "--task", "Plan") in range(19, 24)
    assert days(ours + theirs, "--task", "Plan") in range(
        5, 8
    )  # the other plan is over, and its time is free
    assert days(plan(SHARE="25%") + tasks(5, "1d")) in range(20, 28)


def test_a_top_level_project_with_a_history_keeps_its_own_pace(days):
    text = "* Mine\n" + history(None, None) + tasks(10) + "* Else\n"
    text += "".join(history(None, None, name=name) for name in "ABC") + tasks(50, name="Other")
    assert days(text, "--task", "Mine") in range(9, 13)


def test_working_days_and_days_off(forecast, config):
    text = plan() + tasks(10, "1d")
    usual = forecast(text)["finish"]["p50"]
    config('days_off = ["2027-01-04..2027-01-17"]')
    assert working_days(forecast(text)["finish"]["p50"]) == working_days(usual) + 10
    config('working_days = ["sat"]')
    assert all(
        MONDAY.fromisoformat(day).weekday() == 5 for day in forecast(text)["finish"].values()
    )


def test_scheduled_dates_hold_a_task_but_not_its_person(days):
    later = task("Later", "1:00", scheduled=workday(30))
    assert days(plan() + later + tasks(5, "1d")) == 31
    assert days(plan(scheduled=workday(30)) + tasks(5, "1d")) in range(35, 39)


def test_people_work_side_by_side_unless_one_waits(days, config):
    first = task("One", keyword="", ID="one", allocate="ann") + tasks(10, "1d", level=3)
    second = {"keyword": "", "ASSIGNEE": "Bo Lee"}
    rest = tasks(10, "1d", level=3, name="Later")
    assert days(plan() + first + task("Two", **second) + rest) in range(11, 17)
    assert days(plan() + first + task("Two", BLOCKER="one", **second) + rest) in range(21, 28)
    assert days(plan() + tasks(10, "2d", allocate="ann bo")) in range(10, 15)
    config('[forecast]\npeople = {"bo lee" = 2}')
    assert days(plan() + first + task("Two", **second) + rest) in range(42, 54)


def test_waiting_is_learnt(days):
    def waited(number, length):
        stamps = workday(-2 * number - length), workday(-2 * number)
        log = '- State "DONE" from "WAITING" [{1}]\n- State "WAITING" from "TODO" [{0}]'.format(
            *stamps
        )
        return task(f"Asked {number}", keyword="DONE", closed=stamps[1], body=log)

    now = task("Ask", "0:10", "WAITING", body=f'- State "WAITING" from "TODO" [{workday(-5)}]')
    assert days(plan() + "".join(waited(number, 25) for number in range(1, 20)) + now) in range(
        20, 23
    )


def test_clocked_time_is_done(days):
    begun = "\n".join(clock(workday(-200 - day), 8) for day in range(4))
    assert days(plan() + task("Long", "5d", body=begun)) < days(plan() + task("Long", "5d"))


def test_a_parents_estimate_is_shared_by_its_steps(days):
    assert days(plan() + task("Whole", "20d") + tasks(10, level=3)) in range(20, 28)


def test_what_is_not_wanted_is_left_out(forecast):
    text = (
        plan()
        + task("Real", "1d")
        + task("Dream", "1m", "SOMEDAY")
        + task("Weekly", "1d", scheduled="2027-01-04 +1w")
    )
    text += (
        task("Way :oneof:")
        + task("Broken", "1m", "FAILED", 3)
        + tasks(2, "1d", level=3)
        + task("COMMENT No", "1m")
    )
    assert forecast(text)["open_tasks"] == 2


def test_deadlines_and_the_tasks_that_decide(forecast):
    text = plan() + task("Quick", "1:00", allocate="ann", deadline=workday(9))
    answer = forecast(
        text
        + task("Slow", "10d", allocate="bo", deadline=workday(9))
        + task("Past", "1:00", deadline=workday(-1))
    )
    chances = {each["title"]: each["chance"] for each in answer["deadlines"]}
    assert chances["Past"] == 0 and chances["Quick"] == 1 and 0.45 < chances["Slow"] < 0.55
    assert answer["critical"][0]["title"] == "Slow" and answer["critical"][0]["share"] > 0.99


def test_with_no_estimates_the_rate_of_closing_decides(forecast, days):
    text = plan() + history(None, None) + tasks(30)
    assert forecast(text)["method"] == "throughput" and days(text) in range(29, 33)


def test_tasks_that_are_added_put_the_finish_off(forecast):
    def growing(every):
        added = (task(f"New {day}", CREATED=f"[{workday(-day)}]") for day in range(1, 39, every))
        return forecast(plan() + history(None, None) + "".join(added))

    slowly, as_fast = growing(2), growing(1)
    assert working_days(slowly["finish"]["p50"]) > 1.6 * working_days(slowly["as_listed"]["p50"])
    assert as_fast["finish"]["p80"] is None and as_fast["as_listed"]["p95"]


def test_an_audit_lets_it_see_additions_that_carry_no_date(cli, write, forecast):
    cli("audit", write(plan() + tasks(30, name="Past")), "--today", workday(-21))
    assert (
        "10 tasks came while 20 closed"
        in forecast(plan() + history(None, None, 20) + tasks(20))["basis"]
    )


def test_what_if(forecast, days, home):
    text = plan() + tasks(10, "1d") + task("Big", "10d")
    usual = days(text)
    assert days(text, "--without", "Big") <= usual - 9
    assert days(text, "--away", f"{workday(2)}..{workday(6)}") == usual + 5
    assert (
        days(text, "--capacity", "50%")
        == days(text, "--capacity", "4h")
        in (2 * usual - 1, 2 * usual)
    )
    assert working_days(forecast(text, "--capacity", "2x")["usual_finish"]["p50"]) == usual
    assert (home / "plan.org").read_text() == text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--capacity", "0"), "no capacity"),
        (("--capacity", "25h"), "no capacity"),
        (("--away", "tomorrow"), "no range of days"),
        (("--without", "Nothing"), "no task matches"),
        (("--plot", "plan.org"), ".svg or .png"),
        (("--plot", "no/such.png"), "cannot write"),
        (("--backtest", "--capacity", "4h"), "--backtest"),
    ],
)
def test_bad_flags(cli, write, flags, cause):
    assert cause in cli("forecast", write(plan() + tasks(2, "1d")), *flags, code=2).err


def test_what_can_never_finish_and_what_waits_in_a_circle(forecast):
    assert (
        forecast(plan() + tasks(2, "1d"), "--away", "0001-01-01..9999-12-31")["finish"]["p50"]
        is None
    )
    answer = forecast(
        plan() + task("A", "1d", ID="a", BLOCKER="b") + task("B", "1d", ID="b", BLOCKER="a")
    )
    assert answer["finish"]["p95"] and "circle" in answer["warnings"][0]


def test_no_depth_or_length_is_too_great(forecast):
    deep = "".join(task(f"Level {level}", "1:00", level=level) for level in range(2, 190))
    assert forecast(plan(ORDERED="t") + tasks(1500, "1:00") + deep)["open_tasks"] == 1501


@pytest.mark.parametrize("chart", ["burnup", "gantt"])
def test_pictures_keep_titles_as_text_and_private_ones_out(cli, write, home, chart):
    title = r"$\bad{$ <b>&amp; 計画" + "\x1b[31m"
    path = write(
        plan(title) + history("4:00", 4, 8) + task(title, "1d") + task("Secret :private:", "1d")
    )
    text = cli("forecast", path, "--today", MONDAY, "--chart", chart, "--plot", "a.svg").out
    assert "█" in text and "\x1b" not in text
    words = " ".join(ElementTree.parse(home / "a.svg").getroot().itertext())
    assert r"$\bad{$ <b>&amp; 計画" in words and "P80" in words and "Secret" not in words
    cli("forecast", path, "--today", MONDAY, "--chart", chart, "--plot", "a.PNG")
    assert (home / "a.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_backtest_sees_only_the_past(forecast):
    chance = random.Random(1)
    steady = "".join(
        done(f"Past {n}", "2:00", workday(-n), 2 * chance.lognormvariate(0.3, 0.4))
        for n in range(300, 0, -1)
    )
    effort = forecast(plan() + steady, "--backtest")["effort"]
    assert (
        effort["trials"] == 29
        and 0.7 <= effort["held"]["p80"] <= 0.97
        and effort["error"] < effort["simple_error"]
    )
    # A forecast that could see the slowing would cover it.
    slowing = "".join(
        done(f"Past {n}", None, workday(-1000 + n + 60 * max(n - 10, 0))) for n in range(13)
    )
    assert forecast(plan() + slowing, "--backtest")["dates"]["held"]["p80"] < 0.3
    assert forecast(plan() + tasks(3), "--backtest") == {
        "effort": None,
        "dates": None,
        "counts": None,
        "warnings": [],
    }


@needs_corpus
def test_every_public_plan_gets_an_answer(cli, home):
    for source in CORPUS:
        answer = cli.json(
            "forecast",
            shutil.copyfile(source, home / source.name),
            "--today",
            MONDAY,
            "--chart",
            "gantt",
        )
        known = [day for day in answer["finish"].values() if day]
        assert answer["basis"] and known == sorted(known)
