"""The model's review of a whole plan."""

import re

import pytest

from benchmarks.plans import headlines
from orgagent.text.tokens import count_tokens

PLAN = """\
#+TITLE: Open the shop
* Premises
** DONE Choose a site
Outcome: we took the furnished unit, with shelves included.
** TODO Order shelving
** TODO Get the licence
The council may take ten weeks to answer.
** TODO Hold the opening party
We cannot trade without the licence.
** TODO Hire staff
** TODO Borrow from SECRET uncle :private:
"""


def change(kind, task, quote, other="none", title=""):
    reason = "It follows from the notes."
    fields = {"quote": quote, "kind": kind, "task": task, "other": other, "title": title}
    return fields | {"reason": reason}


SHELVES = change("unnecessary", "t2", "with shelves included")
ORDER = change("order", "t4", "cannot trade without the licence", other="t3")
RISK = change("risk", "t3", "may take ten weeks", title="Ask the council for a date")


def test_quoted_changes_wait_for_review_and_pass_the_gate(cli, write, server):
    plan = write(PLAN)
    server.script = [{"changes": [SHELVES, ORDER, RISK]}]
    result = cli.json("audit", plan, "--apply", *server.flags())
    assert result["left_for_review"] == 3
    assert [each["evidence"][0]["line"] for each in result["findings"]] == [3, 8, 6]
    assert "** TODO Order shelving\n" in plan.read_text()
    assert "SECRET" not in server.sent

    assert len(cli.json("review", "--accept-all")["accepted"]) == 3
    statuses = {each["title"]: each["status"] for each in cli.json("tree", plan)["headlines"]}
    assert statuses["Order shelving"] == "cancelled"
    assert statuses["Ask the council for a date"] == "open"
    assert "BLOCKER" in plan.read_text()


@pytest.mark.parametrize(
    "unsound",
    [
        change("unnecessary", "t5", "the owner works alone"),
        change("unnecessary", "t4", "Hold the opening party"),
        change("unnecessary", "t1", "with shelves included"),
        change("order", "t4", "cannot trade without the licence", other="t4"),
        change("order", "t3", "cannot trade without the licence", other="t4"),
        change("unnecessary", "t3", "may take ten weeks"),
        change("missing", "t3", "may take ten weeks", title="Get a licence"),
    ],
)
def test_an_unsound_change_is_dropped_and_the_others_stay(cli, write, server, unsound):
    server.script = [{"changes": [ORDER, unsound]}]
    result = cli.json("run", "reassess", write(PLAN), *server.flags())
    assert [each["action"] for each in result["proposals"]] == ["depend"]


def test_each_change_is_told_once_and_with_titles_for_handles(cli, write, server):
    server.script = [{"changes": [ORDER | {"reason": "t4 needs t3, on a t3.micro."}]}]
    shown = cli("run", "reassess", write(PLAN), *server.flags()).out
    assert shown.count('"Hold the opening party" needs "Get the licence", on a t3.micro') == 1


def test_work_that_looks_finished_is_neither_cancelled_nor_closed(cli, write, server):
    server.script = [{"changes": [change("finished", "t2", "with shelves included")]}]
    result = cli.json("run", "reassess", write(PLAN), *server.flags())
    assert result["proposals"] == []
    assert result["findings"][0]["message"].startswith("it looks done")


def test_the_model_does_not_cancel_the_copy_that_the_rules_keep(cli, write, server):
    plan = write(PLAN + "* TODO Phone the bank\n* TODO Call the bank\n")
    server.script = [{"changes": [change("duplicate", "t6", "Phone the bank", other="t7")]}]
    result = cli.json("audit", plan, "--queue", *server.flags())
    assert [(each["action"], each["title"]) for each in result["proposals"]] == [
        ("merge", "Call the bank")
    ]
    assert result["warnings"] == []


def test_a_reply_of_no_use_leaves_the_rules_findings(cli, write, server):
    server.script = [{"changes": [change("unnecessary", "t5", "the owner works alone")]}]
    result = cli.json("audit", write(PLAN + "** TODO Print a sign\n- [X] Done\n"), *server.flags())
    assert [each["rule"] for each in result["findings"]] == ["looks-done"]
    assert "could not use the model" in result["warnings"][0]


def test_a_large_plan_takes_one_question_of_bounded_size(cli, write, server):
    server.script = [{"changes": []}]
    cli("run", "reassess", write("".join(headlines(3000))), *server.flags())
    (request,) = server.requests
    assert count_tokens(request["messages"][-1]["content"]) < 10_000


def test_a_large_model_reads_long_notes_and_may_make_many_changes(cli, write, server):
    notes = "The surveyor went over every room again. " * 40 + "The roof may leak."
    things = "gutter slates chimney rafters skylight flashing attic drains render damp"
    risks = [
        change("risk", "t3", "The roof may leak", title=f"Inspect {x}") for x in things.split()
    ]
    server.script = [{"changes": risks}]
    plan = write(f"{PLAN}** TODO Read the survey\n{notes}\n")
    result = cli.json("run", "reassess", plan, *server.flags())
    assert notes in server.sent
    assert len(result["proposals"]) == len(risks)


@pytest.mark.parametrize("lead", ["", "Go ", "Go on and "])
def test_what_is_too_long_is_cut_between_words(cli, write, server, lead):
    long = lead + "recalibrate " * 2000
    server.script = [{"changes": []}]
    cli("run", "reassess", write(f"{PLAN}** TODO {long}\n{long}\n"), *server.flags())
    assert re.findall(r"\w+(?=\.\.\.)", server.sent) == ["recalibrate"] * 2
