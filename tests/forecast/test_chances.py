"""A deadline has one chance, whatever the command and its scope."""

import pytest

from tests.support import ROOT
from tests.support.forecasting import MONDAY, done, history, plan, task, tasks, workday

CASES = ROOT / "tests" / "cases"
TODAY = ("--today", MONDAY)
SLOW_HISTORY = "".join(done(f"Past {n}", None, workday(-5 * n)) for n in range(1, 9))


@pytest.fixture
def deadlines(cli):
    return lambda *arguments: cli.json("forecast", *arguments, *TODAY)["deadlines"]


@pytest.mark.parametrize("case", ["daily/gtd", "dates/busy-history"])
def test_every_deadline_has_the_same_chance_in_any_scope(deadlines, case):
    folder = CASES / case
    everything = deadlines(folder)
    for each in everything:
        alone = deadlines(folder, "--task", f"{each['file']}:{each['line']}")
        assert each in alone
    chances = {each["title"]: each["chance"] for each in everything}
    assert chances["Return library books"] > 0.8


def test_a_slow_list_has_the_same_dates_beside_a_quick_one(cli, write):
    def with_history(name, days_apart, closed, still_open):
        lines = [f"* TODO {name}", "DEADLINE: <2027-02-20 Sat>"]
        for number in range(1, closed + 1):
            lines += [f"** DONE Job {number}", f"CLOSED: [{workday(-days_apart * number)}]"]
        lines += [f"** TODO Step {number}" for number in range(still_open)]
        return "\n".join(lines) + "\n"

    path = write(with_history("Garden", 5, 14, 6) + with_history("Book", 1, 40, 10))
    alone = cli.json("forecast", path, "--task", "Garden", *TODAY)["finish"]
    whole = cli.json("forecast", path, *TODAY)
    assert whole["milestones"][0]["finish"] == alone
    assert all(whole["finish"][quantile] >= alone[quantile] for quantile in alone)


def test_the_work_of_another_plan_takes_time(deadlines, write):
    ours = plan("Ours") + task("Mine", "4d", deadline=workday(5))
    theirs = plan("Other") + task("Sooner", "4d", deadline=workday(4))
    (alone,) = deadlines(write(ours))
    path = write(ours + theirs)
    (beside,) = deadlines(path, "--task", "Ours")
    assert beside["chance"] < alone["chance"] - 0.3
    assert beside in deadlines(path)


@pytest.mark.parametrize(
    "other_work",
    [
        SLOW_HISTORY + tasks(20, scheduled=workday(-3)),
        SLOW_HISTORY + tasks(20, deadline=workday(-3)),
        task("Old", "5d", scheduled=workday(-3))
        + task("Late", "5d", deadline=workday(-3))
        + tasks(5, "0:30"),
    ],
    ids=["put off", "overdue", "estimated"],
)
@pytest.mark.parametrize("effort", [None, "0:20"])
def test_an_errand_due_tomorrow_is_likely(deadlines, write, other_work, effort):
    text = plan() + other_work + task("Errand", effort, deadline=workday(1))
    assert deadlines(write(text))[-1]["chance"] > 0.75


@pytest.mark.parametrize("due", [1, 3])
def test_an_errand_is_likely_however_little_time_its_plan_gets(deadlines, write, due):
    errand = task("Errand", "0:45", deadline=workday(due)) + tasks(5, "1:00")
    for text in (plan() + history("0:20", 0.3), plan(SHARE="2%")):
        assert deadlines(write(text + errand))[0]["chance"] > 0.95


def test_a_week_of_short_tasks_is_no_errand(deadlines, write):
    text = plan() + history("1:00", 1) + tasks(30, "1:00", deadline=workday(4))
    assert min(each["chance"] for each in deadlines(write(text))) < 0.05


def test_a_project_of_unknown_size_still_goes_by_the_rate(deadlines, write):
    text = plan(deadline=workday(9)) + history(None, None) + tasks(30)
    assert deadlines(write(text))[0]["chance"] < 0.1


def test_levelling_quotes_the_chances_of_the_forecast(cli, deadlines, write):
    text = plan("Ours") + tasks(2, "2d", scheduled=MONDAY) + task("Due", "2d", deadline=workday(2))
    path = write(text + plan("Other") + task("Else", "2:00", deadline=workday(1)))
    before = deadlines(path)[-1]["chance"]
    said = cli("replan", path, *TODAY, "--task", "Ours", "--apply").out
    after = deadlines(path)[-1]["chance"]
    assert f"from {before:.0%} to {after:.0%}" in said


def test_the_deadlines_of_every_plan_are_listed(cli, write):
    plans = [
        f"* Plan {day} :plan:\n** TODO Step {day}\nDEADLINE: <2027-03-{day:02}>\n"
        ":PROPERTIES:\n:Effort: 1:00\n:END:\n"
        for day in range(1, 24)
    ]
    path = write("".join(plans))
    listed = cli.json("forecast", path, "--today", "2027-01-04")["deadlines"]
    assert [each["title"] for each in listed] == [f"Step {day}" for day in range(1, 24)]
    assert "(5 of 23; --all shows the rest)" in cli("forecast", path, *TODAY).out
    assert "Step 23: 2027-03-23" in cli("forecast", path, *TODAY, "--all").out


def test_a_short_list_prefers_the_deadlines_that_can_still_be_met(cli, write):
    text = tasks(6, "1:00", "Old", deadline=workday(-3)) + task("New", "1:00", deadline=workday(9))
    assert f"New: {workday(9)}, over 99%" in cli("forecast", write(plan() + text), *TODAY).out


def test_a_growing_plan_has_a_gantt_chart(cli, write):
    new = tasks(6, name="New", CREATED=f"[{workday(-3)}]")
    path = write(plan() + history(None, None) + new)
    answer = cli.json("forecast", path, *TODAY, "--chart", "gantt")
    assert answer["as_listed"] and "New 0" in "".join(answer["chart"])


def test_a_routine_takes_its_hours_from_a_deadline(deadlines, write):
    support = task("Support", "6:00", scheduled=f"{MONDAY} +1d")
    text = plan() + support + task("Report", "10:00", deadline=workday(2))
    assert deadlines(write(text))[0]["chance"] < 0.4
