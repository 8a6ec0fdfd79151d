"""A subset of Golog, written as s-expressions over PDDL's actions.

Each nondeterministic choice becomes a goal with one method for each alternative, so that the
planner's backtracking does the choosing. A bounded loop is unrolled into nested choices.
"""

from collections.abc import Sequence
from typing import NamedTuple

from orgagent.htn.conditions import Effect, Not
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.htn.notation import write_condition
from orgagent.importers.domains import Domain, Handler, signature
from orgagent.importers.formulas import Parameters, scope_of
from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import Form, read_count
from orgagent.importers.steps import Names, sequence, subgoal

MOST_ROUNDS = 100
_LONGEST_INLINE_ROUND = 2  # steps; a longer round is written once, as a method of its own
_CONCURRENT = ("conc", "pconc", "iconc", "interrupt")

Steps = list[MethodStep]


class _Procedure(NamedTuple):
    name: str
    goal: str
    parameters: Parameters
    body: Form


class Golog(Domain):
    """Reads one program."""

    def __init__(self, receipt: ReceiptWriter) -> None:
        super().__init__(receipt)
        self._choice_names = Names()
        self._procedure_name = ""  # of the one that is being translated

    def read_program(self, definition: Form, goal: str) -> Problem:
        """Make a method of each procedure, and of `:main` a method and a task named `goal`."""
        # The bodies are translated last, since a procedure may call one that comes later.
        procedures: list[_Procedure] = []
        initial: list[Form] = []

        def read_procedure(form: Form) -> None:
            options = self.options(form, (":parameters", ":body"))
            parameters = self.parameters(options[":parameters"])
            wording = self.declare(form, parameters)
            procedures.append(_Procedure(self.title(form), wording, parameters, options[":body"]))

        def read_main(form: Form) -> None:
            (body,) = self.forms(form, 1)
            procedures.append(_Procedure("main", goal, (), body))

        handlers: dict[str, Handler] = {
            ":action": self.read_action,
            ":procedure": read_procedure,
            ":init": initial.append,
            ":main": read_main,
        }
        self.read(definition, self.declarations | handlers)
        if sum(procedure.goal == goal for procedure in procedures) != 1:
            self.fail(definition, "a program needs one :main", "add (:main PROGRAM)")
        for procedure in procedures:
            self._procedure_name = procedure.name
            steps = self._program(procedure.body, procedure.parameters)
            body = sequence(procedure.goal, steps)
            self.methods.append(Method(body, parameters=procedure.parameters, interchangeable=True))
        facts: list[Effect] = []
        for form in initial:
            facts += self.facts(form)
        return self.problem(goal, facts)

    def _program(self, form: Form, parameters: Parameters) -> Steps:
        """Translate a program into steps that run in order. `parameters` are those in scope."""
        if not form:
            return []
        if form.head in self.callable:
            return [subgoal(self.call(form, scope_of(parameters)))]
        self.receipt.keep(form)
        match form.head:
            case "seq":
                return self._in_order(form, parameters)
            case "test" | "?":
                (test,) = self.forms(form, 1)
                return self._test(test, parameters)
            case "choose" if len(form) > 1:
                alternatives = [self._program(part, parameters) for part in self.forms(form)]
                return self._choice("choice", parameters, alternatives)
            case "if":
                return self._conditional(form, parameters)
            case "pick":
                return self._pick(form, parameters)
            case "star" | "while":
                return self._iteration(form, parameters)
            case head if head in _CONCURRENT:
                return self._concurrent(form, parameters)
        cause = f"{form.quoted_head()} is no action, procedure or construct"
        raise self.receipt.source.error(cause, "see docs/import.md", form.line)

    def _in_order(self, form: Form, parameters: Parameters) -> Steps:
        steps = []
        for part in self.forms(form):
            steps += self._program(part, parameters)
        return steps

    def _choice(
        self,
        word: str,
        parameters: Parameters,
        alternatives: Sequence[Steps],
        free: Parameters = (),
    ) -> Steps:
        """Add a method for each alternative, and return a call of their goal."""
        # No name in the source holds a dot, so this cannot clash with one.
        name = self._choice_names.fresh(f"{self._procedure_name}.{word}", "-")
        goal = signature(name, parameters)
        for number, steps in enumerate(alternatives, 1):
            body = sequence(f"{name}, way {number}", steps)
            self.methods.append(Method(body, (goal,), parameters + free, interchangeable=True))
        return [subgoal(goal)]

    def _test(self, form: Form, parameters: Parameters, negated: bool = False) -> Steps:
        """Make a check, at which the planner backtracks if the condition is false."""
        condition = self.condition(form, scope_of(parameters))
        if negated:
            condition = Not(condition)
        return [MethodStep(f"Test {write_condition(condition)}", "check", needs=condition)]

    def _conditional(self, form: Form, parameters: Parameters) -> Steps:
        """Translate `if` as a choice between two alternatives with opposite tests."""
        has_else = len(form) > 3
        test, then, *otherwise = self.forms(form, 3 if has_else else 2)
        if_true = self._test(test, parameters) + self._program(then, parameters)
        if_false = self._test(test, parameters, negated=True)
        if otherwise:
            if_false += self._program(otherwise[0], parameters)
        return self._choice("if", parameters, [if_true, if_false])

    def _pick(self, form: Form, parameters: Parameters) -> Steps:
        """The picked variables become free parameters, for which the planner tries each object."""
        variables, body = self.forms(form, 2)
        free = self.parameters(variables)
        if scope_of(free).keys() & scope_of(parameters).keys():
            self.fail(form, "this variable is already in use", "give it another name")
        steps = self._program(body, parameters + free)
        return self._choice("pick", parameters, [steps], free)

    def _concurrent(self, form: Form, parameters: Parameters) -> Steps:
        note = "concurrency and interrupts are outside the subset; the parts are only listed"
        self.receipt.lose(form, note)
        if form.head == "interrupt":
            test, body = self.forms(form, 2)
            return self._test(test, parameters) + self._program(body, parameters)
        return self._in_order(form, parameters)

    def _iteration(self, form: Form, parameters: Parameters) -> Steps:
        """Unroll a loop: "up to n" either stops, or does a round and then "up to n - 1"."""
        rounds, items = self._bound(form)
        parts = [self.form(item, form) for item in items]
        stop = []
        once = []
        match form.head, parts:
            case "star", [body]:
                pass
            case "while", [test, body]:
                stop = self._test(test, parameters, negated=True)
                once = self._test(test, parameters)
            case _:
                hint = "write (star N PROGRAM) or (while N CONDITION PROGRAM)"
                self.fail(form, f"this `{form.head}` is malformed", hint)
        once += self._program(body, parameters)
        if len(once) > _LONGEST_INLINE_ROUND and rounds > 1:
            once = self._choice("round", parameters, [once])
        rest = stop
        for count in range(1, rounds + 1):
            rest = self._choice(f"up-to-{count}", parameters, [stop, once + rest])
        return rest

    def _bound(self, form: Form) -> tuple[int, list[Form | str]]:
        """Return a loop's greatest number of rounds, and the items after it."""
        if len(form) < 2 or not isinstance(form[1], str):
            note = "iteration needs a bound, as in (star 10 ...); one round is shown"
            self.receipt.lose(form, note)
            return 1, form[1:]
        rounds = read_count(form[1])
        if rounds is None or rounds > MOST_ROUNDS:
            self.fail(form, f"the bound {form[1][:20]!r} is not a number from 0 to {MOST_ROUNDS}")
        return rounds, form[2:]
