"""`eval` marks answers fairly, and keeps its two halves apart."""

import os
import re
from pathlib import Path

import pytest

from orgagent.commands import eval_cases
from tests.support import ROOT

SCORES = ("right_verdicts", "faithful_summaries", "right_tells", "complete_plans")


def test_there_are_two_hundred_cases_in_two_halves(cli):
    asked = {}
    missed = {}
    for half in ("tuning", "held-out"):
        (rules,) = cli.json("eval", "--cases", half)["scores"]
        asked[half] = sum(rules[name][1] for name in SCORES)
        missed[half] = {(miss["topic"], miss["number"]) for miss in rules["misses"]}
        assert rules["live_tasks_pruned"] == 0
    assert asked["tuning"] == asked["held-out"] >= 100
    assert missed["tuning"].isdisjoint(missed["held-out"])


def test_a_model_gets_no_credit_for_what_the_rules_did(cli, server):
    server.script = ["not JSON"]
    rules, model = cli.json("eval", "--limit", 3, *server.flags())["scores"]
    assert rules["right_verdicts"][0] > 0
    assert [model[name][0] for name in ("valid_replies", *SCORES)] == [0, 0, 0, 0, 0]
    assert "VERDICT" not in server.sent and " :: " not in server.sent


def test_a_change_to_the_wrong_task_is_counted(cli, server):
    blank = {"words": "", "waits_for": "", "titles": [], "day": "", "last_day": ""}
    server.script = [{"changes": [{**blank, "kind": "done", "tasks": ["t1"]}]}]
    _, model = cli.json("eval", "--only", "tell", "--limit", 2, *server.flags())["scores"]
    assert (model["right_tells"], model["wrong_tasks_touched"]) == ([1, 2], 1)


@pytest.mark.real_model
def test_a_few_cases_go_through_the_local_model(cli, config, record_property):
    if not (file := os.environ.get("ORGAGENT_TEST_GGUF")):
        pytest.skip("ORGAGENT_TEST_GGUF names no model")
    config("model_timeout = 600")
    result = cli.json("eval", "--limit", 1, "--model", f"local/{file}")
    model = result["scores"][1]
    record_property("scores", {name: model[name] for name in SCORES})
    valid, asked = model["valid_replies"]
    assert valid == asked >= 3
    assert not result["warnings"]


def test_no_question_holds_a_case():
    code = " ".join(path.read_text() for path in (ROOT / "orgagent/skills").rglob("*.py"))
    folder = Path(eval_cases.__file__).parent
    notes = re.findall(r"(?m)^ *([^*:#\n-].{20,})$", (folder / "verdicts.org").read_text())
    assert len(notes) > 50
    assert not [note for note in notes if note in code]
