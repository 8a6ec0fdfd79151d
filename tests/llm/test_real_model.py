"""Every model skill against a real, very small model. It is often wrong, and must never do harm.

Its name gives no size, so it gets the free questions of a large model, where it can do most harm.
Each skill runs once. With ORGAGENT_SOAK, they go on to fifty calls, which is enough to judge a
share by.
"""

import shutil
from collections import Counter

from orgagent.agent.session import Session
from tests.support import EXAMPLE, ROOT, oracle
from tests.support.faults import SOAK

RUNS = [
    ("compress",),
    ("compress", "--archive"),
    ("prune",),
    ("audit",),
    *(
        ("decompose", "--task", task)
        for task in ("Open sign-ups", "Put up posters", "Check the backups")
    ),
    ("decompose", "--goal", "Run a seed swap day"),
    ("replan", "--task", "Self-hosted mail", "--because", "the host blocks port 25"),
    ("replan", "--task", "Load test", "--because", "there is no money for a second server"),
    ("reorganize", "--task", "Public launch", "--instruction", "group by technical or social work"),
    ("run", "lessons"),
]
# Only a model reads such a note.
WAITING = b"* WAITING Hang the sign\nThe printer closed down last week.\n"
LEAST_CALLS = 50 if SOAK else 1
if not SOAK:
    RUNS = list({command[0]: command for command in RUNS}.values())


def test_real_calls_damage_nothing(
    cli, write, config, real_model, tmp_path, monkeypatch, record_property
):
    config(
        f'skills_folder = "{ROOT / "examples/skills"}"\nreply_tokens = 1200\nmodel_timeout = 600'
    )
    tally, asking, written = Counter(), set(), []
    monkeypatch.setattr(
        Session,
        "count",
        lambda _, metric, label="", amount=1: tally.update({(metric, label): amount}),
    )
    original = EXAMPLE.read_bytes().replace(b":plan:", b":plan:project:") + WAITING
    while tally["model_calls", ""] < LEAST_CALLS:
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        for command in RUNS:
            plan, calls = write(original, f"{len(written)}/launch.org"), tally["model_calls", ""]
            result = cli.json(
                *command, plan, *real_model, "--today", "2027-01-04", "--apply", code=None
            )
            asking.update([command[0]] * (tally["model_calls", ""] > calls))
            tally["by the model", "passed"] += sum(
                p["actor"] == "model" for p in result["proposals"]
            )
            tally["by the model", "refused"] += len(result["refused"])
            written.append((plan, result["applied"]))

    ours = [cli.json("tree", plan)["headlines"] for plan, _ in written]
    for (plan, applied), headlines, emacs_reads in zip(
        written, ours, oracle("headlines", [p for p, _ in written]), strict=True
    ):
        assert [{key: h[key] for key in emacs_reads[0]} for h in headlines] == emacs_reads
        if applied:
            cli("undo", plan)
        assert plan.read_bytes() == original

    record_property(
        "tally",
        {
            " ".join(key).strip(): n
            for key, n in tally.items()
            if key[0].startswith(("model", "by"))
        },
    )
    assert asking == {command[0] for command in RUNS}
    assert tally["model_replies", "malformed"] <= (0.1 if SOAK else 0.5) * tally["model_calls", ""]


def test_eval_scores_the_model_beside_the_rules(cli, config, real_model, record_property):
    config("reply_tokens = 200")  # so small a model may never end a reply
    rules, model = cli.json("eval", "--only", "verdicts", "--limit", 3, *real_model)["scores"]
    record_property("scores", [rules, model])
    assert (rules["name"], rules["tokens"], rules["valid_replies"]) == ("rules", 0, None)
    assert model["tokens"] > 0 and model["valid_replies"][1] >= 3
    assert rules["right_verdicts"][1] == model["right_verdicts"][1] == 3
