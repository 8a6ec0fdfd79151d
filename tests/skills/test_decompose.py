"""`decompose`, `report` and `replan`, with a scripted model for exact replies."""

import pytest

from tests.support import oracle, replace, wait_for

PLAN = """\
* TODO Renovate the kitchen :plan:
DEADLINE: <2027-06-01 Tue>
:PROPERTIES:
:DONE_WHEN: we cook in it
:END:
** DONE Measure the room
Outcome: 4 by 3 metres.
** TODO Lay the floor
** TODO Paint the ceiling
"""
TODAY = ("--today", "2027-01-04")


def step(title, after=(), effort="2:00", **more):
    return {
        "title": title,
        "effort": effort,
        "done_when": f"{title} is checked",
        "after": list(after),
        **more,
    }


def dated(title, after=(), effort="2:00", days=0):
    return step(title, after, effort, due_in_days=days)


def steps(*items, why="", **more):
    return {"steps": list(items), "why_one_by_one": why, **more}


GOOD = steps(
    dated("Buy oak boards"), dated("Level the screed"), dated("Glue the boards", [1, 2], days=30)
)


def test_steps_arrive_with_estimates_dependencies_and_criteria(cli, write, server):
    server.script = [GOOD]
    plan = write(PLAN)
    cli("decompose", plan, "--task", "Lay the floor", *server.flags(), *TODAY, "--apply")
    added = [
        (h["level"], h["title"], h["effort_minutes"], h["deadline"])
        for h in oracle("headlines", [plan])[0][3:6]
    ]
    assert added == [
        (3, "Buy oak boards", 120, None),
        (3, "Level the screed", 120, None),
        (3, "Glue the boards", 120, "2027-02-03"),
    ]
    assert plan.read_text().count(":DONE_WHEN:") == 4
    assert "Glue the boards" not in cli("next", plan, *TODAY).out
    assert all(
        seen in server.sent for seen in ("we cook in it", "4 by 3 metres", "Paint the ceiling")
    )
    assert not cli.json(
        "decompose", plan, "--task", "Lay the floor", *server.flags(), *TODAY, "--apply"
    )["applied"]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (steps(dated("Lay floor"), dated("Sweep")), "restates"),
        (steps(dated("Buy boards"), dated("Buy the boards")), "twice"),
        (steps(dated("Measure the room"), dated("Sweep")), "already"),
        (steps(dated("Saw", [2]), dated("Sweep", [1])), "cycle"),
        (
            steps(dated("Saw"), dated("Sweep", [1]), dated("Glue", [2]), dated("Oil", [3])),
            "one before",
        ),
        (steps(dated("Saw"), dated("Sweep", days=400)), "after the goal"),
        (steps(dated("Saw"), dated("Sweep", [5])), "does not exist"),
    ],
)
def test_the_usual_faults_are_refused_and_the_model_is_told_why(cli, write, server, reply, told):
    server.script = [reply]
    result = cli.json("decompose", write(PLAN), "--task", "Lay the floor", *server.flags(), *TODAY)
    assert result["proposals"] == [] and told in result["warnings"][0]
    assert len(server.requests) == 2 and told in server.requests[1]["messages"][-1]["content"]


def test_near_work_is_detailed_and_distant_work_stays_coarse(cli, home, server):
    server.script = [
        steps(
            dated("Learn the grammar", effort="3m", days=200),
            dated("Live in Lisbon", [1], "1y", days=900),
        ),
        steps(dated("Choose a textbook"), dated("Find a tutor")),
    ]
    goal = ("--goal", "Speak Portuguese", "--deadline", "2030-01-01")
    cli("decompose", "new.org", *goal, *server.flags(), *TODAY, "--apply")
    outline = [
        (h["level"], h["title"], h["tags"]) for h in oracle("headlines", [home / "new.org"])[0]
    ]
    assert outline == [
        (1, "Speak Portuguese", ["plan"]),
        (2, "Learn the grammar", ["milestone"]),
        (3, "Choose a textbook", []),
        (3, "Find a tutor", []),
        (2, "Live in Lisbon", ["milestone", "coarse"]),
    ]
    assert "years apart" in server.requests[0]["messages"][-1]["content"]


