"""The rules pick places in a plan, and a small model judges each with narrow questions."""

import pytest

from benchmarks.plans import headlines
from orgagent.llm.question import Choice
from orgagent.testing import ScriptedModel, run_skill

DROPPED = "* TODO Renew the parking permit\nsold the car\n"
OVERTAKEN = """\
* DONE Choose a site
Outcome: we took the furnished unit, with shelves included.
* TODO Order shelves
* TODO Hire staff
"""
REPEATED = """\
* Shop
** TODO Insure the van
* Money
** TODO Open an account
** TODO Van: get it insured for deliveries
*** TODO Ask the broker
"""


def small(*replies):
    return ScriptedModel(*replies, is_small=True)


def by_model(run):
    return [(each.title, each.guess) for each in run.proposals if each.actor == "model"]


@pytest.mark.parametrize("skill", ["audit", "reassess", "prune"])
@pytest.mark.parametrize(
    ("plan", "title", "quote"),
    [
        (DROPPED, "Renew the parking permit", "sold the car"),
        (OVERTAKEN, "Order shelves", "with shelves included"),
    ],
)
def test_each_skill_cancels_on_the_same_quoted_evidence(skill, plan, title, quote):
    run = run_skill(skill, plan, model=small("dropped", "no"))
    assert by_model(run) == [(title, True)]
    (proposal,) = [each for each in run.proposals if each.actor == "model"]
    assert quote in proposal.evidence[0].text and quote in proposal.reason
    assert run.refused == []


@pytest.mark.parametrize(
    "replies",
    [
        ["open"],
        ["done"],
        ["dropped", "yes"],
        [Choice("dropped", {"open": 0.2, "done": 0, "dropped": 0.8})],
    ],
)
def test_it_takes_two_sure_answers_to_cancel(replies):
    assert by_model(run_skill("prune", DROPPED, model=small(*replies))) == []


def test_a_repeated_task_needs_the_same_answer_in_both_orders():
    assert by_model(run_skill("reassess", REPEATED, model=small("same", "different"))) == []
    run = run_skill("reassess", REPEATED, model=small("same", "same"))
    assert by_model(run) == [("Insure the van", True)]
    assert "TODO Ask the broker" in run.text


@pytest.mark.parametrize(
    "plan",
    [
        "* TODO Renew the permit\nDo we still need it?\n",
        "* TODO Renew the permit\nsold the car\n<2027-01-04 Mon +1y>\n",
        "* TODO Renew the permit :private:\nsold the car\n",
        OVERTAKEN.replace("a site", "a site :private:"),
        "* TODO Import\n** TODO Write tests\n* TODO Export\n** TODO Write tests\n",
    ],
)
def test_what_is_no_candidate_is_not_asked_about(plan):
    model = small()
    run_skill("reassess", plan, model=model)
    assert model.questions == []


def test_the_rules_own_doubt_stands_beside_a_small_model():
    run = run_skill("prune", "* TODO Fax it\nNo longer needed: they take email.\n", model=small())
    assert [(each.title, each.actor) for each in run.proposals] == [("Fax it", "rule")]


def test_a_large_plan_takes_a_bounded_number_of_questions():
    class Doubter(ScriptedModel):
        def choose(self, instructions, text, labels, examples=()):
            self.questions.append(text)
            return Choice.certain("open" if "open" in labels else "different", labels)

    model = Doubter(is_small=True)
    remarks = [f"* TODO Chore {number}\nsee the folder\n" for number in range(100)]
    run = run_skill("reassess", "".join([*headlines(2000), *remarks]), model=model)
    assert 20 <= len(model.questions) <= 60
    assert any("the likeliest 20 of" in warning for warning in run.warnings)
