"""PDDL 2.1: actions become single steps for the search, and a problem a task with its facts and goal."""

from collections.abc import Iterator, Sequence

from orgagent.htn.conditions import NO, YES, Atom, Condition, Effect, Not, Value, all_of, walk
from orgagent.htn.model import MethodStep, Problem
from orgagent.importers.domains import Domain, Handler, Scope, scope_of
from orgagent.importers.source import Form


class Pddl(Domain):
    def read_domain(self, definition: Form) -> None:
        self.read(definition, self.sections)
        durative = [
            item
            for item in definition
            if isinstance(item, Form) and item.head == ":durative-action"
        ]
        steps = {
            method.body.properties.get("IMPORTED_ACTION"): method.body for method in self.methods
        }
        wanted = {need for step in steps.values() for need in _needs(step)}
        for form in durative:
            for name, _ in sorted(_only_while_running(steps[self.title(form)]) & wanted):
                note = f"another action needs {name} as it is only while this one runs, and plans are sequential"
                self.ledger.lose(form, note, construct="required overlap")
        if durative:
            note = "plans run one action at a time, so they may be longer than they need be, or not be found"
            self.ledger.weaken(definition, note, construct="concurrency")

    @property
    def sections(self) -> dict[str, Handler]:
        return self.declarations | {
            ":action": self.action,
            ":durative-action": self._durative_action,
        }

    def read_problem(
        self, definition: Form, goal: str, more: dict[str, Handler] | None = None
    ) -> Problem:
        facts: list[Effect] = []
        wanted: list[Condition] = []
        handlers: dict[str, Handler] = {
            ":domain": lambda _: None,
            ":init": lambda form: facts.extend(self.facts(form)),
            ":goal": lambda form: wanted.append(self.condition(self.forms(form, 1)[0], {})),
            ":metric": lambda form: self.ledger.weaken(
                form, "a plan reaches the goal, but need not be the best"
            ),
            ":length": lambda form: self.ledger.skip(form, "it is only a hint to a planner"),
        }
        self.read(definition, self.declarations | handlers | (more or {}))
        return self.problem(goal, facts, all_of(*wanted))

    def _durative_action(self, form: Form) -> None:
        options = self.options(form, (":parameters", ":duration", ":condition", ":effect"))
        parameters, lost = self.parameters(options[":parameters"]), list[Form]()
        scope = scope_of(parameters)
        duration, limits = self._duration(options[":duration"], form, scope)
        scope["?duration"] = duration
        conditions: dict[str, list[Condition]] = {"start": [], "all": [], "end": []}
        for limit in limits:
            conditions["start"].append(self.condition(limit, scope))
        for moment, part in self._timed(options[":condition"], ("start", "all", "end"), lost):
            conditions[moment].append(self.condition(part, scope))
            if moment == "all":
                self.ledger.keep(part, construct="invariant")
        timed = list(self._timed(options[":effect"], ("start", "end"), lost))
        start, end = (
            self.effects(
                Form(["and", *(part for moment, part in timed if moment == wanted)]), scope, lost
            )
            for wanted in ("start", "end")
        )
        inputs = {part.name for part in walk(duration) if isinstance(part, Atom)}
        if (
            inputs & {each.atom.name for each in start}
            and "?duration" in f"{options[':effect']}{options[':condition']}"
        ):
            self.ledger.lose(
                form, "what it was worked out from has changed by then", construct="?duration"
            )
            lost.append(options[":duration"])
        needs, holds, needs_at_end = (all_of(*parts) for parts in conditions.values())
        self.add_action(
            form,
            parameters,
            lost,
            duration=duration,
            needs=needs,
            start_effects=start,
            holds=holds,
            needs_at_end=needs_at_end,
            effects=end,
        )

    def _duration(self, form: Form, action: Form, scope: Scope) -> tuple[Value, list[Form]]:
        """Its value, and the further limits that this must meet."""
        limits = sorted(self.parts(form), key=lambda limit: (limit.head != "=", limit.head != ">="))
        if not limits or any(
            limit.head not in ("=", "<=", ">=") or limit[1:2] != ["?duration"] for limit in limits
        ):
            self.fail(action, "this action has no usable :duration", "write it as (= ?duration 5)")
        if limits[0].head == "=":
            self.ledger.keep(form, "one unit of time is read as a minute", construct="duration")
        else:
            self.ledger.weaken(
                form,
                "it is fixed at its lower limit, or else its upper",
                construct="duration inequality",
            )
        return self.value(self.operands(limits[0], 2)[1], limits[0], scope), limits[1:]

    def _timed(
        self, form: Form, moments: Sequence[str], lost: list[Form]
    ) -> Iterator[tuple[str, Form]]:
        for part in self.parts(form):
            if len(part) == 3 and part.head in ("at", "over") and part[1] in moments:
                yield str(part[1]), self.form(part[2], part)
            elif part.head in ("forall", "when", "increase", "decrease", "preference"):
                construct = "continuous effect" if "#t" in str(part) else f"{part.head} across time"
                self.ledger.lose(
                    part, "an action has only its start, its run and its end", construct=construct
                )
                lost.append(part)
            else:
                self.fail(
                    part,
                    "this has no time",
                    "put it in (at start ...), (over all ...) or (at end ...)",
                )


def _needs(step: MethodStep) -> Iterator[tuple[str, Value]]:
    """The predicates in its conditions, each with the value that is asked of it."""
    parts = [
        part
        for condition in (step.needs, step.holds, step.needs_at_end)
        for part in walk(condition)
    ]
    denied = {id(inner) for part in parts if isinstance(part, Not) for inner in walk(part)}
    own = {effect.atom for effect in step.start_effects}
    for part in parts:
        if isinstance(part, Atom) and part not in own:
            yield part.name, NO if id(part) in denied else YES


def _only_while_running(step: MethodStep) -> set[tuple[str, Value]]:
    undone = {(effect.atom, {YES: NO, NO: YES}.get(str(effect.value))) for effect in step.effects}
    return {
        (each.atom.name, each.value)
        for each in step.start_effects
        if (each.atom, each.value) in undone
    }
