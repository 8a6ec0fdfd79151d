"""`methods`: list the known methods (reusable recipes for decomposing a task) and their inputs.

The `htn` (hierarchical task network) package is imported inside the functions, because
`orgagent --help` imports every command.
"""

from typing import TYPE_CHECKING, Annotated

from orgagent.agent.session import Session
from orgagent.commands.render.methods_result import Input, MethodInfo, Methods
from orgagent.commands.shared.base import Selecting, flag, select

if TYPE_CHECKING:
    from orgagent.htn.model import Method
    from orgagent.htn.world import State, World

_MARKER = "\0"  # begins the values that stand for no value, such as `htn.world.UNKNOWN`


class MethodsRequest(Selecting, frozen=True, kw_only=True):
    """The flags of `methods`. Without --goal, the goal is that of the --task."""

    goal: Annotated[str | None, flag("Only the methods that serve this goal.", "TEXT")] = None


def methods(session: Session, request: MethodsRequest) -> Methods:
    """List the methods, or those that serve a goal."""
    from orgagent.htn import records
    from orgagent.htn.facts import state_at
    from orgagent.htn.library import library_for, methods_folder
    from orgagent.htn.method_selection import MethodSelector
    from orgagent.htn.world import State, World

    # One task or one file adds its own methods and facts to the library's.
    file = None
    scope = ""
    state = State(World())
    goal = request.goal
    selection = select(session, request) if request.paths or request.task else None
    if selection and len(selection.scope) == 1:
        task = selection.scope[0]
        file = task.file
        scope = records.scope_of(task)
        state = state_at(selection.forest, task)
        if task.level and not goal:
            goal = records.goal_of(task)

    library = library_for(file, session.config)
    known = list(library.all(scope))
    arguments = {}  # what the goal's wording gives to each method that serves it, by its id()
    if goal:
        for match in MethodSelector(library, scope).serving(goal, state):
            arguments[id(match.method)] = dict(match.readings[0])

    stated = _stated_values(state)
    described = []
    for method in known:
        values = stated | arguments.get(id(method), {})
        described.append(_describe(method, values, state.world, serves=id(method) in arguments))
    return Methods(
        methods=sorted(described, key=lambda method: not method.serves),
        goal=goal or None,
        folder=str(methods_folder(session.config)),
        warnings=library.problems,
    )


def _stated_values(state: "State") -> dict[str, str]:
    """The facts that take no arguments, with their values as the user spelt them."""
    values = {}
    for name, by_arguments in state.facts.items():
        if value := by_arguments.get(()):
            values[name] = state.world.spelling.get(value, value)
    return values


def _describe(method: "Method", values: dict[str, str], world: "World", serves: bool) -> MethodInfo:
    from orgagent.htn.conditions import ALWAYS
    from orgagent.htn.library import is_shipped
    from orgagent.htn.method_writer import version
    from orgagent.htn.notation import write_condition

    leaves = [step for step in method.body.walk() if not step.steps]
    return MethodInfo(
        name=method.name,
        goals=method.wordings,
        parameters=_inputs(method, values, world),
        guard=None if method.guard == ALWAYS else write_condition(method.guard),
        steps=len(leaves),
        version=version(method),
        shipped=is_shipped(method),
        serves=serves,
        file=method.file,
        line=method.line,
    )


def _inputs(method: "Method", values: dict[str, str], world: "World") -> list[Input]:
    from orgagent.htn.conditions import variables
    from orgagent.htn.method_selection import parameter_names
    from orgagent.htn.model import Parameter

    declared = {parameter.name: parameter for parameter in method.parameters}
    # The planner can choose a value for a variable of a condition, unless the goal names it.
    in_conditions = variables(method.guard, *(step.needs for step in method.body.walk()))
    inputs = []
    for name in parameter_names(method):
        parameter = declared.get(name) or Parameter(name)
        value = values.get(name)
        if value and value.startswith(_MARKER):
            value = None
        in_goal = any(f"{{{name}}}" in wording.lower() for wording in method.wordings)
        planner_chooses = name in in_conditions and not in_goal
        inputs.append(
            Input(
                name=name,
                types=parameter.types,
                default=parameter.default,
                value=value,
                choices=world.of_type(parameter.types) if parameter.types else [],
                required=value is None and parameter.default is None and not planner_chooses,
            )
        )
    return inputs
