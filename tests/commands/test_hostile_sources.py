"""Hostile text from each source of text, and into each place that is not an Org file."""

import random
import re
import urllib.request
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest

from tests.commands.test_hostile import ESCAPES, WORDS, assert_inert, hostile
from tests.mcp.test_mcp import agent, run
from tests.support import ROOT
from tests.support.faults import SOAK
from tests.support.working import KEYWORDS

SEEDS = range(60 if SOAK else 0)
# The first few hold every hostile word between them.
TEXTS = [
    *(" ".join(WORDS[start : start + 8]) for start in range(0, len(WORDS), 8)),
    *(hostile(random.Random(seed)) for seed in SEEDS),
]


def levels(cli, plan):
    return [headline["level"] for headline in cli.json("tree", plan)["headlines"]]


@pytest.mark.parametrize(
    "commands", ["--worker fails", "--worker works --check passes", "--worker works --check fails"]
)
def test_what_workers_and_checks_print(cli, write, commands):
    plans, flags = [], commands.split()
    flags[1::2] = [f"it=cat said; cat said >&2; exit {int(how == 'fails')}" for how in flags[1::2]]
    drawer = ":PROPERTIES:\n:ACTION: it\n" + ":VERIFY: it\n" * ("--check" in flags) + ":END:\n"
    for number, text in enumerate(TEXTS):
        write(text.encode() + b"\xff marker", "said")
        plans.append(write(f"* TODO Goal\n** TODO Step\n{drawer}", f"{number}.org"))
        _, out, err = cli("work", plans[-1], *flags, "--attempts", 1, code=None)
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x9b]", out + err + cli("log", "--replay").out)
        assert levels(cli, plans[-1]) == [1, 2]
    assert any("marker" in plan.read_text() for plan in plans)
    assert_inert(cli, plans)


def test_a_title_reaches_a_worker_as_text(cli, write, home):
    title = "$(touch ran) `touch ran`; touch ran '\" && touch ran"
    plan = write(
        f"* TODO {title}\n:PROPERTIES:\n:ACTION: it\n:END:\n"
        "* TODO b\n:PROPERTIES:\n:ACTION: touch ran\n:END:\n"
    )
    cli("work", plan, "--worker", 'it=printf %s "$ORGAGENT_TITLE" > title', code=None)
    assert (home / "title").read_text() == title and not (home / "ran").exists()


def test_what_an_agent_sends(cli, write):
    plan = write("* TODO Goal\n")

    async def test():
        async with agent() as call:
            for text in TEXTS:
                await call("report", task="Goal", note=f"a {text}")
                await call(
                    "add_tasks",
                    parent="Goal",
                    tasks=[{"title": f"a {text}", "notes": text, "done_when": text}],
                )

    run(test)
    assert levels(cli, plan) == [1] + [2] * len(TEXTS)
    assert_inert(cli, [plan])


def test_what_a_model_replies(cli, write, server):
    write("#+OPERATIONS: add-note\n* Prompt\nLeave a note.\n", "../config/orgagent/skills/note.org")
    plans = []
    for number, text in enumerate(TEXTS):
        step = {
            "effort": "1:00",
            "done_when": f"it holds {text}"[:100],
            "after": [],
            "due_in_days": 0,
        }
        steps = [step | {"title": title} for title in (f"Saw the oak {text}"[:70], "Order felt")]
        plans.append(write("* TODO Shed\n", f"steps-{number}.org"))
        server.script = [{"steps": steps, "why_one_by_one": ""}]
        cli(
            "decompose",
            plans[-1],
            "--task",
            "Shed",
            "--using",
            "model",
            *server.flags(),
            "--apply",
            code=None,
        )
        plans.append(
            write(
                f"* DONE Move\n** DONE Pack {number}\nOutcome: twelve boxes.\n** DONE Drive\n",
                f"summary-{number}.org",
            )
        )
        server.script = [{"summary": f"We did pack and drive. {text}"}]
        cli("compress", plans[-1], *server.flags(), "--apply")
        note = {"op": "add-note", "task": "t1", "text": f"Noted {text}"[:200]}
        server.script = [{"operations": [note], "reason": text[:100]}]
        cli("run", "note", plans[-1], *server.flags(), "--apply", code=None)
    written = "".join(plan.read_text() for plan in plans)
    # Few summaries get past the check that they say only what their tasks do.
    assert (
        written.count("Saw the oak") > 3 and written.count("Noted") > 3 and "We did pack" in written
    )
    assert_inert(cli, plans)


def test_the_parameters_of_a_method(cli, write):
    plans = [write("* Travel\n", f"{number}.org") for number in range(len(TEXTS))]
    for plan, text in zip(plans, TEXTS, strict=True):
        cli(
            "decompose",
            plan,
            "--goal",
            "Plan a trip to Rome",
            "--set",
            f"place=Oslo {text}",
            "--apply",
            code=None,
        )
    assert sum(len(levels(cli, plan)) > 3 for plan in plans) > 3
    assert_inert(cli, plans)


@pytest.mark.parametrize("example", ["expenses.bpmn", "backup.xml"])
def test_the_names_in_an_import(cli, write, example):
    source, plans = (ROOT / "examples/import" / example).read_text(), []
    for number, text in enumerate(TEXTS):
        quoted = escape(
            re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text), {'"': "&quot;", "\n": "&#10;"}
        )
        named = re.sub(r'(?<= name=")|(?<=<documentation>)', lambda _: quoted, source)  # noqa: B023
        assert named != source or not quoted
        plans.append(
            write(cli("import", write(named.encode(), example)).out.encode(), f"{number}.org")
        )
    assert_inert(cli, plans)


@pytest.mark.parametrize("chart", ["burnup", "gantt"])
def test_titles_in_a_plot(cli, write, home, chart):
    title = f"</text><script>x</script> & $\\frac{{$ {ESCAPES}"
    plan = write(
        f"{KEYWORDS}#+TITLE: {title}\n* TODO {title}\n:PROPERTIES:\n:Effort: 9:00\n:END:\n".encode()
    )
    cli("forecast", plan, "--chart", chart, "--plot", "plot.svg")
    picture = ElementTree.parse(home / "plot.svg").getroot()
    assert "</text><script>" in "".join(picture.itertext())
    assert not any(element.tag.endswith("script") for element in picture.iter())


def test_no_metric_label_holds_text_from_a_plan(watch, write, home, config):
    config('[horizons]\n"so\\"on\\n" = "7d"')
    plan = write('* TODO marker"} 1\n** TODO marker\nDEADLINE: <2020-01-01 Wed>\n', "marker.org")
    daemon = watch(home, "--metrics-port", 0)
    plan.write_text(plan.read_text().replace("TODO", "DONE"))
    daemon.expect("reached")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(re.search(r"http://127\.0\.0\.1:\d+/metrics", daemon.output)[0]) as reply:
        metrics = reply.read().decode()
    assert (
        'horizon="so\\"on\\n"' in metrics and 'skill="audit"' in metrics and "marker" not in metrics
    )
