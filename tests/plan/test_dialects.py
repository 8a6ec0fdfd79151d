"""Each dialect means what its own package means. test_dialect_packages.py asks the packages."""

import json
from datetime import datetime

import pytest

from orgagent.errors import OrgagentError
from orgagent.htn.readiness import why_not
from orgagent.plan.edna import actions
from orgagent.plan.edna_syntax import parse
from tests.plan.test_dependencies import entry, findings, ready
from tests.support import CASES
from tests.support.operating import forest_of

MEANING = CASES / "meaning"
NOW = datetime(2027, 1, 4)


def blocked(cli, path):
    return [found["title"] for found in cli.json("tree", path, "--blocked")["headlines"]]


def add(cli, plan, task, steps):
    operation = {"op": "add-tasks", "task": task, "steps": steps}
    cli("edit", plan, "--operations", json.dumps(operation), "--apply")
    return {node.name: node for node in forest_of(plan)}


def test_a_cancelled_org_gtd_step_lets_the_project_go_on(cli):
    plan = MEANING / "gtd-cancelled.org"
    assert ready(cli, plan) == ["Pack the kitchen"]
    assert cli.json("prune", plan)["proposals"] == []
    assert cli.json("audit", plan)["findings"] == []


def test_edna_blocks_none_of_the_known_cases(cli):
    assert blocked(cli, MEANING / "edna.org") == []


def test_a_deferred_task_is_not_ready(cli, write):
    assert ready(cli, MEANING / "defer.org") == ["Fix login"]
    aside = "* Ideas :someday:\n** TODO Sail\n* MAYBE Trip\n** TODO Book\n* TODO Ski :maybe:\n"
    assert ready(cli, write(aside + "* TODO Work\n")) == ["Work"]


ROW = (
    "* Row :above:\n"
    "** TODO [#C] Open :red:\n"
    "** DONE [#A] Closed :blue:\n"
    "** Plain\n"
    "*** TODO Deep\n"
    "** TODO Asker\n:PROPERTIES:\n:BLOCKER: {}\n:END:\n"
    "** CANCELLED Dropped\n"
)


@pytest.mark.parametrize(
    ("blocker", "blocks"),
    [
        ("previous-sibling", False),
        ("previous-sibling(todo-only)", True),
        ("previous-sibling(todo-and-done-only)", False),
        ("relatives(backward-no-wrap 2)", False),
        ("chain-find(backward-no-wrap 3)", True),
        ("relatives(backward-no-wrap reverse-sort 1)", True),
        ("relatives(backward-no-wrap priority-up 1)", False),
        ("relatives(backward-no-wrap priority-down 1)", True),
        ('siblings("^op")', True),
        ('siblings("+above")', False),
        ('siblings-wrap("-red")', False),
        ("next-sibling", False),
        ("next-sibling done?", True),
        ('parent has-tags?("above")', True),
        ('next-sibling has-tags?("above")', False),
        ('next-sibling matches?("above")', False),
        ('match("blue|red" buffer)', True),
        ("consider(2) siblings-wrap", False),
        ("consider(0.25) siblings-wrap", True),
        ('consider(all) siblings-wrap next-sibling !done? match("red")', True),
        ('if next-sibling then match("red") else match("blue") endif', True),
        ('if match("red") then match("red") else match("blue") endif', False),
        ('self re-search?("Dropped$")', True),
        ('file("plan.org") !headings?', False),
    ],
)
def test_edna_forms(cli, write, blocker, blocks):
    plan = write(ROW.format(blocker))
    assert ("Asker" in blocked(cli, plan)) == blocks
    assert not findings(cli, plan, "unknown-dependency")


