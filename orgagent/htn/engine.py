"""The planner's entry points: plan a goal by its methods, or by a search over single steps."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from orgagent.htn.conditions import ALWAYS, Condition, all_of
from orgagent.htn.expansion import Expansion
from orgagent.htn.facts import stated_state
from orgagent.htn.forward_search import ForwardSearch, GroundAction, relevant
from orgagent.htn.guarantees import guarantee_of
from orgagent.htn.library import Library
from orgagent.htn.method_selection import MethodSelector, place
from orgagent.htn.model import Method, MethodStep, Problem, grounded
from orgagent.htn.notation import write_condition
from orgagent.htn.records import SEARCH
from orgagent.htn.result import NO_INDEX, Bounds, PlanNode, PlanResult, Stop, WorkCounter
from orgagent.htn.world import State

BOUNDS = Bounds()


def plan(library: Library, problem: Problem, bounds: Bounds = BOUNDS) -> PlanResult:
    """Solve a problem by methods or, if none serves its goal, by a search."""
    chooser = MethodSelector(library)
    state = stated_state(problem)
    outcome = by_methods(chooser, problem.goal, problem.achieve, state, bounds)
    if outcome.status == "no-method":
        return by_search(chooser, problem.goal, problem.achieve, state, bounds)
    return outcome


def by_methods(
    chooser: MethodSelector, goal: str, achieve: Condition, state: State, bounds: Bounds = BOUNDS
) -> PlanResult:
    """Decompose a goal so that `achieve` holds in the end."""
    if not chooser.serving(goal, state):
        return PlanResult(status="no-method")
    step = MethodStep(goal, "goal", needs_at_end=achieve)
    outcome = by_steps(chooser, step, state, bounds)
    if outcome.tree:
        question = _find_tie(chooser, outcome.tree, state, bounds)
        if question:
            return question
    return outcome


def by_steps(
    chooser: MethodSelector, step: MethodStep, state: State, bounds: Bounds = BOUNDS
) -> PlanResult:
    """Decompose a goal or a group of steps."""
    expansion = Expansion(chooser, bounds)
    try:
        tree = _shallowest_tree(expansion, step, state)
    except Stop as stop:
        return stop.outcome
    bound = expansion.limits.reached
    if tree:
        guarantee, remarks = guarantee_of(tree, state)
        if bound:
            remarks.append(f"another way was given up at the bound on {bound}")
        return PlanResult(status="planned", tree=tree, guarantee=guarantee, remarks=remarks)
    if bound:
        return PlanResult(status="bound", message=f"stopped at the bound on {bound}")
    reasons = chooser.reasons or ["no method leads to a plan"]
    return PlanResult(status="no-plan", message="; ".join(reasons))


def _shallowest_tree(expansion: Expansion, step: MethodStep, state: State) -> PlanNode | None:
    """Iterative deepening: allow more and more recursion, so that short plans are found first."""
    limits = expansion.limits
    limits.deepening = 1
    while True:
        tree = next(expansion.trees(step, state), None)
        if tree or not limits.needs_deepening:
            return tree
        limits.needs_deepening = False
        limits.deepening += 1 + limits.deepening // 3


def _find_tie(
    chooser: MethodSelector, tree: PlanNode, state: State, bounds: Bounds
) -> PlanResult | None:
    """A question for the user, if an equally good method might have served one of the goals."""
    checked = set()
    for goal in tree.walk():
        if not goal.children or goal.title in checked:
            continue
        used = goal.children[-1]
        if not used.method or not used.rivals:
            continue
        checked.add(goal.title)
        viable = []
        for rival in used.rivals:
            trial = dataclasses.replace(chooser, forced={goal.title: rival})
            if by_steps(trial, tree.step, state, bounds).status != "no-plan":
                viable.append(rival)
        if viable:
            return _ask_to_choose(goal.title, (used.method, *viable))
    return None


def _ask_to_choose(goal: str, methods: tuple[Method, ...]) -> PlanResult:
    names = " and ".join(f'"{method.name}" ({place(method)})' for method in methods)
    message = (
        f'{names} serve "{goal}" equally well; '
        "choose with --method, or give one a higher :PREFERENCE:"
    )
    return PlanResult(status="choice", message=message, methods=methods)


def by_search(
    chooser: MethodSelector, goal: str, achieve: Condition, state: State, bounds: Bounds = BOUNDS
) -> PlanResult:
    """Reach `achieve` by a sequence of the library's single steps."""
    if achieve == ALWAYS:
        return PlanResult(status="no-method")
    operators = list(chooser.library.all(chooser.scope, only_primitive=True))
    failed_labels = chooser.failed.get(goal, ())
    search = ForwardSearch(
        chooser,
        methods=relevant(operators, achieve),
        goal=achieve,
        tick=WorkCounter(bounds.work).tick,
        barred={label.removesuffix(f" ({SEARCH})") for label in failed_labels},
    )
    try:
        actions = search.actions(state)
    except Stop as stop:
        return stop.outcome
    if actions is None:
        cause = f"no steps, one after another, lead to {write_condition(achieve)}"
        return PlanResult(status="no-plan", message="; ".join([cause, *chooser.reasons]))

    # Planning the actions once more, as written steps, adds the questions that they rest on.
    steps = tuple(map(_as_step, actions))
    sequence = MethodStep(goal, steps=steps, ordered=True, needs_at_end=achieve)
    outcome = by_steps(chooser, sequence, state, bounds)
    if outcome.tree:
        outcome.tree = _as_partial_order(outcome.tree, actions)
    return outcome


def _as_step(action: GroundAction) -> MethodStep:
    body = action.method.body
    needs = all_of(action.method.guard, body.needs)
    return grounded(replace(body, needs=needs), action.binding)


def _as_partial_order(tree: PlanNode, actions: Sequence[GroundAction]) -> PlanNode:
    """Give each step its operator back, and leave their order to their conditions."""
    children = []
    for child in tree.children:
        if child.index != NO_INDEX:
            action = actions[child.index]
            child = replace(child, method=action.method, binding=action.binding)
        children.append(child)
    return replace(tree, step=replace(tree.step, ordered=False), children=tuple(children))
