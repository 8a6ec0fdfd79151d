"""The Python half of every skill that is a rule."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

from msgspec.structs import replace

from orgagent.api import AddTasks, Context, ModelError, Output, Step, Task, finding, propose, ref
from orgagent.change.proposal import AnyOperation
from orgagent.errors import OrgagentError
from orgagent.htn import engine
from orgagent.htn.conditions import ALWAYS, Binding, filled, placeholders
from orgagent.htn.library import Library
from orgagent.htn.method_selection import Chooser
from orgagent.htn.notation import write_condition
from orgagent.htn.records import is_question
from orgagent.htn.rules import Rule
from orgagent.org.inert import inert
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.milestones import is_real_milestone
from orgagent.plan.outcomes import closed_on
from orgagent.skills.decompose.without_model import Planner, Wish
from orgagent.skills.prompted import worded_operation

ORIGIN = "RULE"  # the property that says which rule added a task, and for what
_IN_STATE: dict[str, Callable[[Task], bool]] = {
    "done": lambda task: task.status == "done",
    "milestone": lambda task: (
        task.is_finished and not task.is_cancelled and is_real_milestone(task)
    ),
    "failure": lambda task: task.status == "failed",
}


def subjects(
    rule: Rule,
    triggers: Sequence[str],
    match: str,
    matches: Callable[[Task], bool],
    forest: Forest,
    scope: Sequence[Task],
    events: Sequence[Event],
) -> list[Task]:
    """The tasks for which the rule must be evaluated. On an event, only those for which its inputs have changed."""
    named = set(re.findall(r"[\w@#%]+", match))

    def is_for(task: Task) -> bool:
        if not task.level or task.is_protected or not matches(task):
            return False
        # The steps of a release inherit its tag, but are no releases.
        inherited = named.difference(task.tags)
        return not any(
            above.status and inherited.intersection(above.tags) for above in task.lineage()
        )

    found = [event.task for event in events if is_for(event.task)]
    if not events or any(
        event.kind == "done" and rule.is_affected_by(event.task) for event in events
    ):
        states = [_IN_STATE[trigger] for trigger in triggers if trigger in _IN_STATE] or [
            lambda task: task.is_open
        ]
        tasks = (task for root in scope for task in forest.active(root))
        found += (task for task in tasks if any(state(task) for state in states) and is_for(task))
    return list(dict.fromkeys(found))


def run(context: Context) -> Output:
    for task in context.scope:
        ours = any(
            node.properties.get(ORIGIN, "").startswith(f"{context.skill}: ")
            for node in task.lineage()
        )
        if not ours and (context.options.get("again") or not context.recall(task, context.skill)):
            yield from _apply(context, context.options["rule"], task)


def _apply(context: Context, rule: Rule, task: Task) -> Output:
    planner = Planner(
        context,
        Wish(task, deadline=task.day("DEADLINE"), given={"TASK": task.name}, own_order=False),
    )
    library = Library.of([rule.method])
    if not (own := Chooser(library).serving(task.name, planner.state)):
        return
    # The rule serves this one goal, and the methods serve the goals among its steps.
    chooser = Chooser(planner.library, planner.chooser.scope, offered={task.name: own[0]})
    outcome = engine.by_methods(chooser, task.name, ALWAYS, planner.state)
    if outcome.status == "no-plan" and context.events:
        return
    planner.ends_with(outcome)
    yield from planner.way.findings
    if not (outcome.tree and planner.way.filling):
        return
    waiting = bool(outcome.tree.undecided)
    operations = list(_adding(context, task, planner.way.filling.steps, waiting))
    if not waiting:
        operations += _worded(context, rule, task, outcome.tree.children[-1].binding)
    if operations:
        holds = f"{write_condition(rule.method.guard)} {'is not known yet' if waiting else 'holds'}"
        reason = f"by the rule {context.skill}" + (
            f", since {holds}" if rule.method.guard != ALWAYS else ""
        )
        remember = {} if waiting else {context.skill: "applied"}
        yield propose(
            context.skill,
            task,
            reason,
            operations,
            [ref(task)],
            basis=repr(operations),
            remember=remember,
        )
    elif waiting and not context.events:
        yield finding(
            "question",
            task,
            f"the rule {context.skill} waits for {write_condition(rule.method.guard)}",
        )


def _adding(
    context: Context, task: Task, steps: Sequence[Step], waiting: bool
) -> Iterator[AnyOperation]:
    """Under the task while it is open. Under a finished one they would be lost from view, so they follow it."""
    assert task.parent
    home = task if task.is_open else task.parent
    origin = inert(f"{context.skill}: {task.name if task.quotable_in(home) else task.key}")
    if not task.quotable_in(home):
        home = task  # its words stay inside it
    present = [each for each in home.children if each.properties.get(ORIGIN) == origin]
    if steps and not any(is_question(each) == waiting for each in present):
        marked = tuple(
            replace(step, properties=step.properties | {ORIGIN: origin}) for step in steps
        )
        position = (
            None
            if home is task
            else home.children.index(max([task, *present], key=lambda t: t.index)) + 1
        )
        yield AddTasks(ref(home, "nothing"), marked, position)


def _worded(context: Context, rule: Rule, task: Task, binding: Binding) -> Iterator[AnyOperation]:
    own = {
        name.lower(): value
        for node in reversed(list(task.lineage()))
        for name, value in node.properties.items()
    }
    for name, template in rule.operations:
        values = {**own, "task": task.name, **binding}
        if lacking := [each for each in placeholders(template) if each not in values]:
            raise OrgagentError(
                f"the rule {context.skill} needs a value for {lacking[0]}",
                "",
                task.file.path,
                task.line,
            )
        text = filled(template, values)
        if name == "set-date" and (days := re.fullmatch(r"\+(\d{1,4})d", text)):
            text = str((closed_on(task) or context.today) + timedelta(int(days[1])))
        try:
            allowed = dataclasses.replace(context, properties=(text.partition("=")[0].strip(),))
            yield from filter(None, [worded_operation(allowed, name, task, text)])
        except ModelError as error:
            raise OrgagentError(f"in the rule {context.skill}, {error.cause}") from None
