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


THESIS = (
    "* TODO Submit the thesis\nDEADLINE: <2027-03-31 Wed>\n"
    + history(None, None)
    + tasks(40, None)
    + "* Admin\n** TODO File the form\n"
)


def test_a_goal_with_most_of_the_work_leads_and_is_named(lines):
    opening = 'The chance of meeting the deadline of Wed 2027-03-31 for "Submit the thesis" is '
    assert lines(THESIS)[0].startswith(opening)


def test_a_repeating_task_gets_no_date(cli, write):
    rent = "* Routines\n** TODO Pay rent\nDEADLINE: <2027-02-01 Mon +1m>\n"
    path = write(rent + plan() + tasks(2, "1d"))
    assert cli("forecast", path, *TODAY, "--task", "rent").out.startswith("This task repeats")
    assert "Routines" not in cli("forecast", path, *TODAY).out


def test_headlines_with_no_keyword_are_said_to_be_left_out(cli, write):
    ideas = "".join(f"** Idea {number}\n" for number in range(10))
    path = write(f"* DONE Start\n* Future\n{ideas}")
    assert "leaves out 10 headlines with no keyword" in cli("forecast", path, *TODAY).out
    assert "in this subtree" in cli("forecast", path, *TODAY, "--task", "Future").out


def test_a_few_large_estimates_do_not_make_an_errand_large(cli, write):
    form = "** TODO File the form\nDEADLINE: <2027-01-05 Tue>\n"
    text = "* Thesis\n" + history(None, None) + tasks(2, "5d") + tasks(6, None) + form
    assert cli.json("forecast", write(text), *TODAY)["deadlines"][0]["chance"] > 0.9


def test_dropping_a_dated_task_brings_the_undated_ones_forward(cli, write):
    dated = "".join(f"*** TODO Part {n}\nDEADLINE: <2027-01-08 Fri>\n" for n in range(5))
    text = plan() + history(None, None) + "** Chapter\n" + dated + tasks(5, None)
    result = cli.json("forecast", write(text), *TODAY, "--without", "Chapter")
    assert result["finish"]["p50"] < result["usual_finish"]["p50"]


def test_a_slow_part_that_sets_the_date_is_named_and_the_chart_says_that_it_differs(cli, write):
    def part(headline, closed_days, open_count):
        closed = "".join(f"** DONE Old {n}\nCLOSED: [{workday(-n)}]\n" for n in closed_days)
        return headline + closed + "".join(f"** TODO New {n}\n" for n in range(open_count))

    fast = part("* TODO Garden\n", range(1, 41), 2)
    slow = part("* TODO Roof\nDEADLINE: <2027-06-01 Tue>\n", range(15, 121, 15), 5)
    result = cli.json("forecast", write(fast + slow), *TODAY, "--chart", "gantt")
    assert result["would_change"].startswith('It depends most on "Roof"')
    assert result["chart"][-1] == "The chart holds if the slowest part keeps up with the rest."
