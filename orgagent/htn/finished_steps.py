"""List a plan's finished steps in order, so that the planner can work out which facts hold now.

Only the steps that changed a fact, or found one out, are listed.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from orgagent.errors import OrgagentError
from orgagent.htn.fields import declared
from orgagent.htn.model import ANY_ANSWER, MethodStep
from orgagent.htn.records import ANSWER, goal_of, is_delivered, is_goal, outermost_goal, scope_of
from orgagent.htn.world import normal
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import outcome
from orgagent.plan.task import PlanFile, Task

_LONGEST_ANSWER = 200


class FinishedStep(NamedTuple):
    """A finished task, with what it declares."""

    task: Task
    step: MethodStep
    scope: Task | None  # the subtree in which its facts without arguments count; None for all


def finished_steps(forest: Forest, plan: Task) -> list[FinishedStep]:
    """The finished tasks of a plan that have an effect or an answer, oldest first."""
    steps = {}
    for task in plan.file.derived(_delivered_with_effects):
        if not plan.contains(task):
            continue
        try:
            steps[task] = declared(task)
        except OrgagentError:
            if outermost_goal(task):  # elsewhere, such a property may be the user's own prose
                raise
    tasks = list(steps)
    if all(task.planning.get("CLOSED") for task in tasks):
        tasks.sort(key=lambda task: task.planning["CLOSED"])
    ordered = [task for task in _dependency_order(forest, tasks) if task in steps]
    return [FinishedStep(task, steps[task], _scope(task)) for task in ordered]


def _delivered_with_effects(file: PlanFile) -> list[Task]:
    return list(filter(is_delivered, file.with_property("EFFECT", "START_EFFECT", "OBSERVE")))


def _scope(task: Task) -> Task | None:
    # In an import, each round of a loop and each instance has an answer of its own, which is for
    # the steps beside the question.
    if "OBSERVE" in task.properties and scope_of(task):
        return task.parent
    return outermost_goal(task)


def _dependency_order(forest: Forest, tasks: Iterable[Task]) -> Iterator[Task]:
    """The tasks and all that they waited for, each after its own prerequisites and subtasks.

    This is a post-order walk. It keeps its own stack, as a chain of tasks may be very long.
    """
    graph = forest.derived(DependencyGraph)
    seen: set[Task] = set()
    path: list[Task] = []
    pending = [iter(tasks)]  # at each level, the tasks that are still to be visited
    while pending:
        task = next(pending[-1], None)
        if task is None:
            pending.pop()
            if path:
                yield path.pop()
        elif task not in seen:
            seen.add(task)
            prerequisites = [edge.target for edge in graph.prerequisites(task) if edge.target]
            path.append(task)
            pending.append(iter([*prerequisites, *task.children]))


def comes_after(forest: Forest, task: Task, other: Task) -> bool:
    """Whether the task waited for the other, or repeats it within one goal."""
    if task.name == other.name:
        goal = outermost_goal(task)
        if goal is not None and goal.contains(other):
            return True
    return other in _dependency_order(forest, [task])


def is_in_a_later_round(finished: Task, task: Task) -> bool:
    """Whether `finished` is in a recursion of a goal that holds both tasks, and `task` is not."""
    shared_goals = set()
    for node in task.lineage():
        if is_goal(node) and node.contains(finished):
            shared_goals.add(goal_of(node))
    for node in finished.lineage():
        if is_goal(node) and goal_of(node) in shared_goals and not node.contains(task):
            return True
    return False


def answer_of(task: Task, step: MethodStep) -> str:
    """What a task found out: its ANSWER, a property named after the fact, or its closing note."""
    assert step.observe
    if answer := task.properties.get(ANSWER):
        return answer
    stated = task.properties.get(step.observe.name.upper())
    if stated is not None:
        return stated
    note = outcome(task).removesuffix(".")
    return note if is_answer(note, step) else ""


def is_answer(text: str, step: MethodStep) -> bool:
    """Whether a text is among the answers that a step allows."""
    if not text or len(text) > _LONGEST_ANSWER:
        return False
    return ANY_ANSWER in step.answers or normal(text) in map(normal, step.answers)
