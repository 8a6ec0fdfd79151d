"""What a model says is checked before it reaches a file."""

from datetime import date

import pytest

from orgagent.change.journal import Journal
from orgagent.workspace import user_dirs
from tests.support import oracle, replace

PLAN = """\
* DONE Move house
** DONE Pack the books
Outcome: 12 boxes.
** CANCELLED Hire a crane
Reason: the piano fitted through the door.
"""
FAITHFUL = (
    "We did pack the books in 12 boxes. "
    "Hire a crane was cancelled, as the piano fitted through the door."
)


def test_a_faithful_summary_is_written_and_credited(cli, write, server):
    server.script = [{"summary": FAITHFUL}]
    plan = write(PLAN)
    cli("compress", plan, *server.flags(), "--apply")
    assert FAITHFUL in " ".join(plan.read_text().split())
    assert "(compress, openai/test)" in cli("log").out


@pytest.mark.parametrize(
    ("summary", "told"),
    [
        (FAITHFUL.replace("12", "14"), "says 14"),
        (FAITHFUL.replace("12", "nine"), "says 9"),
        (FAITHFUL + " Done on 2026-05-05.", "says 2026-05-05"),
        (FAITHFUL + " See https://example.org/books.", "says https://example.org/books"),
        ("We did pack the books in 12 boxes and did hire a crane.", "leaves out"),
        ("Bananas ripen quickly beside apples, generally speaking.", "not about these tasks"),
    ],
)
def test_an_unfaithful_summary_gives_way_to_the_rules(cli, write, server, summary, told):
    server.script = [{"summary": summary}]
    plan = write(PLAN)
    assert told in cli("compress", plan, *server.flags(), "--apply").err
    assert "- Cancelled: Hire a crane" in plan.read_text()


def test_a_model_prunes_only_with_a_quote(cli, write, server):
    plan = write(
        "* TODO Fax the form\nNo longer needed: they take email.\n* TODO Pay\nIt is due soon.\n"
    )
    server.script = [{"dead": [{"task": "t2", "quote": "nobody cares about it"}]}]
    assert cli.json("prune", plan, *server.flags())["proposals"] == []
    server.script = [{"dead": [{"task": "t1", "quote": "No longer needed"}]}]
    (proposal,) = cli.json("prune", plan, *server.flags())["proposals"]
    assert (proposal["title"], proposal["actor"], proposal["safe"]) == (
        "Fax the form",
        "model",
        False,
    )


def test_a_model_gives_a_verdict_from_the_notes(cli, write, server):
    server.script = [
        {"verdict": "retry", "quote": "the shop has reopened", "reason": "The shop is open again."}
    ]
    result = cli.json(
        "audit", write("* WAITING Buy paint\nThe shop has reopened.\n"), *server.flags()
    )
    assert result["findings"][0]["message"] == "retry: The shop is open again"
    assert (result["proposals"][0]["action"], result["proposals"][0]["actor"]) == ("retry", "model")


def test_the_daemon_goes_through_a_real_server(cli, config, watch, launch, home, real_model):
    config("reply_tokens = 150")  # so small a model may never end a reply
    before = [headline["title"].partition(" [")[0] for headline in oracle("headlines", [launch])[0]]
    daemon = watch(home, *real_model)
    replace(launch, "NEXT Invite", "DONE Invite")
    replace(launch, "TODO Private beta", "DONE Private beta")
    finished = launch.read_bytes()
    daemon.expect("reached", seconds=900)
    assert (
        "Summary: 7 done, 1 cancelled" in launch.read_text() and "cannot reach" not in daemon.output
    )
    assert Journal(user_dirs.state_folder()).usage(date.today())[0] >= 3
    assert [
        headline["title"].partition(" [")[0] for headline in oracle("headlines", [launch])[0]
    ] == before
    daemon.stop()
    cli("undo")
    assert launch.read_bytes() == finished


def test_a_prerequisite_that_finished_first_did_not_cause_the_failure(cli, write):
    plan = write(
        """
        * TODO Buy the paint
        :PROPERTIES:
        :ID: paint
        :END:
        * TODO Paint the door
        :PROPERTIES:
        :BLOCKER: ids("paint")
        :END:
        """
    )
    cli("report", plan, "--task", "Buy", "--done", "--apply")
    cli("report", plan, "--task", "door", "--failed", "--apply")
    assert cli.json("audit", plan)["findings"][0]["message"].startswith("retry: failed once")
