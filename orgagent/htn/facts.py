"""What a plan knows at a task: the properties above it, and what finished tasks did or found out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from orgagent.change.proposal import Evidence
from orgagent.errors import OrgagentError
from orgagent.htn.conditions import ALWAYS, Atom, Condition, Done, Effect, walk
from orgagent.htn.evaluate import after, changes, fact_of
from orgagent.htn.fields import GUARD_FIELD, PROBLEM_FIELDS, WORLD_FIELDS, read_fields
from orgagent.htn.model import ANY_ANSWER, MethodStep, Problem
from orgagent.htn.notation import write_condition
from orgagent.htn.records import ANSWER, goal_of, is_delivered, is_goal, outermost_goal, scope_of
from orgagent.htn.world import CONFLICTED, UNKNOWN, Fact, State, World, fact_text, normal
from orgagent.plan.dependencies import Graph
from orgagent.plan.dialects import Truth, delivered
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import outcome
from orgagent.plan.task import PlanFile, Task

_LONGEST_ANSWER = 200


def declared(task: Task) -> MethodStep:
    """The conditions and effects that a task states."""
    return MethodStep(task.name, **read_fields(task, WORLD_FIELDS))


def guard_of(task: Task) -> Condition:
    """That under which its method was chosen."""
    found: Condition = read_fields(task, GUARD_FIELD).get("guard", ALWAYS)
    return found


def stated_state(problem: Problem) -> State:
    world = World(problem.objects, problem.types, problem.closed)
    _spell(world, problem.facts)
    return after(problem.facts, State(world))


def problem_at(task: Task) -> Problem:
    """Objects and types add up on the way down. What is to be achieved is the task's own affair."""
    fields: dict[str, Any] = {"objects": {}, "types": {}, "closed": False}
    for node in reversed(list(task.lineage())):
        own = _problem_fields(node)
        fields |= {name: fields[name] | own[name] for name in ("objects", "types") if name in own}
        fields |= {
            name: own[name] for name in ("closed", *["achieve"] * (node is task)) if name in own
        }
    return Problem(task.name, **fields)


def _problem_fields(node: Task) -> dict[str, Any]:
    return (
        {}
        if node.properties.keys().isdisjoint(PROBLEM_FIELDS)
        else node.file.derived(_read_problem, node)
    )


def _read_problem(_: PlanFile, node: Task) -> dict[str, Any]:
    return read_fields(node, PROBLEM_FIELDS)


def state_at(
    forest: Forest, task: Task, given: Mapping[str, str] = {}, branching: bool = False
) -> State:
    """`given` stands for properties that the task is about to get.

    For `branching`, what a later round of a loop has found out is hidden, or every round would take the way out.
    """
    problem = problem_at(task)
    world = World(problem.objects, problem.types, problem.closed, partial(_done, forest, task))
    state = _with_properties(State(world), task.file.root, task.file.settings.properties)
    for node in reversed(list(task.lineage())):
        facts = _problem_fields(node).get("facts", ())
        state = _with_effects(
            _with_properties(state, node, node.properties), node, facts, "it states"
        )
    state = _with_properties(state, task, given)
    authors: dict[Fact, Task] = {}
    for finished, step, home in forest.derived(_finished, task.plan):
        if finished.quotable_in(task) and not (
            branching and step.observe and _in_a_later_round(finished, task)
        ):
            # A fact without arguments, such as `visa`, speaks of the goal in which it came about and of no other.
            near = home is None or home.contains(task)
            if step.observe and (near or step.observe.arguments):
                state = _with_answer(forest, state, finished, step, authors)
            for effects in (step.start_effects, step.effects):
                effects = tuple(effect for effect in effects if near or effect.atom.arguments)
                state = _with_effects(state, finished, effects, "it is done, so")
                authors |= {fact_of(effect.atom, {}): finished for effect in effects}
    return state


def _in_a_later_round(finished: Task, task: Task) -> bool:
    rounds = {goal_of(node) for node in task.lineage() if is_goal(node) and node.contains(finished)}
    return any(
        is_goal(node) and goal_of(node) in rounds and not node.contains(task)
        for node in finished.lineage()
    )


def _source(task: Task, verb: str, fact: Fact, value: str) -> Evidence:
    return Evidence(
        str(task.file.path), task.line, f'"{task.name}": {verb} {fact_text(fact)} = {value}'
    )


def _spell(world: World, effects: Iterable[Effect]) -> None:
    words = (word for effect in effects for word in walk(effect) if isinstance(word, str))
    world.spelling.update((word.casefold(), word) for word in words)


def _with_properties(state: State, node: Task, properties: Mapping[str, str]) -> State:
    stated = [
        Effect(Atom(name), value)
        for name, value in properties.items()
        if name not in PROBLEM_FIELDS
    ]
    return _with_effects(state, node, stated, "it states")


def _with_effects(state: State, node: Task, effects: Sequence[Effect], verb: str) -> State:
    if not effects:
        return state
    _spell(state.world, effects)
    values = changes(effects, state)
    # A value that was worked out from a conflicted one keeps the sources of that.
    state.world.sources.update(
        (f, (_source(node, verb, f, v),)) for f, v in values if v != CONFLICTED
    )
    return state.changed(values)


