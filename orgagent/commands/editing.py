"""`report` and `edit`: changes that the user spells out."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from orgagent.agent.runner import Outcome
from orgagent.agent.session import Session
from orgagent.api import AddNote, Proposal, SetState, Task, propose, ref
from orgagent.change.journal import Cause
from orgagent.change.proposal import AnyOperation
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, flag, select
from orgagent.commands.shared.changes import ChangeRequest, Changes, carry_out
from orgagent.errors import OrgagentError
from orgagent.plan.dependencies import Graph
from orgagent.plan.forest import Forest
from orgagent.plan.lookup import find_task
from orgagent.plan.status import Status

Verdict = Literal["done", "failed", "blocked"]
_STATUS: dict[Verdict, Status] = {"done": "done", "failed": "failed", "blocked": "waiting"}
_NAMING_TASKS = ("task", "to", "on", "into", "children")


class ReportRequest(ChangeRequest, frozen=True, kw_only=True):
    done: Annotated[bool, flag("It is done.")] = False
    failed: Annotated[bool, flag("An attempt failed.")] = False
    blocked: Annotated[bool, flag("It cannot go on for now.")] = False
    note: Annotated[str, flag("What happened.", "TEXT")] = ""
    agent: Annotated[
        str | None, flag("Report as this agent, whose --done must pass the task's check.", "NAME")
    ] = None
    bindings: Annotated[str | None, flag("With --agent, a TOML file of checks.", "FILE")] = None


def report(session: Session, request: ReportRequest) -> Result:
    """Record that a task is done, failed or blocked, and why."""
    verdicts = [verdict for verdict in _STATUS if getattr(request, verdict)]
    if not request.task or len(verdicts) > 1 or not (verdicts or request.note):
        raise OrgagentError(
            "say what happened to which task",
            "give --task, and one of --done, --failed and --blocked",
        )
    if request.agent or os.environ.get("ORGAGENT_AGENT"):
        from orgagent.commands.claim import report_by_flags

        return report_by_flags(session, request, verdicts[0] if verdicts else None)
    selection = select(session, request)
    task = selection.scope[0]
    known = request.note and " ".join(request.note.split()) in " ".join(task.text.split())
    news = (
        request.again
        or (verdicts and task.status != _STATUS[verdicts[0]])
        or (request.note and not known)
    )
    proposals = [reporting(task, verdicts[0] if verdicts else None, request.note)] if news else []
    warnings = []
    if news and request.done and selection.forest.derived(Graph).is_blocked(task):
        place = f"{task.file.path}:{task.line}"
        warnings.append(f"{place}: it still waits for open work; see `orgagent why`")
    return carry_out(
        session,
        request,
        selection,
        Outcome(proposals=proposals, warnings=warnings),
        Cause("report"),
    )


def reporting(task: Task, verdict: Verdict | None, note: str, actor: str = "user") -> Proposal:
    if verdict is None:
        return propose("note", task, note, [AddNote(ref(task), note)], actor=actor, basis=note)
    # A failure is always noted, since a file that logs no states would otherwise forget it.
    reason = (
        f"{verdict.capitalize()}: {note or 'no reason was given'}"
        if note or verdict == "failed"
        else ""
    )
    operation = SetState(ref(task), _STATUS[verdict], reason)
    return propose(
        "report",
        task,
        f"{verdict}: {note}".removesuffix(": "),
        [operation],
        actor=actor,
        basis=reason,
    )


class EditRequest(ChangeRequest, frozen=True, kw_only=True):
    operations: Annotated[
        str, flag("A JSON list of operations, or a file of one; standard input by default.", "JSON")
    ] = "-"
    schema: Annotated[bool, flag("Print the JSON schema of the operations.")] = False


class Schema(Result):
    schema: dict[str, Any]

    def show(self, out: Display, request: Any) -> None:
        for line in msgspec.json.format(msgspec.json.encode(self.schema)).decode().split("\n"):
            out.line(line)


def edit(session: Session, request: EditRequest) -> Changes | Schema:
    """Apply operations given as JSON, all or none."""
    if request.schema:
        return Schema(schema=operations_schema())
    document = _read_json(request.operations)
    selection = select(session, request)
    proposals = spelt_out(selection.forest, document)
    return carry_out(session, request, selection, Outcome(proposals=proposals), Cause("edit"))


def operations_schema() -> dict[str, Any]:
    schema: dict[str, Any] = msgspec.json.schema(list[AnyOperation])
    schema["$defs"]["Ref"] = {
        "type": "string",
        "description": "An ID, FILE:LINE, outline path or part of a title",
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _read_json(source: str) -> Any:
    try:
        if source.lstrip().startswith(("[", "{")):
            return msgspec.json.decode(source)
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
        return msgspec.json.decode(data.decode("utf-8-sig"))
    except OSError as error:
        raise OrgagentError(f"cannot read the operations: {error.strerror}", file=source) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise OrgagentError(
            f"the operations are not JSON: {error}", "see `orgagent edit --schema`"
        ) from None


def spelt_out(forest: Forest, document: Any, actor: str = "user") -> list[Proposal]:
    """One proposal from operations that name their tasks as --task does."""

    def resolved(name: str, value: Any) -> Any:
        if name in _NAMING_TASKS and isinstance(value, list):
            return [resolved(name, each) for each in value]
        if name in _NAMING_TASKS and not isinstance(value, str):
            raise OrgagentError(f"`{name}` must name a task", "see `orgagent edit --schema`")
        return (
            msgspec.to_builtins(ref(find_task(forest, value))) if name in _NAMING_TASKS else value
        )

    try:
        items = msgspec.convert(
            [document] if isinstance(document, dict) else document, list[dict[str, Any]]
        )
        named = [{name: resolved(name, value) for name, value in item.items()} for item in items]
        operations = msgspec.convert(named, list[AnyOperation])
    except msgspec.ValidationError as error:
        raise OrgagentError(f"bad operation: {error}", "see `orgagent edit --schema`") from None
    if not operations:
        return []
    reason = ", ".join(dict.fromkeys(operation.name() for operation in operations))
    task = find_task(forest, items[0]["task"])
    return [propose("edit", task, reason, operations, actor=actor, basis=repr(operations))]
