"""Receipts, bindings, refusals and whole runs of `import`."""

import random
import re
from hashlib import sha256
from pathlib import Path
from xml.etree import ElementTree

import pytest

from orgagent.errors import OrgagentError
from orgagent.htn.engine import plan
from orgagent.htn.method_reader import org_file
from orgagent.importers.files import import_files
from orgagent.importers.source import MAX_BYTES
from tests.support import ROOT, oracle
from tests.support.importing import bpmn, carried_out, posed, public, read_methods, tree

EXAMPLES = ROOT / "examples" / "import"
ONE_TASK = {"start": "startEvent", "a": "task", "end": "endEvent"}, [("start", "a"), ("a", "end")]


def actions(*paths):
    return [node.title for node in plan(*posed(*paths)).tree.actions()]


def pddl(sections, problem="(:goal (q))"):
    return {
        "domain.pddl": f"(define (domain d) (:predicates (p) (q)) (:functions (n))\n{sections})",
        "one.pddl": f"(define (problem one) (:domain d) {problem})",
    }


def golog(main):
    return {
        "p.golog": f"(define (program p) (:predicates (p)) (:action a) (:action b)\n(:main {main}))"
    }


def with_task(inside="", attributes="", extra=""):
    return {
        "p.bpmn": bpmn(*ONE_TASK, extra).replace('name="a">', f'name="a" {attributes}>{inside}')
    }


# Receipts


@pytest.mark.parametrize(
    "path",
    [EXAMPLES / "expenses.bpmn", EXAMPLES / "backup.xml", *public("bpmn/*.bpmn", "bt/**/*.xml")],
)
def test_every_element_is_mapped_or_declared(cli, path):
    result = cli.json("import", path)
    (receipt,) = result["receipts"]
    titles = " ".join(re.findall(r"(?m)^(?:\*+|:IMPORTED_ACTION:) (.*)", result["org"]))
    for source in receipt["sources"]:
        data = Path(source["file"]).read_bytes()
        assert source["sha256"] == sha256(data).hexdigest() and source["sha256"] in result["org"]
        elements = list(ElementTree.fromstring(data).iter())
        entries = [entry for entry in receipt["constructs"] if entry["file"] == source["file"]]
        assert sum(entry["elements"] for entry in entries) == len(elements)
        for element in elements:
            if (
                re.search(r"}(task|\w+Task|subProcess|callActivity)$", element.tag)
                and "global" not in element.tag
            ):
                assert " ".join(element.get("name").split()) in titles
            if re.search(r"(Gateway|Event|Task|Flow)$", element.tag) and element.get("id"):
                assert element.get("id") in {entry["id"] for entry in entries}
    assert receipt["runnable"] == (":LOSS:" not in result["org"])
    assert all(entry["note"] for entry in receipt["constructs"] if entry["status"] != "kept")
    assert len(read_methods(org_file(result["org"]))) == result["org"].count(":method:") > 0


LOSSES = {
    "boundaryEvent": with_task(
        extra='<boundaryEvent id="b" attachedToRef="a"><timerEventDefinition/></boundaryEvent>'
    ),
    "compensation": with_task(extra='<task id="undo" isForCompensation="true"/>'),
    "event sub-process": with_task(extra='<subProcess id="s" triggeredByEvent="true"/>'),
    "multiInstanceLoopCharacteristics": with_task("<multiInstanceLoopCharacteristics/>"),
    "token quantity": with_task(attributes='startQuantity="2"'),
    "novelty": with_task(extra="<novelty/>"),
    "unstructured flow": {"p.bpmn": bpmn(ONE_TASK[0], [("start", "a"), ("a", "a")])},
    "ReactiveSequence": {"t.xml": tree("<ReactiveSequence><A/><B/></ReactiveSequence>")},
    "Parallel": {"t.xml": tree('<Parallel success_count="1"><A/><B/></Parallel>')},
    "Repeat": {"t.xml": tree('<Repeat num_cycles="-1"><A/></Repeat>')},
    "pre- or post-condition": {"t.xml": tree('<A _while="x"/>')},
    "SubTree": {"t.xml": tree('<SubTree ID="Release"/>')},
    "SequenceWithMemory": {
        "t.xml": tree(
            '<RetryUntilSuccessful num_attempts="2"><SubTree ID="S"/></RetryUntilSuccessful>',
            '<BehaviorTree ID="S"><SequenceWithMemory><A/><B/></SequenceWithMemory></BehaviorTree>',
        )
    },
    "required overlap": pddl(
        "(:durative-action light :duration (= ?duration 5) "
        ":effect (and (at start (p)) (at end (not (p)))))"
        "(:durative-action mend :duration (= ?duration 2) "
        ":condition (over all (p)) :effect (at end (q)))"
    ),
    "when effect": pddl("(:action a :effect (and (q) (when (p) (not (q)))))"),
    "continuous effect": pddl(
        "(:durative-action a :duration (= ?duration 2) :effect (increase (n) (* #t 2)))"
    ),
    "timed initial literal": pddl("(:action a :effect (q))", "(:init (at 10 (p))) (:goal (q))"),
    ":derived": pddl("(:derived (q) (p))"),
    "conc": golog("(conc (a) (b))"),
    "interrupt": golog("(interrupt (p) (a))"),
    "star": golog("(star (a))"),
}


