"""A subset of Golog, as s-expressions over PDDL's actions. Each choice becomes a goal with a method for each way."""

from collections.abc import Sequence

from orgagent.htn.conditions import Not, Var
from orgagent.htn.model import Method, MethodStep, Parameter, Problem
from orgagent.htn.notation import write_condition
from orgagent.importers.domains import Domain, Handler, scope_of, wording
from orgagent.importers.receipt import Names
from orgagent.importers.source import Form

MOST_ROUNDS = 100
_CONCURRENT = ("conc", "pconc", "iconc", "interrupt")

Steps = list[MethodStep]
Parameters = tuple[Parameter, ...]


class Golog(Domain):
    def read_program(self, definition: Form, goal: str) -> Problem:
        self.names, self.owner = Names(), ""
        bodies: list[tuple[str, str, Parameters, Form]] = []
        initial: list[Form] = []

        def procedure(form: Form) -> None:
            options = self.options(form, (":parameters", ":body"))
            parameters = self.parameters(options[":parameters"])
            bodies.append(
                (self.title(form), self.declare(form, parameters), parameters, options[":body"])
            )

        handlers: dict[str, Handler] = {
            ":action": self.action,
            ":procedure": procedure,
            ":init": initial.append,
            ":main": lambda form: bodies.append(("main", goal, (), self.forms(form, 1)[0])),
        }
        self.read(definition, self.declarations | handlers)
        if sum(title == goal for _, title, _, _ in bodies) != 1:
            self.fail(definition, "a program needs one :main", "add (:main PROGRAM)")
        for self.owner, title, parameters, body in bodies:
            self._add(title, title, parameters, self._program(body, parameters))
        return self.problem(goal, [fact for form in initial for fact in self.facts(form)])

    def _add(self, title: str, goal: str, parameters: Parameters, steps: Steps) -> None:
        body = MethodStep(title, steps=tuple(steps), ordered=len(steps) > 1)
        self.methods.append(
            Method(body, (goal,) * (goal != title), parameters, interchangeable=True)
        )

    def _choice(
        self, word: str, parameters: Parameters, ways: Sequence[Steps], free: Parameters = ()
    ) -> Steps:
        # No name in the source holds a dot.
        name = self.names.fresh(f"{self.owner}.{word}", "-")
        goal = wording(name, [Var(each.name) for each in parameters])
        for number, steps in enumerate(ways, 1):
            self._add(f"{name}, way {number}", goal, parameters + free, steps)
        return [MethodStep(goal, "goal")]

    def _test(self, form: Form, parameters: Parameters, negated: bool = False) -> Steps:
        condition = self.condition(form, scope_of(parameters))
        condition = Not(condition) if negated else condition
        return [MethodStep(f"Test {write_condition(condition)}", "check", needs=condition)]

    def _program(self, form: Form, parameters: Parameters) -> Steps:
        def programs(count: int | None = None) -> list[Steps]:
            return [self._program(part, parameters) for part in self.forms(form, count)]

        if form.head in self.callable or not form:
            return [MethodStep(self.call(form, scope_of(parameters)), "goal")] if form else []
        self.ledger.keep(form)
        match form.head:
            case "seq":
                return [step for steps in programs() for step in steps]
            case "test" | "?":
                return self._test(self.forms(form, 1)[0], parameters)
            case "choose" if form[1:]:
                return self._choice("choice", parameters, programs())
            case "if":
                test, *branches = self.forms(form, 2 if len(form) < 4 else 3)
                ways = [
                    self._test(test, parameters, negated) + self._program(branch, parameters)
                    for negated, branch in zip((False, True), [*branches, Form()], strict=False)
                ]
                return self._choice("if", parameters, ways)
            case "pick":
                variables, body = self.forms(form, 2)
                free = self.parameters(variables)
                if {each.name for each in free} & {each.name for each in parameters}:
                    self.fail(form, "this variable is already in use", "give it another name")
                return self._choice(
                    "pick", parameters, [self._program(body, parameters + free)], free
                )
            case "star" | "while":
                return self._iteration(form, parameters)
            case head if head in _CONCURRENT:
                self.ledger.lose(
                    form,
                    "concurrency and interrupts are outside the subset; the parts are only listed",
                )
                if head == "interrupt":
                    test, body = self.forms(form, 2)
                    return self._test(test, parameters) + self._program(body, parameters)
                return [step for steps in programs() for step in steps]
        cause = f"{form.head or str(form)[:40]!r} is no action, procedure or construct"
        raise self.ledger.source.error(cause, "see docs/import.md", form.line)

    def _iteration(self, form: Form, parameters: Parameters) -> Steps:
        rounds = 1
        if form[1:] and isinstance(bound := form[1], str):
            if not (bound.isdecimal() and len(bound) < 9 and (rounds := int(bound)) <= MOST_ROUNDS):
                self.fail(form, f"the bound {bound[:20]!r} is not a number from 0 to {MOST_ROUNDS}")
        else:
            self.ledger.lose(
                form, "iteration needs a bound, as in (star 10 ...); one round is shown"
            )
        parts = [
            self.form(item, form)
            for item in form[1 + (len(form) > 1 and isinstance(form[1], str)) :]
        ]
        if len(parts) != 1 + (form.head == "while"):
            self.fail(
                form,
                f"this `{form.head}` is malformed",
                "write (star N PROGRAM) or (while N CONDITION PROGRAM)",
            )
        *tests, body = parts
        stop = self._test(tests[0], parameters, negated=True) if tests else []
        once = (self._test(tests[0], parameters) if tests else []) + self._program(body, parameters)
        if len(once) > 2 and rounds > 1:
            once = self._choice("round", parameters, [once])
        rest = stop
        for count in range(1, rounds + 1):
            rest = self._choice(f"up-to-{count}", parameters, [stop, once + rest])
        return rest
