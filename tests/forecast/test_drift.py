"""Drift from the audit's baseline, the answers to it, and pinned goals."""

import random
import sqlite3
import subprocess
import sys
from datetime import date, timedelta

import pytest

from tests.support import replace, wait_for
from tests.support.forecasting import MONDAY, done, history, plan, task, tasks, workday

PAST = history("4:00", 4)


@pytest.fixture
def drift(cli, write):
    """Audit thirty one-day steps, write what is given, and ask so many working days later."""
    cli("audit", write(plan(deadline=workday(35)) + PAST + tasks(30, "4:00")), "--today", MONDAY)

    def drift(day, finished, *flags, hours=4, more="", code=0):
        steps = [
            done(f"Step {n}", "4:00", workday(n * day // finished), hours) for n in range(finished)
        ]
        steps += [task(f"Step {n}", "4:00") for n in range(finished, 30)]
        path = write(plan(deadline=workday(35)) + PAST + "".join(steps) + more)
        return cli.json("drift", path, "--today", workday(day), *flags, code=code)

    return drift


def worst(answer):
    return max(answer["plans"][0]["parts"], key=lambda part: part["deviations"])["name"]


def test_without_a_baseline_it_says_so(cli, write):
    assert "`orgagent audit` records one" in cli("drift", write(plan() + tasks(3))).out


def test_a_plan_that_goes_as_forecast_has_no_drift(drift):
    answer = drift(10, 10)
    assert answer["level"] == "none" and not answer["proposals"] and not answer["findings"]


def test_the_answer_grows_with_the_delay(drift):
    answers = [drift(20, finished) for finished in range(20, 0, -1)]
    by_level = {answer["level"]: answer for answer in answers}
    assert (
        list(by_level) == ["none", "small", "medium", "large"] and worst(answers[-1]) == "schedule"
    )
    assert {each["rule"] for each in by_level["small"]["findings"]} == {"next-action"}
    assert {op["op"] for each in by_level["medium"]["proposals"] for op in each["operations"]} == {
        "set-date"
    }
    assert not by_level["large"]["proposals"]


def test_effort_and_scope_drift_too_and_good_news_stays_small(drift):
    overrun = drift(10, 10, hours=12)
    assert (overrun["level"], worst(overrun)) == ("large", "effort")
    grown = drift(10, 10, more=tasks(40, "4:00", name="New"))
    assert (grown["level"], worst(grown)) == ("large", "scope")
    assert drift(3, 25, hours=1)["level"] == "small"


def test_archiving_and_breaking_down_are_no_drift(cli, write, drift):
    write(
        "".join(
            done(f"Step {n}", "4:00", workday(n), 4, level=1, ARCHIVE_OLPATH="Plan")
            for n in range(10)
        ),
        "plan.org_archive",
    )
    steps = "".join(
        task(f"Step {n}", "4:00") + tasks(4, level=3, name=f"Part {n}") for n in range(10, 30)
    )
    (found,) = cli.json("drift", write(plan() + PAST + steps), "--today", workday(10))["plans"]
    assert found["distance"] < 1


def test_a_level_holds_while_the_distance_wavers(drift):
    edge = next(
        finished for finished in range(20, 0, -1) if drift(20, finished)["level"] == "medium"
    )
    assert [drift(20, edge + step)["level"] for step in (1, 0, 1, 0)] == ["medium"] * 4
    assert drift(20, edge + 1, "--since", MONDAY)["level"] == "small"
    assert drift(20, 20)["level"] == "none"


def test_noise_alone_seldom_calls_for_a_new_plan(cli, write):
    """Lives that keep to their own habits, each asked every third day."""
    alarms = 0
    for seed in range(10):
        chance, time, lines = random.Random(seed), -60.0, []
        for number in range(80):
            hours = 3 * chance.lognormvariate(0.2, 0.4)
            time += hours / chance.uniform(2, 6)
            lines.append(
                (
                    time,
                    done(f"Step {number}", "3:00", workday(int(time // 1)), hours),
                    task(f"Step {number}", "3:00"),
                )
            )
        levels = set()
        for day in range(0, 19, 3):
            path = write(
                plan() + "".join(was if end < day else still for end, was, still in lines),
                f"{seed}.org",
            )
            levels.add(
                cli.json("drift" if day else "audit", path, "--today", workday(day)).get("level")
            )
        alarms += bool(levels & {"medium", "large"})
    assert alarms <= 1


def test_later_audits_do_not_hide_a_slow_slip(cli, home, drift):
    for day in range(1, 19):
        drift(day, day // 4)
        cli("audit", home / "plan.org", "--today", workday(day), "--apply")
    answer = drift(19, 4)
    assert (answer["level"], answer["plans"][0]["since"]) == ("large", str(MONDAY))
    assert "drift" in [
        each["rule"] for each in cli.json("audit", "plan.org", "--today", workday(19))["findings"]
    ]


def test_large_drift_has_simulated_options_and_waits_for_a_choice(cli, home, drift):
    assert not drift(15, 3, "--apply")["applied"]
    options = {option["choice"]: option for option in drift(15, 3)["plans"][0]["options"]}
    assert list(options) == ["cut", "deadline", "capacity"] and options["deadline"]["chance"] >= 0.8
    (before,) = cli.json("forecast", "plan.org", "--today", workday(15))["deadlines"]
    assert all(each["chance"] > before["chance"] + 0.3 for each in options.values())
    assert drift(15, 3, "--choose", "cut", "--apply")["applied"]
    assert (home / "plan.org").read_text().count("Cancelled: cut") == len(options["cut"]["cut"])
    (deadline,) = cli.json("forecast", "plan.org", "--today", workday(15))["deadlines"]
    assert deadline["chance"] == pytest.approx(options["cut"]["chance"], abs=0.06)
    assert cli.json("drift", "plan.org", "--today", workday(15))["level"] == "none"


def test_medium_drift_stays_inside_the_milestone(cli, write):
    parts = (
        task("First", keyword="")
        + tasks(5, "2d", level=3)
        + task("Second", keyword="")
        + tasks(2, "1d", level=3, name="Later")
    )
    cli("audit", path := write(plan() + parts), "--today", MONDAY)
    answer = cli.json("drift", path, "--today", workday(16))
    assert answer["level"] == "medium"
    assert {each["title"][:4] for each in answer["findings"] if each["rule"] == "rescheduled"} == {
        "Step"
    }


def test_small_drift_puts_what_decides_first(cli, write):
    text = plan() + task("Short", "1d", allocate="ann") + task("Long", "9d", allocate="bo")
    cli("audit", path := write(text), "--today", MONDAY)
    assert cli.json("drift", path, "--today", workday(5), "--apply")["level"] == "small"
    assert [each["title"] for each in cli.json("next", path)["tasks"]] == ["Long", "Short"]


def moved(cli, path):
    return " ".join(
        each["message"]
        for each in cli.json("audit", path)["findings"]
        if each["rule"] == "goal-moved"
    )


def test_a_goal_is_pinned_until_its_change_is_accepted(cli, write):
    path = write(
        plan("Open a bakery", DONE_WHEN="Bread is sold") + task("Rent a shop") + task("Buy an oven")
    )
    assert not moved(cli, path)
    replace(path, "Open a bakery", "Think about baking")
    replace(path, ":DONE_WHEN: Bread is sold\n", "")
    for _ in range(2):
        assert 'it was "Open a bakery"' in moved(
            cli, path
        ) and "DONE_WHEN has been removed" in moved(cli, path)
    cli("drift", path, "--accept")
    assert not moved(cli, path)


def test_work_that_strays_from_the_goal(cli, write):
    start = plan("Open a bakery") + task("Rent a shop")
    assert not moved(cli, write(start))
    assert not moved(
        cli, write(start + tasks(4, level=3, name="Phone agent") + tasks(4, name="Paint the shop"))
    )
    assert "4 of its 5 open tasks" in moved(cli, write(start + tasks(4, name="Tune Emacs")))


def test_private_goals_leave_no_words_in_the_journal(cli, write, tmp_path):
    path = write(
        "* Diary :private:\n" + task("Elope :plan:", DONE_WHEN="Wedded") + task("Ladder", level=3)
    )
    assert not moved(cli, path)
    with sqlite3.connect(tmp_path / "state/orgagent/journal.sqlite") as journal:
        kept = str(journal.execute("SELECT * FROM kept").fetchall())
    assert "baselines" in kept and not any(word in kept for word in ("Elope", "Wedded", "Ladder"))
    replace(path, "Wedded", "Engaged")
    assert "DONE_WHEN has changed" in moved(cli, path)


def test_the_audit_needs_no_numpy(write):
    script = (
        "import sys; from orgagent.cli.main import run; run(sys.argv[1:]); "
        "assert 'numpy' not in sys.modules"
    )
    for arguments in (["audit", write(plan() + tasks(2, "1d"))], ["--help"]):
        subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)


def test_the_daemon_escalates_large_drift_once_and_applies_nothing(cli, write, watch, home):
    text = plan(deadline=date.today() + timedelta(7)) + tasks(10, "1d")
    cli("audit", path := write(text), "--today", date.today() - timedelta(120))
    first = watch(home, "--autonomy", "full")
    first.expect("large drift")
    first.expect("option: move the deadline")
    wait_for(lambda: "drift" in [each["rule"] for each in cli.json("audit", path)["findings"]])
    first.stop()
    assert path.read_text() == text
    cli("audit", write(text, "other.org"), "--today", date.today() - timedelta(120))
    second = watch(home, "--autonomy", "full")
    second.expect("other.org:1:")
    assert "plan.org" not in second.output


def test_the_daemon_records_and_checks_at_each_milestone(cli, write, watch, home):
    groups = "".join(task(f"Part {name}") + task(f"Piece {name}", "1d", "DONE", 3) for name in "AB")
    path = write(plan() + groups + tasks(5, "1d"))
    daemon = watch(home)
    replace(path, "TODO Part A", "DONE Part A")
    wait_for(lambda: cli.json("drift", path)["plans"])
    path.write_text(
        path.read_text().replace("TODO Part B", "DONE Part B") + tasks(30, "1d", name="New")
    )
    daemon.expect("has drifted")


def test_the_chance_of_a_remedy_is_that_of_the_forecast(cli, drift):
    answer = drift(20, 2)
    (plan_drift,) = answer["plans"]
    (more_time,) = [each for each in plan_drift["options"] if each["choice"] == "capacity"]
    what_if = ("--capacity", f"{more_time['capacity']:.0%}", "--today", workday(20))
    (deadline,) = cli.json("forecast", plan_drift["file"], *what_if)["deadlines"]
    assert deadline["chance"] == round(more_time["chance"], 3)


def test_plans_with_medium_drift_share_the_days(cli, write, config):
    config("[forecast]\ndrift_levels = [0.1, 0.2, 1000]")
    path = write("".join(plan(name) + tasks(3, "6:00", name) for name in ("Ours", "Theirs")))
    cli("drift", path, "--accept", "--today", MONDAY)
    answer = cli.json("drift", path, "--today", workday(20), "--apply")
    assert [each["level"] for each in answer["plans"]] == ["medium", "medium"]
    days = [each["scheduled"] for each in cli.json("tree", path)["headlines"] if each["scheduled"]]
    assert len(set(days)) == 6


def test_a_missed_deadline_is_told_and_only_a_new_one_is_offered(cli, write):
    path = write(
        "* TODO Tax return\nDEADLINE: <2027-01-31 Sun>\n:PROPERTIES:\n:Effort: 4:00\n:END:\n"
    )
    cli("audit", path, "--today", "2027-01-05")
    (measured,) = cli.json("drift", path, "--today", "2027-02-02")["plans"]
    assert [task["title"] for task in measured["missed"]] == ["Tax return"]
    assert [option["choice"] for option in measured["options"]] == ["deadline"]


def test_a_plan_at_its_usual_pace_that_misses_a_deadline_is_not_said_to_be_on_course(cli, write):
    form = "** TODO File the form\nDEADLINE: <2027-01-04 Mon>\n"
    path = write("* Thesis\n" + history(None, None) + tasks(9, None) + form)
    cli("audit", path, "--today", "2027-01-04")
    assert cli.json("drift", path, "--today", "2027-01-05")["level"] == "none"
    shown = cli("drift", path, "--today", "2027-01-05").out
    assert "no drift" not in shown and '1 deadline: "File the form"' in shown