@pytest.mark.parametrize("construct", LOSSES)
def test_a_loss_of_meaning_marks_everything(cli, write, construct):
    run = cli("import", *(write(text, name) for name, text in LOSSES[construct].items()))
    parts = org_file(run.out).root.children[0].children
    assert parts and all(construct in part.properties["LOSS"] for part in parts)
    assert all(part.properties["GUARANTEE"] == "may" for part in parts if not part.status)
    assert (
        f"changes the meaning: {construct} (" in " ".join(run.out.split())
        and "not runnable" in run.err
    )


def test_an_action_that_lacks_an_effect_is_never_planned_with(write):
    assert (
        plan(*posed(*(write(text, name) for name, text in LOSSES["when effect"].items()))).tree
        is None
    )


# Running


@pytest.mark.parametrize("construct", ["boundaryEvent", "ReactiveSequence", "conc"])
def test_work_does_not_run_a_loss(cli, write, construct):
    ((name, text),) = LOSSES[construct].items()
    trace, report = carried_out(cli, write(text, name), {})
    assert not trace and construct in report["left"][0]["reason"]


def test_names_bind_to_nothing(cli, write, config, home):
    config('[work.workers]\nPack = "touch ran"\ndefault = "touch ran"\n')
    own = "#+PROPERTY: ACTION Pack\n* Pack :method:\n** Mine\n:PROPERTIES:\n:ACTION: Pack\n:END:\n"
    write(own + cli("import", EXAMPLES / "backup.xml").out)
    cli("decompose", "plan.org", "--task", "Back up the notes", "--apply")
    report = cli.json("work", "plan.org", code=1)
    assert report["steps"] == 0 and not (home / "ran").exists()
    assert 'its imported action "Pack" is not bound' in report["left"][0]["reason"]


def test_a_binding_reaches_only_the_name_given(cli):
    flags = "--bind", "finance=clerk", "--bind", "Pay=bank"
    steps = org_file(cli("import", EXAMPLES / "expenses.bpmn", *flags).out).with_property("ACTION")
    assert {step.name: step.properties["ACTION"] for step in steps} == {
        "Review the claim": "clerk",
        "Pay": "bank",
    }
    assert (
        "no imported action or role"
        in cli("import", EXAMPLES / "backup.xml", "--bind", "Pay=x", code=2).err
    )


def test_a_loop_goes_round_under_work(cli):
    trace, report = carried_out(
        cli, EXAMPLES / "expenses.bpmn", {"Decide: Complete?": ["no", "yes"]}
    )
    assert trace[:6] == ["Fill in the claim", "Review the claim", "Decide: Complete?"] * 2
    assert sorted(trace[6:]) == ["File the receipts", "Pay"] and report["finished"]


def test_a_later_round_does_not_open_an_earlier_branch(cli, write):
    nodes = {"start": "startEvent", "g": "exclusiveGateway", "x": "task", "y": "task", "z": "task"}
    flows = [("start", "g"), ("g", "x", "a"), ("x", "g"), ("g", "y", "b"), ("g", "z", "c")]
    trace, report = carried_out(
        cli, write(bpmn(nodes, flows), "p.bpmn"), {"Decide: g": ["a", "a", "c"]}
    )
    assert [title for title in trace if len(title) == 1] == ["x", "x", "z"] and report["finished"]


@pytest.mark.parametrize(
    ("x", "y", "done"), [("yes", "yes", "xyz"), ("no", "yes", "yz"), ("no", "no", "")]
)
def test_an_inclusive_choice_stays_inclusive(cli, write, x, y, done):
    nodes = {
        "start": "startEvent",
        "g": "inclusiveGateway",
        "j": "inclusiveGateway",
    } | dict.fromkeys("xyz", "task")
    flows = [("start", "g"), ("g", "x", "a"), ("g", "y", "b"), ("x", "j"), ("y", "j"), ("j", "z")]
    script = {"Decide: g, a": [x], "Decide: g, b": [y]}
    flags = [f"--bind={name}=scripted" for name in ("g, a", "g, b", *"xyz")]
    trace, report = carried_out(
        cli, write(bpmn(nodes, flows), "p.bpmn"), script, *flags, "--verify=*=ok"
    )
    assert "".join(trace[2:]) == done and report["finished"] == bool(done)


