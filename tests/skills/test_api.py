"""The plugin API: its surface, the guard, `orgagent.testing`, and the findings of plugins."""

import ast
import importlib
import os
import subprocess
import sys
from contextlib import closing
from typing import get_args

import msgspec
import pytest

from orgagent import api
from orgagent.agent.reactions import competing, react
from orgagent.commands.audit import audit
from orgagent.commands.shared.changes import ModelRequest
from orgagent.errors import ModelUnavailable, OrgagentError
from orgagent.testing import ScriptedModel, run_skill
from tests.support import ROOT, replace, wait_for
from tests.support.operating import new_session

PACKAGE = ROOT / "orgagent"
API_MODULES = (
    "orgagent.api",
    "orgagent.api.doubts",
    "orgagent.api.plan",
    "orgagent.api.questions",
    "orgagent.api.syntax",
    "orgagent.api.text",
)
# The parts of the audit that draw on another feature.
AUDIT_FEATURES = ("baselines.py", "common_causes.py", "failed_methods.py")
PLAN = """\
* TODO Shed :job:
** DONE Walls
Outcome: they stand.
** TODO Roof
* TODO Taxes
** TODO Receipts
"""


def imported_by(path):
    """The modules of orgagent that a file imports, at its top or inside a function."""
    found = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            found.add(node.module)
        elif isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
    return {name for name in found if name.startswith("orgagent")}


@pytest.mark.parametrize("skill", ["compress", "prune", "audit"])
def test_the_built_in_skills_need_only_the_api(skill):
    files = list((PACKAGE / "skills" / skill).glob("*.py"))
    files = [path for path in files if path.name not in AUDIT_FEATURES]
    for path in files:  # grows by the shared modules that they use
        for name in imported_by(path):
            if name.startswith("orgagent.skills.shared."):
                shared = ROOT / f"{name.replace('.', '/')}.py"
                if shared not in files:
                    files.append(shared)
            else:
                assert name in API_MODULES or name.startswith(f"orgagent.skills.{skill}"), path


def test_every_operation_is_exported():
    assert {kind.__name__ for kind in get_args(api.AnyOperation)} <= set(api.__all__)


@pytest.mark.parametrize("module", [*API_MODULES, "orgagent.testing"])
def test_the_reference_has_every_name(module):
    page = (ROOT / "docs/api.md").read_text()
    names = importlib.import_module(module).__all__
    assert [name for name in names if f"`{name}`" not in page and f"`{name}(" not in page] == []


