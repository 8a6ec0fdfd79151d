"""Levelling does no harm: it keeps to deadlines, moves few dates, and says what does not fit."""

import math
import random
import re
import shutil
import subprocess
from collections import Counter
from datetime import datetime, time
from itertools import accumulate
from typing import NamedTuple

import pytest

from orgagent.agent.session import Session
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


def test_a_date_after_the_deadline_is_reported_and_left(level, write):
    text = task("Form", "1:00", scheduled=workday(4), deadline=workday(2))
    dates, unfit = level(write(plan() + text))
    assert dates == {"Form": str(workday(4))}
    assert "too late for its deadline" in unfit["Form"]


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


@pytest.mark.skipif(not shutil.which("tj3"), reason="TaskJuggler is not installed")
@pytest.mark.parametrize(
    ("limit", "hours", "count"),
    [
        ("dailymax 2h", 2, 3),
        ("dailymax 120min", 4, 2),
        ("dailymax 0.5d", 12, 2),
        ("weeklymax 2d", 8, 5),
        ("weeklymax 0.2w", 8, 3),
        ("weeklymax 12h dailymax 4h", 4, 7),
    ],
)
def test_tasks_start_on_the_days_that_taskjuggler_gives(level, write, home, limit, hours, count):
    project = [
        f'project p "P" {MONDAY} +3m {{ timezone "UTC" }}',
        f'resource team "Team" {{ limits {{ {limit} }} resource ann "Ann" }}',
        'taskreport starts "starts" { formats csv columns start }',
    ]
    for number in range(count):
        project.append(f'task t{number} "T" {{ effort {hours}h allocate ann }}')
    (home / "plan.tjp").write_text("\n".join(project) + "\n")
    subprocess.run(["tj3", "--silent", "plan.tjp"], cwd=home, check=True)
    theirs = re.findall(r"\d{4}-\d\d-\d\d", (home / "starts.csv").read_text())

    people = task("Team :taskjuggler_resource:", keyword="", level=1, limits=f"{{ {limit} }}")
    people += task("Ann", keyword="")
    work = tasks(count, f"{hours}:00", allocate="ann", scheduled=MONDAY)
    dates, _ = level(write(plan() + work + people))
    assert sorted(dates.values()) == sorted(theirs)


def test_a_limit_for_one_period_does_not_hold_for_ever(level, write):
    people = task("People :taskjuggler_resource:", keyword="", level=1)
    people += task("Ann", keyword="", limits="{ dailymax 1h { start 2026-07-01 end 2026-08-01 } }")
    dates, _ = level(write(plan() + tasks(2, "4:00", allocate="ann", scheduled=MONDAY) + people))
    assert set(dates.values()) == {str(MONDAY)}


def test_a_task_is_not_handed_to_a_colleague_whose_day_is_full(cli, write):
    due = {"scheduled": MONDAY, "deadline": MONDAY}
    text = tasks(4, "1d", allocate="ann", **due) + task("Theirs", "1d", allocate="bo", **due)
    answer = cli.json("replan", write(plan() + text), *TODAY, "--apply")
    assert answer["proposals"] == []
    assert [each["rule"] for each in answer["findings"]] == ["not-levelled"] * 3


class Job(NamedTuple):
    """A task of a random plan. Its days count from Monday, and it may wait for an earlier one."""

    hours: int
    scheduled: int
    deadline: int | None
    blocker: int | None


def random_jobs(seed):
    chance = random.Random(seed)
    jobs = []
    for number in range(7):
        scheduled = chance.randrange(3)
        blocker = None
        if number and chance.random() < 0.35:
            blocker = chance.randrange(number)
            scheduled = max(scheduled, jobs[blocker].scheduled)
        deadline = chance.choice([None, None, None, scheduled + 1, scheduled + 2])
        jobs.append(Job(chance.randint(1, 7), scheduled, deadline, blocker))
    return jobs


def fewest_moves(jobs, days=()):
    """Try every later day for every job. Infinity means that the work cannot fit."""
    if len(days) == len(jobs):
        return 0
    job = jobs[len(days)]
    first = job.scheduled if job.blocker is None else max(job.scheduled, days[job.blocker])
    fewest = math.inf
    for day in range(first, (job.deadline or 7) + 1):
        booked = sum(other.hours for other, its in zip(jobs, days, strict=False) if its == day)
        moves = int(day != job.scheduled)
        if booked + job.hours <= 8 and moves < fewest:
            fewest = min(fewest, moves + fewest_moves(jobs, (*days, day)))
    return fewest


