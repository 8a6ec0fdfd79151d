"""Find a sequence of single steps that reaches a goal, when no method can decompose that goal.

A method is a reusable recipe for decomposing a task. This is classical planning, by best-first
width search. Novel states come first, and among them the nearest to the goal. A state is novel if
it sets a fact to a value that no earlier state at the same distance had. The distance is the number
of the goal's conjuncts that are not satisfied.
"""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from orgagent.htn.conditions import (
    UNBOUND,
    Binding,
    Condition,
    all_of,
    conjuncts,
    filled,
    predicates_in,
)
from orgagent.htn.evaluate import after, changes, doubts, truth
from orgagent.htn.method_selection import MethodSelector, parameter_names, types_of
from orgagent.htn.model import Method
from orgagent.htn.result import Stop
from orgagent.htn.unification import Types, UnboundVariable, bindings
from orgagent.htn.world import State


class GroundAction(NamedTuple):
    """A primitive method with values for all its parameters."""

    method: Method
    binding: Binding


class _Operator(NamedTuple):
    """A primitive method, with what it takes to find its bindings."""

    method: Method
    precondition: Condition
    parameters: list[str]
    types: Types


class _OpenState(NamedTuple):
    """A state that waits to be expanded. The first four fields are its priority, lowest first."""

    is_familiar: bool  # it is not novel
    distance: int
    length: int
    serial: int  # breaks ties, so that states are never compared
    state: State
    path: tuple[GroundAction, ...]


def _changed_predicates(method: Method) -> set[str]:
    return {effect.atom.name.casefold() for effect in method.body.all_effects}


def relevant(methods: Sequence[Method], goal: Condition) -> list[Method]:
    """The methods that change what the goal asks for, or what another such method needs."""
    writers: dict[str, list[int]] = {}  # by predicate, the indexes of the methods that change it
    for index, method in enumerate(methods):
        for name in _changed_predicates(method):
            writers.setdefault(name, []).append(index)

    found: set[int] = set()
    wanted = predicates_in(goal)
    while wanted:
        for index in writers.pop(wanted.pop(), ()):
            if index in found:
                continue
            found.add(index)
            guard = methods[index].guard
            step = methods[index].body
            wanted |= predicates_in(guard, step.needs, step.holds, step.needs_at_end, *step.effects)
    return [methods[index] for index in sorted(found)]


class ForwardSearch:
    """A search from the initial state to a goal. `barred` holds the titles of failed steps."""

    def __init__(
        self,
        chooser: MethodSelector,
        methods: Sequence[Method],
        goal: Condition,
        tick: Callable[[], None],
        barred: Collection[str],
    ) -> None:
        self._chooser = chooser
        self._goal = goal
        self._subgoals = conjuncts(goal)
        self._tick = tick
        self._barred = barred
        self._operators: list[_Operator] = []
        self._fluents: set[str] = set()  # the predicates that some operator changes
        for method in methods:
            precondition = all_of(method.guard, method.body.needs)
            operator = _Operator(method, precondition, parameter_names(method), types_of(method))
            self._operators.append(operator)
            self._fluents |= _changed_predicates(method)
        # Whether a step may rest on an unknown fact that no step brings about.
        self._optimistic = False

    def actions(self, start: State) -> list[GroundAction] | None:
        """A plan without needless actions. One that rests on no unknown fact is preferred."""
        self._optimistic = False
        found = self._first_plan(start)
        if found is None and not start.world.closed:
            self._optimistic = True
            found = self._first_plan(start)
        if found is None:
            return None
        return self._without_needless(found, start)

    def _first_plan(self, start: State) -> list[GroundAction] | None:
        queue = [_OpenState(False, distance=0, length=0, serial=0, state=start, path=())]
        seen = {start.signature}
        familiar: set[object] = set()  # each fact and value that was set, with the distance then
        while queue:
            current = heapq.heappop(queue)
            if self._holds(self._goal, current.state):
                return list(current.path)
            for action in self._candidates(current.state):
                result = self._apply(action, current.state)
                if result is None or result.signature in seen:
                    continue
                seen.add(result.signature)
                distance = self._distance(result)
                changed = changes(action.method.body.all_effects, current.state, action.binding)
                features = {(distance, change) for change in changed}
                successor = _OpenState(
                    is_familiar=features <= familiar,
                    distance=distance,
                    length=len(current.path),
                    serial=len(seen),
                    state=result,
                    path=(*current.path, action),
                )
                familiar |= features
                heapq.heappush(queue, successor)
        return None

    def _distance(self, state: State) -> int:
        unmet = [part for part in self._subgoals if truth(part, state) != "satisfied"]
        return len(unmet)

    def _candidates(self, state: State) -> Iterator[GroundAction]:
        """The actions whose preconditions the state does not refute."""
        for method, precondition, parameters, types in self._operators:
            given = self._chooser.given(method, {}, state)
            try:
                for binding in bindings(precondition, parameters, types, state, given, self._tick):
                    yield GroundAction(method, binding)
            except UnboundVariable as error:
                self._chooser.explain(partial(_no_value, error.name, method))

    def _holds(self, condition: Condition, state: State, binding: Binding = UNBOUND) -> bool:
        verdict = truth(condition, state, binding)
        if verdict == "conflicted":
            raise Stop.at_conflict(doubts(condition, state, binding)[0])
        if verdict == "unknown" and self._optimistic and condition is not self._goal:
            unknown = predicates_in(*doubts(condition, state, binding))
            return self._fluents.isdisjoint(unknown)
        return verdict == "satisfied"

    def _apply(self, action: GroundAction, state: State) -> State | None:
        """The state after an action, or None if it is not applicable."""
        method, binding = action
        step = method.body
        if self._barred and filled(step.title, binding) in self._barred:
            return None
        for condition in (method.guard, step.needs):
            if not self._holds(condition, state, binding):
                return None
        state = after(step.start_effects, state, binding)
        for condition in (step.holds, step.needs_at_end):
            if not self._holds(condition, state, binding):
                return None
        return after(step.effects, state, binding)

    def _without_needless(self, actions: list[GroundAction], start: State) -> list[GroundAction]:
        """Leave out each action, with those that need it, if the goal is reached without."""
        index = 0
        while index < len(actions):
            state = start
            kept = []
            for action in actions[:index] + actions[index + 1 :]:
                if result := self._apply(action, state):
                    state = result
                    kept.append(action)
            if self._holds(self._goal, state):
                actions = kept
            else:
                index += 1
        return actions


def _no_value(parameter: str, method: Method) -> str:
    return f'nothing gives {parameter} a value in "{method.name}"'
