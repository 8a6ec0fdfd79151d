"""Which methods apply to a goal, and with what values."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from orgagent.htn.conditions import Atom, Binding, ground, placeholders, variables
from orgagent.htn.evaluate import truth
from orgagent.htn.fields import is_reserved
from orgagent.htn.library import Library, Match
from orgagent.htn.method_writer import version
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.notation import write_condition
from orgagent.htn.result import PlanResult, Stop
from orgagent.htn.unification import Missing, Types, bindings
from orgagent.htn.world import CONFLICTED, LATER, UNKNOWN, State
from orgagent.plan.dialects import Truth

_REASONS_KEPT = 3


class ApplicableMethod(NamedTuple):
    method: Method
    binding: Binding
    truth: Truth  # of its guard; never refuted


def label(method: Method) -> str:
    """Its name and version, as a task records them."""
    return f"{method.name} ({version(method)})"


def place(method: Method) -> str:
    return f"{Path(method.file).name}:{method.line}"


def is_named(method: Method, name: str) -> bool:
    return name.casefold() == method.name.casefold() or name in (
        place(method),
        version(method),
        label(method),
    )


def types_of(method: Method) -> Types:
    return {parameter.name: parameter.types for parameter in method.parameters}


def step_variables(step: MethodStep) -> list[str]:
    """Those that need a value before the step can be written down."""
    parts = step.when, step.needs, step.holds, step.needs_at_end, *step.start_effects, *step.effects
    found = variables(*parts, *(part for part in (step.observe, step.duration) if part is not None))
    return list(dict.fromkeys(found + placeholders(step.title)))


def parameter_names(method: Method) -> list[str]:
    used = [name for wording in method.wordings for name in placeholders(wording)]
    used += [parameter.name for parameter in method.parameters] + variables(method.guard)
    return list(
        dict.fromkeys(used + [name for step in method.body.walk() for name in step_variables(step)])
    )


def missing(method: Method, name: str) -> Stop:
    message = (
        f'the method "{method.name}" needs a value for {name}; give it with --set {name}=VALUE'
    )
    return Stop(PlanResult(status="missing", message=message, methods=(method,), parameter=name))


@dataclass
class Chooser:
    library: Library
    scope: str = ""  # of the task to plan
    chosen: Collection[str] = ()  # by the user: they come before all others
    failed: Mapping[str, Collection[str]] = field(
        default_factory=dict
    )  # by goal, the labels not to try again
    offered: Mapping[str, Match] = field(
        default_factory=dict
    )  # by goal, one from outside the library
    forced: Mapping[str, Method] = field(default_factory=dict)  # by goal
    finished: Collection[
        str
    ] = ()  # the titles, in lower case, of steps that are done and need no repeating
    guards_judged: int = 0
    reasons: list[str] = field(default_factory=list)  # why methods did not apply
    _names: dict[int, list[str]] = field(default_factory=dict)

    def explain(self, reason: Callable[[], str]) -> None:
        if len(self.reasons) < _REASONS_KEPT and (text := reason()) not in self.reasons:
            self.reasons.append(text)

    def scope_in(self, caller: Method | None) -> str:
        return caller.scope if caller else self.scope

    def serving(self, goal: str, state: State, caller: Method | None = None) -> list[Match]:
        """Those whose parameters can take the goal's words."""
        if caller is None and goal in self.offered:
            return [self.offered[goal]]
        found = []
        for match in self.library.serving(goal, self.scope_in(caller)):
            types = types_of(match.method)
            fitting = (
                way
                for way in match.readings
                if all(state.world.fits(way[n], types.get(n, ())) for n in way)
            )
            if (way := next(fitting, None)) is not None:
                found.append(match._replace(readings=[way]))
        return found

    def tiers(
        self, goal: str, state: State, caller: Method | None, tick: Callable[[], None]
    ) -> Iterator[list[ApplicableMethod]]:
        """Equally good options, the best first. No guard is judged before its tier is asked for."""
        matches = self.serving(goal, state, caller)
        if goal in self.forced:
            matches = [match for match in matches if match.method is self.forced[goal]]
        elif self.chosen:
            matches = [m for m in matches if self._is_chosen(m.method)] or matches
        for _, tier in groupby(matches, key=lambda match: match.rank):
            yield [option for match in tier for option in self._options(goal, match, state, tick)]

    def _is_chosen(self, method: Method) -> bool:
        return any(is_named(method, name) for name in self.chosen)

    def _options(
        self, goal: str, match: Match, state: State, tick: Callable[[], None]
    ) -> list[ApplicableMethod]:
        method = match.method
        if (
            goal in self.failed
            and label(method) in self.failed[goal]
            and not self._is_chosen(method)
        ):
            self.explain(lambda: f'"{method.name}" has failed here')
            return []
        self.guards_judged += 1
        binding = self.given(method, match.readings[0], state)
        try:
            found = list(
                bindings(
                    method.guard, variables(method.guard), types_of(method), state, binding, tick
                )
            )
        except Missing as error:
            raise missing(method, error.args[0]) from None
        if not found:
            self.explain(
                lambda: (
                    f'"{method.name}" applies only if {write_condition(ground(method.guard, binding))}'
                )
            )
        return [ApplicableMethod(method, each, truth(method.guard, state, each)) for each in found]

    def given(self, method: Method, binding: Binding, state: State) -> Binding:
        """With the values that the plan's properties, or else the defaults, give to its other parameters."""
        if id(method) not in self._names:
            texts = (
                text
                for step in method.body.walk()
                for text in (step.notes, step.effort, *step.properties.values())
            )
            names = parameter_names(method) + [
                name for text in texts for name in placeholders(text)
            ]
            self._names[id(method)] = [name for name in names if not is_reserved(name)]
        values = {each.name: each.default for each in method.parameters if each.default is not None}
        for name in self._names[id(method)]:
            value = state.facts.get(name, {}).get((), UNKNOWN)
            if name in binding or value in (UNKNOWN, LATER):
                continue
            if value == CONFLICTED:
                raise Stop(PlanResult(status="conflict", conflict=Atom(name)))
            if state.world.fits(value, types_of(method).get(name, ())):
                values[name] = state.world.spelling.get(value, value)
            elif not state.world.closed:
                raise missing(method, name)
        return {**values, **binding}
