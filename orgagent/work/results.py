"""Judge an attempt at a task, and write the result into the plan: done, failed, blocked or revoked.

A passing verification command marks a task done, and so do finished subtasks. A worker's own report
alone does so only where the owner has allowed it, and otherwise becomes a proposal to review.
"""

import time
from collections.abc import Sequence

from orgagent.agent.awaiting_review import ACCEPT, FOR_REVIEW, awaiting_review
from orgagent.api import SetProperty, SetState, Task, propose, ref
from orgagent.change.proposal import AnyOperation
from orgagent.errors import OrgagentError, Refused
from orgagent.htn.readiness import answered, why_not
from orgagent.org.timestamps import REPEATING
from orgagent.plan.failures import CLAIM_REFUTED
from orgagent.plan.forest import Forest
from orgagent.plan.identity import content, locate
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.verification import NOT_A_FAULT, NOTHING, VERIFIED_BY
from orgagent.text.digest import digest
from orgagent.work import repair
from orgagent.work.jobs import Job, JobResult
from orgagent.work.ledger import Claim, RunEvent
from orgagent.work.policy import failed_attempts, next_move
from orgagent.work.processes import ProcessResult
from orgagent.work.renames import SAVE_SECONDS
from orgagent.work.run_context import SKILL, RunContext, retry_if_stale
from orgagent.work.steps import (
    SUCCEEDED,
    attempt_limit,
    doubt_about,
    is_group,
    is_startable,
    is_unwanted,
    stated_attempts,
    workers_of,
)
from orgagent.workspace.work_settings import WorkSettings

# The one reason for revoking a claim after which the same task is started again.
EDITED = "it was edited meanwhile"

_LAST_WORDS = 80  # the characters at the end of a worker's output that may say it is blocked


def reason_to_revoke(context: RunContext, forest: Forest, claim: Claim) -> str | None:
    """Why work on a claimed task should not go on.

    A task that was marked done meanwhile gives no such reason, since it must still be checked.
    """
    task = locate(forest, claim.task)
    if task is None or not forest.is_active(task):
        return "it is no longer in the plan"
    if task.is_protected:
        return "it is now closed to agents"
    if task.status in SUCCEEDED:
        return None
    if is_unwanted(task):
        return "it was cancelled" if task.is_cancelled else "its branch was pruned"
    if not is_startable(task, context.timeline(forest)):
        return "it can no longer be started"
    if reason := why_not(forest, task, running=True):
        return reason
    if content(task) != claim.task.content:
        return EDITED
    return None


def tasks_in_review(context: RunContext, forest: Forest) -> set[Task]:
    """The tasks whose claim of success waits for the owner."""
    return awaiting_review(context.session, forest)


def conclude(context: RunContext, job: Job, result: JobResult) -> RunEvent:
    """Record a job's result, update the plan, and return what became of the task.

    The claim is the caller's to release.
    """
    _record_observations(context, job, result)
    event = retry_if_stale(lambda: _judge(context, job, result))
    repair.react_to(context, event)
    return event


def current_task(context: RunContext, job: Job) -> Task:
    """A job's task as it now reads, or else as it was taken."""
    forest = _read_for(context, job)
    return locate(forest, job.claim.task) or job.task


def _read_for(context: RunContext, job: Job) -> Forest:
    """Read the plan, and point the job's claim at its file if that has been renamed."""
    forest = context.read_with(job.claim.task)
    job.claim = context.ledger.after_renames(job.claim)
    return forest


def _record_observations(context: RunContext, job: Job, result: JobResult) -> None:
    task = current_task(context, job)
    worker = result.worker
    if worker and worker.succeeded:
        names = (job.worker,)
        context.record("claimed", task, worker.last_line, names=names, seconds=worker.seconds)
    for name, check in result.checks.items():
        if check.succeeded:
            context.record("passed", task, name, names=(name,), seconds=check.seconds)
        elif check.ending != "stopped" and not check.could_not_run:
            problem = _describe_failure(f"the check {name}", check, job.settings)
            context.record("refuted", task, problem, names=(name,), seconds=check.seconds)


def _judge(context: RunContext, job: Job, result: JobResult) -> RunEvent:
    forest = _read_for(context, job)
    if not job.revoked and reason_to_revoke(context, forest, job.claim):
        time.sleep(SAVE_SECONDS)
        forest = _read_for(context, job)
    task = locate(forest, job.claim.task)
    if reason := job.revoked or reason_to_revoke(context, forest, job.claim):
        return context.record("cancelled", task or job.task, reason)
    assert task
    if task.is_closed and not result.checks and not job.checks:
        return _accept(context, job, task, said="")
    for name, check in result.checks.items():
        if not check.succeeded:
            return _judge_failure(context, job, task, result, f"the check {name}", check)
    if result.worker and not result.worker.succeeded:
        return _judge_failure(context, job, task, result, f"the worker {job.worker}", result.worker)
    return _accept(context, job, task, said=_last_words(job, result))


def _last_words(job: Job, result: JobResult) -> str:
    """What was said of a success: by the worker, or else by an agent, or else by the last check."""
    if result.worker:
        return result.worker.last_line
    if job.reported or not result.checks:
        return job.reported
    return list(result.checks.values())[-1].last_line


