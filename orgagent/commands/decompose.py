"""`decompose`: from a goal to its steps."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.shared.base import flag
from orgagent.commands.shared.changes import Changes, Feedback, ModelRequest, run_by_hand
from orgagent.errors import OrgagentError
from orgagent.workspace.discovery import real_roots


class DecomposeRequest(ModelRequest, frozen=True, kw_only=True):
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


def _assignment(text: str) -> tuple[str, str]:
    from orgagent.change.operations.in_place import PROPERTY_NAME
    from orgagent.htn.fields import is_reserved

    name, _, value = (part.strip() for part in text.partition("="))
    if not (value and PROPERTY_NAME.fullmatch(name)):
        raise OrgagentError(f"cannot read --set {text!r}", "write NAME=VALUE")
    if is_reserved(name):
        raise OrgagentError(
            f"{name.upper()} is a property with a meaning of its own",
            "give the parameter another name",
        )
    return name.upper(), value


def decompose(session: Session, request: DecomposeRequest) -> Changes:
    """Break a task, a sentence or a document into steps."""
    options: dict[str, Any] = {"given": dict(map(_assignment, request.set))}
    if request.using == "model" and not session.config.model:
        raise OrgagentError("--using model needs a model", "add --model PROVIDER/NAME")
    if request.from_:
        from orgagent.plan.public_view import public_view
        from orgagent.skills.decompose.from_text import shareable_document

        (path,) = real_roots([request.from_])
        # The document may link to private tasks of the plan.
        plans = [name for name in request.paths or session.config.paths if Path(name).exists()]
        forest = session.read(real_roots(plans) if plans else []).forest
        forest = forest.with_more([session.workspace.load(path)])
        title, options["document"] = shareable_document(public_view(forest).files[path])
        options["goal"] = request.goal or (None if request.task else title)
    if (request.goal or request.from_) and not request.task:
        if len(request.paths) != 1 or Path(request.paths[0]).is_dir():
            raise OrgagentError(
                "the new goal needs a place", "name one Org file, which may be new, or give --task"
            )
        return run_by_hand(
            session, msgspec.structs.replace(request, paths=()), "decompose", options, request.paths
        )
    return run_by_hand(session, request, "decompose", options)
