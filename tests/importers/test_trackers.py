"""The issues of beads and Task Master become a plan with the same links and ready tasks."""

import json
import os
from pathlib import Path

import pytest

from tests.support.operating import forest_of


def imported(cli, write, source):
    result = cli.json("import", source)
    return write(result["org"].encode()), result["receipts"][0]["constructs"]


def ready_tasks(cli, plan, *flags):
    (file,) = forest_of(plan).files.values()
    rows = cli.json("next", plan, "--all", *flags)["tasks"]
    return [file.at_line(row["line"]) for row in rows]


def bead(id, *links, **fields):
    dependencies = [{"type": kind, "depends_on_id": target} for kind, target in links]
    return json.dumps({"id": id, "title": id, "priority": 2, "dependencies": dependencies} | fields)


def test_beads_keeps_hierarchy_links_dates_and_reasons(cli, write):
    closed = {"status": "closed", "closed_at": "2026-02-10T12:00:00Z", "close_reason": "merged"}
    lines = [
        bead("child", ("parent-child", "epic")),
        bead("epic", ("blocks", "first")),
        bead("first", ("blocks", "old"), ("blocks", "gone"), ("related", "epic"), priority=0),
        bead("old", description="* DONE x\n#+TODO: A\n:VERIFY: y\n<2026-01-01>", **closed),
        bead("later", defer_until="2999-01-01T12:00:00Z"),
        bead("a", ("parent-child", "b"), status="deferred"),
        bead("b", ("parent-child", "a"), status="in_progress"),
    ]
    plan, receipt = imported(cli, write, write("\n".join(lines), "issues.jsonl"))
    tasks = {task.id: task for task in forest_of(plan) if task.id}
    assert len(tasks) == len(lines) and tasks["child"].parent is tasks["epic"]
    assert [(task.id, task.priority) for task in ready_tasks(cli, plan)] == [("first", "A")]
    assert "Outcome: merged" in tasks["old"].body and tasks["old"].day("CLOSED").month == 2
    assert tasks["first"].properties["LINKS"] == "blocks gone, related epic"
    assert [entry["name"] for entry in receipt if entry["status"] == "weakened"] == ["a", "gone"]
    assert "\n#+TODO: A" not in plan.read_text() and "<2026-01-01" not in plan.read_text()
    broken = write(lines[0] + '\n{"id": 3}', "broken.jsonl")
    assert "broken.jsonl:2" in cli("import", broken, code=2).err


def test_a_parent_from_beads_is_offered_until_it_is_blocked_or_started(cli, write):
    parents = [
        bead("free", priority=1),
        bead("blocked", ("blocks", "in-free")),
        bead("started", status="in_progress"),
        bead("later", defer_until="2999-01-01T12:00:00Z"),
    ]
    names = ("free", "blocked", "started", "later")
    children = [bead(f"in-{name}", ("parent-child", name)) for name in names]
    plan, _ = imported(cli, write, write("\n".join(parents + children), "issues.jsonl"))
    assert [task.id for task in ready_tasks(cli, plan)] == ["free", "in-free", "in-started"]
    assert cli.json("next", plan, "--limit", "1")["more"] == 2
    # An agent could not close the parent, so it is given the subtask.
    assert "[open] in-free" in cli("claim", plan, "--agent", "one").out.split("## Task")[1]
    plan.write_text(plan.read_text().replace(":OFFER_PARENTS: t", ":OFFER_PARENTS: nil"))
    assert [task.id for task in ready_tasks(cli, plan)] == ["in-free", "in-started"]


@pytest.mark.skipif("ORGAGENT_TEST_DATA" not in os.environ, reason="needs the public records")
def test_the_issues_of_beads_itself(cli, write):
    source = Path(os.environ["ORGAGENT_TEST_DATA"]) / "data/beads/issues.jsonl"
    issues = {each["id"]: each for each in map(json.loads, source.read_bytes().splitlines())}
    links = [link for issue in issues.values() for link in issue.get("dependencies", [])]
    plan, receipt = imported(cli, write, source)
    tasks = {task.id: task for task in forest_of(plan) if task.id}
    assert tasks.keys() == issues.keys()
    declared = {(entry["id"], entry["construct"], entry["name"]) for entry in receipt}
    for link in links:
        task, target = tasks[link["issue_id"]], link["depends_on_id"]
        assert (task.id, link["type"], target) in declared
        assert task.parent.id == target or target in task.text

    def is_blocked(issue):
        for link in issue.get("dependencies", []):
            other = issues.get(link["depends_on_id"])
            if other and link["type"] == "blocks" and other["status"] != "closed":
                return True
            if other and link["type"] == "parent-child" and is_blocked(other):
                return True
        return False

    ready = {id for id, each in issues.items() if each["status"] == "open" and not is_blocked(each)}
    assert {task.id for task in ready_tasks(cli, plan)} == ready


@pytest.mark.parametrize("tagged", [False, True])
def test_task_master_keeps_subtasks_and_dependencies(cli, write, tagged):
    subtasks = [
        {"id": 1, "title": "Schema", "status": "done"},
        {"id": 2, "title": "Queries", "dependencies": [1], "testStrategy": "Run them."},
        {"id": 3, "title": "Indexes", "dependencies": ["2.2"]},
    ]
    tasks = [
        {"id": 1, "title": "Set up", "status": "done"},
        {"id": 2, "title": "Store", "priority": "high", "dependencies": [1], "subtasks": subtasks},
        {"id": 3, "title": "Serve", "dependencies": ["2"]},
    ]
    document = {"tasks": tasks}
    if tagged:
        document = {"master": document, "other": {"tasks": tasks[:1]}}
    plan, _ = imported(cli, write, write(json.dumps(document, indent=1), "tasks.json"))
    (ready,) = ready_tasks(cli, plan)
    assert (ready.name, ready.priority, ready.parent.name) == ("Queries", "B", "Store")
    assert "Run them." in ready.body
