"""Where no method serves a goal: a bounded search for single steps whose effects add up to it."""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from orgagent.htn.conditions import Atom, Binding, Condition, Part, all_of, conjuncts, filled, walk
from orgagent.htn.evaluate import after, changes, doubts, truth
from orgagent.htn.method_selection import Chooser, parameter_names, types_of
from orgagent.htn.model import Method
from orgagent.htn.result import PlanResult, Stop
from orgagent.htn.unification import Missing, bindings
from orgagent.htn.world import State


class GroundAction(NamedTuple):
    method: Method
    binding: Binding


def _names(*parts: Part) -> set[str]:
    return {each.name.casefold() for part in parts for each in walk(part) if isinstance(each, Atom)}


def _written(method: Method) -> set[str]:
    return {
        effect.atom.name.casefold() for effect in (*method.body.start_effects, *method.body.effects)
    }


def relevant(methods: Sequence[Method], goal: Condition) -> list[Method]:
    """Those that change what the goal asks for, or what such a step needs."""
    writers: dict[str, list[int]] = {}
    for number, method in enumerate(methods):
        for name in _written(method):
            writers.setdefault(name, []).append(number)
    wanted, found = list(_names(goal)), set[int]()
    for name in wanted:
        for number in set(writers.pop(name, ())) - found:
            found.add(number)
            step = methods[number].body
            wanted += _names(
                methods[number].guard, step.needs, step.holds, step.needs_at_end, *step.effects
            )
    return [methods[number] for number in sorted(found)]


class ForwardSearch:
    """Best first: states that hold something new for their distance from the goal, and of those the nearest."""

    def __init__(
        self,
        chooser: Chooser,
        methods: Sequence[Method],
        goal: Condition,
        tick: Callable[[], None],
        barred: Collection[str],
    ) -> None:
        self.chooser, self.goal, self.tick = chooser, goal, tick
        self.methods = [
            (m, all_of(m.guard, m.body.needs), parameter_names(m), types_of(m)) for m in methods
        ]
        self.barred = barred  # the titles of steps that have failed
        self.changeable = {name for method in methods for name in _written(method)}
        self.hopeful = False  # whether a step may rest on an unknown fact that no step brings about

    def actions(self, start: State) -> list[GroundAction] | None:
        for hopeful in (False,) if start.world.closed else (False, True):
            self.hopeful = hopeful
            if (found := self._first(start)) is not None:
                return self._shortened(found, start)
        return None

    def _first(self, start: State) -> list[GroundAction] | None:
        order, parts = count(), conjuncts(self.goal)
        queue: list[tuple[bool, int, int, int, State, tuple[GroundAction, ...]]] = [
            (False, 0, 0, 0, start, ())
        ]
        seen, familiar = {start.signature}, set[object]()
        while queue:
            *_, state, path = heapq.heappop(queue)
            if self._holds(self.goal, state, {}):
                return list(path)
            for action in self._candidates(state):
                if (result := self._result(action, state)) and result.signature not in seen:
                    seen.add(result.signature)
                    distance = sum(truth(part, result) != "satisfied" for part in parts)
                    step = action.method.body
                    made = {
                        (distance, *c)
                        for c in changes(
                            (*step.start_effects, *step.effects), state, action.binding
                        )
                    }
                    entry = (
                        made <= familiar,
                        distance,
                        len(path),
                        next(order) + 1,
                        result,
                        (*path, action),
                    )
                    familiar |= made
                    heapq.heappush(queue, entry)
        return None

    def _candidates(self, state: State) -> Iterator[GroundAction]:
        for method, condition, names, types in self.methods:
            given = self.chooser.given(method, {}, state)
            try:
                yield from (
                    GroundAction(method, b)
                    for b in bindings(condition, names, types, state, given, self.tick)
                )
            except Missing as error:
                self.chooser.explain(
                    partial('nothing gives {} a value in "{}"'.format, error.args[0], method.name)
                )

    def _holds(self, condition: Condition, state: State, binding: Binding) -> bool:
        verdict = truth(condition, state, binding)
        if verdict == "conflicted":
            raise Stop(PlanResult(status="conflict", conflict=doubts(condition, state, binding)[0]))
        if verdict == "unknown" and self.hopeful and condition is not self.goal:
            return self.changeable.isdisjoint(_names(*doubts(condition, state, binding)))
        return verdict == "satisfied"

    def _result(self, action: GroundAction, state: State) -> State | None:
        step, binding = action.method.body, action.binding
        if self.barred and filled(step.title, binding) in self.barred:
            return None
        if self._holds(action.method.guard, state, binding) and self._holds(
            step.needs, state, binding
        ):
            state = after(step.start_effects, state, binding)
            if self._holds(step.holds, state, binding) and self._holds(
                step.needs_at_end, state, binding
            ):
                return after(step.effects, state, binding)
        return None

    def _shortened(self, actions: list[GroundAction], start: State) -> list[GroundAction]:
        """Leave out each step, with those that need it, if the goal is reached without."""
        index = 0
        while index < len(actions):
            state, kept = start, []
            for action in actions[:index] + actions[index + 1 :]:
                if result := self._result(action, state):
                    state = result
                    kept.append(action)
            if self._holds(self.goal, state, {}):
                actions = kept
            else:
                index += 1
        return actions
