"""Imported BPMN under `work`, with SpiffWorkflow following each step under the same answers."""

import random
from collections import Counter

import pytest
from lxml import etree
from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser
from SpiffWorkflow.bpmn.script_engine import PythonScriptEngine, TaskDataEnvironment

from orgagent.importers.files import import_files
from tests.support import ROOT
from tests.support.importing import bpmn, carried_out, public, random_process

ASKING = "Decide: "


def executable(path):
    """The model without its data, and with `taken(GATEWAY, N)` on the Nth flow of each choice."""
    root = etree.parse(path).getroot()
    unwanted = (
        "ioSpecification dataOutputAssociation dataObject dataObjectReference "
        "dataStore conditionExpression"
    )
    etree.strip_elements(root, *(f"{{*}}{name}" for name in unwanted.split()))
    (process,) = root.findall("{*}process")
    process.set("isExecutable", "true")
    for node in process.findall("*[@id]"):
        flows = process.findall(f"{{*}}sequenceFlow[@sourceRef='{node.get('id')}']")
        if len(flows) > 1 and not node.tag.endswith("parallelGateway"):
            if node.tag.endswith(
                "task"
            ):  # Spiff wants the gateway that conditions on a task's flows stand for
                task, key = node, f"after-{node.get('id')}"
                node = etree.SubElement(
                    process, task.tag.replace("task", "inclusiveGateway"), task.attrib, id=key
                )
                etree.SubElement(
                    process, flows[0].tag, id=f"to-{key}", sourceRef=task.get("id"), targetRef=key
                )
                del task.attrib["default"]
                for flow in flows:
                    flow.set("sourceRef", key)
            for number, flow in enumerate(flows):
                if flow.get("id") != node.get("default"):
                    condition = etree.SubElement(
                        flow, flow.tag.replace("sequenceFlow", "conditionExpression")
                    )
                    condition.text = f"taken({' '.join(node.get('name').split())!r}, {number})"
    parser = BpmnParser()
    parser.add_bpmn_xml(root)
    return parser.get_spec(process.get("id"))


def is_activity(task):
    return task.task_spec.bpmn_id and task.task_spec.description.endswith("Task")


def compare(cli, path, rng):
    (result,) = import_files([path])
    steps = (step for method in result.methods for step in method.body.walk())
    answers = {step.title: step.answers for step in steps if step.observe}
    # After two free answers, each question cycles through them all, so that every loop ends.
    script = {title: [*rng.choices(each, k=2), *each * 20] for title, each in answers.items()}
    trace, report = carried_out(cli, path, script)
    assert report["finished"], report["left"]
    visits = Counter()

    def taken(gateway, number):
        if (title := ASKING + gateway) in answers:
            return script[title][visits[gateway]] == answers[title][number]
        own = [title for title in answers if title.startswith(f"{ASKING}{gateway}, ")]
        return script[own[number] if own[1:] else own[0]][visits[gateway]] == "yes"

    workflow = BpmnWorkflow(
        executable(path), script_engine=PythonScriptEngine(TaskDataEnvironment({"taken": taken}))
    )

    def name(task):
        return " ".join((task.task_spec.bpmn_name or "").split())

    def ready():
        """Run all but the activities, and return those."""
        while True:
            tasks = workflow.get_tasks(state=TaskState.READY)
            if not (silent := [task for task in tasks if not is_activity(task)]):
                return {name(task): task for task in tasks}
            run(silent[0])

    def run(task):
        if not task.run() and task.state == TaskState.STARTED:
            task.complete()
        visits[name(task)] += not is_activity(task)
        workflow.refresh_waiting_tasks()

    for title in (title for title in trace if not title.startswith(ASKING)):
        assert title in ready(), trace
        run(ready()[title])
    assert not ready() and workflow.is_completed(), trace


@pytest.mark.parametrize("seed", range(40))
def test_random_processes(cli, write, seed):
    rng = random.Random(seed)
    # From a loop's second round on, Spiff fires an inclusive join once for each path.
    # The token game covers that case.
    compare(cli, write(bpmn(*random_process(rng, not_in_loops="inclusive")), "process.bpmn"), rng)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "path",
    [
        pytest.param(ROOT / "examples/import/expenses.bpmn", id="example"),
        *(each for each in public("bpmn/*.bpmn") if import_files(each.values)[0].receipt.runnable),
    ],
)
def test_whole_models(cli, path, seed):
    compare(cli, path, random.Random(seed))