def test_a_document_gives_its_own_outline_with_no_model(cli, write):
    write(
        "# Open the stall\n\n## Permits\n1. Ask the council\n2. Pay the fee\n\n## Stock\n"
        "- [x] Jars\n- Labels\n",
        "a.md",
    )
    plan = write("")
    cli("decompose", plan, "--from", "a.md", "--apply")
    titles = [h["title"] for h in oracle("headlines", [plan])[0]]
    assert titles == [
        "Open the stall",
        "Permits",
        "Ask the council",
        "Pay the fee",
        "Stock",
        "Labels",
    ]
    assert [task["title"] for task in cli.json("next", plan)["tasks"]] == [
        "Ask the council",
        "Labels",
    ]


def test_a_document_reaches_the_model_without_its_private_parts(cli, write, server):
    server.script = [steps(step("Ask the council"), step("Order jars"))]
    write("#+title: Stall\n* Idea\nSell jam on Sundays.\n* Money :private:\nSECRET\n", "idea.org")
    cli("decompose", write(""), "--from", "idea.org", *server.flags(), "--apply")
    assert "Sell jam" in server.sent and "SECRET" not in server.sent


def test_feedback_on_a_waiting_proposal_gives_a_revision(cli, write, server):
    server.script = [GOOD, steps(dated("Buy click vinyl"), dated("Click it together", [1]))]
    plan = write(PLAN)
    cli("decompose", plan, "--task", "Lay the floor", *server.flags(), *TODAY, "--queue")
    cli("review", "--revise", 1, "--feedback", "no glue", "--base-url", server.flags()[-1], *TODAY)
    assert len(server.requests) == 2  # the first round came from the cache
    assert all(
        part in server.requests[1]["messages"][-1]["content"]
        for part in ("no glue", "Buy oak boards")
    )
    cli("review", "--accept-all")
    assert "click vinyl" in plan.read_text() and "oak" not in plan.read_text()


@pytest.mark.parametrize(
    ("verdict", "status"), [("done", "done"), ("failed", "failed"), ("blocked", "waiting")]
)
def test_a_report_is_recorded_once(cli, write, verdict, status):
    plan = write(PLAN)
    report = (
        "report",
        plan,
        "--task",
        "Lay the floor",
        f"--{verdict}",
        "--note",
        "the screed is wet",
        "--apply",
    )
    cli(*report)
    assert cli.json("tree", plan)["headlines"][2]["status"] == status
    assert not cli.json(*report)["applied"]
    assert plan.read_text().count("the screed is wet") == 1


BRANCH = PLAN.replace(
    "floor\n", "floor\n*** DONE Level the screed\n*** TODO Glue oak boards\n*** TODO Oil the oak\n"
)
REVISION = steps(step("Buy tiles"), step("Set the tiles", [1]), drop=["t1", "t2"])


def test_replan_keeps_finished_work_and_never_repeats_a_failure(cli, write, server):
    plan = write(BRANCH)
    cli("report", plan, "--task", "Glue oak", "--failed", "--note", "they warp", "--apply")
    server.script = [steps(step("Glue the oak boards"), drop=["t1"]), REVISION]
    cli(
        "replan",
        plan,
        "--task",
        "Lay the floor",
        "--because",
        "the room is damp",
        *server.flags(),
        "--apply",
    )
    assert "they warp" in server.sent and "has already failed" in server.sent
    assert [(h["title"], h["status"]) for h in cli.json("tree", plan)["headlines"][3:]] == [
        ("Level the screed", "done"),
        ("Glue oak boards", "cancelled"),
        ("Oil the oak", "cancelled"),
        ("Buy tiles", "open"),
        ("Set the tiles", "open"),
        ("Paint the ceiling", "open"),
    ]


def test_the_daemon_proposes_a_revision_on_a_failure(cli, write, server, watch, home):
    server.script = [steps(step("Hire a floorer"))]
    plan = write(PLAN)
    watch(home, *server.flags())
    replace(plan, "TODO Lay", "FAILED Lay")
    (proposal,) = wait_for(lambda: cli.json("review")["proposals"])
    assert (proposal["action"], proposal["title"]) == ("replan", "Lay the floor")
    assert "Hire a floorer" not in plan.read_text()


def test_a_verdict_of_restructure_comes_with_the_revised_branch(cli, write, server):
    verdict = {
        "verdict": "restructure",
        "quote": "oak will always warp",
        "reason": "Wood cannot work here.",
    }
    server.script = [verdict, steps(step("Set tiles"))]
    plan = write("* FAILED Lay the floor\nThe oak will always warp here.\n")
    result = cli.json("audit", plan, *server.flags(), "--apply")
    assert result["findings"][0]["verdict"] == "restructure"
    assert [task["title"] for task in cli.json("next", plan)["tasks"]] == ["Set tiles"]
