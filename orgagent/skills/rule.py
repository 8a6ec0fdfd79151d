"""Run a skill that is written as a rule: a condition, and what to do when it holds."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.api import (
    AddTasks,
    AnyOperation,
    Context,
    ModelError,
    OrgagentError,
    Output,
    RunOptions,
    Step,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import closed_on, is_real_milestone
from orgagent.htn import engine
from orgagent.htn.conditions import ALWAYS, Binding, filled, placeholders
from orgagent.htn.library import Library
from orgagent.htn.method_selection import MethodSelector
from orgagent.htn.notation import write_condition
from orgagent.htn.records import is_question
from orgagent.htn.rules import Rule, read_rule
from orgagent.org.inert import inert
from orgagent.plan.match import compile_match
from orgagent.skills.decompose.without_model import GoalRequest, Planner
from orgagent.skills.prompted import OFFERED, worded_operation

ORIGIN = "RULE"  # the property that says which rule added a task, and for what
_MATCH_WORD = re.compile(r"[\w@#%]+")
_DAYS_LATER = re.compile(r"\+(\d{1,4})d")


def _is_reached_milestone(task: Task) -> bool:
    return task.is_finished and not task.is_cancelled and is_real_milestone(task)


# For each trigger, the state in which that event leaves a task.
_STATE_AFTER: dict[str, Callable[[Task], bool]] = {
    "done": lambda task: task.status == "done",
    "milestone": _is_reached_milestone,
    "failure": lambda task: task.status == "failed",
}


class RuleSkill(NamedTuple):
    """A rule in the form that the skill runner calls."""

    rule: Rule

    @property
    def operations(self) -> list[str]:
        """The names of the operations that it uses."""
        return ["add-tasks", *(name for name, _ in self.rule.operations)]

    def subjects(self, context: Context, triggers: Sequence[str], match: str) -> list[Task]:
        """Return the tasks to evaluate the rule for: on an event, those whose inputs changed."""
        is_subject = _subject_test(context, match)
        found = [event.task for event in context.events if is_subject(event.task)]
        done = [event.task for event in context.events if event.kind == "done"]
        if not context.events or any(map(self.rule.is_affected_by, done)):
            for task in context.tasks():
                if _is_in_triggered_state(task, triggers) and is_subject(task):
                    found.append(task)
        return list(dict.fromkeys(found))

    def run(self, context: Context) -> Output:
        """Apply the rule once to each task of the scope, but never to tasks that it added."""
        again = context.options_as(RunOptions).again
        for task in context.scope:
            if _was_added_by(context.skill, task):
                continue
            if again or not context.recall(task, context.skill):
                yield from _apply(context, self.rule, task)


def load(path: Path, text: str) -> RuleSkill:
    """Read a rule from the text of its Org file."""
    return RuleSkill(read_rule(path, text, OFFERED))


def _subject_test(context: Context, match: str) -> Callable[[Task], bool]:
    """Make the test for the tasks that a rule's `#+MATCH` is about."""
    matches = compile_match(match, context.now)
    named_tags = set(_MATCH_WORD.findall(match))

    def is_subject(task: Task) -> bool:
        if not task.level or task.is_protected or not matches(task):
            return False
        # The steps of a release inherit its tag, but are no releases.
        inherited = named_tags.difference(task.tags)
        return not any(
            above.status and inherited.intersection(above.tags) for above in task.lineage()
        )

    return is_subject


def _is_in_triggered_state(task: Task, triggers: Sequence[str]) -> bool:
    tests = [_STATE_AFTER[trigger] for trigger in triggers if trigger in _STATE_AFTER]
    if not tests:
        return task.is_open
    return any(test(task) for test in tests)


def _was_added_by(skill: str, task: Task) -> bool:
    prefix = f"{skill}: "
    return any(node.properties.get(ORIGIN, "").startswith(prefix) for node in task.lineage())


