"""One graph from the hierarchy, ORDERED and four dialects."""

import json
import random
from collections import Counter

import pytest

from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.dialects import PROPERTIES
from tests.support import CASES, CORPUS, needs_corpus, oracle
from tests.support.operating import forest_of


def entry(headline, **properties):
    drawer = "".join(f":{name}: {value}\n" for name, value in properties.items())
    return f"{headline}\n" + (f":PROPERTIES:\n{drawer}:END:\n" if drawer else "")


def ready(cli, *paths):
    return [task["title"] for task in cli.json("next", *paths, "--all")["tasks"]]


def findings(cli, path, rule):
    return [
        found["message"] for found in cli.json("audit", path)["findings"] if found["rule"] == rule
    ]


def test_the_known_case(cli):
    blocked = cli.json("tree", CASES / "blocking.org", "--blocked")["headlines"]
    assert [h["title"] for h in blocked] == ["Parent", "Two", "Two-a", "Ordered off", "E"]


def test_blocked_agrees_with_emacs_on_random_outlines(cli, write, record_property):
    chance, files = random.Random(5), []
    for number in range(300):
        text, level = "", 0
        for _ in range(chance.randint(2, 18)):
            level = chance.randint(1, level + 1) if chance.random() < 0.6 else level + 1
            flags = {"ORDERED": chance.choice(["t", "t", "nil"])} if chance.random() < 0.4 else {}
            flags |= {"NOBLOCKING": "t"} if chance.random() < 0.1 else {}
            text += entry(
                f"{'*' * level} {chance.choice(['TODO ', 'TODO ', 'DONE ', ''])}Task", **flags
            )
        files.append(write(text, f"{number}.org"))
    expected = oracle("blocked", files)
    for file, lines in zip(files, expected, strict=True):
        assert [h["line"] for h in cli.json("tree", file, "--blocked")["headlines"]] == lines, (
            file.read_text()
        )
    record_property("blocked", sum(map(len, expected)))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"ID": "a"}, {"BLOCKER": 'ids("a")'}),
        ({}, {"BLOCKER": "previous-sibling"}),
        ({}, {"blocker": 'match("+key") !done?'}),
        ({}, {"BLOCKER": 'olp("plan.org" "First")'}),
        ({"ID": "a"}, {"BLOCKER": "a"}),
        ({"task_id": "a"}, {"depends": "a { gapduration 1d }"}),
        ({"ID": "a"}, {"ORG_GTD_DEPENDS_ON": "a"}),
        ({"ORG_GTD_BLOCKS": "b"}, {"ID": "b"}),
    ],
)
def test_each_dialect_holds_a_task_until_the_other_is_done(cli, write, first, second):
    text = entry("* TODO First :key:", **first) + entry("* TODO Second", **second)
    assert ready(cli, write(text)) == ["First"]
    assert ready(cli, write(text.replace("TODO First", "DONE First"))) == ["Second"]
    assert ready(cli, write(text.replace("TODO First", "CANCELLED First"))) == ["Second"]


@pytest.mark.parametrize(
    ("blocker", "rule", "cause"),
    [
        ("ids(gone)", "unknown", "no task has the ID gone"),
        ("self variable-set?(x 1)", "unknown", "only Emacs can evaluate variable-set?"),
        ("ids(twin)", "conflicted", "plan.org:1 and plan.org:5 share the ID twin"),
    ],
)
def test_what_cannot_be_evaluated_is_not_ready_and_the_audit_says_why(
    cli, write, blocker, rule, cause
):
    plan = write(
        entry("* DONE A", ID="twin")
        + entry("* TODO B", ID="twin")
        + entry("* TODO C", BLOCKER=blocker)
    )
    assert ready(cli, plan) == ["B"]
    assert cause in findings(cli, plan, f"{rule}-dependency")[0]


def test_an_id_resolves_in_another_file_and_in_an_archive(cli, write, home):
    write(entry("* TODO Paint", BLOCKER="ids(bought sanded)"))
    write(entry("* DONE Buy", ID="bought"), "plan.org_archive")
    write(entry("* TODO Sand", ID="sanded"), "other.org")
    assert ready(cli, home) == ["Sand"]
    cli("report", home, "--task", "Sand", "--done", "--apply")
    assert ready(cli, home) == ["Paint"]


def test_a_cycle_is_reported_with_its_path_and_never_made(cli, write):
    plan = write(
        "".join(entry(f"* TODO {a}", ID=a, BLOCKER=f"ids({b})") for a, b in ("ab", "bc", "ca"))
    )
    assert findings(cli, plan, "cycle") == ['it waits for itself: "a" -> "b" -> "c" -> "a"']
    plan = write(entry("* TODO Dig", ID="a") + entry("* TODO Plant", BLOCKER="ids(a)"))
    adding = json.dumps({"op": "add-dependency", "task": "Dig", "on": "Plant"})
    assert "wait for itself" in cli("edit", plan, "--operations", adding, "--apply", code=2).err


