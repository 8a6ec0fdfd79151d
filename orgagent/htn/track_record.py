"""Find the goals for which methods (reusable recipes for decomposing a task) have failed.

The failures are read from the tasks, so the record lasts as long as the tasks do.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from orgagent.errors import OrgagentError
from orgagent.htn.notation_parser import read_words
from orgagent.htn.records import FAILED_METHODS, SEARCH, VERSION, recorded_label
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_REPEATED = 2  # a method that has failed for so many goals is worth a finding


class _MethodFailure(NamedTuple):
    label: str  # the method's name and version
    goal: Task


def given_up(goal: Task) -> tuple[str, ...]:
    """The labels of the methods that have failed for a goal."""
    try:
        return read_words(goal.properties.get(FAILED_METHODS, ""))
    except OrgagentError:
        return ()


def failing_methods(forest: Forest) -> dict[str, list[Task]]:
    """By name and version, each method that has failed for several goals, with those goals."""
    goals = defaultdict(list)
    for file in (*forest.archives, *forest.files.values()):
        for failure in file.derived(_failures_in):
            goals[failure.label].append(failure.goal)
    return {label: found for label, found in goals.items() if len(found) >= _REPEATED}


def _failures_in(file: PlanFile) -> list[_MethodFailure]:
    """Each failure once. A step that failed in a search is no failure of a method."""
    distinct = dict.fromkeys(_recorded_failures(file))
    return [failure for failure in distinct if not failure.label.endswith(f"({SEARCH})")]


def _recorded_failures(file: PlanFile) -> Iterator[_MethodFailure]:
    """The methods that goals have given up, then those that have a failed step now."""
    for goal in file.with_property(FAILED_METHODS):
        for label in given_up(goal):
            yield _MethodFailure(label, goal)
    if VERSION not in file.text:
        return
    for task in file.active:
        if task.status != "failed":
            continue
        for above in task.lineage():
            if VERSION in above.properties:
                yield _MethodFailure(recorded_label(above), above)
                break
