"""A context keeps to its budget and holds what matters, at any size of plan."""

import random

import httpx
import pytest

from benchmarks.plans import headlines
from orgagent.plan.context import briefing
from orgagent.plan.public_view import public_view
from orgagent.text.tokens import count_tokens
from tests.support import CORPUS, needs_corpus
from tests.support.operating import forest_of

FILLERS = {
    "english": "The survey of the roof showed that two beams need work before winter. ",
    "cjk": "屋根の調査で、冬の前に梁を二本直す必要があると分かった。검토가 필요합니다。",
    "symbols": "0x7f3a9c|sha=9be1d4c07aa|🙂🚀|a[i]+=b->c;\t",
}


@pytest.fixture
def real_tokens(real_model):
    with httpx.Client(
        base_url=real_model[-1].removesuffix("/v1"), trust_env=False, timeout=120
    ) as client:
        yield lambda text: len(client.post("/tokenize", json={"content": text}).json()["tokens"])


def large_plan(count, filler):
    def drawer(name, value):
        return f":PROPERTIES:\n:{name}: {value}\n:END:\n"

    others = ["*" + entry for entry in headlines(count)]
    text = (
        f"* TODO Restore the mill :plan:\n{drawer('DONE_WHEN', 'it grinds flour')}{filler * 40}\n"
    )
    text += "".join(others[: count // 2])
    text += "".join(
        f"** DONE Blocker {n}\n{drawer('ID', f'b{n}')}Outcome: {filler * 9}\n" for n in range(5)
    )
    text += f"** TODO Waterworks\n{filler * 30}\n*** TODO Wheel\n**** TODO Fit the axle\n"
    text += drawer("BLOCKER", "ids(b0 b1 b2 b3 b4)")
    text += "".join(
        f"- Note taken on [2026-0{n}-01] \\\\\n  Failed: crack {n}. {filler * 6}\n"
        for n in range(1, 5)
    )
    return text + f"\n{filler * 400}\n" + "".join(others[count // 2 :])


@pytest.mark.parametrize("count", [100, 1000, 10_000])
@pytest.mark.parametrize("filler", FILLERS)
def test_two_thousand_real_tokens_hold_the_essentials(
    cli, write, real_tokens, record_property, count, filler
):
    plan = write(large_plan(count, FILLERS[filler]).encode())
    text = cli.json("context", plan, "--task", "Fit the axle", "--budget", 2000)["text"]
    needed = [
        "Restore the mill",
        "it grinds flour",
        "Waterworks",
        "Wheel",
        "Fit the axle",
        "Left out:",
    ]
    needed += [f"Blocker {n}" for n in range(5)] + [f"crack {n}" for n in range(1, 5)]
    assert [part for part in needed if part not in text] == []
    record_property("tokens", real_tokens(text))
    assert real_tokens(text) <= 2000


@pytest.mark.parametrize("filler", FILLERS)
def test_no_budget_is_exceeded(write, filler):
    forest = forest_of(write(large_plan(100, FILLERS[filler]).encode()))
    chance = random.Random(1)
    for task in [task for task in forest if task.name == "Fit the axle"] * 10 + chance.sample(
        list(forest), 20
    ):
        budget = chance.randint(200, 3000)
        assert count_tokens(briefing(forest, task, budget).text) <= budget


@needs_corpus
def test_the_count_errs_high_on_real_plans(real_tokens, record_property):
    chance, ratios = random.Random(2), []
    for file in CORPUS:
        forest = forest_of(file)
        view = public_view(forest)
        public = [task for task in forest if not view.own(task).is_placeholder]
        for task in chance.sample(public, min(len(public), 3)):
            text, counted, _ = briefing(forest, task, 2000)
            ratios.append(real_tokens(text) / counted)
    record_property("real over counted", f"{min(ratios):.2f} to {max(ratios):.2f}")
    assert max(ratios) <= 1


def test_a_long_audit_goes_through_every_blocked_branch(cli, write, server):
    server.script = [{"verdict": "wait", "quote": "no answer yet", "reason": "There is no answer."}]
    plan = write("".join(f"* WAITING Letter {n}\nThere is no answer yet.\n" for n in range(60)))
    assert (
        len([f for f in cli.json("audit", plan, *server.flags())["findings"] if f["verdict"]]) == 60
    )
    assert all(f"[waiting] Letter {n}\\n" in server.sent for n in range(60))
    # The review of the whole plan is another question, with instructions of its own.
    instructions = [request["messages"][0]["content"] for request in server.requests]
    for_verdicts = [text for text in instructions if '"required":["changes"]' not in text]
    assert len(for_verdicts) == 60
    assert len(set(for_verdicts)) == 1  # so that caches hit
