"""What a step might read or change, whichever methods come to serve its goals."""

from collections import Counter
from collections.abc import Iterator

from orgagent.htn.conditions import ALWAYS, Atom, Binding, Condition, Effect, filled, ground, walk
from orgagent.htn.method_selection import Chooser, step_variables
from orgagent.htn.model import Method, MethodStep


def _reachable(
    chooser: Chooser, step: MethodStep, binding: Binding, caller: Method | None
) -> Iterator[tuple[MethodStep, Binding, Condition]]:
    """Each step that may come to stand under it, with the guard of its method. A method is looked at once."""
    pending: list[tuple[MethodStep, Binding, Method | None]] = [(step, binding, caller)]
    seen = set()
    for top, values, method in pending:
        for each in top.walk():
            yield each, values, method.guard if method and each is method.body else ALWAYS
            goal = filled(each.title, values)
            for match in (
                chooser.library.serving(goal, chooser.scope_in(method))
                if each.kind == "goal"
                else ()
            ):
                if id(match.method) not in seen:
                    seen.add(id(match.method))
                    pending.append((match.method.body, match.readings[0], match.method))


def _effects(step: MethodStep) -> tuple[Effect, ...]:
    return *step.start_effects, *step.effects, *([Effect(step.observe)] if step.observe else ())


def possible_effects(
    chooser: Chooser, step: MethodStep, binding: Binding, caller: Method | None
) -> list[Effect]:
    """Variables stand for what is not known."""
    steps = _reachable(chooser, step, binding, caller)
    return [ground(effect, values) for each, values, _ in steps for effect in _effects(each)]


def independent(
    chooser: Chooser, group: MethodStep, binding: Binding, method: Method | None
) -> set[int]:
    """The steps of a group that change no kind of fact that another touches, and read none that another changes."""
    goals = (step for step in group.walk() if step.kind == "goal")
    if len(group.steps) < 2 or any(
        not binding.keys() >= set(step_variables(goal)) for goal in goals
    ):
        return set()  # with a variable open in a goal, there is no telling which methods serve it
    touched: list[set[str]] = []
    changed: list[set[str]] = []
    for step in group.steps:
        touched.append(set())
        changed.append(set())
        for each, _, guard in _reachable(chooser, step, binding, method):
            parts = (
                guard,
                each.when,
                each.needs,
                each.holds,
                each.needs_at_end,
                each.duration or "",
                *_effects(each),
            )
            touched[-1].update(
                atom.name.casefold()
                for part in parts
                for atom in walk(part)
                if isinstance(atom, Atom)
            )
            changed[-1].update(effect.atom.name.casefold() for effect in _effects(each))
    touchers, changers = (
        Counter(name for names in each for name in names) for each in (touched, changed)
    )
    shared = {name for name in changers if touchers[name] > 1}
    return {index for index, names in enumerate(touched) if shared.isdisjoint(names)}
