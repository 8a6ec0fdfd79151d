"""What a work loop must ask before it hands a task to a worker, and record afterwards."""

from collections.abc import Iterator

from orgagent.change.operations.in_place import SetProperty
from orgagent.change.refs import ref
from orgagent.errors import OrgagentError
from orgagent.htn.conditions import ALWAYS, Condition, all_of
from orgagent.htn.evaluate import after, doubts, truth
from orgagent.htn.facts import (
    conflict_text,
    declared,
    guard_of,
    is_answer,
    problem_at,
    sources,
    state_at,
)
from orgagent.htn.model import ANY_ANSWER, MethodStep
from orgagent.htn.notation import write_condition, write_value
from orgagent.htn.records import ANSWER, GUARD, has_started, is_undecided
from orgagent.htn.world import State
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

_CONDITIONS = ("WHEN", "NEEDS", "WHILE", "END_NEEDS", "ACHIEVE", GUARD)


def why_not(forest: Forest, task: Task, running: bool = False) -> str | None:
    """Why the task may not start or, if it is `running`, go on."""
    if loss := next(
        (node.properties["LOSS"] for node in task.lineage() if node.properties.get("LOSS")), None
    ):
        return f"it was imported with a loss that changes its meaning: {loss}"
    for name, word in (("IMPORTED_ACTION", "action"), ("IMPORTED_ROLE", "role")):
        if task.properties.get(name) and not task.properties.get("ACTION"):
            return f'its imported {word} "{task.properties[name]}" is not bound; give the task an :ACTION: of its own'
    if is_undecided(task):
        return "it is a goal that no method has broken down yet; run `orgagent decompose` on it"
    try:
        for words, condition, state in _demands(forest, task, running):
            if problem := _unmet(forest, task, condition, state):
                return f"{words} {write_condition(condition)}, {problem}"
    except OrgagentError as error:
        return str(error)
    return None


def _demands(forest: Forest, task: Task, running: bool) -> Iterator[tuple[str, Condition, State]]:
    """What the task and those above it ask for, each with the state that counts for it."""
    if not (
        stating := [
            node for node in task.lineage() if not node.properties.keys().isdisjoint(_CONDITIONS)
        ]
    ):
        return
    state = state_at(forest, task)
    for node in reversed(stating):
        step = declared(node)
        # Work that is under way may well undo the conditions on which it was begun.
        if not (running or has_started(node)):
            if step.when != ALWAYS:
                yield "it is a branch for", step.when, state_at(forest, node, branching=True)
            yield "it needs", all_of(guard_of(node), step.needs), state
        state = after(step.start_effects, state)
        yield "it may run only while", step.holds, state
        if node is task and task.tasks_below and not task.open_below:
            yield "it must end with", all_of(step.needs_at_end, problem_at(task).achieve), state


def _unmet(forest: Forest, task: Task, condition: Condition, state: State) -> str | None:
    match "satisfied" if condition == ALWAYS else truth(condition, state):
        case "satisfied":
            return None
        case "refuted":
            return "which is not so"
        case "unknown":
            return "which is not known yet"
    doubt = doubts(condition, state)[0]
    return f"and {conflict_text(doubt, sources(forest, task, state, doubt))}"


def _question(task: Task) -> MethodStep | None:
    return step if "OBSERVE" in task.properties and (step := declared(task)).observe else None


def answer_wanted(task: Task) -> str | None:
    """What to tell the worker of a task that finds something out."""
    if not (step := _question(task)):
        return None
    assert step.observe
    choices = "" if ANY_ANSWER in step.answers else f" ({' or '.join(step.answers)})"
    return f"End your output with a line that holds only the value of {write_value(step.observe)}{choices}."


def answered(task: Task, output: str) -> list[SetProperty]:
    """Record the last line of a worker's output as the answer, if the task wants one. A bad answer is an error."""
    if not (step := _question(task)):
        return []
    given = output.strip().rpartition("\n")[2].strip()
    if not is_answer(given, step):
        raise OrgagentError(
            f"the output ends with {given[:60]!r}, which is no answer", answer_wanted(task) or ""
        )
    return [SetProperty(ref(task, "nothing"), ANSWER, given)]
