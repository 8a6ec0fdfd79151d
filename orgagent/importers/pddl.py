"""Import PDDL 2.1: actions become single steps for the planner, and a problem becomes a task."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orgagent.htn.conditions import NO, YES, Atom, Condition, Effect, Not, Value, all_of, walk
from orgagent.htn.model import MethodStep, Problem
from orgagent.importers.domains import Domain, Handler
from orgagent.importers.formulas import Scope, scope_of
from orgagent.importers.source import Form
from orgagent.importers.steps import IMPORTED_ACTION

_DURATION_RELATIONS = ("=", ">=", "<=")  # in the order in which they are taken to fix its value
_ACROSS_TIME = ("forall", "when", "increase", "decrease", "preference")
_OPPOSITE = {YES: NO, NO: YES}


class _PredicateValue(NamedTuple):
    """A predicate that is true or false, whatever its arguments."""

    name: str
    value: Value


class Pddl(Domain):
    """Reads a domain, and then any number of its problems."""

    @property
    def sections(self) -> dict[str, Handler]:
        """The handlers of a domain's sections."""
        actions = {":action": self.read_action, ":durative-action": self._read_durative_action}
        return self.declarations | actions

    def read_domain(self, definition: Form) -> None:
        """Read a domain, and record what sequential plans lose of its durative actions."""
        self.read(definition, self.sections)
        forms = [self.form(item, definition) for item in definition[2:]]
        durative = [form for form in forms if form.head == ":durative-action"]
        if not durative:
            return
        steps = {}
        for method in self.methods:
            steps[method.body.properties.get(IMPORTED_ACTION)] = method.body
        needed: set[_PredicateValue] = set()
        for step in steps.values():
            needed.update(_needs(step))
        for form in durative:
            temporary = _only_while_running(steps[self.title(form)])
            for name, _ in sorted(temporary & needed):
                note = (
                    f"another action needs {name} as it is only while this one runs, "
                    "and plans are sequential"
                )
                self.receipt.lose(form, note, construct="required overlap")
        note = (
            "plans run one action at a time, "
            "so they may be longer than they need be, or not be found"
        )
        self.receipt.weaken(definition, note, construct="concurrency")

    def read_problem(
        self, definition: Form, goal: str, more: dict[str, Handler] | None = None
    ) -> Problem:
        """Read a problem as a task with the title `goal`. `more` handles further sections."""
        facts: list[Effect] = []
        wanted: list[Condition] = []

        def read_goal(form: Form) -> None:
            (condition,) = self.forms(form, 1)
            wanted.append(self.condition(condition, scope={}))

        def read_metric(form: Form) -> None:
            self.receipt.weaken(form, "a plan reaches the goal, but need not be the best")

        handlers: dict[str, Handler] = {
            ":domain": lambda _: None,
            ":init": lambda form: facts.extend(self.facts(form)),
            ":goal": read_goal,
            ":metric": read_metric,
            ":length": lambda form: self.receipt.skip(form, "it is only a hint to a planner"),
        }
        self.read(definition, self.declarations | handlers | (more or {}))
        return self.problem(goal, facts, all_of(*wanted))

    def _read_durative_action(self, form: Form) -> None:
        """Make one step with conditions and effects at its start, while it runs, and at its end."""
        options = self.options(form, (":parameters", ":duration", ":condition", ":effect"))
        parameters = self.parameters(options[":parameters"])
        scope = scope_of(parameters)
        lost: list[Form] = []
        duration, limits = self._duration(options[":duration"], form, scope)
        scope["?duration"] = duration

        conditions: dict[str, list[Condition]] = {"start": [], "all": [], "end": []}
        for limit in limits:
            conditions["start"].append(self.condition(limit, scope))
        for moment, part in self._timed(options[":condition"], list(conditions), lost):
            conditions[moment].append(self.condition(part, scope))
            if moment == "all":
                self.receipt.keep(part, construct="invariant")

        effects = {"start": Form(["and"]), "end": Form(["and"])}
        for moment, part in self._timed(options[":effect"], list(effects), lost):
            effects[moment].append(part)
        start_effects = self.effects(effects["start"], scope, lost)
        end_effects = self.effects(effects["end"], scope, lost)

        # ?duration is replaced by its formula, which is wrong once the action changes its inputs.
        inputs = {part.name for part in walk(duration) if isinstance(part, Atom)}
        changes_inputs = any(effect.atom.name in inputs for effect in start_effects)
        if changes_inputs and "?duration" in f"{options[':effect']}{options[':condition']}":
            note = "what it was worked out from has changed by then"
            self.receipt.lose(form, note, construct="?duration")
            lost.append(options[":duration"])

        step = MethodStep(
            self.declare(form, parameters),
            duration=duration,
            needs=all_of(*conditions["start"]),
            start_effects=start_effects,
            holds=all_of(*conditions["all"]),
            needs_at_end=all_of(*conditions["end"]),
            effects=end_effects,
        )
        self.add_action(self.title(form), step, parameters, lost)

    def _duration(self, form: Form, action: Form, scope: Scope) -> tuple[Value, list[Form]]:
        """Return the action's duration, and the further limits that this must meet."""
        limits = list(self.conjuncts(form))
        if not limits or not all(map(_is_duration_limit, limits)):
            self.fail(action, "this action has no usable :duration", "write it as (= ?duration 5)")
        first, *others = sorted(limits, key=lambda limit: _DURATION_RELATIONS.index(limit.head))
        if first.head == "=":
            self.receipt.keep(form, "one unit of time is read as a minute", construct="duration")
        else:
            note = "it is fixed at its lower limit, or else its upper"
            self.receipt.weaken(form, note, construct="duration inequality")
        _, amount = self.operands(first, 2)
        return self.value(amount, first, scope), others

    def _timed(
        self, form: Form, moments: Sequence[str], lost: list[Form]
    ) -> Iterator[tuple[str, Form]]:
        """Yield the moment and the formula of each part, such as `(at start FORMULA)`."""
        for part in self.conjuncts(form):
            if len(part) == 3 and part.head in ("at", "over") and part[1] in moments:
                yield str(part[1]), self.form(part[2], part)
            elif part.head in _ACROSS_TIME:
                construct = "continuous effect" if "#t" in str(part) else f"{part.head} across time"
                note = "an action has only its start, its run and its end"
                self.receipt.lose(part, note, construct=construct)
                lost.append(part)
            else:
                hint = "put it in (at start ...), (over all ...) or (at end ...)"
                self.fail(part, "this has no time", hint)


def _is_duration_limit(form: Form) -> bool:
    return form.head in _DURATION_RELATIONS and form[1:2] == ["?duration"]


def _needs(step: MethodStep) -> Iterator[_PredicateValue]:
    """Yield what an action's conditions ask for, apart from what it brings about itself."""
    parts = [*walk(step.needs), *walk(step.holds), *walk(step.needs_at_end)]
    negated: set[int] = set()
    for part in parts:
        if isinstance(part, Not):
            negated.update(map(id, walk(part)))
    own = {effect.atom for effect in step.start_effects}
    for part in parts:
        if isinstance(part, Atom) and part not in own:
            yield _PredicateValue(part.name, NO if id(part) in negated else YES)


def _only_while_running(step: MethodStep) -> set[_PredicateValue]:
    """Return what an action brings about at its start and undoes at its end."""
    undone = {(effect.atom, _OPPOSITE.get(str(effect.value))) for effect in step.effects}
    found = set()
    for effect in step.start_effects:
        if (effect.atom, effect.value) in undone:
            found.add(_PredicateValue(effect.atom.name, effect.value))
    return found