def _judge_failure(
    context: RunContext, job: Job, task: Task, result: JobResult, who: str, failed: ProcessResult
) -> RunEvent:
    """Decide whether the failure of a worker or a check counts against the task."""
    if failed.ending == "stopped":
        return context.record("unknown", task, f"{who} was stopped; the next run verifies it first")
    problem = _describe_failure(who, failed, job.settings)
    if failed.could_not_run or (failed is result.worker and _lacks_permission(failed)):
        return block(context, task, problem)
    if job.was_interrupted and task.is_open:
        return context.record("retry", task, "the earlier attempt did not finish it")
    # Neither a check by itself nor a command that reached a limit would fare better a second time.
    signature = ""
    if job.worker and failed.ending == "exit":
        work_done = result.worker.signature if result.worker else job.reported
        signature = digest(failed.signature, work_done)
    if job.claim.is_lease and job.worker:
        problem = f"the agent {CLAIM_REFUTED} {problem}"
    elif job.worker and result.checks:
        problem = f"{job.worker} {CLAIM_REFUTED} {problem}"
    return fail(context, job, task, problem, signature)


def _lacks_permission(worker: ProcessResult) -> bool:
    """Whether a worker's last words blame a missing binding or permission, and not the task."""
    return worker.ending == "exit" and bool(NOT_A_FAULT.search(worker.error_text[-_LAST_WORDS:]))


def _describe_failure(who: str, failed: ProcessResult, settings: WorkSettings) -> str:
    if failed.ending == "time":
        return f"{who} reached the time limit of {settings.step_seconds:g} seconds"
    if failed.ending == "output":
        return f"{who} reached the output limit of {settings.max_output:,} bytes"
    how = f"was ended by signal {-failed.code}" if failed.code < 0 else f"exited with {failed.code}"
    return f"{who} {how}: {failed.error_text}".removesuffix(": ")


def _accept(context: RunContext, job: Job, task: Task, said: str) -> RunEvent:
    """Close a task at which nothing failed, or else leave its closing for review."""
    try:
        answer = answered(task, context.encodable(task, said))
    except OrgagentError as error:
        if job.was_interrupted:
            return context.record("retry", task, "the earlier attempt left no answer")
        return fail(context, job, task, str(error), digest(said))
    if doubt := _reason_for_review(context, job, task, said):
        return _send_to_review(context, job, task, why=doubt, said=said, answer=answer)
    why = _reason_for_done(job, task)
    if task.is_open:
        context.require_writing()
        note = NoteKind.DONE.note(said or why) if job.checks or job.worker else ""
        try:
            context.write(task, "done", note, [*answer, *_verification_mark(job, task)])
        except Refused as error:  # as for a TRIGGER that only Emacs can run
            why = f"{why}, but {error.cause}"
            return _send_to_review(context, job, task, why=why, said=said, answer=answer)
    return context.record("done", task, why, names=tuple(job.checks))


def _verification_mark(job: Job, task: Task) -> list[SetProperty]:
    """Say on a task that only an agent's word closes it, or take that back."""
    if job.worker and not job.checks:
        return [SetProperty(ref(task), VERIFIED_BY, NOTHING)]
    if task.properties.get(VERIFIED_BY) == NOTHING:
        return [SetProperty(ref(task), VERIFIED_BY, None)]
    return []


def _reason_for_done(job: Job, task: Task) -> str:
    if job.checks:
        return f"{', '.join(job.checks)} passed"
    if task.is_closed:
        return "it was marked done meanwhile"
    return "nothing verified it" if job.worker else "its tasks are finished"


def _reason_for_review(context: RunContext, job: Job, task: Task, said: str) -> str | None:
    """Why only the owner may close the task, though nothing failed."""
    if job.checks or (job.worker and context.trusts_agent_with(task)):
        if REPEATING.match(task.planning.get("DEADLINE", "")):
            return f"{_reason_for_done(job, task)}, and finishing it moves its deadline"
        return None
    if task.is_closed:
        return None
    if is_group(task):
        return doubt_about(task, was_worked_on=context.history)
    if job.was_interrupted and not said:
        return "it was interrupted, and no check can tell what came of it"
    return f"claimed done, with no check: {said}".removesuffix(": ")


def _send_to_review(
    context: RunContext, job: Job, task: Task, *, why: str, said: str, answer: Sequence[SetProperty]
) -> RunEvent:
    task = context.write(task, None, FOR_REVIEW + why)
    note = NoteKind.DONE.note(context.encodable(task, said) or "accepted on review")
    operations: list[AnyOperation] = [SetState(ref(task), "done", note), *answer]
    # With the claim as its basis, rejecting one attempt does not reject the next.
    context.queue(propose(ACCEPT, task, why, operations, basis=str(job.claim.id), skill=SKILL))
    return context.record("review", task, why)


def block(context: RunContext, task: Task, reason: str) -> RunEvent:
    """Mark a task as waiting, with a note by which a later run knows that it may unblock it."""
    task = context.write(task, "waiting", NoteKind.BLOCKED_BY_WORK.note(reason))
    return context.record("blocked", task, reason)


def fail(context: RunContext, job: Job, task: Task, problem: str, signature: str) -> RunEvent:
    """Count a failed attempt, and decide whether there is another.

    Two attempts with one `signature` failed alike. An empty one rules a retry out.
    """
    workers = [] if job.claim.is_lease else workers_of(task, job.settings)
    limit = attempt_limit(task, job.settings)
    claimed_content = job.claim.task.content
    earlier = failed_attempts(context.history(task), claimed_content)
    if task.is_closed:
        problem = f"it was marked done meanwhile, but {problem}"
        signature = ""
        workers = []
    elif stated_attempts(task):
        signature = str(len(earlier))  # it asks for each of them, even if they fail alike
    decision = next_move([*earlier, signature], workers, limit)
    is_final = decision.kind == "failed"
    task = context.write(task, "failed" if is_final else None, NoteKind.FAILED.note(problem))
    context.record(
        "attempt",
        task,
        problem,
        content=claimed_content,
        names=tuple(workers),
        limit=limit,
        signature=signature,
    )
    return context.record(decision.kind, task, decision.reason)