def test_the_example_plugin_passes_its_own_tests():
    command = [sys.executable, "-m", "pytest", "-c", os.devnull, "-p", "no:cacheprovider", "."]
    done = subprocess.run(command, cwd=ROOT / "examples/plugin", capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Install a plugin named `probe`, whose `run` has the given body, and return its module."""
    site = tmp_path / "site"
    (site / "probe-1.dist-info").mkdir(parents=True)
    (site / "probe-1.dist-info/METADATA").write_text("Name: probe\nVersion: 1\n")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))

    def install(header, body, entry_point=False):
        if entry_point:
            declaration = "[orgagent.skills]\nprobe = probe\n"
            (site / "probe-1.dist-info/entry_points.txt").write_text(declaration)
        (site / "probe.org").write_text(header)
        (site / "probe.py").write_text(
            "from orgagent.api import *\n"
            "class Options(RunOptions, frozen=True, kw_only=True):\n"
            "    limit: int = 3\n"
            "def run(context):\n"
            "    t = {task.name: task for task in context.forest}\n"
            f"    {body}\n"
        )
        importlib.invalidate_caches()
        return importlib.import_module("probe")

    yield install
    sys.modules.pop("probe", None)


def proposing(plugin, operation):
    header = "#+MATCH: job\n#+OPERATIONS: add-note move merge\n"
    return run_skill(plugin(header, f"yield propose('x', t['Shed'], 'so', [{operation}])"), PLAN)


def test_a_declared_operation_inside_the_subtree_is_applied(plugin):
    result = proposing(plugin, "AddNote(ref(t['Roof']), 'Felt first.')")
    assert "Felt first." in result.text and not result.warnings


def test_an_undeclared_operation_is_dropped(plugin):
    result = proposing(plugin, "SetState(ref(t['Roof']), 'cancelled')")
    assert result.text == PLAN and "may not set-state" in result.warnings[0]


@pytest.mark.parametrize(
    "operation",
    [
        "AddNote(ref(t['Taxes']), 'Pay.')",
        "Move(ref(t['Roof'], 'subtree'), ref(t['Taxes'], 'nothing'))",
        "Move(ref(t['Receipts'], 'subtree'), ref(t['Shed'], 'nothing'))",
        "Merge(ref(t['Roof'], 'subtree'), ref(t['Receipts'], 'subtree'))",
    ],
)
def test_an_operation_with_a_target_outside_the_subtree_is_dropped(plugin, operation):
    result = proposing(plugin, operation)
    assert result.text == PLAN and "outside the subtree" in result.warnings[0]


def test_options_are_read_with_their_types(plugin):
    body = "yield finding('x', t['Shed'], str(context.options_as(Options).limit))"
    probe = plugin("#+TITLE: Probe\n", body)
    assert run_skill(probe, PLAN, options={"limit": 5, "other": print}).findings[0].message == "5"
    assert run_skill(probe, PLAN, options={"limit": None}).findings[0].message == "3"
    with pytest.raises(OrgagentError, match=r"bad option for the skill probe.*limit"):
        run_skill(probe, PLAN, options={"limit": "many"})


FINISHED = "* DONE Shed\n** DONE Walls\nOutcome: they stand.\n** DONE Code 1234 :private:\n"


def test_a_scripted_model_is_asked_and_sees_nothing_private():
    model = ScriptedModel({"summary": "The walls of the shed stand."})
    result = run_skill("compress", FINISHED, model=model, event=("milestone", "Shed"))
    assert "The walls of the shed stand." in result.text
    assert "they stand" in model.questions[0] and "1234" not in model.questions[0]


@pytest.mark.parametrize(
    ("reply", "warning"),
    [
        ({"summary": "The 17 walls of the shed stand."}, "says 17"),
        ({"other": 1}, "does not fit the schema"),
        (ModelUnavailable("it is down"), "it is down"),
    ],
)
def test_a_scripted_failure_leaves_the_rules_to_it(reply, warning):
    result = run_skill("compress", FINISHED, model=ScriptedModel(reply))
    assert "- Walls: they stand." in result.text and warning in result.warnings[0]


def test_skills_compete_whatever_their_names():
    proposal = run_skill("prune", "* CANCELLED Shed\n** TODO Roof\n").proposals[0]

    def contests(*skills):
        return competing(msgspec.structs.replace(proposal, skill=name) for name in skills)

    assert not contests("prune", "audit")
    assert contests("prune-old", "audit-old")


def test_a_plugins_findings_are_told_once_and_kept(plugin, cli, write, watch, home):
    body = "yield finding('unpaid', t['Taxes'], 'nobody pays them')"
    plugin("#+TRIGGER: done\n", body, entry_point=True)
    plan = write(PLAN.replace("** TODO Roof", "** TODO Roof\n** TODO Door\n** TODO Lock"))
    daemon = watch(home)
    replace(plan, "TODO Roof", "DONE Roof")
    wait_for(lambda: "nobody pays them" in cli("review").out)
    wait_for(lambda: "nobody pays them" in daemon.output)
    for_flymake = ModelRequest(paths=(str(plan),), only_findings=99)
    session = new_session()
    with closing(session.journal):
        shown = [(each.rule, each.severity) for each in audit(session, for_flymake).findings]
    assert ("unpaid", "warning") in shown

    replace(plan, "TODO Door", "DONE Door")
    replace(plan, "TODO Lock", "DONE Lock")
    replace(plan, "TODO Shed", "DONE Shed")
    wait_for(lambda: 'milestone "Shed"' in daemon.output)
    assert daemon.output.count("nobody pays them") == 1
    assert cli("review").out.count("nobody pays them") == 1

    replace(plan, "TODO Taxes", "TODO Taxes, by Ann")
    wait_for(lambda: "nobody pays them" not in cli("review").out)


def test_a_rejected_pruning_is_not_reported_at_a_milestone(cli, write):
    plan = write("* CANCELLED Pond\n** TODO Dig\n* DONE Shed\n** DONE Walls\n")
    cli("prune", plan, "--queue")
    cli("review", "--reject", 1)
    session = new_session()
    with closing(session.journal):
        forest = session.read([plan]).forest
        shed = forest.roots[0].children[1]
        (reaction,) = react(session, [plan], forest, [api.Event("milestone", shed)])
    assert not reaction.queued
    assert "dead-branch" not in [each.rule for each in reaction.findings]
