"""Explanations are short, sourced and repeatable."""

import os
import random
import subprocess

import pytest

from tests.support import CORPUS, ORGAGENT, needs_corpus

PLAN = """\
* DONE Hang the hall door
CLOSED: [2026-11-02 Mon 10:00]
Outcome: it needed three hinges.
* TODO Move in
DEADLINE: <2027-01-09 Sat>
:PROPERTIES:
:BLOCKER: ids(door)
:END:
* TODO Hang the front door
:PROPERTIES:
:ID: door
:BLOCKER: ids(frame)
:END:
* TODO Frame
:PROPERTIES:
:ID: frame
:ORDERED: t
:END:
** TODO Buy timber
** TODO Saw
"""
TODAY = ("--today", "2027-01-04")
MOST = {"brief": 1, "explain": 3, "paragraph": 5, "example": 4, "walkthrough": 10**6}


def why(cli, plan, task, *flags):
    return cli.json("why", plan, "--task", task, *TODAY, *flags)


@pytest.mark.parametrize("name", ["link/plan.org", "real/../real/plan.org", "alias.org"])
def test_a_task_is_named_by_any_path_to_its_file(cli, write, home, name):
    plan = write(PLAN, "real/plan.org")
    (home / "link").symlink_to("real")
    (home / "alias.org").symlink_to(plan)
    assert why(cli, name, f"{name}:9") == why(cli, plan, "Hang the front door")


def test_a_walkthrough_ends_at_the_step_that_can_be_taken(cli, write):
    moves = why(cli, write(PLAN), "Move in", "--mode", "walkthrough")["moves"]
    assert [(move["move"], move["sources"][0]["line"], move["text"]) for move in moves] == [
        ("anchor", 4, '"Move in" cannot be started now.'),
        ("relation", 4, 'It waits for "Hang the front door".'),
        ("transition", 9, '"Hang the front door" waits for "Frame".'),
        ("transition", 14, '"Frame" has 2 open tasks under it.'),
        ("closure", 19, 'Start with "Buy timber", which can be done now.'),
    ]


def test_urgency_is_traced_to_the_deadline_that_causes_it(cli, write):
    answer = why(cli, write(PLAN), "Buy timber", "--mode", "walkthrough")
    assert (
        answer["about"] == "urgent"
        and answer["moves"][-2]["text"] == "That deadline is 2027-01-09."
    )


def test_an_example_cites_a_similar_finished_task(cli, write):
    assert "three hinges" in cli("why", write(PLAN), "--task", "door", "--mode", "example").out


def test_a_proposal_and_a_change_explain_themselves(cli, write):
    plan = write("* CANCELLED Trip\n** TODO Pack\n")
    cli("prune", plan, "--queue")
    assert 'parent "Trip" is cancelled' in cli("why", "--proposal", 1).out
    cli("review", "--accept", 1)
    answer = why(cli, plan, "Pack")
    assert answer["about"] == "changed" and answer["moves"][1]["sources"] == [{"change": 1}]


def test_the_same_input_gives_the_same_bytes(write):
    command = [
        ORGAGENT,
        "why",
        write(PLAN),
        "--task",
        "door",
        "--mode",
        "paragraph",
        "--json",
        *TODAY,
    ]
    assert (
        len(
            {
                subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})
                for seed in "123"
            }
        )
        == 1
    )


@needs_corpus
@pytest.mark.parametrize("mode", MOST)
def test_on_real_plans_every_fact_has_a_source_and_comes_once(cli, mode):
    chance = random.Random(mode)
    for file in CORPUS:
        headlines = cli.json("tree", file)["headlines"]
        for headline in chance.sample(headlines, min(len(headlines), 2)):
            moves = why(cli, file, f"{file}:{headline['line']}", "--mode", mode)["moves"]
            assert 1 <= len(moves) <= MOST[mode] and all(move["sources"] for move in moves)
            assert len({str(move) for move in moves}) == len(moves)
