"""`learn`: generalise finished plans into a method, and propose it for the user's library.

A method is a reusable recipe for decomposing a task. The `htn` (hierarchical task network) package
is imported inside the functions, because `orgagent --help` imports every command.
"""

from typing import TYPE_CHECKING, Annotated

import msgspec

from orgagent.agent.runner import Outcome
from orgagent.agent.session import Session
from orgagent.api import AddTasks, Finding, Proposal, Task, evidence, finding, propose, ref
from orgagent.change.journal import Cause
from orgagent.commands.shared.base import OneTask, flag, select
from orgagent.commands.shared.changes import ChangeRequest, Changes, carry_out
from orgagent.errors import OrgagentError
from orgagent.plan.forest import Forest

if TYPE_CHECKING:
    from orgagent.htn.model import Method

_FILE_OF_LEARNED_METHODS = "learned.org"
_FEWEST_CASES = 2


class LearnRequest(ChangeRequest, frozen=True, kw_only=True):
    """The flags of `learn`."""

    task: OneTask = None
    from_one: Annotated[bool, flag("Make a method even of a single case.")] = False


def learn(session: Session, request: LearnRequest) -> Changes:
    """Propose a method from finished plans like a task."""
    from orgagent.htn.library import methods_folder

    if not request.task:
        hint = "name a finished plan, or one like it, with --task"
        raise OrgagentError("learn needs a task", hint)
    selection = select(session, request)
    target = methods_folder(session.config).resolve()
    if target.suffix != ".org":
        target /= _FILE_OF_LEARNED_METHODS
    parent = session.workspace.load(target).root

    learned = _learn(session, request, selection.forest, selection.scope[0], parent)
    if isinstance(learned, Finding):
        outcome = Outcome(findings=[learned])
    elif not request.again and learned in session.journal.rejections():
        outcome = Outcome(rejected=1)
    else:
        outcome = Outcome(proposals=[learned])

    # The gate may change only files that are in the selection.
    roots = [*selection.roots, target]
    selection = selection._replace(roots=roots, forest=session.read(roots).forest)
    return carry_out(session, request, selection, outcome, Cause("learn"))


def _learn(
    session: Session, request: LearnRequest, forest: Forest, task: Task, parent: Task
) -> Proposal | Finding:
    """A proposal to add the method under `parent`, or a finding that says why there is none."""
    from orgagent.htn import learn

    def declined(reason: str) -> Finding:
        return finding("not-learned", task, reason)

    if task in task.file.unquotable:
        return declined("it is private, and a method would copy its words")
    cases = _similar_cases(forest, task)
    if not cases:
        return declined("no finished plan is like it")
    method, used, left_out = learn.learn(forest, cases, session.config.hours_per_day)
    if len(used) < _FEWEST_CASES and not request.from_one:
        return declined("one success makes no method; finish another like it, or add --from-one")
    if not method.body.steps:
        return declined(f"the {len(used)} cases have no steps in common")
    existing = _own_method_for(session, task, method.name)
    if existing and not request.again:
        place = f"{existing.file}:{existing.line}"
        return declined(f"{place} has a method for this goal; --again adds another")

    titles = ", ".join(f'"{case.name}"' for case in used)
    reason = f'the method "{method.name}", from {titles}'
    if left_out:
        reason += f"; left out, since few had them: {'; '.join(left_out)}"
    operation = _add_method(method, parent, f"Learned on {session.now().date()} from {titles}.")
    return propose(
        "learn",
        task,
        reason,
        [operation],
        basis=repr(method),
        evidence=tuple(evidence(case, case.name) for case in used),
        skill="learn",
    )


def _similar_cases(forest: Forest, task: Task) -> list[Task]:
    """The task itself if it is a finished plan, then the finished plans with a similar title."""
    from orgagent.htn import cases

    found = []
    if task.level and cases.is_case(task):
        found.append(task)
    for case in cases.precedents(forest, task.name):
        # A plan inside or around the task would count the same work twice.
        if not (case.contains(task) or task.contains(case)):
            found.append(case)
    return found


def _own_method_for(session: Session, task: Task, goal: str) -> "Method | None":
    """A method for this goal that the user has already. The shipped ones do not count."""
    from orgagent.htn.library import is_shipped, library_for

    for method in library_for(task.file, session.config).all():
        if goal in method.wordings and not is_shipped(method):
            return method
    return None


def _add_method(method: "Method", parent: Task, notes: str) -> AddTasks:
    from orgagent.htn.method_writer import method_outline

    outline = msgspec.structs.replace(method_outline(method), notes=notes)
    return AddTasks(ref(parent, "nothing"), (outline,))