def answer_of(task: Task, step: MethodStep) -> str:
    """Its ANSWER, or a property named after the fact, or what was said on closing it."""
    assert step.observe
    stated = task.properties.get(ANSWER) or task.properties.get(step.observe.name.upper())
    if stated is None and is_answer(said := outcome(task).removesuffix("."), step):
        return said
    return stated or ""


def is_answer(text: str, step: MethodStep) -> bool:
    return 0 < len(text) <= _LONGEST_ANSWER and (
        ANY_ANSWER in step.answers or normal(text) in map(normal, step.answers)
    )


def _with_answer(
    forest: Forest, state: State, task: Task, step: MethodStep, authors: dict[Fact, Task]
) -> State:
    """An answer replaces what a task that it waited for has left. It conflicts with any other word on the fact."""
    assert step.observe
    fact, value = fact_of(step.observe, {}), normal(answer := answer_of(task, step))
    if value == UNKNOWN:
        return state
    world, old = state.world, state.get(fact)
    world.spelling[answer.casefold()] = answer
    source = _source(task, "it found", fact, value)
    fresh = fact not in world.sources or old in (value, UNKNOWN)
    if fresh or (fact in authors and _comes_after(forest, task, authors[fact])):
        world.sources[fact], authors[fact] = (source,), task
        return state.changed([(fact, value)])
    world.sources[fact] += (source,)
    return state.changed([(fact, CONFLICTED)])


def _comes_after(forest: Forest, task: Task, other: Task) -> bool:
    repeated = (
        task.name == other.name
        and (home := outermost_goal(task)) is not None
        and home.contains(other)
    )
    return repeated or other in _in_order(forest, [task])


def _finished(forest: Forest, plan: Task) -> list[tuple[Task, MethodStep, Task | None]]:
    """The finished tasks that say something, oldest first, each with its outermost goal."""
    found = {}
    for task in plan.file.derived(_telling):
        if plan.contains(task):
            try:
                found[task] = declared(task)
            except OrgagentError:
                if outermost_goal(task):  # elsewhere, such a property may be the user's own prose
                    raise
    dated = all(task.planning.get("CLOSED") for task in found)
    oldest_first = sorted(found, key=lambda task: task.planning["CLOSED"]) if dated else list(found)
    return [
        (task, found[task], _home(task))
        for task in _in_order(forest, oldest_first)
        if task in found
    ]


def _home(task: Task) -> Task | None:
    """In an import, each round of a loop and each instance has its own answer, for the steps beside the question."""
    return task.parent if "OBSERVE" in task.properties and scope_of(task) else outermost_goal(task)


def _telling(file: PlanFile) -> list[Task]:
    return list(filter(is_delivered, file.with_property("EFFECT", "START_EFFECT", "OBSERVE")))


def _in_order(forest: Forest, tasks: Iterable[Task]) -> Iterator[Task]:
    """The tasks and all that they waited for, each after its own prerequisites and subtasks."""
    graph = forest.derived(Graph)
    seen: set[Task] = set()
    stack: list[tuple[Task | None, Iterator[Task]]] = [(None, iter(tasks))]
    while stack:
        if (task := next((each for each in stack[-1][1] if each not in seen), None)) is None:
            if finished := stack.pop()[0]:
                yield finished
        else:
            seen.add(task)
            stack.append(
                (
                    task,
                    iter(
                        [*(e.target for e in graph.prerequisites(task) if e.target), *task.children]
                    ),
                )
            )


def _by_title(forest: Forest, plan: Task) -> dict[str, list[Task]]:
    found: dict[str, list[Task]] = {}
    for task in plan.subtree:
        if task.status or task.tasks_below:
            found.setdefault(task.name.casefold(), []).append(task)
    return found


def _named(forest: Forest, asking: Task, title: str) -> list[Task]:
    """Of several with that title, those nearest to the task that asks. A cancelled copy does not count."""
    found = forest.all_with_id(title) or forest.derived(_by_title, asking.plan).get(
        title.casefold(), []
    )
    found = [task for task in found if not task.is_cancelled] or found
    return next(
        filter(
            None, ([task for task in found if above.contains(task)] for above in asking.lineage())
        ),
        found,
    )


def _done(forest: Forest, asking: Task, title: str) -> Truth:
    verdicts = set(map(delivered, _named(forest, asking, title)))
    return "conflicted" if len(verdicts) > 1 else verdicts.pop() if verdicts else "unknown"


def sources(forest: Forest, task: Task, state: State, doubt: Atom | Done) -> tuple[Evidence, ...]:
    """Where the plan speaks of a fact."""
    if isinstance(doubt, Atom):
        return state.world.sources.get(fact_of(doubt, {}), ())
    return tuple(
        Evidence(
            str(other.file.path),
            other.line,
            f"{other.label(task)} is {other.status or 'a heading'}",
        )
        for other in _named(forest, task, doubt.title)
    )


def conflict_text(doubt: Atom | Done, places: Sequence[Evidence]) -> str:
    sides = " but ".join(f"{place.text} (line {place.line})" for place in places[:3])
    return f"the plan disagrees on {write_condition(doubt)}: {sides}"
