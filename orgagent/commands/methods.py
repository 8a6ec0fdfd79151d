"""`methods` lists what is known of how work is done, and `learn` proposes more."""

from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from orgagent.agent.runner import Outcome
from orgagent.agent.session import Session
from orgagent.api import AddTasks, Task, evidence, finding, propose, ref
from orgagent.change.journal import Cause
from orgagent.commands.render.display import Display, Place
from orgagent.commands.shared.base import Result, Selecting, flag, select
from orgagent.commands.shared.changes import ChangeRequest, Changes, carry_out
from orgagent.errors import OrgagentError

if TYPE_CHECKING:
    from orgagent.htn.model import Method
    from orgagent.htn.world import World
    from orgagent.plan.forest import Forest

LEARNED = "learned.org"


class Input(msgspec.Struct):
    name: str
    types: tuple[str, ...]
    default: str | None
    value: str | None  # that the task or the goal gives it
    choices: list[str]
    required: bool  # nothing else will give it a value


class MethodInfo(msgspec.Struct):
    name: str
    goals: tuple[str, ...]
    parameters: list[Input]
    guard: str | None
    steps: int
    version: str
    shipped: bool
    serves: bool  # the task or the goal that was named
    file: str
    line: int


class Methods(Result):
    methods: list[MethodInfo]
    goal: str | None
    folder: str

    def show(self, out: Display, request: Any) -> None:
        for method in self.methods:
            if method.serves or not self.goal:
                goals = f": {' | '.join(method.goals)}" if method.goals != (method.name,) else ""
                facts = [
                    f"{method.steps} steps" * (method.steps > 1),
                    f"if {method.guard}" if method.guard else "",
                ]
                place = (
                    Place("dim", "shipped: ", method.file, method.line)
                    if method.shipped
                    else out.place(method.file, method.line)
                )
                details = "; ".join(filter(None, [*facts, f"version {method.version}"]))
                out.line(place, ("bold", method.name), goals, ("dim", f"  ({details})"))
        if self.goal and not any(method.serves for method in self.methods):
            out.line("No method serves this goal. `orgagent methods` lists them all.")
        out.gap()
        out.line(f"Your own go in {self.folder}")


class MethodsRequest(Selecting, frozen=True, kw_only=True):
    goal: Annotated[str | None, flag("Only the methods that serve this goal.", "TEXT")] = None


def methods(session: Session, request: MethodsRequest) -> Methods:
    """List the methods, or those that serve a goal."""
    from orgagent.htn import records
    from orgagent.htn.facts import state_at
    from orgagent.htn.library import library_for, methods_folder
    from orgagent.htn.method_selection import Chooser
    from orgagent.htn.world import State, World

    selection = select(session, request) if request.paths or request.task else None
    task = selection.scope[0] if selection and len(selection.scope) == 1 else None
    library = library_for(task.file if task else None, session.config)
    chooser = Chooser(library, records.scope_of(task) if task else "")
    state = state_at(selection.forest, task) if selection and task else State(World())
    goal = request.goal or (records.goal_of(task) if task and task.level else "")
    everything = list(library.all(chooser.scope))
    serving = (
        {id(match.method): match.readings[0] for match in chooser.serving(goal, state)}
        if goal
        else {}
    )
    stated = {
        name: state.world.spelling.get(v, v)
        for name, named in state.facts.items()
        if (v := named.get(()))
    }
    described = [
        _described(
            method, stated | dict(serving.get(id(method), {})), id(method) in serving, state.world
        )
        for method in sorted(everything, key=lambda method: id(method) not in serving)
    ]
    return Methods(
        methods=described,
        goal=goal or None,
        folder=str(methods_folder(session.config)),
        warnings=library.problems,
    )