def _apply(context: Context, rule: Rule, task: Task) -> Output:
    """Plan the rule as a method for one task, and propose its steps and operations."""
    goal = GoalRequest(
        task, deadline=task.day("DEADLINE"), given={"TASK": task.name}, may_order=False
    )
    planner = Planner(context, goal)
    candidates = MethodSelector(Library.of([rule.method])).serving(task.name, planner.state)
    if not candidates:
        return
    # The rule serves this one goal, and the methods serve the goals among its steps.
    chooser = MethodSelector(
        planner.library, planner.chooser.scope, offered={task.name: candidates[0]}
    )
    result = engine.by_methods(chooser, task.name, ALWAYS, planner.state)
    if result.status == "no-plan" and context.events:
        return
    planner.take(result)
    yield from planner.result.findings
    if not (result.tree and planner.result.filling):
        return

    # While the condition is undecided, the steps are questions that would settle it.
    is_undecided = bool(result.tree.undecided)
    operations = _add_steps(context, task, planner.result.filling.steps, is_undecided)
    if not is_undecided:
        operations += _other_operations(context, rule, task, result.tree.children[-1].binding)
    condition = write_condition(rule.method.guard)
    if operations:
        reason = f"by the rule {context.skill}"
        if rule.method.guard != ALWAYS:
            truth = "is not known yet" if is_undecided else "holds"
            reason += f", since {condition} {truth}"
        yield propose(
            context.skill,
            task,
            reason,
            operations,
            facts=[ref(task)],
            basis=repr(operations),
            remember={} if is_undecided else {context.skill: "applied"},
        )
    elif is_undecided and not context.events:
        message = f"the rule {context.skill} waits for {condition}"
        yield finding("question", task, message, severity="error")


def _add_steps(
    context: Context, task: Task, steps: Sequence[Step], are_questions: bool
) -> list[AnyOperation]:
    """Add steps under an open task, or after a finished one, under which they would be missed."""
    assert task.parent
    host = task if task.is_open else task.parent
    if task.quotable_in(host):
        origin = inert(f"{context.skill}: {task.name}")
    else:
        origin = inert(f"{context.skill}: {task.key}")
        host = task  # its words stay inside it
    added_before = [child for child in host.children if child.properties.get(ORIGIN) == origin]
    if not steps or any(is_question(child) == are_questions for child in added_before):
        return []

    marked = tuple(replace(step, properties=step.properties | {ORIGIN: origin}) for step in steps)
    position = None
    if host is not task:
        last = max([task, *added_before], key=lambda each: each.index)
        position = host.children.index(last) + 1
    return [AddTasks(ref(host, "nothing"), marked, position)]


def _other_operations(
    context: Context, rule: Rule, task: Task, binding: Binding
) -> list[AnyOperation]:
    """Fill in the items under `* Operations`, from the task's properties and the binding."""
    values: dict[str, str] = {}
    for node in reversed(list(task.lineage())):
        for name, value in node.properties.items():
            values[name.lower()] = value
    known = {**values, "task": task.name, **binding}

    operations = []
    for name, template in rule.operations:
        for placeholder in placeholders(template):
            if placeholder not in known:
                cause = f"the rule {context.skill} needs a value for {placeholder}"
                raise OrgagentError(cause, "", task.file.path, task.line)
        operation = _operation(context, name, task, filled(template, known))
        if operation:
            operations.append(operation)
    return operations


def _operation(context: Context, name: str, task: Task, text: str) -> AnyOperation | None:
    days_later = _DAYS_LATER.fullmatch(text)
    if name == "set-date" and days_later:
        start = closed_on(task) or context.today
        text = str(start + timedelta(days=int(days_later[1])))
    # Unlike a prompt, a rule may set whichever property it names.
    property_name = text.partition("=")[0].strip()
    try:
        return worded_operation(name, task, text, [property_name])
    except ModelError as error:
        raise OrgagentError(f"in the rule {context.skill}, {error.cause}") from None
