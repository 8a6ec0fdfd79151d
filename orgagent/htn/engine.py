"""Plan a goal: by the methods that serve it, or by a search over single steps."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from orgagent.htn.conditions import ALWAYS, Condition, all_of
from orgagent.htn.expansion import Expansion
from orgagent.htn.facts import stated_state
from orgagent.htn.forward_search import ForwardSearch, relevant
from orgagent.htn.guarantees import guarantee_of
from orgagent.htn.library import Library
from orgagent.htn.method_selection import Chooser, place
from orgagent.htn.model import Method, MethodStep, Problem, grounded
from orgagent.htn.notation import write_condition
from orgagent.htn.records import SEARCH
from orgagent.htn.result import Bounds, PlanNode, PlanResult, Stop
from orgagent.htn.world import State

BOUNDS = Bounds()


def plan(library: Library, problem: Problem, bounds: Bounds = BOUNDS) -> PlanResult:
    chooser, state = Chooser(library), stated_state(problem)
    outcome = by_methods(chooser, problem.goal, problem.achieve, state, bounds)
    return (
        by_search(chooser, problem.goal, problem.achieve, state, bounds)
        if outcome.status == "no-method"
        else outcome
    )


def every_plan(library: Library, problem: Problem, bounds: Bounds = BOUNDS) -> Iterator[PlanNode]:
    """Each way through the methods. Raises Stop at the bound on work."""
    expansion = Expansion(Chooser(library), bounds, exhaustive=True)
    goal = MethodStep(problem.goal, "goal", needs_at_end=problem.achieve)
    return (tree for tree, _ in expansion.trees(goal, stated_state(problem)))


def by_methods(
    chooser: Chooser, goal: str, achieve: Condition, state: State, bounds: Bounds = BOUNDS
) -> PlanResult:
    if not chooser.serving(goal, state):
        return PlanResult(status="no-method")
    step = MethodStep(goal, "goal", needs_at_end=achieve)
    outcome = by_steps(chooser, step, state, bounds)
    outcome = (outcome.tree and _tie(chooser, step, outcome.tree, state, bounds)) or outcome
    outcome.guards_judged = chooser.guards_judged
    return outcome


def by_steps(
    chooser: Chooser, step: MethodStep, state: State, bounds: Bounds = BOUNDS
) -> PlanResult:
    """Plan what a step holds. Recursion is allowed more and more, so that short plans are found first."""
    expansion = Expansion(chooser, bounds)
    expansion.allowance = 1
    try:
        while not (found := next(expansion.trees(step, state), None)) and expansion.starved:
            expansion.starved = False
            expansion.allowance += 1 + expansion.allowance // 3
    except Stop as stop:
        return stop.outcome
    if found:
        guarantee, remarks = guarantee_of(found[0], state)
        remarks += [f"another way was given up at the bound on {expansion.cut}"] * bool(
            expansion.cut
        )
        return PlanResult(status="planned", tree=found[0], guarantee=guarantee, remarks=remarks)
    if expansion.cut:
        return PlanResult(status="bound", message=f"stopped at the bound on {expansion.cut}")
    return PlanResult(
        status="no-plan", message="; ".join(chooser.reasons) or "no method leads to a plan"
    )


def _tie(
    chooser: Chooser, step: MethodStep, tree: PlanNode, state: State, bounds: Bounds
) -> PlanResult | None:
    """A question for the user, if an equally good method might have served one of the goals."""
    tried = set()
    for goal in tree.walk():
        if (
            goal.children
            and (used := goal.children[-1]).method
            and used.rivals
            and goal.title not in tried
        ):
            tried.add(goal.title)
            trials = (
                (rival, dataclasses.replace(chooser, forced={goal.title: rival}))
                for rival in used.rivals
            )
            viable = [
                rival for rival, c in trials if by_steps(c, step, state, bounds).status != "no-plan"
            ]
            if viable:
                return _choice(goal.title, (used.method, *viable))
    return None


def _choice(goal: str, methods: tuple[Method, ...]) -> PlanResult:
    names = " and ".join(f'"{method.name}" ({place(method)})' for method in methods)
    message = f'{names} serve "{goal}" equally well; choose with --method, or give one a higher :PREFERENCE:'
    return PlanResult(status="choice", message=message, methods=methods)


def by_search(
    chooser: Chooser, goal: str, achieve: Condition, state: State, bounds: Bounds = BOUNDS
) -> PlanResult:
    if achieve == ALWAYS:
        return PlanResult(status="no-method")
    barred = {name.removesuffix(f" ({SEARCH})") for name in chooser.failed.get(goal, ())}
    methods = relevant(list(chooser.library.all(chooser.scope, only_primitive=True)), achieve)
    try:
        actions = ForwardSearch(
            chooser, methods, achieve, Expansion(chooser, bounds).tick, barred
        ).actions(state)
    except Stop as stop:
        return stop.outcome
    if actions is None:
        cause = f"no steps, one after another, lead to {write_condition(achieve)}"
        return PlanResult(status="no-plan", message="; ".join([cause, *chooser.reasons]))
    # Going through them once more, as written steps, adds the tasks that find out what they rest on.
    steps = tuple(
        grounded(replace(m.body, needs=all_of(m.guard, m.body.needs)), values)
        for m, values in actions
    )
    outcome = by_steps(
        chooser, MethodStep(goal, steps=steps, ordered=True, needs_at_end=achieve), state, bounds
    )
    if tree := outcome.tree:
        children = (
            replace(node, **actions[node.index]._asdict()) if node.index >= 0 else node
            for node in tree.children
        )
        outcome.tree = replace(
            tree, step=replace(tree.step, ordered=False), children=tuple(children)
        )
    return outcome
