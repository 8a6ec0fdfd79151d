"""`report`: record the outcome of a task."""

import os
from typing import Literal

from orgagent.agent.runner import Outcome
from orgagent.agent.session import Session
from orgagent.api import AddNote, Proposal, SetState, Task, propose, ref
from orgagent.change.journal import Cause
from orgagent.commands.shared.base import Result, select
from orgagent.commands.shared.changes import carry_out
from orgagent.commands.shared.report_flags import ReportRequest
from orgagent.errors import OrgagentError
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.status import Status

# Each verdict is also the name of its flag.
_Verdict = Literal["done", "failed", "blocked"]
_STATUS_AFTER: dict[_Verdict, Status] = {"done": "done", "failed": "failed", "blocked": "waiting"}
_NOTE_KINDS = {"done": NoteKind.DONE, "failed": NoteKind.FAILED, "blocked": NoteKind.BLOCKED}


def report(session: Session, request: ReportRequest) -> Result:
    """Record that a task is done, failed or blocked, and why."""
    verdict = _verdict_of(request)
    if request.agent or os.environ.get("ORGAGENT_AGENT"):
        # An agent's word is not enough: its report goes through the task's checks.
        from orgagent.commands.claim import report_by_flags

        return report_by_flags(session, request, verdict)

    selection = select(session, request)
    task = selection.scope[0]
    outcome = Outcome()
    if request.again or _is_news(task, verdict, request.note):
        outcome.proposals.append(_proposal(task, verdict, request.note))
        if request.done and selection.forest.derived(DependencyGraph).is_blocked(task):
            place = f"{task.file.path}:{task.line}"
            outcome.warnings.append(f"{place}: it still waits for open work; see `orgagent why`")
    return carry_out(session, request, selection, outcome, Cause("report"))


def _verdict_of(request: ReportRequest) -> _Verdict | None:
    """The one verdict that the flags give, or None for a note alone."""
    verdicts = [verdict for verdict in _STATUS_AFTER if getattr(request, verdict)]
    if request.task and len(verdicts) == 1:
        return verdicts[0]
    if request.task and request.note and not verdicts:
        return None
    raise OrgagentError(
        "say what happened to which task",
        "give --task, and one of --done, --failed and --blocked",
    )


def _is_news(task: Task, verdict: _Verdict | None, note: str) -> bool:
    """Whether the task does not say this already, so that a repeated report changes nothing."""
    if verdict and task.status != _STATUS_AFTER[verdict]:
        return True
    # The note may have been wrapped when it was written.
    return " ".join(note.split()) not in " ".join(task.text.split())


def _proposal(task: Task, verdict: _Verdict | None, note: str) -> Proposal:
    if verdict is None:
        return propose("note", task, note, [AddNote(ref(task), note)], actor="user", basis=note)
    log_note = ""
    if note:
        log_note = _NOTE_KINDS[verdict].note(note)
    elif verdict == "failed":
        # A failure is always noted, since a file that logs no states would otherwise forget it.
        log_note = NoteKind.FAILED.note("no reason was given")
    operation = SetState(ref(task), _STATUS_AFTER[verdict], log_note)
    reason = f"{verdict}: {note}".removesuffix(": ")
    return propose("report", task, reason, [operation], actor="user", basis=log_note)