@pytest.mark.parametrize("seed", range(16))
def test_with_deadlines_and_dependencies_it_does_as_well_as_brute_force(level, write, seed):
    jobs = random_jobs(seed)
    text = plan()
    for number, job in enumerate(jobs):
        more = {"scheduled": workday(job.scheduled), "ID": f"t{number}"}
        if job.deadline:
            more["deadline"] = workday(job.deadline)
        if job.blocker is not None:
            more["BLOCKER"] = f"t{job.blocker}"
        text += task(f"t{number}", f"{job.hours}:00", **more)
    dates, unfit = level(write(text))
    moved = [n for n, job in enumerate(jobs) if dates[f"t{n}"] != str(workday(job.scheduled))]
    assert (math.inf if unfit else len(moved)) == fewest_moves(jobs)


def test_work_that_the_day_plan_fits_in_parts_is_not_called_impossible(cli, level, write):
    path = write(plan() + tasks(3, "5:00", deadline=workday(1)))
    assert cli.json("today", path, *TODAY)["at_risk"] == []
    _, unfit = level(path)
    (message,) = unfit.values()
    assert "only in parts" in message


@pytest.mark.parametrize(
    "routine",
    [
        task("Mail", "3:00", scheduled=f"{workday(-1)} +1d"),
        task("Class", scheduled=f"{workday(1)} 10:00-13:00"),
    ],
    ids=["repeating", "timed"],
)
def test_routines_take_their_hours(level, write, routine):
    dates, _ = level(write(plan() + routine + tasks(2, "4:00", scheduled=workday(1))))
    assert sorted([dates["Step 0"], dates["Step 1"]]) == [str(workday(1)), str(workday(2))]


def test_a_daily_routine_does_not_hold_back_a_task_of_several_days(level, write):
    mail = task("Mail", "0:15", scheduled=f"{MONDAY} +1d")
    dates, _ = level(write(plan() + mail + task("Long", "2d", scheduled=MONDAY)))
    assert dates["Long"] == str(MONDAY)


def test_an_evening_routine_takes_no_working_hours(level, write):
    choir = task("Choir", scheduled=f"{MONDAY} 19:00-22:00 +1w")
    dates, _ = level(write(plan() + choir + tasks(2, "4:00", scheduled=MONDAY)))
    assert dates["Step 0"] == dates["Step 1"] == str(MONDAY)


def test_unestimated_tasks_keep_their_day_and_new_dates_go_round_them(level, write):
    text = tasks(10, scheduled=MONDAY) + task("New", "2:00", deadline=workday(3))
    dates, _ = level(write(plan() + text))
    assert dates.pop("New") > str(MONDAY)
    assert set(dates.values()) == {str(MONDAY)}


def test_an_unestimated_task_that_is_due_in_months_gets_no_date(level, write):
    dates, _ = level(write(plan() + history(None, None) + task("Tax", deadline=workday(80))))
    assert not dates


def test_in_the_evening_no_new_date_is_today(cli, write, monkeypatch):
    monkeypatch.setattr(Session, "wall_clock", lambda _: datetime.combine(MONDAY, time(18)))
    text = task("Begun", "4:00", scheduled=MONDAY) + task("New", "1:00", deadline=workday(3))
    (moved,) = [
        each
        for each in cli.json("replan", write(plan() + text))["findings"]
        if each["rule"] == "rescheduled"
    ]
    assert (moved["title"], moved["message"]) == ("New", f"Tue {workday(1)}")


def test_a_task_whose_length_and_place_are_unknown_gets_no_date(cli, write):
    past = "".join(f"* DONE Old {n}\nCLOSED: [2026-12-{10 + n}]\n" for n in range(6))
    chapter = "* TODO Chapter\nDEADLINE: <2027-01-22 Fri>\n** TODO Write it\n** TODO Send it\n"
    assert cli.json("replan", write(past + chapter), "--today", "2027-01-04")["proposals"] == []