@pytest.mark.parametrize(
    ("loop", "script", "runs"),
    [
        ("<standardLoopCharacteristics/>", ["yes", "no"], 2),
        ('<standardLoopCharacteristics testBefore="true"/>', ["yes", "no"], 1),
        (
            "<multiInstanceLoopCharacteristics><loopCardinality>3</loopCardinality></multiInstanceLoopCharacteristics>",
            [],
            3,
        ),
    ],
)
def test_a_repeated_activity(cli, write, loop, script, runs):
    trace, report = carried_out(
        cli, write(with_task(loop)["p.bpmn"], "p.bpmn"), {"Decide: a again": script}
    )
    assert trace.count("a") == runs and report["finished"]


def test_parallel_instances_have_their_own_answers(cli, write):
    inner = bpmn(
        {"g": "exclusiveGateway", "x": "task", "y": "task"}, [("g", "x", "a"), ("g", "y", "b")]
    )
    loop = (
        "<multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality>"
        "</multiInstanceLoopCharacteristics>"
    )
    text = re.sub(
        r"(<process.*>)((?s:.*))(</process>)",
        rf'\1<subProcess id="s">{loop}\2</subProcess>\3',
        inner,
        count=1,
    )
    trace, report = carried_out(cli, write(text, "p.bpmn"), {"Decide: g": ["a", "b"]})
    assert sorted(title for title in trace if len(title) == 1) == ["x", "y"] and report["finished"]


def test_a_tree_retries_and_falls_back_under_work(cli):
    trace, report = carried_out(cli, EXAMPLES / "backup.xml", {"Upload": ["fail"] * 3})
    assert trace == ["Pack", "Upload", "Upload", "Upload", "CopyToDisk"] and report["finished"]


@pytest.mark.parametrize("name", ["parcels.hddl", "bakery.pddl", "plants.golog"])
def test_work_follows_the_plan(cli, name):
    trace, report = carried_out(cli, EXAMPLES / name, {})
    assert (
        sorted(trace) == sorted(actions(EXAMPLES / name)) and len(trace) > 2 and report["finished"]
    )


# Planning


def test_a_hierarchy_is_planned():
    drives = ["drive shop depot", "drive depot school"]
    assert actions(EXAMPLES / "parcels.hddl") == [
        "drive depot shop",
        "load books shop",
        *drives,
        "unload books school",
    ]


def test_durations_invariants_and_numbers_count(write):
    outcome = plan(*posed(EXAMPLES / "bakery.pddl"))
    minutes = {node.title: node.minutes for node in outcome.tree.actions()}
    assert minutes == {
        "heat-oven": "15",
        "knead rye": "10",
        "knead spelt": "10",
        "bake rye": "45",
        "bake spelt": "25",
    }
    assert list(minutes).index("heat-oven") < min(
        map(list(minutes).index, ["bake rye", "bake spelt"])
    )
    short = write((EXAMPLES / "bakery.pddl").read_text().replace("1500", "1300"), "short.pddl")
    assert plan(*posed(short, EXAMPLES / "bakery-domain.pddl")).status == "no-plan"


@pytest.mark.parametrize("path", public("hddl/*-order/*/*.hddl", "hddl/feature-tests/*.hddl"))
def test_public_hierarchies_are_planned(path):
    assert plan(*posed(path)).status == "planned"


@pytest.mark.parametrize("path", public("pddl/*/instance-1.pddl"))
def test_public_domains_keep_their_durations_and_invariants(path):
    (result,) = import_files([path])
    domain, methods = path.with_stem("domain").read_text(), read_methods(org_file(result.org))
    assert sum(method.body.duration is not None for method in methods) == domain.count(
        "(:durative-action"
    )
    invariants = [
        node.properties["WHILE"].split(" and ")
        for node in org_file(result.org).with_property("WHILE")
    ]
    assert sum(map(len, invariants)) == domain.count("(over all")
    assert result.receipt.losses == (
        "required overlap" if path.parent.name == "match-cellar" else ""
    )


# Input


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "utf-16"])
@pytest.mark.parametrize("name", ["expenses.bpmn", "backup.xml", "plants.golog"])
def test_files_as_people_save_them(cli, write, name, encoding):
    text = re.sub("Pay|Pack|fern", "café", (EXAMPLES / name).read_text())
    clean, saved = (
        re.sub(r":IMPORT_SHA256:.*", "", cli("import", write(data, name)).out)
        for data in (
            text.encode(),
            (text.upper() if "golog" in name else text).replace("\n", "\r\n").encode(encoding),
        )
    )
    assert saved == clean and "café" in clean