def _described(
    method: "Method", values: dict[str, str], serves: bool, world: "World"
) -> MethodInfo:
    from orgagent.htn.conditions import ALWAYS, variables
    from orgagent.htn.library import is_shipped
    from orgagent.htn.method_selection import parameter_names
    from orgagent.htn.method_writer import version
    from orgagent.htn.model import Parameter
    from orgagent.htn.notation import write_condition

    declared = {parameter.name: parameter for parameter in method.parameters}
    free = variables(method.guard, *(step.needs for step in method.body.walk()))
    inputs = []
    for name in parameter_names(method):
        _, types, default = msgspec.structs.astuple(declared.get(name) or Parameter(name))
        value = values[name] if values.get(name, "\0")[0] != "\0" else None
        in_goal = any(f"{{{name}}}" in wording.lower() for wording in method.wordings)
        required = value is None and default is None and (in_goal or name not in free)
        inputs.append(
            Input(name, types, default, value, world.of_type(types) if types else [], required)
        )
    guard = write_condition(method.guard) if method.guard != ALWAYS else None
    steps = sum(not step.steps for step in method.body.walk())
    return MethodInfo(
        method.name,
        method.wordings,
        inputs,
        guard,
        steps,
        version(method),
        is_shipped(method),
        serves,
        method.file,
        method.line,
    )


class LearnRequest(ChangeRequest, frozen=True, kw_only=True):
    from_one: Annotated[bool, flag("Make a method even of a single case.")] = False


def learn(session: Session, request: LearnRequest) -> Changes:
    """Propose a method from finished plans like a task."""
    from orgagent.htn.library import methods_folder

    if not request.task:
        raise OrgagentError(
            "learn needs a task", "name a finished plan, or one like it, with --task"
        )
    selection = select(session, request)
    folder = methods_folder(session.config).resolve()
    target = folder if folder.suffix == ".org" else folder / LEARNED
    outcome = _lesson(
        session, request, selection.forest, selection.scope[0], session.workspace.load(target).root
    )
    outcome.rejected = sum(
        p in session.journal.rejections() for p in outcome.proposals if not request.again
    )
    outcome.proposals = [] if outcome.rejected else outcome.proposals
    roots = [*selection.roots, target]
    selection = selection._replace(roots=roots, forest=session.read(roots).forest)
    return carry_out(session, request, selection, outcome, Cause("learn"))


def _lesson(
    session: Session, request: LearnRequest, forest: "Forest", task: Task, shelf: Task
) -> Outcome:
    from orgagent.htn import cases, learn
    from orgagent.htn.library import is_shipped, library_for
    from orgagent.htn.method_writer import method_outline

    def declined(reason: str) -> Outcome:
        return Outcome([finding("not-learned", task, reason)])

    if task in task.file.unquotable:
        return declined("it is private, and a method would copy its words")
    own = [task] if task.level and cases.is_case(task) else []
    apart = (
        case
        for case in cases.precedents(forest, task.name)
        if not (case.contains(task) or task.contains(case))
    )
    if not (found := [*own, *apart]):
        return declined("no finished plan is like it")
    method, used, left_out = learn.learn(forest, found, session.config.hours_per_day)
    if len(used) < 2 and not request.from_one:
        return declined("one success makes no method; finish another like it, or add --from-one")
    if not method.body.steps:
        return declined(f"the {len(used)} cases have no steps in common")
    for known in library_for(task.file, session.config).all():
        if method.name in known.wordings and not (is_shipped(known) or request.again):
            return declined(
                f"{known.file}:{known.line} has a method for this goal; --again adds another"
            )
    titles = ", ".join(f'"{case.name}"' for case in used)
    outline = msgspec.structs.replace(
        method_outline(method), notes=f"Learned on {session.now().date()} from {titles}."
    )
    reason = f'the method "{method.name}", from {titles}'
    reason += f"; left out, since few had them: {'; '.join(left_out)}" if left_out else ""
    proof = tuple(evidence(case, case.name) for case in used)
    operations = [AddTasks(ref(shelf, "nothing"), (outline,))]
    return Outcome(
        proposals=[
            propose(
                "learn", task, reason, operations, basis=repr(method), evidence=proof, skill="learn"
            )
        ]
    )
