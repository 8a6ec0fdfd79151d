"""Effective deadlines, the order of `next`, and the daemon's clock and metrics."""

import re
from datetime import date, datetime, timedelta

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from orgagent.daemon.horizon_checks import HorizonChecks
from tests.support import replace, wait_for
from tests.support.operating import new_session

TODAY = ("--today", "2027-01-04")


def placed(cli, plan):
    found = cli.json("horizons", plan, *TODAY)["horizons"]
    return {
        task["title"]: (horizon["name"], task["due"])
        for horizon in found
        for task in horizon["tasks"]
    }


def test_a_deadline_passes_down_the_tree_and_back_along_dependencies(cli, write):
    plan = write("""
        * TODO Show
        DEADLINE: <2027-01-20 Wed>
        ** TODO Rehearse
        :PROPERTIES:
        :Effort: 10d
        :BLOCKER: ids(script)
        :END:
        * TODO Write
        :PROPERTIES:
        :ID: script
        :END:
        * TODO Late
        DEADLINE: <2020-01-01 Wed>
        * TODO Degree
        DEADLINE: <2030-01-01 Tue>
        * TODO Retire
        DEADLINE: <2050-01-01 Sat>
        * TODO Read
    """)
    assert placed(cli, plan) == {
        "Late": ("short", "2020-01-01"),
        "Write": ("short", "2027-01-10"),
        "Show": ("medium", "2027-01-20"),
        "Rehearse": ("medium", "2027-01-20"),
        "Degree": ("long", "2030-01-01"),
        "Retire": ("vision", "2050-01-01"),
        "Read": ("undated", None),
    }


def test_a_missing_duration_comes_from_similar_finished_work(cli, write):
    past = "".join(
        f"* DONE {title}\n:PROPERTIES:\n:Effort: {effort}\n:END:\n"
        for title, effort in [("Paint the hall", "3d"), ("Call", "0:10"), ("Mail", "0:10")]
    )
    plan = write(
        past + "* TODO Job\nDEADLINE: <2027-02-10>\n:PROPERTIES:\n:ORDERED: t\n:END:\n"
        "** TODO Sand\n** TODO Paint the door\n"
    )
    assert placed(cli, plan)["Sand"][1] == "2027-02-07"


def test_a_horizon_over_its_capacity_is_reported_and_drops_nothing(cli, write):
    plan = write(
        "* Week\nDEADLINE: <2027-01-08>\n" + "** TODO Job\n:PROPERTIES:\n:Effort: 1d\n:END:\n" * 8
    )
    short = cli.json("horizons", plan, *TODAY)["horizons"][0]
    assert (short["over_capacity"], len(short["tasks"]), short["capacity_minutes"]) == (
        True,
        8,
        40 * 60,
    )


ORDER = """\
#+PRIORITIES: 1 20 10
* TODO Plain
* TODO Scheduled later
SCHEDULED: <2027-02-01 Mon>
* TODO Waits
:PROPERTIES:
:BLOCKER: ids(key)
:END:
* TODO Unblocks :desk:
:PROPERTIES:
:ID: key
:Effort: 0:20
:END:
* TODO [#9] Nine
* TODO [#2] Two
* TODO Due in March
DEADLINE: <2027-03-01 Mon>
* NEXT Marked
* TODO Due on Friday
DEADLINE: <2027-01-08 Fri>
* TODO Overdue
DEADLINE: <2026-12-01 Tue>
* TODO Clocked
CLOCK: [2027-01-04 Mon 09:00]
"""


@pytest.mark.parametrize(
    ("flags", "titles"),
    [
        ((), "Clocked, Overdue, Due on Friday, Marked, Two, Nine, Due in March, Unblocks, Plain"),
        (("--horizon", "short"), "Overdue, Due on Friday"),
        (("--time", "30m"), "Unblocks"),
        (("--match", "desk"), "Unblocks"),
    ],
)
def test_the_order_of_next(cli, write, flags, titles):
    assert (
        ", ".join(task["title"] for task in cli.json("next", write(ORDER), *TODAY, *flags)["tasks"])
        == titles
    )


COARSE = (
    "* TODO Build the shed\nDEADLINE: <{}>\n:PROPERTIES:\n:Effort: 1w\n:END:\n"
    "- Pour the base\n- Raise the walls\n"
)


def test_after_a_long_sleep_a_coarse_task_is_proposed_for_decomposition(cli, write):
    plan, session, reactions = write(COARSE.format("2027-03-01")), new_session(), []
    clock = HorizonChecks(reactions.extend)
    for day in (date(2027, 1, 4), date(2027, 2, 27), date(2027, 2, 28)):
        session.today = day
        clock.look(session, [plan])
    assert session.counts("horizon_moves") == {"medium to short": 1}
    assert [proposal["action"] for proposal in cli.json("review")["proposals"]] == ["decompose"]
    assert plan.read_text() == COARSE.format("2027-03-01")


def test_the_daemon_moves_tasks_by_the_second_and_serves_metrics(cli, write, config, watch, home):
    due = (datetime.now() + timedelta(minutes=2)).replace(second=0, microsecond=0)
    config(f'horizons = {{ now = "{(due - datetime.now()).seconds - 9}s", later = "1h" }}')
    plan = write(
        f"* TODO Soon\nDEADLINE: <{due:%Y-%m-%d %a %H:%M}>\n"
        "* TODO Group\n** DONE One\nWe chose oak, at 40 a metre.\n** DONE Two\n"
    )
    daemon = watch(home, "--metrics-port", 0)
    url = re.search(r"http://127\.0\.0\.1:\d+/metrics", daemon.output)[0]

    def scrape():
        families = text_string_to_metric_families(httpx.get(url, trust_env=False).text)
        return {
            (s.name, *s.labels.values()): s.value for family in families for s in family.samples
        }

    assert scrape()["orgagent_tasks", "later"] == 1
    wait_for(lambda: cli.json("status")["daemon"]["counts"].get("horizon_moves"), 60)
    replace(plan, "TODO Group", "DONE Group")
    daemon.expect("reached")
    metrics = scrape()
    assert (
        metrics["orgagent_tasks", "now"]
        == metrics["orgagent_horizon_moves_total", "later to now"]
        == 1
    )
    assert (
        metrics["orgagent_skill_runs_total", "audit"] == 1
        and metrics["orgagent_reread_seconds_total",] > 0
    )
    assert (
        metrics["orgagent_proposals_total", "applied"] >= 1
        and metrics["orgagent_model_calls_total",] == 0
    )
    assert "1 later to now" in cli("status").out


def test_clocked_time_is_no_longer_work_to_do(cli, write):
    clock = "CLOCK: [2027-01-01 Fri 10:00]--[2027-01-01 Fri 13:00] =>  3:00"
    plan = write(
        f"* TODO Job\nDEADLINE: <2027-01-05>\n:PROPERTIES:\n:Effort: 4:00\n:END:\n{clock}\n"
    )
    assert cli.json("horizons", plan, "--today", "2027-01-04")["horizons"][0]["work_minutes"] == 60


def test_a_wait_for_an_archived_task_does_not_upset_the_daemons_look(write):
    write("* TODO Old\n:PROPERTIES:\n:ID: old\n:END:\n", "plan.org_archive")
    plan = write("* TODO New\nDEADLINE: <2099-01-05 Mon>\n:PROPERTIES:\n:BLOCKER: old\n:END:\n")
    assert HorizonChecks(lambda reactions: None).look(new_session(), [plan.resolve()]) > 0
