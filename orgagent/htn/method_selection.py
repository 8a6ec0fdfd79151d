"""Find which methods (recipes for decomposing a task) apply to a goal and bind their parameters."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from string import capwords
from typing import NamedTuple

from orgagent.htn.conditions import Atom, Binding, ground, placeholders, variables
from orgagent.htn.evaluate import truth
from orgagent.htn.fields import is_reserved
from orgagent.htn.library import Library, Match
from orgagent.htn.method_writer import version
from orgagent.htn.model import Method
from orgagent.htn.notation import write_condition
from orgagent.htn.result import PlanResult, Stop
from orgagent.htn.unification import Types, UnboundVariable, bindings
from orgagent.htn.world import CONFLICTED, LATER, UNKNOWN, State, World
from orgagent.plan.dialects import Truth

_REASONS_KEPT = 3


class ApplicableMethod(NamedTuple):
    """A method with a binding that does not refute its guard."""

    method: Method
    binding: Binding
    truth: Truth  # of its guard


def label(method: Method) -> str:
    """The method's name and version, as a task records them."""
    return f"{method.name} ({version(method)})"


def place(method: Method) -> str:
    """Where the method is written, as in `party.org:1`."""
    return f"{Path(method.file).name}:{method.line}"


def is_named(method: Method, name: str) -> bool:
    """Whether the user means this method, by its name, place, version or label."""
    if name.casefold() == method.name.casefold():
        return True
    return name in (place(method), version(method), label(method))


def types_of(method: Method) -> Types:
    """The types of the parameters that the method declares."""
    return {parameter.name: parameter.types for parameter in method.parameters}


def parameter_names(method: Method) -> list[str]:
    """The variables that planning must bind, whether the method declares them or not."""
    names = []
    for wording in method.wordings:
        names += placeholders(wording)
    names += [parameter.name for parameter in method.parameters]
    names += variables(method.guard)
    for step in method.body.walk():
        names += step.variables()
    return list(dict.fromkeys(names))


def missing(method: Method, name: str, objection: str = "") -> Stop:
    """The Stop that asks the user for the value of a parameter. `objection` is to the one given."""
    problem = f'the method "{method.name}" needs a value for {name}{objection}'
    message = f"{problem}; give it with --set {name}=VALUE"
    return Stop(PlanResult(status="missing", message=message, methods=(method,)))


@dataclass
class MethodSelector:
    """Selects methods from a library, given what the user chose and what has failed before."""

    library: Library
    scope: str = ""  # of the task to plan
    chosen: Collection[str] = ()  # by the user: they come before all others
    # By goal, the labels of the methods not to try again.
    failed: Mapping[str, Collection[str]] = field(default_factory=dict)
    # By goal, a method from outside the library.
    offered: Mapping[str, Match] = field(default_factory=dict)
    # By goal, the only method to try.
    forced: Mapping[str, Method] = field(default_factory=dict)
    # The titles, in lower case, of steps that are done and need no repeating.
    finished: Collection[str] = ()

    reasons: list[str] = field(default_factory=list)  # why methods did not apply
    _settable: dict[int, list[str]] = field(default_factory=dict)  # by the id of the method

    def explain(self, reason: Callable[[], str]) -> None:
        """Keep a reason why something did not apply. Only the first few are ever put in words."""
        if len(self.reasons) >= _REASONS_KEPT:
            return
        text = reason()
        if text not in self.reasons:
            self.reasons.append(text)

    def scope_in(self, caller: Method | None) -> str:
        """The scope in which to look for methods, for a goal that is written in `caller`."""
        return caller.scope if caller else self.scope

    def serving(self, goal: str, state: State, caller: Method | None = None) -> list[Match]:
        """The methods that match the goal, each with its first reading of the right types."""
        if caller is None and goal in self.offered:
            return [self.offered[goal]]
        found = []
        for match in self.library.serving(goal, self.scope_in(caller)):
            types = types_of(match.method)
            for reading in match.readings:
                if _is_well_typed(reading, types, state.world):
                    found.append(match._replace(readings=[reading]))
                    break
        return found

    def tiers(
        self, goal: str, state: State, caller: Method | None, tick: Callable[[], None]
    ) -> Iterator[list[ApplicableMethod]]:
        """The applicable methods in groups of equal rank, the best first.

        No guard is judged before its tier is asked for.
        """
        matches = self.serving(goal, state, caller)
        if goal in self.forced:
            matches = [match for match in matches if match.method is self.forced[goal]]
        elif chosen := [match for match in matches if self._is_chosen(match.method)]:
            matches = chosen
        for _, equals in groupby(matches, key=lambda match: match.rank):
            tier = []
            for match in equals:
                tier += self._applicable(goal, match, state, tick)
            yield tier

    def _is_chosen(self, method: Method) -> bool:
        return any(is_named(method, name) for name in self.chosen)

    def _applicable(
        self, goal: str, match: Match, state: State, tick: Callable[[], None]
    ) -> list[ApplicableMethod]:
        method = match.method
        has_failed = goal in self.failed and label(method) in self.failed[goal]
        if has_failed and not self._is_chosen(method):
            self.explain(lambda: f'"{method.name}" has failed here')
            return []

        guard = method.guard
        given = self.given(method, match.readings[0], state)
        try:
            found = list(bindings(guard, variables(guard), types_of(method), state, given, tick))
        except UnboundVariable as error:
            raise missing(method, error.name) from None
        if not found:
            self.explain(
                lambda: f'"{method.name}" applies only if {write_condition(ground(guard, given))}'
            )
        return [ApplicableMethod(method, each, truth(guard, state, each)) for each in found]

    def given(self, method: Method, binding: Binding, state: State) -> Binding:
        """The binding, with other parameters from the plan's properties or else their defaults."""
        if id(method) not in self._settable:
            self._settable[id(method)] = _settable_names(method)
        values = {}
        for parameter in method.parameters:
            if parameter.default is not None:
                values[parameter.name] = parameter.default
        for name in self._settable[id(method)]:
            # Not `state.get`: in a closed world, that would bind every parameter to "no".
            value = state.facts.get(name, {}).get((), UNKNOWN)
            if name in binding or value in (UNKNOWN, LATER):
                continue
            if value == CONFLICTED:
                raise Stop.at_conflict(Atom(name))
            written = state.world.as_written(value)  # a name is told by its capital
            types = types_of(method).get(name, ())
            if state.world.fits(written, types):
                values[name] = written
            elif "name" in types and state.world.fits(capwords(written), ["name"]):
                values[name] = capwords(written)  # it was given as a name, so it is one
            elif not state.world.closed:
                raise missing(method, name, f", and {written!r} is no {' or '.join(types)}")
        return {**values, **binding}


def _is_well_typed(binding: Binding, types: Types, world: World) -> bool:
    return all(world.fits(value, types.get(name, ())) for name, value in binding.items())


def _settable_names(method: Method) -> list[str]:
    """The parameters that a property may set, including those that occur only in text."""
    names = parameter_names(method)
    for step in method.body.walk():
        for text in (step.notes, step.effort, *step.properties.values()):
            names += placeholders(text)
    return [name for name in names if not is_reserved(name)]
