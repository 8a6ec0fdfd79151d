"""Where methods have failed. It is read from the tasks, so it lasts as long as they do."""

from collections import defaultdict
from contextlib import suppress

from orgagent.errors import OrgagentError
from orgagent.htn.notation import read_words
from orgagent.htn.records import FAILED_METHODS, SEARCH, VERSION, recorded_label
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

REPEATED = 2


def given_up(goal: Task) -> tuple[str, ...]:
    """The labels of the methods that have failed for it."""
    with suppress(OrgagentError):
        return read_words(goal.properties.get(FAILED_METHODS, ""))
    return ()


def _in_file(file: PlanFile) -> list[tuple[str, Task]]:
    found = [
        (label, goal) for goal in file.with_property(FAILED_METHODS) for label in given_up(goal)
    ]
    if VERSION in file.text:
        for task in (task for task in file.active if task.status == "failed"):
            if goal := next((node for node in task.lineage() if VERSION in node.properties), None):
                found.append((recorded_label(goal), goal))
    return [
        (label, goal) for label, goal in dict.fromkeys(found) if not label.endswith(f"({SEARCH})")
    ]


def failing_methods(forest: Forest) -> dict[str, list[Task]]:
    """By name and version, each method that has failed for several goals, with those goals."""
    goals = defaultdict(list)
    for file in (*forest.archives, *forest.files.values()):
        for label, goal in file.derived(_in_file):
            goals[label].append(goal)
    return {label: found for label, found in goals.items() if len(found) >= REPEATED}
