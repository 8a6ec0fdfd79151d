"""Check a task's preconditions before `orgagent work` runs it.

Some tasks exist to answer a question. For those, this module also says what answer is wanted, and
records the last line of the output as the answer.
"""

from collections.abc import Iterator
from typing import NamedTuple

from orgagent.change.operations.in_place import SetProperty
from orgagent.change.refs import ref
from orgagent.errors import OrgagentError
from orgagent.htn.conditions import ALWAYS, Condition, all_of
from orgagent.htn.evaluate import after, doubts, truth
from orgagent.htn.facts import conflict_text, guard_of, problem_at, sources, state_at
from orgagent.htn.fields import declared
from orgagent.htn.finished_steps import is_answer
from orgagent.htn.model import ANY_ANSWER
from orgagent.htn.notation import write_condition, write_value
from orgagent.htn.records import ANSWER, GUARD, has_started, is_undecided
from orgagent.htn.world import State
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

_CONDITION_PROPERTIES = ("WHEN", "NEEDS", "WHILE", "END_NEEDS", "ACHIEVE", GUARD)
_IMPORTED_NAMES = {"IMPORTED_ACTION": "action", "IMPORTED_ROLE": "role"}


class _Precondition(NamedTuple):
    introduction: str  # what a message says before the condition
    condition: Condition
    state: State  # in which it must hold


def why_not(forest: Forest, task: Task, running: bool = False) -> str | None:
    """Why the task may not start or, if it is `running`, go on."""
    if reason := _import_problem(task):
        return reason
    if is_undecided(task):
        return "it is a goal that no method has broken down yet; run `orgagent decompose` on it"
    try:
        for introduction, condition, state in _preconditions(forest, task, running):
            if problem := _why_unmet(forest, task, condition, state):
                return f"{introduction} {write_condition(condition)}, {problem}"
    except OrgagentError as error:
        return str(error)
    return None


def _import_problem(task: Task) -> str | None:
    """Why an imported task cannot be run as it stands."""
    for node in task.lineage():
        if loss := node.properties.get("LOSS"):
            return f"it was imported with a loss that changes its meaning: {loss}"
    if task.properties.get("ACTION"):
        return None
    for name, noun in _IMPORTED_NAMES.items():
        if value := task.properties.get(name):
            return (
                f'its imported {noun} "{value}" is not bound; give the task an :ACTION: of its own'
            )
    return None


def _preconditions(forest: Forest, task: Task, running: bool) -> Iterator[_Precondition]:
    """What the task and those above it ask for, from the top down."""
    with_conditions = [node for node in task.lineage() if _has_conditions(node)]
    if not with_conditions:
        return
    state = state_at(forest, task)
    for node in reversed(with_conditions):
        step = declared(node)
        # Work that is under way may well undo the conditions on which it was begun.
        if not running and not has_started(node):
            if step.when != ALWAYS:
                at_branch = state_at(forest, node, branching=True)
                yield _Precondition("it is a branch for", step.when, at_branch)
            yield _Precondition("it needs", all_of(guard_of(node), step.needs), state)
        state = after(step.start_effects, state)
        yield _Precondition("it may run only while", step.holds, state)
        if node is task and task.tasks_below and not task.open_below:
            at_end = all_of(step.needs_at_end, problem_at(task).achieve)
            yield _Precondition("it must end with", at_end, state)


def _has_conditions(node: Task) -> bool:
    return not node.properties.keys().isdisjoint(_CONDITION_PROPERTIES)


def _why_unmet(forest: Forest, task: Task, condition: Condition, state: State) -> str | None:
    match truth(condition, state):
        case "satisfied":
            return None
        case "refuted":
            return "which is not so"
        case "unknown":
            return "which is not known yet"
    conflict = doubts(condition, state)[0]
    places = sources(forest, task, state, conflict)
    return f"and {conflict_text(conflict, places)}"


def answer_wanted(task: Task) -> str | None:
    """What to tell the worker of a task that finds something out. None for any other task."""
    if "OBSERVE" not in task.properties:
        return None
    step = declared(task)
    if not step.observe:
        return None
    wanted = write_value(step.observe)
    if ANY_ANSWER not in step.answers:
        wanted += f" ({' or '.join(step.answers)})"
    return f"End your output with a line that holds only the value of {wanted}."


def answered(task: Task, output: str) -> list[SetProperty]:
    """Record the last line of a worker's output as the answer, if the task wants one.

    A line that is not among the task's answers is an error.
    """
    instruction = answer_wanted(task)
    if not instruction:
        return []
    last_line = output.strip().split("\n")[-1].strip()
    if not is_answer(last_line, declared(task)):
        cause = f"the output ends with {last_line[:60]!r}, which is no answer"
        raise OrgagentError(cause, instruction)
    return [SetProperty(ref(task, "nothing"), ANSWER, last_line)]
