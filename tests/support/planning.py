"""Short ways to write methods and to look at plans."""

from pathlib import Path

from orgagent.htn.expansion import Expansion
from orgagent.htn.facts import stated_state
from orgagent.htn.method_reader import org_file
from orgagent.htn.method_selection import MethodSelector
from orgagent.htn.model import MethodStep
from orgagent.htn.result import Bounds


class ExhaustiveExpansion(Expansion):
    """The planner's search, without the two rules that prune equivalent plans."""

    def _visit(self, node, visited):
        return True

    def _is_independent(self, frame, index):
        return False


def every_plan(library, problem):
    """Each decomposition of the problem's goal, in each order that works."""
    expansion = ExhaustiveExpansion(MethodSelector(library), Bounds())
    goal = MethodStep(problem.goal, "goal", needs_at_end=problem.achieve)
    return expansion.trees(goal, stated_state(problem))


def node(heading, **properties):
    drawer = "".join(f":{name}: {value}\n" for name, value in properties.items())
    return f"{heading}\n" + (f":PROPERTIES:\n{drawer}:END:\n" if drawer else "")


def tasks(path="plan.org"):
    return [task for task in org_file(Path(path).read_text()).nodes if task.status]


def titles(status="open", path="plan.org"):
    return [task.name for task in tasks(path) if task.status == status and task.level > 1]


def task(title, path="plan.org"):
    return [each for each in tasks(path) if each.name == title][-1]


class Planning:
    """Runs commands on plan.org. A model is always named, and a call to it fails the test."""

    def __init__(self, cli, server):
        self.cli, self.server = cli, server

    def __call__(self, *arguments, code=0):
        result = self.cli.json(*arguments, *self.server.flags(), code=code)
        assert result["model_calls"] == 0 and not self.server.requests
        return result

    def decompose(self, *more, line=1):
        return self("decompose", "plan.org", "--task", f"plan.org:{line}", "--apply", *more)

    def follow(self):
        return self("run", "follow", "plan.org", "--apply")

    def report(self, title, verdict="done", note="so it went"):
        self.cli(
            "report",
            "plan.org",
            "--task",
            f"plan.org:{task(title).line}",
            f"--{verdict}",
            "--note",
            note,
            "--apply",
        )

    def fail(self, title):
        self.report(title, "failed")
        return self("replan", "plan.org", "--task", f"plan.org:{task(title).line}", "--apply")

    def ready(self):
        return sorted(each["title"] for each in self.cli.json("next", "plan.org", "--all")["tasks"])


def reason(result):
    (proposal,) = result["proposals"]
    return proposal["reason"]


def said(result, rule):
    return " | ".join(
        finding["message"] for finding in result["findings"] if finding["rule"] == rule
    )