@pytest.mark.parametrize(
    ("blocker", "rule", "cause"),
    [
        ('siblings("Asker")', "cycle", "it waits for itself"),
        ("next-sibling consider(all)", "unknown-dependency", "put it first"),
        ("if self then parent", "unknown-dependency", "lacks its endif"),
        ("siblings(random-sort 1)", "unknown-dependency", "random-sort"),
        ("self todo!(DONE)", "unknown-dependency", "out of place"),
    ],
)
def test_an_edna_form_that_cannot_be_met_is_reported(cli, write, blocker, rule, cause):
    plan = write(ROW.format(blocker))
    assert "Asker" not in ready(cli, plan)
    assert cause in findings(cli, plan, rule)[0]


@pytest.mark.parametrize(
    ("properties", "below", "is_ready"),
    [
        ({"BLOCKER": 'ids("a")'}, "TODO", True),
        ({"BLOCKER": "previous-sibling"}, "TODO", True),
        ({"BLOCKER": "previous-sibling", "TRIGGER": "chain-siblings(NEXT)"}, "DONE", False),
        ({"BLOCKER": "a"}, "DONE", False),
        ({"ORG_GTD_DEPENDS_ON": "a"}, "DONE", False),
        ({"depends": "a"}, "TODO", False),
        ({"depends": "a"}, "CANCELLED", True),
    ],
)
def test_a_target_with_no_keyword(cli, write, properties, below, is_ready):
    text = entry("* Group", ID="a") + f"** {below} Part\n" + entry("* TODO After", **properties)
    assert ("After" in ready(cli, write(text))) == is_ready


def test_a_new_dependency_on_a_plain_heading_names_its_tasks(cli, write):
    plan = write("* Group\n** TODO One\n** TODO Two\n* Notes\n* TODO After\n")
    adding = {"op": "add-dependency", "task": "After", "on": "Group"}
    cli("edit", plan, "--operations", json.dumps(adding), "--apply")
    assert ready(cli, plan) == ["One", "Two"]
    adding["on"] = "Notes"
    refused = cli("edit", plan, "--operations", json.dumps(adding), "--apply", code=2)
    assert "cannot be waited for" in refused.err


def test_a_new_dependency_is_not_one_of_a_considers_choices(cli, write):
    choices = entry("* DONE A", ID="a") + entry("* TODO B", ID="b")
    plan = write(choices + "* TODO C\n" + entry("* TODO D", BLOCKER='consider(all) ids("a" "b")'))
    adding = {"op": "add-dependency", "task": "D", "on": "C"}
    cli("edit", plan, "--operations", json.dumps(adding), "--apply")
    assert ready(cli, plan) == ["C", "B"]
    cli("report", plan, "--task", "C", "--done", "--apply")
    assert ready(cli, plan) == ["B", "D"]


def test_the_actions_of_a_trigger(write):
    forest = forest_of(write(ROW.format("self")))
    asker = next(task for task in forest if task.name == "Asker")
    trigger = 'if next-sibling then siblings("+red") todo!(NEXT) endif parent tag!("a b")'
    found = actions(forest, asker, parse(trigger, is_trigger=True), NOW)
    assert [(each.name, each.arguments, each.targets[0].name) for each in found] == [
        ("todo!", ("NEXT",), "Open"),
        ("tag!", ("a b",), "Row"),
    ]
    with pytest.raises(OrgagentError, match="no task has the ID gone"):
        actions(forest, asker, parse('ids("gone") todo!(NEXT)', is_trigger=True), NOW)


def test_tasks_added_to_an_org_gtd_project_join_its_graph(cli, write):
    plan = write((MEANING / "gtd-project.org").read_bytes())
    tasks = add(cli, plan, "Paint the flat", [{"title": "Tape"}, {"title": "Peel", "after": [1]}])
    tape, peel = tasks["Tape"], tasks["Peel"]
    assert tasks["Paint the flat"].properties["ORG_GTD_FIRST_TASKS"] == f"a {tape.id}"
    assert (tape.keyword, tape.properties["ORG_GTD_BLOCKS"]) == ("NEXT", peel.id)
    assert (peel.keyword, peel.properties["ORG_GTD_DEPENDS_ON"]) == ("TODO", tape.id)
    for task in (tape, peel):
        assert task.properties["ORG_GTD"] == "Actions"
        assert task.properties["ORG_GTD_PROJECT_IDS"] == "proj"
        assert task.properties["TRIGGER"] == tasks["Buy paint"].properties["TRIGGER"]


