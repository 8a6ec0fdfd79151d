"""A small model gets narrow questions, and the rules' answer stands where it is unsure."""

import pytest

from orgagent.llm.client import Model
from orgagent.llm.question import Choice
from tests.support import ROOT

WAITING = "* WAITING Buy paint\nthe shop has reopened\n"
FINISHED = """\
* DONE Move house
** DONE Pack the books
Maybe ten boxes. It came to 12 boxes. Back hurts.
** CANCELLED Hire a crane
Rang two firms. The piano fitted through the door.
"""


@pytest.fixture
def small(config, server):
    config('model_size = "small"\nmodel_concurrency = 1')
    return server.flags()


def verdict(cli, plan, flags):
    return cli.json("audit", plan, *flags)["findings"][0]["message"]


def test_a_verdict_shows_the_note_and_no_words_of_the_model(cli, write, server, small):
    server.script = [{"answer": "retry"}]
    assert verdict(cli, write(WAITING), small) == 'retry: its notes say "the shop has reopened"'


@pytest.mark.parametrize(("second", "expected"), [("open", "wait"), ("dropped", "prune")])
def test_pruning_takes_two_answers(cli, write, server, small, second, expected):
    server.script = [{"answer": "skip"}, {"answer": second}]
    assert verdict(cli, write(WAITING), small).startswith(expected)


def test_the_rules_stand_when_the_model_is_unsure(cli, write, small, monkeypatch):
    def unsure(_model, _instructions, _text, labels, _examples):
        return Choice(labels[0], dict.fromkeys(labels, 1 / len(labels)))

    monkeypatch.setattr(Model, "choose", unsure)
    assert verdict(cli, write(WAITING), small).startswith("wait")


def test_a_doubtful_wait_gets_a_second_question(cli, write, small, monkeypatch):
    answers = [Choice("wait", {"wait": 0.9, "retry": 0.1}), Choice("gone", {"gone": 0.9})]
    monkeypatch.setattr(Model, "choose", lambda *_: answers.pop(0))
    assert verdict(cli, write(WAITING), small).startswith("retry")


def test_a_large_model_may_say_that_it_is_unsure(cli, write, server):
    server.script = [{"quote": "", "reason": "The notes do not tell.", "verdict": "unsure"}]
    result = cli.json("audit", write(WAITING), *server.flags())
    assert (result["findings"][0]["verdict"], result["warnings"]) == ("wait", [])


def test_a_summary_quotes_the_sentences_that_were_picked(cli, write, server, small):
    server.script = [{"answer": "B"}, {"answer": "A"}, {"answer": "happened"}]
    (proposal,) = cli.json("compress", write(FINISHED), *small)["proposals"]
    text = " ".join(proposal["operations"][0]["text"])
    assert "It came to 12 boxes" in text and "The piano fitted through the door" in text
    assert "Maybe" not in text and "Rang" not in text


def test_a_sentence_that_only_describes_the_work_is_not_its_result(cli, write, server, small):
    server.script = [{"answer": "A"}, {"answer": "other"}]
    plan = write("* DONE Site\n** DONE Search\nIt is slow on 9 pages.\n** DONE Logo\n")
    assert cli.json("compress", plan, *small)["proposals"] == []
    assert len(server.requests) == 2


def test_the_model_is_not_asked_about_notes_on_code(cli, write, server, small):
    plan = write("* DONE Site\n** DONE Search\nUpdated the loader in =index.py= for it.\n")
    assert cli.json("compress", plan, *small)["proposals"] == []
    assert server.requests == []


def test_one_picked_sentence_among_many_tasks_earns_no_summary(cli, write, server, small):
    server.script = [{"answer": "A"}, {"answer": "happened"}]
    others = "".join(f"** DONE Page {number}\n" for number in range(5))
    plan = write(f"* DONE Site\n** DONE Search\nOur list came from the library.\n{others}")
    assert cli.json("compress", plan, *small)["proposals"] == []
    assert len(server.requests) == 2


def test_repeated_steps_are_left_out_and_the_limits_told(cli, write, server, small):
    titles = ["Sell the piano", "Photograph it", "Place an advert", "Photograph it"]
    server.script = [{"steps": [{"title": title, "effort": "1:00"} for title in titles]}]
    result = cli.json("decompose", write("* TODO Sell the piano\n"), "--task", "piano", *small)
    steps = result["proposals"][0]["operations"][0]["steps"]
    assert [step["title"] for step in steps] == ["Photograph it", "Place an advert"]
    assert "rough steps" in result["warnings"][0]


STUCK = "* FAILED Ship it by air\nairlines refuse batteries\n"


def test_replan_gets_one_other_way(cli, write, server, small):
    server.script = [{"title": "Ship it by air"}, {"title": "Take the ferry"}]
    result = cli.json("replan", write(STUCK), "--task", "Ship", "--because", "no flights", *small)
    (step,) = result["proposals"][0]["operations"][-1]["steps"]
    assert step["title"] == "Take the ferry"
    assert "one time in three" in result["warnings"][0]


def test_the_audit_asks_a_small_model_for_no_new_steps(cli, write, server, small):
    server.script = [{"answer": "rethink"}]
    result = cli.json("audit", write(STUCK), *small)
    assert result["findings"][0]["verdict"] == "restructure"
    assert "replan" not in [proposal["action"] for proposal in result["proposals"]]


def test_what_it_does_badly_is_not_asked_and_the_user_is_told(cli, write, server, small, config):
    config(f'model_size = "small"\nskills_folder = "{ROOT / "examples/skills"}"')
    plan = write("* DONE Move house :project:\n** TODO Pack\n** TODO Ring the bank\n")
    assert "use --by" in cli("reorganize", plan, "--instruction", "by room", *small, code=2).err
    assert "lessons was not run" in cli("run", "lessons", plan, *small).err
    assert not server.requests
