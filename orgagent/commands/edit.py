"""`edit`: apply operations that a user or a script spells out in JSON.

The JSON is that of the operations in `change/`, except that a task is named as `--task` names it.
"""

import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec

from orgagent.agent.runner import Outcome
from orgagent.agent.session import Session
from orgagent.api import Proposal, SetDate, propose, ref
from orgagent.change.journal import Cause
from orgagent.change.proposal import AnyOperation
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, flag, select
from orgagent.commands.shared.changes import ChangeRequest, Changes, carry_out
from orgagent.commands.shared.planned_slots import slot_proposal
from orgagent.commands.shared.task_refs import by_real_path
from orgagent.errors import OrgagentError
from orgagent.plan.forest import Forest
from orgagent.plan.lookup import find_task

_FIELDS_THAT_NAME_TASKS = ("task", "to", "on", "into", "children", "needed_by")
_SEE_SCHEMA = "see `orgagent edit --schema`"


class EditRequest(ChangeRequest, frozen=True, kw_only=True):
    """The flags of `edit`."""

    operations: Annotated[
        str, flag("A JSON list of operations, or a file of one; standard input by default.", "JSON")
    ] = "-"
    schema: Annotated[bool, flag("Print the JSON schema of the operations.")] = False
    from_plan: bool = False  # for an editor: they set the times of a day's plan


class Schema(Result):
    """The JSON schema of what `edit` accepts."""

    schema: dict[str, Any]

    def show(self, out: Display, request: Any) -> None:
        text = msgspec.json.format(msgspec.json.encode(self.schema)).decode()
        for line in text.split("\n"):
            out.line(line)


def edit(session: Session, request: EditRequest) -> Changes | Schema:
    """Apply operations given as JSON, all or none."""
    if request.schema:
        return Schema(schema=_operations_schema())
    document = _read_json(request.operations)
    selection = select(session, request)
    proposals = _proposals(selection.forest, document)
    if request.from_plan and proposals:
        slots = _as_slots(session, selection.forest, proposals[0])
        return carry_out(session, request, selection, Outcome(proposals=slots), Cause("today"))
    outcome = Outcome(proposals=proposals)
    return carry_out(session, request, selection, outcome, Cause("edit"))


def _as_slots(session: Session, forest: Forest, edits: Proposal) -> list[Proposal]:
    """One proposal for each task, as `today --apply` makes them."""
    slots = []
    for operation in edits.operations:
        file = forest.named(operation.task.file)
        task = file.keyed(operation.task.key) if file else None
        if not (task and isinstance(operation, SetDate) and _is_slot(operation)):
            raise OrgagentError("a plan only sets times", "use set-date with a start and an end")
        slots.append(slot_proposal(session, task, operation))
    return slots


def _is_slot(date: SetDate) -> bool:
    return date.which == "SCHEDULED" and None not in (date.day, date.start, date.end)


def _operations_schema() -> dict[str, Any]:
    schema: dict[str, Any] = msgspec.json.schema(list[AnyOperation])
    schema["$defs"]["Ref"] = {
        "type": "string",
        "description": "An ID, FILE:LINE, outline path or part of a title",
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _read_json(source: str) -> Any:
    """Decode `source`, which is JSON itself, a file's name, or `-` for standard input."""
    try:
        if source.lstrip().startswith(("[", "{")):
            return msgspec.json.decode(source)
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
        return msgspec.json.decode(data.decode("utf-8-sig"))
    except OSError as error:
        raise OrgagentError(f"cannot read the operations: {error.strerror}", file=source) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise OrgagentError(f"the operations are not JSON: {error}", _SEE_SCHEMA) from None


def _proposals(forest: Forest, document: Any) -> list[Proposal]:
    """One proposal that holds all the operations, so that they pass or fail together."""
    if isinstance(document, dict):
        document = [document]
    try:
        items = msgspec.convert(document, list[dict[str, Any]])
        resolved = [_with_refs(forest, item) for item in items]
        operations = msgspec.convert(resolved, list[AnyOperation])
    except msgspec.ValidationError as error:
        raise OrgagentError(f"bad operation: {error}", _SEE_SCHEMA) from None
    if not operations:
        return []
    reason = ", ".join(dict.fromkeys(operation.name() for operation in operations))
    task = find_task(forest, by_real_path(items[0]["task"]))
    return [propose("edit", task, reason, operations, actor="user", basis=repr(operations))]


def _with_refs(forest: Forest, item: dict[str, Any]) -> dict[str, Any]:
    """The operation, with each task's name replaced by the fields of a `Ref` to it."""
    resolved = dict(item)
    for field, value in item.items():
        if field in _FIELDS_THAT_NAME_TASKS:
            resolved[field] = _resolve(forest, field, value)
    return resolved


def _resolve(forest: Forest, field: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_resolve(forest, field, each) for each in value]
    if not isinstance(value, str):
        raise OrgagentError(f"`{field}` must name a task", _SEE_SCHEMA)
    task = find_task(forest, by_real_path(value))
    return msgspec.to_builtins(ref(task))
