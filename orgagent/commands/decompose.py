"""`decompose`: break a goal into steps. The goal is a task, a sentence or a document."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.shared.base import flag
from orgagent.commands.shared.changes import Changes, Feedback, ModelRequest, run_by_hand
from orgagent.errors import OrgagentError
from orgagent.workspace.discovery import real_roots


class DecomposeRequest(ModelRequest, frozen=True, kw_only=True):
    """Where the goal comes from, and where its steps may come from."""

    goal: Annotated[
        str | None, flag("Add this goal with its steps, under --task or to the one file.", "TEXT")
    ] = None
    from_: Annotated[str | None, flag("Take the goal from this document.", "FILE")] = None
    deadline: Annotated[date | None, flag("When the goal is due.", "YYYY-MM-DD")] = None
    feedback: Feedback = ()
    method: Annotated[
        tuple[str, ...],
        flag("Use this method: its name, or FILE:LINE. It can be repeated.", "NAME"),
    ] = ()
    set: Annotated[
        tuple[str, ...],
        flag("Give a parameter or a fact its value. It can be repeated.", "NAME=VALUE"),
    ] = ()
    case: Annotated[str | None, flag("Adapt the finished plan with this title.", "TITLE")] = None
    using: Annotated[
        Literal["method", "case", "search", "model"] | None, flag("Try only this source of steps.")
    ] = None


def decompose(session: Session, request: DecomposeRequest) -> Changes:
    """Break a task, a sentence or a document into steps."""
    options: dict[str, Any] = {"given": _read_assignments(request.set)}
    if request.using == "model" and not session.config.model:
        raise OrgagentError("--using model needs a model", "add --model PROVIDER/NAME")
    if request.from_:
        document = _read_document(session, request, request.from_)
        options["document"] = document.text
        if not (request.goal or request.task):
            options["goal"] = document.title

    has_new_goal = request.goal or request.from_
    if request.task or not has_new_goal:
        return run_by_hand(session, request, "decompose", options)

    if len(request.paths) != 1 or Path(request.paths[0]).is_dir():
        hint = "name one Org file, which may be new, or give --task"
        raise OrgagentError("the new goal needs a place", hint)
    without_paths = msgspec.structs.replace(request, paths=())
    return run_by_hand(session, without_paths, "decompose", options, may_be_new=request.paths)


def _read_assignments(assignments: tuple[str, ...]) -> dict[str, str]:
    """The values of --set, by name. Each may become a property, so its name must be fit for one."""
    if not assignments:
        return {}  # which spares the imports
    from orgagent.change.operations.base import PROPERTY_NAME
    from orgagent.htn.fields import is_reserved

    values = {}
    for text in assignments:
        name, _, value = map(str.strip, text.partition("="))
        if not (value and PROPERTY_NAME.fullmatch(name)):
            raise OrgagentError(f"cannot read --set {text!r}", "write NAME=VALUE")
        if is_reserved(name):
            raise OrgagentError(
                f"{name.upper()} is a property with a meaning of its own",
                "give the parameter another name",
            )
        values[name.upper()] = value
    return values


class _GoalDocument(NamedTuple):
    title: str
    text: str


def _read_document(session: Session, request: DecomposeRequest, name: str) -> _GoalDocument:
    """The document of --from, without what is private, since it may be sent to a model."""
    from orgagent.plan.public_view import public_view
    from orgagent.skills.decompose.from_text import shareable_document

    (path,) = real_roots([name])
    # The plans are read with it, because the document may link to their private tasks.
    plans = [each for each in request.paths or session.config.paths if Path(each).exists()]
    forest = session.read(real_roots(plans) if plans else []).forest
    forest = forest.with_more([session.workspace.load(path)])
    title, text = shareable_document(public_view(forest).files[path])
    return _GoalDocument(title, text)
