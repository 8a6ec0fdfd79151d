"""Import HDDL: PDDL with compound tasks, their methods, and a problem's initial task network."""

from collections.abc import Iterator
from graphlib import CycleError
from itertools import pairwise

from orgagent.htn.conditions import Condition, all_of
from orgagent.htn.method_reader import order
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.importers.domains import Handler
from orgagent.importers.formulas import Parameters, Scope, scope_of, type_test
from orgagent.importers.pddl import Pddl
from orgagent.importers.source import Form

_ORDERED_LISTS = (":ordered-subtasks", ":ordered-tasks")
_LISTS = (*_ORDERED_LISTS, ":subtasks", ":tasks")
_ORDERINGS = (":ordering", ":order")
_NETWORK = (":parameters", ":constraints", *_LISTS, *_ORDERINGS)


class Hddl(Pddl):
    """Reads HDDL, and so also plain PDDL."""

    @property
    def sections(self) -> dict[str, Handler]:
        """The handlers of a domain's sections."""
        return super().sections | {":task": self._read_task, ":method": self._read_method}

    def read_problem(
        self, definition: Form, goal: str, more: dict[str, Handler] | None = None
    ) -> Problem:
        """Read a problem. Its initial task network becomes a method for `goal`."""

        def read_network(form: Form) -> None:
            options = self.options(form, _NETWORK, start=1)
            parameters = self.parameters(options[":parameters"])
            scope = scope_of(parameters)
            body = self._network(goal, form, options, scope)
            guard = self.condition(options[":constraints"], scope)
            method = Method(body, parameters=parameters, guard=guard, interchangeable=True)
            self.methods.append(method)

        return super().read_problem(definition, goal, {":htn": read_network})

    def _read_task(self, form: Form) -> None:
        options = self.options(form, (":parameters",))
        self.declare(form, self.parameters(options[":parameters"]))

    def _read_method(self, form: Form) -> None:
        """Make a method whose guard is the precondition, the constraints and the types."""
        options = self.options(form, (":task", ":precondition", *_NETWORK))
        task = options[":task"]
        if not task:
            self.fail(form, "this method has no :task")
        parameters = self.parameters(options[":parameters"])
        scope = scope_of(parameters)
        goal = self.call(task, scope)
        guard = all_of(
            self.condition(options[":precondition"], scope),
            self.condition(options[":constraints"], scope),
            *self._type_guards(task, parameters),
        )
        body = self._network(self.title(form), form, options, scope)
        self.methods.append(Method(body, (goal,), parameters, guard, interchangeable=True))

    def _type_guards(self, task: Form, parameters: Parameters) -> Iterator[Condition]:
        """Check the types of a compound task's arguments, since it has no headline to do so."""
        scope = scope_of(parameters)
        types = {f"?{parameter.name}": parameter.types for parameter in parameters}
        for declared, argument in zip(self.callable[task.head], task[1:], strict=True):
            known = types.get(str(argument)) or self.objects.get(str(argument), ())
            fits = [self._supertypes(name) & set(declared.types) for name in known]
            if not fits or not all(fits):
                yield type_test(self.term(argument, task, scope), declared.types)

    def _supertypes(self, name: str) -> set[str]:
        """Return a type and all its ancestors."""
        found = {name}
        pending = [name]
        while pending:
            parents = set(self.types[pending.pop()]) - found
            found |= parents
            pending += parents
        return found

    def _network(
        self, title: str, form: Form, options: dict[str, Form], scope: Scope
    ) -> MethodStep:
        """Read a task network as a group of subgoals. Steps are numbered from 1."""
        keys = [key for key in _LISTS if options[key]]
        if len(keys) > 1:
            self.fail(form, f"there are both {keys[0]} and {keys[1]}", "keep one")
        key = keys[0] if keys else ":subtasks"
        goals, numbers = self._subtasks(options[key], scope)
        after = self._predecessors(options, numbers, len(goals))
        is_chain = all(index in after[index] for index in range(1, len(goals)))
        ordered = len(goals) > 1 and (is_chain or key in _ORDERED_LISTS)
        steps = []
        for index, goal in enumerate(goals):
            stated = sorted(after[index])
            if ordered:  # only an ordering against the list's is left, to be found as a cycle
                stated = [number for number in stated if number > index]
            steps.append(MethodStep(goal, "goal", after=tuple(stated)))
        body = MethodStep(title, steps=tuple(steps), ordered=ordered)
        try:
            indexes = order(body)
        except CycleError:
            self.fail(form, "the :ordering has a cycle")
        is_total = all(first + 1 in after[second] for first, second in pairwise(indexes))
        if not ordered and not is_total:
            note = (
                "unordered subtasks are planned one after another, "
                "so a plan that must interleave them is not found"
            )
            self.receipt.weaken(form, note, construct="partial order")
        return body

    def _subtasks(self, form: Form, scope: Scope) -> tuple[list[str], dict[str, int]]:
        """Return the goal of each subtask, and the number that each label stands for."""
        goals = []
        numbers = {}
        for subtask in self.conjuncts(form):
            match subtask:
                case [_, Form() as call]:
                    goals.append(self.call(call, scope))
                    if subtask.head in numbers:
                        cause = f"two subtasks are labelled {subtask.head!r}"
                        self.fail(subtask, cause, "rename one")
                    numbers[subtask.head] = len(goals)
                case _:
                    goals.append(self.call(subtask, scope))
        return goals, numbers

    def _predecessors(
        self, options: dict[str, Form], numbers: dict[str, int], count: int
    ) -> list[set[int]]:
        """Return, for each subtask, the numbers of those that are ordered before it."""
        after: list[set[int]] = [set() for _ in range(count)]
        for key in _ORDERINGS:
            for pair in self.conjuncts(options[key]):
                # The sign may stand before the labels or between them.
                labels = [str(item) for item in pair if item != "<"]
                if len(pair) != 3 or len(labels) != 2 or not set(labels) <= numbers.keys():
                    cause = f"{str(pair)[:60]} does not order two subtasks"
                    self.fail(pair, cause, "write (< first second)")
                first, second = labels
                after[numbers[second] - 1].add(numbers[first])
        return after
