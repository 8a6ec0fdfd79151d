"""Collect the facts that the planner knows at a task, from Org properties and finished tasks.

Together these facts are the state. The state is built in the order in which things came to be true.
First come the file's properties, then those of each ancestor from the top down, and then the
answers and effects of the finished tasks. A later value replaces an earlier one, except that an
answer which contradicts a source that it did not wait for makes the fact conflicted.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from orgagent.change.proposal import Evidence
from orgagent.htn.conditions import ALWAYS, Atom, Condition, Done, Effect, walk
from orgagent.htn.evaluate import after, changes, fact_of
from orgagent.htn.fields import GUARD_FIELD, PROBLEM_FIELDS, read_fields
from orgagent.htn.finished_steps import (
    FinishedStep,
    answer_of,
    comes_after,
    finished_steps,
    is_in_a_later_round,
)
from orgagent.htn.model import Problem
from orgagent.htn.notation import write_condition
from orgagent.htn.task_conditions import done_truth, tasks_named
from orgagent.htn.world import CONFLICTED, UNKNOWN, Fact, State, World, fact_text, normal
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_SOURCES_SHOWN = 3


def guard_of(task: Task) -> Condition:
    """The guard under which the task's method was chosen."""
    guard: Condition = read_fields(task, GUARD_FIELD).get("guard", ALWAYS)
    return guard


def stated_state(problem: Problem) -> State:
    """The initial state of a problem that stands in no plan."""
    world = World(problem.objects, problem.types, problem.closed)
    _record_spelling(world, problem.facts)
    return after(problem.facts, State(world))


def problem_at(task: Task) -> Problem:
    """The problem that a task poses. Objects and types add up on the way down to it."""
    objects: dict[str, tuple[str, ...]] = {}
    types: dict[str, tuple[str, ...]] = {}
    closed = False
    for node in reversed(list(task.lineage())):
        stated = _problem_fields(node)
        objects |= stated.get("objects", {})
        types |= stated.get("types", {})
        closed = stated.get("closed", closed)
    achieve = _problem_fields(task).get("achieve", ALWAYS)  # this is not inherited
    return Problem(task.name, achieve, objects=objects, types=types, closed=closed)


def _problem_fields(node: Task) -> dict[str, Any]:
    if node.properties.keys().isdisjoint(PROBLEM_FIELDS):
        return {}
    return node.file.derived(_read_problem_fields, node)


def _read_problem_fields(_: PlanFile, node: Task) -> dict[str, Any]:
    return read_fields(node, PROBLEM_FIELDS)


def state_at(
    forest: Forest, task: Task, given: Mapping[str, str] = {}, branching: bool = False
) -> State:
    """What the plan knows at a task. `given` stands for properties that it is about to get.

    For `branching`, what a later round of a loop has found out is hidden, or every round would take
    the way out.
    """
    problem = problem_at(task)
    done = partial(done_truth, forest, task)
    builder = _StateBuilder(forest, World(problem.objects, problem.types, problem.closed, done))
    builder.add_properties(task.file.root, task.file.settings.properties)
    for node in reversed(list(task.lineage())):
        builder.add_properties(node, node.properties)
        builder.add_effects(node, _problem_fields(node).get("facts", ()), "it states")
    builder.add_properties(task, given)
    for finished in forest.derived(finished_steps, task.plan):
        if not finished.task.quotable_in(task):
            continue
        if branching and finished.step.observe and is_in_a_later_round(finished.task, task):
            continue
        builder.add_finished(finished, seen_from=task)
    return builder.state


class _StateBuilder:
    """Adds facts to a state, and records in its world where each came from."""

    def __init__(self, forest: Forest, world: World) -> None:
        self.state = State(world)
        self._forest = forest
        self._world = world
        self._authors: dict[Fact, Task] = {}  # the finished task that last set each fact

    def add_properties(self, node: Task, properties: Mapping[str, str]) -> None:
        effects = []
        for name, value in properties.items():
            if name not in PROBLEM_FIELDS:
                effects.append(Effect(Atom(name), value))
        self.add_effects(node, effects, "it states")

    def add_effects(self, node: Task, effects: Sequence[Effect], verb: str) -> None:
        if not effects:
            return
        _record_spelling(self._world, effects)
        values = changes(effects, self.state)
        for fact, value in values:
            # A value that was worked out from a conflicted one keeps the sources of that.
            if value != CONFLICTED:
                self._world.sources[fact] = (_source(node, verb, fact, value),)
        self.state = self.state.changed(values)

    def add_finished(self, finished: FinishedStep, seen_from: Task) -> None:
        task, step, scope = finished
        # A fact without arguments, such as `visa`, speaks only of the goal in which it came about.
        in_scope = scope is None or scope.contains(seen_from)
        if step.observe and (in_scope or step.observe.arguments):
            self._add_answer(task, fact_of(step.observe), answer_of(task, step))
        for effects in (step.start_effects, step.effects):
            visible = [effect for effect in effects if in_scope or effect.atom.arguments]
            self.add_effects(task, visible, "it is done, so")
            for effect in visible:
                self._authors[fact_of(effect.atom)] = task

    def _add_answer(self, task: Task, fact: Fact, answer: str) -> None:
        value = normal(answer)
        if value == UNKNOWN:
            return
        self._world.spelling[answer.casefold()] = answer
        source = _source(task, "it found", fact, value)
        if self._may_replace(task, fact, value):
            self._world.sources[fact] = (source,)
            self._authors[fact] = task
        else:
            self._world.sources[fact] += (source,)
            value = CONFLICTED
        self.state = self.state.changed([(fact, value)])

    def _may_replace(self, task: Task, fact: Fact, value: str) -> bool:
        """Whether an answer contradicts nothing, or only what a task that it waited for left."""
        if fact not in self._world.sources or self.state.get(fact) in (value, UNKNOWN):
            return True
        return fact in self._authors and comes_after(self._forest, task, self._authors[fact])


def _source(task: Task, verb: str, fact: Fact, value: str) -> Evidence:
    text = f'"{task.name}": {verb} {fact_text(fact)} = {value}'
    return Evidence(str(task.file.path), task.line, text)


def _record_spelling(world: World, effects: Iterable[Effect]) -> None:
    for effect in effects:
        for part in walk(effect):
            if isinstance(part, str):
                world.spelling[part.casefold()] = part


def sources(forest: Forest, task: Task, state: State, doubt: Atom | Done) -> tuple[Evidence, ...]:
    """Where the plan speaks of a fact."""
    if isinstance(doubt, Atom):
        return state.world.sources.get(fact_of(doubt), ())
    found = []
    for other in tasks_named(forest, task, doubt.title):
        text = f"{other.label(task)} is {other.status or 'a heading'}"
        found.append(Evidence(str(other.file.path), other.line, text))
    return tuple(found)


def conflict_text(doubt: Atom | Done, places: Sequence[Evidence]) -> str:
    """Tell the user of a conflicted fact, and of the places that disagree."""
    sides = [f"{place.text} (line {place.line})" for place in places[:_SOURCES_SHOWN]]
    return f"the plan disagrees on {write_condition(doubt)}: {' but '.join(sides)}"