def test_a_part_of_an_org_gtd_task_waits_for_what_that_task_waits_for(cli, write):
    plan = write((MEANING / "gtd-project.org").read_bytes())
    tasks = add(cli, plan, "Paint walls", [{"title": "Prime"}])
    assert tasks["Prime"].keyword == "TODO"
    assert tasks["Prime"].properties["ORG_GTD_DEPENDS_ON"] == "b"
    assert tasks["Buy paint"].properties["ORG_GTD_BLOCKS"] == f"c {tasks['Prime'].id}"


def test_a_cancelled_step_frees_the_next_but_meets_no_needs(cli, write):
    fry = entry("** CANCELLED Fry", ID="fry", EFFECT="fried")
    serve = entry("** TODO Serve", BLOCKER='ids("fry")', NEEDS="fried")
    plan = write("* TODO Dinner\n" + fry + serve + entry("** TODO Wash", BLOCKER='ids("fry")'))
    forest = forest_of(plan)
    tasks = {task.name: task for task in forest}
    assert why_not(forest, tasks["Wash"]) is None
    assert why_not(forest, tasks["Serve"]).startswith("it needs fried")
    assert "[waiting] Serve" in cli.json("claim", plan, "--agent", "cook")["text"]
    assert cli.json("claim", plan, "--agent", "waiter", code=None)["task"] is None


def test_why_the_verdict_and_the_forecast_do_not_wait_for_a_cancelled_step(cli, write):
    def plan(blocker, keyword="TODO"):
        permit = entry("* CANCELLED Permit", ID="p", Effort="80:00")
        return write(permit + entry(f"* {keyword} Job", Effort="2:00", **blocker))

    waiting = {"BLOCKER": 'ids("p")'}
    assert "waits" not in cli("why", plan(waiting), "--task", "Job").out
    assert "was cancelled" in findings(cli, plan(waiting, "WAITING"), "verdict")[0]
    forecasts = [cli("forecast", plan(each), "--today", "2027-01-04").out for each in (waiting, {})]
    assert forecasts[0] == forecasts[1]


def inline(heading, **properties):
    stars = "*" * 15
    return entry(f"{stars} {heading}", **properties) + f"{stars} END\n"


@pytest.mark.parametrize("blocker", ["ids(call)", 'ids("id:call")', "ids(call) !done?", "call"])
@pytest.mark.parametrize(("keyword", "expected"), [("TODO", []), ("DONE", ["Pay"])])
def test_an_inline_task_is_a_target(cli, write, blocker, keyword, expected):
    notes = write(
        "* Notes\n" + inline(f"{keyword} Call\nDEADLINE: <2027-02-01>", ID="call"), "a.org"
    )
    plan = write(entry("* TODO Pay", BLOCKER=blocker))
    assert ready(cli, plan, notes) == expected
    assert findings(cli, plan.parent, "unknown-dependency") == []


def test_a_task_can_wait_for_an_inline_task_in_its_own_text(cli, write):
    plan = write(entry("* TODO Pay", BLOCKER="ids(call)") + inline("TODO Call", ID="call"))
    assert ready(cli, plan) == []
    assert findings(cli, plan, "cycle") == []
    assert "waits for an inline task" in cli("why", plan, "--task", "Pay").out


def test_a_trigger_on_an_inline_task_is_left_to_emacs(write):
    forest = forest_of(write("* TODO Pay\n" + inline("TODO Call", ID="call")))
    trigger = parse("ids(call) todo!(DONE)", is_trigger=True)
    with pytest.raises(OrgagentError, match="inline task"):
        actions(forest, list(forest)[1], trigger, NOW)