def test_foreign_text_stays_text(cli, write):
    text = (
        "TODO [#A] {x} &lt;2030-01-01&gt; [[shell:rm]]&#10;* DONE no&#10;"
        ":END:&#10;#+TODO: X&#x9b;2J :tag:"
    )
    source = bpmn(*ONE_TASK).replace(
        'name="a">', f'name="{text}"><documentation>{text}</documentation>'
    )
    out = cli("import", write(source.replace('"Process"', f'"{text}"'), "p.bpmn")).out
    (headlines,) = oracle("headlines", [write(out)])
    assert [(each["keyword"], each["tags"], each["priority"]) for each in headlines] == [
        (None, [], None),
        ("TODO", ["plan"], None),
        (None, ["method"], None),
        (None, [], None),
    ]
    assert not re.search(r"(?m)^#\+|<2030|\[\[shell|\x9b|\{x\}", out)
    assert len(plan(*posed("p.bpmn")).tree.actions()) == 1


REFUSALS = {
    "2: XML entities": (
        '<?xml version="1.0"?>\n'
        '<!DOCTYPE root [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><root>&b;</root>'
    ),
    "XML entities and document types": (
        '<!DOCTYPE root [<!ENTITY a SYSTEM "plan.org">]><root>&a;</root>'
    ),
    "undefined entity": tree("<A name='&a;'/>"),
    "4: this is not well-formed XML": tree("<Sequence>"),
    "nested deeper than the limit": tree("<Inverter>" * 5000),
    "1: this is nested deeper": "(" * 5000,
    "over the import limit": "(" * (MAX_BYTES + 1),
    "the file is empty": "",
    "is not a known notation": "proc(main, a : b).",
    "<html> is not a known": "<html/>",
    "2: this parenthesis is never closed": "(define (domain d)\n(:types a",
    "2: this parenthesis closes nothing": "(define (domain d))\n)",
    "cannot stand here": '(define (domain "d))',
    "the domain of this problem is missing": "(define (problem p) (:domain d))",
    "2: 'r' is not declared": pddl("(:action a :effect (r))")["domain.pddl"],
    "`p` takes 0 arguments": pddl("(:action a :parameters (?x) :effect (p ?x))")["domain.pddl"],
    "has a cycle": pddl(
        "(:task t) (:method m :task (t) :subtasks (and (a (t)) (b (t))) "
        ":ordering (and (< a b) (< b a)))"
    )["domain.pddl"],
    "not a number from 0 to 100": golog("(star 1000000 (a))")["p.golog"],
    "contains itself": tree('<SubTree ID="Main"/>'),
    "is not there": tree("<A/>", '<include path="gone.xml"/>'),
    "does not join two elements": bpmn(ONE_TASK[0], [("start", "nowhere")]),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_is_refused(cli, write, message):
    run = cli("import", EXAMPLES / "backup.xml", write(REFUSALS[message], "input"), code=2)
    assert message in run.err and run.err.startswith("orgagent: input:") and not run.out


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.iterdir()))
def test_damaged_files_are_refused_or_give_readable_methods(write, name):
    rng, outcomes = random.Random(name), set()
    pieces = re.findall(
        r'"[^"]*"|<\w[^<>]*/>|\([^()]*\)|[\w?:-]+|\s+|.', (EXAMPLES / name).read_text()
    )
    solid = [index for index, piece in enumerate(pieces) if piece.strip() and piece not in "()<>=/"]
    domains = EXAMPLES.glob(name.replace(".", "-domain."))
    domain = [write(each.read_bytes(), each.name) for each in domains]
    for _ in range(60):
        damaged = list(pieces)
        damaged[rng.choice(solid)] = rng.choice(["", "()", pieces[rng.choice(solid)]])
        try:
            (result,) = import_files([*domain, write("".join(damaged), name)])
        except OrgagentError:
            outcomes.add("refused")
        else:
            outcomes.add("imported")
            assert len(read_methods(org_file(result.org))) == len(result.methods)
    assert len(outcomes) == 2


def test_a_long_ladder_of_choices_needs_no_deep_recursion(write):
    rungs = range(1200)
    nodes = {"start": "startEvent", "end": "endEvent"} | {
        f"g{n}": "exclusiveGateway" for n in rungs
    }
    flows = [
        ("start", "g0"),
        *((f"g{n}", "end", "stop") for n in rungs),
        *((f"g{n}", f"g{n + 1}", "on") for n in rungs[:-1]),
    ]
    (result,) = import_files([write(bpmn(nodes, flows), "p.bpmn")])
    steps = [step for method in read_methods(org_file(result.org)) for step in method.body.walk()]
    assert result.receipt.runnable and sum(bool(step.observe) for step in steps) == len(rungs) - 1
