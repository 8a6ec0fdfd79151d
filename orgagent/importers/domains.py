"""Read the sections shared by PDDL, HDDL and Golog: declarations, actions and initial facts."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from orgagent.htn.conditions import ALWAYS, NEVER, Condition, Effect, Term, Var, all_of
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.importers.formulas import FormulaReader, Parameters, Scope, scope_of
from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import Form
from orgagent.importers.steps import IMPORTED_ACTION

Handler = Callable[[Form], None]  # reads one section


def wording(name: str, arguments: Sequence[Term]) -> str:
    """Word a call as a goal, such as `deliver {parcel} depot`."""
    words = [name]
    for argument in arguments:
        words.append(f"{{{argument.name}}}" if isinstance(argument, Var) else argument)
    return " ".join(words)


def signature(name: str, parameters: Parameters) -> str:
    """Word the goal that a task or procedure with these parameters serves."""
    return wording(name, [Var(parameter.name) for parameter in parameters])


class Domain(FormulaReader):
    """Reads the sections of a definition, and collects the methods that they give."""

    def __init__(self, receipt: ReceiptWriter) -> None:
        super().__init__(receipt)
        self.callable: dict[str, Parameters] = {}  # actions, compound tasks and procedures
        self.methods: list[Method] = []

    def read(self, definition: Form, handlers: Mapping[str, Handler]) -> None:
        """Read the sections in the handlers' order, so that names are declared before their use."""
        sections = [self.form(item, definition) for item in definition[2:]]
        for section in sections:
            if section.head not in handlers:
                note = "this section is not imported"
                self.receipt.lose(section, note, construct=section.head or "list")
        for head, handler in handlers.items():
            for section in sections:
                if section.head == head:
                    self.receipt.keep(section)
                    handler(section)

    @property
    def declarations(self) -> dict[str, Handler]:
        """The handlers of the sections that only declare names."""
        return {
            ":requirements": lambda _: None,  # what is used counts, whether or not it was announced
            ":types": self._read_types,
            ":constants": self._read_objects,
            ":objects": self._read_objects,
            ":predicates": self._read_predicates,
            ":functions": self._read_functions,
        }

    def _read_types(self, form: Form) -> None:
        for name, parents in self.typed(form[1:], form).items():
            self.types[name] = self.types.get(name, ()) + parents
            for parent in parents:
                self.types.setdefault(parent, ())

    def _read_objects(self, form: Form) -> None:
        typed = self.typed(form[1:], form)
        self.check_types(typed, form)
        for name, types in typed.items():
            known = self.objects.get(name, ())
            self.objects[name] = tuple(dict.fromkeys(known + types))

    def _read_predicates(self, form: Form) -> None:
        for item in self.forms(form):
            self.predicates[self.name(item.head, item)] = _arity(item)

    def _read_functions(self, form: Form) -> None:
        """Declare numeric functions. One that gives an object is a loss."""
        for item in form[1:]:
            if isinstance(item, Form):
                name = self.name(item.head, item)
                if self.predicates.get(name) == _arity(item):
                    self.fail(item, f"{name!r} is both a predicate and a function", "rename one")
                self.functions[name] = _arity(item)
            elif item not in ("-", "number"):
                self.receipt.lose(form, "functions give only numbers", construct="object fluent")

    def declare(self, form: Form, parameters: Parameters) -> str:
        """Declare an action, task or procedure, and return the wording of its goal."""
        name = self.title(form)
        if name in self.callable:
            self.fail(form, f"{name!r} is defined twice", "rename one")
        self.callable[name] = parameters
        return signature(name, parameters)

    def read_action(self, form: Form) -> None:
        """Read an `:action` section."""
        options = self.options(form, (":parameters", ":precondition", ":effect"))
        parameters = self.parameters(options[":parameters"])
        scope = scope_of(parameters)
        lost: list[Form] = []
        needs = self.condition(options[":precondition"], scope)
        effects = self.effects(options[":effect"], scope, lost)
        step = MethodStep(self.declare(form, parameters), needs=needs, effects=effects)
        self.add_action(self.title(form), step, parameters, lost)

    def add_action(
        self, name: str, step: MethodStep, parameters: Parameters, lost: Sequence[Form]
    ) -> None:
        """Add a primitive method. One that lost a part is shown, but never planned with."""
        step = replace(step, properties={IMPORTED_ACTION: name})
        if lost:
            notes = f"Never planned with, for want of: {' '.join(map(str, lost))}"
            step = replace(step, needs=all_of(step.needs, NEVER), notes=notes)
        method = Method(step, parameters=parameters, primitive=True, interchangeable=True)
        self.methods.append(method)

    def call(self, form: Form, scope: Scope) -> str:
        """Read a call of an action, task or procedure, as the wording of a goal."""
        if form.head not in self.callable:
            self.fail(form, f"{form.quoted_head()} is not defined", "check its spelling")
        count = len(self.callable[form.head])
        return wording(form.head, self.terms(form, count, scope))

    def facts(self, form: Form) -> list[Effect]:
        """Read an `:init` section."""
        found = []
        for fact in self.forms(form):
            if fact.head == "=":
                target, value = self.operands(fact, 2)
                fluent = self.fluent(target, fact, scope={})
                found.append(Effect(fluent, self.value(value, fact, scope={})))
            elif fact.head == "at" and isinstance(fact[-1], Form):
                note = "facts do not change by the clock"
                self.receipt.lose(fact, note, construct="timed initial literal")
            else:
                found += self.effects(fact, scope={}, lost=[])
        return found

    def problem(self, goal: str, facts: Sequence[Effect], achieve: Condition = ALWAYS) -> Problem:
        """Make a closed-world problem with the objects and types that are declared now."""
        return Problem(
            goal,
            achieve=achieve,
            facts=tuple(facts),
            objects=dict(self.objects),
            types=dict(self.types),
            closed=True,
        )


def _arity(declaration: Form) -> int:
    return sum(isinstance(item, str) and item.startswith("?") for item in declaration)