def test_work_after_cancelled_work_is_asked_about_once_and_not_pruned(cli, write):
    chain = entry("* TODO B", ID="b", BLOCKER="ids(a)") + entry("* TODO C", BLOCKER="ids(b)")
    text = entry("* CANCELLED A", ID="a") + chain + entry("* TODO D", BLOCKER="ids(a)")
    plan = write(text)
    assert cli.json("prune", plan)["proposals"] == []
    question = 'it comes after "A", which is cancelled; is this still wanted?'
    assert findings(cli, plan, "after-cancelled") == [question]
    assert not findings(cli, write(text.replace("TODO", "NEXT")), "after-cancelled")


def test_a_step_cancelled_with_no_done_keyword_still_blocks(cli, write):
    plan = write(entry("* TODO A :cancelled:", ID="a") + entry("* TODO B", BLOCKER="ids(a)"))
    assert ready(cli, plan) == []
    assert "give that a done keyword" in findings(cli, plan, "after-cancelled")[0]


@pytest.mark.parametrize(
    ("habit", "written"),
    [
        ({}, ':BLOCKER:  ids("'),
        ({"BLOCKER": "x"}, ":BLOCKER:  "),
        ({"depends": "x"}, ":depends:  "),
        ({"ORG_GTD_DEPENDS_ON": "x"}, ":ORG_GTD_BLOCKS: "),
    ],
)
def test_a_new_dependency_is_in_the_files_own_dialect(cli, write, habit, written):
    plan = write(
        entry("* DONE X", ID="x") + entry("* DONE Y", **habit) + "* TODO Dig\n* TODO Plant\n"
    )
    cli(
        "edit",
        plan,
        "--operations",
        json.dumps({"op": "add-dependency", "task": "Plant", "on": "Dig"}),
        "--apply",
    )
    new = plan.read_text().partition("Dig")[2]
    assert written in new and ("ids(" in new) == (not habit)
    assert ready(cli, plan) == ["Dig"]


@pytest.mark.parametrize(
    "rule", [("--sort", "title"), ("--archive", "0"), ("--refile", "Later", "--match", "move")]
)
def test_a_relative_finder_keeps_its_meaning(cli, write, rule):
    steps = "** TODO Zinc\n** DONE Base\n" + entry("** TODO Coat", BLOCKER="previous-sibling")
    plan = write(
        f"* Job\n{steps}** TODO Wash :move:\n"
        + entry("** TODO Dry", BLOCKER="previous-sibling")
        + "* Later\n"
    )
    assert cli.json("tidy", plan, *rule, "--apply")["applied"]
    assert sorted(ready(cli, plan)) == ["Coat", "Wash", "Zinc"]
    assert '"Wash"' in cli("why", plan, "--task", "Dry", "--mode", "brief").out


@needs_corpus
def test_every_dependency_in_the_corpus_is_resolved_or_reported(cli, record_property):
    totals = Counter()
    for file in CORPUS:
        forest = forest_of(file)
        stated = forest.derived(DependencyGraph).stated
        reported = {
            f["line"]
            for f in cli.json("audit", file)["findings"]
            if f["rule"].endswith("-dependency")
        }
        for task in forest.roots[0].subtree:
            if any(task.properties.get(name) for name in PROPERTIES[:3]):
                assert task in stated
            for each in stated.get(task, ()):
                assert each.target or each.problem
                assert (
                    each.target
                    or task.is_closed
                    or not forest.is_active(task)
                    or task.line in reported
                )
                totals["resolved" if each.target else "reported"] += 1
    record_property("dependencies", dict(totals))
    assert totals["resolved"]


@pytest.mark.parametrize("shape", ["ids", "previous-sibling", "ordered"])
def test_ten_thousand_in_a_row_need_no_recursion(cli, write, shape):
    def waits(n):
        return (
            {}
            if not n or shape == "ordered"
            else {"BLOCKER": f"ids(t{n - 1})" if shape == "ids" else shape}
        )

    top = entry(
        "* TODO All\nDEADLINE: <2040-01-01 Sun>", **({"ORDERED": "t"} if shape == "ordered" else {})
    )
    plan = write(
        top + "".join(entry(f"** TODO Step {n}", ID=f"t{n}", **waits(n)) for n in range(10_000))
    )
    (first,) = cli.json("next", plan)["tasks"]
    assert first["title"] == "Step 0" and first["due"] < "2037"
    assert (
        '"Step 0"'
        in cli.json("why", plan, "--task", "t9999", "--mode", "walkthrough")["moves"][-1]["text"]
    )
    assert not findings(cli, plan, "cycle")


def test_only_a_drawer_gives_an_id(write):
    text = "* Quoted\nSome text.\n:ID: x\n" + entry("* First", ID="x") + entry("* Second", id="x")
    text += "* Overridden\n:PROPERTIES:\n:ID: x\n:ID: y\n:END:\n"
    forest = forest_of(write(text))
    assert [task.name for task in forest.all_with_id("x")] == ["First", "Second"]
    assert [task.name for task in forest.all_with_id("y")] == ["Overridden"]
