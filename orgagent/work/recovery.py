"""Release tasks still claimed by a killed `work` run or by an agent that stopped responding.

A run can be killed at any point, and its claim stays in the ledger (the record of claims and
attempts). The next run or agent first takes the claim over under the database's lock, so that only
one of them records what is known. An interrupted attempt is not assumed to have succeeded or
failed: it is marked unknown, and checked first.
"""

import msgspec

from orgagent.plan.identity import locate
from orgagent.plan.task import Task
from orgagent.plan.verification import checks_of
from orgagent.work import repair
from orgagent.work.ledger import Claim, RunEvent, State
from orgagent.work.policy import unjudged_attempt
from orgagent.work.results import tasks_in_review
from orgagent.work.run_context import RunContext, retry_if_stale
from orgagent.work.steps import SUCCEEDED, is_unwanted, unbound_check


def recover_claims(context: RunContext) -> None:
    """Release the claims that have lapsed, and revoke those of agents on pruned branches."""
    context.require_writing()
    ledger = context.ledger
    if not _claims_to_watch(context):
        return
    forest = context.read()
    for claim in _claims_to_watch(context):  # again, with the paths of that reading
        task = locate(forest, claim.task)
        if ledger.is_live(claim):
            # A run of `work` watches its own tasks, but an agent only hears when it next calls.
            if claim.is_lease and task and is_unwanted(task):
                why = f"its branch was pruned, so the claim of {claim.holder} is revoked"
                context.record("cancelled", task, why)
                ledger.release(claim)
        elif task is None:
            # A claim in a file that we have not read belongs to another plan.
            if claim.task.file in map(str, forest.files):
                ledger.release(claim)
        elif _take_over(context, claim):
            _complete_record(context, claim, task)
            ledger.release(claim)


def _claims_to_watch(context: RunContext) -> list[Claim]:
    """All claims but those that this process holds for as long as it lives."""
    claims = context.ledger.claims()
    return [claim for claim in claims if claim.is_lease or claim.holder != context.holder]


def _take_over(context: RunContext, claim: Claim) -> bool:
    """Make a lapsed claim ours, unless someone else has got to it first."""

    def under_lock(_writer: object) -> bool:
        if claim not in context.ledger.claims():
            return False
        ours = msgspec.structs.replace(claim, holder=context.holder, expires=context.claim_expiry())
        context.ledger.hold(ours)
        return True

    return context.session.write(under_lock)


def _complete_record(context: RunContext, claim: Claim, task: Task) -> None:
    """Bring the ledger into line with the plan, where the holder did not live to do so."""
    history = context.ledger.history(claim.task.file, claim.task.key)
    if task.status == "failed":
        _record_outcome(context, task, "failed", history)
    elif task.status in SUCCEEDED and _escaped_its_check(context, task, history):
        reopened = retry_if_stale(lambda: _reopen_unchecked(context, claim))
        context.record("unknown", reopened, f"{claim.holder} left no result")
    elif task.status in SUCCEEDED:
        _record_outcome(context, task, "done", history)
    elif task.is_open and unjudged_attempt(history) and history[-1].kind != "unknown":
        if task in tasks_in_review(context, context.read()):
            return
        how = "expired" if claim.is_lease else "was interrupted"
        context.record("unknown", task, f"the claim of {claim.holder} {how}")


def _escaped_its_check(context: RunContext, task: Task, history: list[RunEvent]) -> bool:
    """Whether a closed task has a check that we could run, and that has not seen the attempt."""
    if not checks_of(task) or unbound_check(task, context.settings()):
        return False
    return unjudged_attempt(history) is not None and history[-1].kind != "passed"


def _reopen_unchecked(context: RunContext, claim: Claim) -> Task:
    task = context.find(claim.task)
    assert task
    note = "Reopened: it was marked done while it ran, and has not been checked."
    return context.write(task, "open", note)


def _record_outcome(context: RunContext, task: Task, kind: State, history: list[RunEvent]) -> None:
    """Record the outcome unless the holder did, and run the skills that it may have missed."""
    recorded = None
    for event in history:
        if event.kind == kind:
            recorded = event
        elif event.kind == "running":
            recorded = None
    if recorded is None:
        recorded = context.record(kind, task, "as the plan shows")
    repair.react_to(context, recorded)
