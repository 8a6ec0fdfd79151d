"""HDDL: PDDL with compound tasks, their methods, and a problem's initial task network."""

from graphlib import CycleError
from itertools import pairwise

from orgagent.htn.conditions import Condition, all_of
from orgagent.htn.method_reader import order
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.importers.domains import Handler, Scope, is_of, scope_of
from orgagent.importers.pddl import Pddl
from orgagent.importers.source import Form

_ORDERED = (":ordered-subtasks", ":ordered-tasks")
_LISTS = (*_ORDERED, ":subtasks", ":tasks")
_ORDERINGS = (":ordering", ":order")
_NETWORK = (":parameters", ":constraints", *_LISTS, *_ORDERINGS)


class Hddl(Pddl):
    @property
    def sections(self) -> dict[str, Handler]:
        return super().sections | {":task": self._task, ":method": self._method}

    def read_problem(
        self, definition: Form, goal: str, more: dict[str, Handler] | None = None
    ) -> Problem:
        def network(form: Form) -> None:
            options = self.options(form, _NETWORK, start=1)
            parameters = self.parameters(options[":parameters"])
            scope = scope_of(parameters)
            body, guard = (
                self._network(goal, form, options, scope),
                self.condition(options[":constraints"], scope),
            )
            self.methods.append(
                Method(body, parameters=parameters, guard=guard, interchangeable=True)
            )

        return super().read_problem(definition, goal, {":htn": network})

    def _task(self, form: Form) -> None:
        self.declare(form, self.parameters(self.options(form, (":parameters",))[":parameters"]))

    def _method(self, form: Form) -> None:
        options = self.options(form, (":task", ":precondition", *_NETWORK))
        if not (task := options[":task"]):
            self.fail(form, "this method has no :task")
        parameters = self.parameters(options[":parameters"])
        scope, types = scope_of(parameters), {f"?{each.name}": each.types for each in parameters}
        goal = self.call(task, scope)
        guards: list[Condition] = [
            self.condition(options[key], scope) for key in (":precondition", ":constraints")
        ]
        # A compound task has no headline of its own, so its methods check the types of its arguments.
        for declared, argument in zip(self.callable[task.head], task[1:], strict=True):
            own = types.get(str(argument)) or self.objects.get(str(argument))
            if not own or not all(self._lineage(kind) & set(declared.types) for kind in own):
                guards.append(is_of(self.term(argument, task, scope), declared.types))
        body = self._network(self.title(form), form, options, scope)
        self.methods.append(
            Method(body, (goal,), parameters, all_of(*guards), interchangeable=True)
        )

    def _lineage(self, kind: str) -> set[str]:
        found, pending = {kind}, [kind]
        while pending:
            parents = set(self.types[pending.pop()]) - found
            found |= parents
            pending += parents
        return found

    def _network(
        self, title: str, form: Form, options: dict[str, Form], scope: Scope
    ) -> MethodStep:
        if len(keys := [key for key in _LISTS if options[key]]) > 1:
            self.fail(form, f"there are both {keys[0]} and {keys[1]}", "keep one")
        goals: list[str] = []
        numbers: dict[str, int] = {}
        for subtask in self.parts(options[keys[0]]) if keys else ():
            labelled = len(subtask) == 2 and isinstance(subtask[1], Form)
            goals.append(self.call(self.forms(subtask)[0] if labelled else subtask, scope))
            if labelled and numbers.setdefault(subtask.head, len(goals)) != len(goals):
                self.fail(subtask, f"two subtasks are labelled {subtask.head!r}", "rename one")
        after: list[set[int]] = [set() for _ in goals]
        for pair in (pair for key in _ORDERINGS for pair in self.parts(options[key])):
            labels = [str(item) for item in pair if item != "<"]
            if len(pair) != 3 or len(labels) != 2 or not set(labels) <= numbers.keys():
                self.fail(
                    pair, f"{str(pair)[:60]} does not order two subtasks", "write (< first second)"
                )
            after[numbers[labels[1]] - 1].add(numbers[labels[0]])
        chain = all(index in earlier for index, earlier in enumerate(after) if index)
        ordered = len(goals) > 1 and (chain or keys[0] in _ORDERED)
        steps = (
            MethodStep(
                goal, "goal", after=tuple(sorted(n for n in earlier if not ordered or n > index))
            )
            for index, (goal, earlier) in enumerate(zip(goals, after, strict=True))
        )
        body = MethodStep(title, steps=tuple(steps), ordered=ordered)
        try:
            indexes = order(body)
        except CycleError:
            self.fail(form, "the :ordering has a cycle")
        if not ordered and any(a + 1 not in after[b] for a, b in pairwise(indexes)):
            note = "unordered subtasks are planned one after another, so a plan that must interleave them is not found"
            self.ledger.weaken(form, note, construct="partial order")
        return body
