"""The checks let good answers through.

A large model wrote the replies in the fixture from our prompts alone, without seeing the checks.
"""

import json

import pytest

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import run_skill
from orgagent.cli.sessions import open_session
from orgagent.commands.eval import isolated
from orgagent.commands.eval_cases.cases import read_cases, run_case
from orgagent.workspace.config import Config
from tests.support import ROOT
from tests.support.model_server import Http

REPLIES = json.loads((ROOT / "tests/fixtures/large-model-replies.json").read_text("utf-8"))


def run(session, skill, case):
    if skill not in ("replan", "prune"):
        return run_case(session, case)
    task = case.plan.children[0]
    options = {"because": " ".join(task.prose.paragraphs)}
    return run_skill(session, built_in(skill), case.forest, [task], options=options)


@pytest.mark.parametrize("stored", REPLIES, ids=lambda each: f"{each['skill']}-{each['number']}")
def test_the_reply_is_accepted_at_once(server, stored):
    # Later questions, as for the parts of a large step, have no stored reply.
    server.script = [stored["reply"], Http(401)]
    _, model, _, url = server.flags()
    with open_session(Config().with_model(model, url)) as outer:
        session = isolated(outer, model)
        case = read_cases(session, stored["topic"], "all")[stored["number"] - 1]
        outcome = run(session, stored["skill"], case)
        assert session.counts("model_replies") == {"accepted": 1}, server.requests[-1]["messages"][
            -1
        ]
        assert not session.screen(case.forest, outcome.proposals).refused
