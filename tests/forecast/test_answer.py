"""A forecast leads with the answer to the question that can be answered."""

import re

import pytest

from tests.support import ROOT
from tests.support.forecasting import MONDAY, done, history, plan, task, tasks, workday

TODAY = ("--today", MONDAY)
GTD = ROOT / "tests" / "cases" / "daily" / "gtd"


@pytest.fixture
def lines(cli, write):
    return lambda text: cli("forecast", write(text), *TODAY).out.splitlines()


def test_a_plan_gets_a_date_and_what_more_time_would_do(cli, home, lines):
    first, second, *_ = lines(plan() + tasks(10, "1d"))
    usual = cli.json("forecast", home / "plan.org", *TODAY)["finish"]
    faster = cli.json("forecast", home / "plan.org", *TODAY, "--capacity", "150%")["finish"]
    assert first == f"This will probably be done by {usual['p80']}."
    assert second.endswith(f"time again, it would probably be done by {faster['p80']}.")


def test_a_deadline_gets_its_chance_and_the_date_that_decides(cli):
    out = cli("forecast", GTD, *TODAY, "--task", "Migrate billing").out
    first, second, *_ = out.splitlines()
    assert first.startswith("The chance of meeting the deadline of Fri 2027-01-29 is ")
    assert '"Cut over production", which is scheduled for 2027-01-23' in second
    assert "in 0%" not in out and "futures" not in out


def test_a_backlog_gets_a_count(cli, home, lines):
    added = "".join(task(f"New {n}", CREATED=f"[{workday(-1 - n // 2)}]") for n in range(70))
    first, *rest = lines("* Inbox\n" + history(None, None) + added)
    closings = cli.json("forecast", home / "plan.org", *TODAY)["closings"]
    assert closings["low"] < 23 < closings["high"] < 40  # one closes on each of 23 working days
    assert first == (
        f"You will probably close {closings['low']} to {closings['high']} tasks by 2027-02-03, "
        "with 70 open, and the list is growing."
    )
    assert not any("P95" in line for line in rest)


def test_a_backlog_that_is_nearly_done_gets_a_date(lines):
    assert "be done by 2027-01" in lines("* Inbox\n" + history(None, None) + tasks(3))[0]


def test_a_range_of_years_has_no_precise_day(lines):
    slow = "".join(done(f"Past {n}", None, workday(-n * n)) for n in range(1, 8))
    shown = [
        line for line in lines(plan() + slow + tasks(60)) if re.search("P\\d\\d|done by", line)
    ]
    assert len(shown) >= 4
    assert not any(re.search(r"\d{4}-\d\d-\d\d", line) for line in shown)
