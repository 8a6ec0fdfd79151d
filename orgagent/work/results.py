"""Judge what came of a turn, and write it into the plan. Only a passing check marks a task done."""

from collections.abc import Sequence

from orgagent.api import SetProperty, SetState, Task, propose, ref
from orgagent.errors import OrgagentError, Refused
from orgagent.htn.readiness import answered, why_not
from orgagent.org.timestamps import REPEATING
from orgagent.plan.forest import Forest
from orgagent.plan.identity import content, locate
from orgagent.plan.verification import NOT_A_FAULT
from orgagent.text.digest import digest
from orgagent.work import repair
from orgagent.work.jobs import Job, Turn
from orgagent.work.ledger import RunEvent
from orgagent.work.policy import failed_attempts, next_move
from orgagent.work.processes import Ran
from orgagent.work.run_context import SKILL, RunContext, afresh
from orgagent.work.steps import (
    attempts_at,
    doubt_about,
    is_group,
    is_startable,
    is_unwanted,
    stated_attempts,
    workers_of,
)

OUR_BLOCK = "Blocked: work cannot go on: "
CLAIM = "accept"  # the action of a proposal to take a worker's word
EDITED = "it was edited meanwhile"


def disturbance(site: RunContext, forest: Forest, task: Task | None, taken_as: str) -> str | None:
    """Why work on a task should not go on. One that was marked done meanwhile is still checked."""
    if task is None or not forest.is_active(task):
        return "it is no longer in the plan"
    if task.is_protected:
        return "it is now closed to agents"
    if task.status in ("done", "closed"):
        return None
    if is_unwanted(task):
        return "it was cancelled" if task.is_cancelled else "its branch was pruned"
    if not is_startable(task, site.timeline(forest)):
        return "it can no longer be started"
    return why_not(forest, task, running=True) or (EDITED if content(task) != taken_as else None)


def settle(site: RunContext, job: Job, turn: Turn) -> RunEvent:
    """Returns what became of the task. The claim is the caller's to release."""
    task = site.find(job.claim.task)[1] or job.task
    if turn.work and turn.work.succeeded:
        site.record(
            "claimed", task, turn.work.last_line, names=(job.worker,), seconds=turn.work.seconds
        )
    for name, ran in turn.checks.items():
        if ran.ending != "stopped" and not ran.could_not_run:
            text = name if ran.succeeded else _account(f"the check {name}", ran, job)
            site.record(
                "passed" if ran.succeeded else "refuted",
                task,
                text,
                names=(name,),
                seconds=ran.seconds,
            )
    event = afresh(lambda: _judge(site, job, turn))
    repair.follow_up(site, event)
    return event


def _judge(site: RunContext, job: Job, turn: Turn) -> RunEvent:
    forest, task = site.find(job.claim.task)
    if not job.revoked and disturbance(site, forest, task, job.claim.task.content):
        task = locate(forest := site.read_again(), job.claim.task)
    if reason := job.revoked or disturbance(site, forest, task, job.claim.task.content):
        return site.record("cancelled", task or job.task, reason)
    assert task
    if task.is_closed and not turn.checks and not job.checks:
        return _accept(site, job, task, "")
    name, last = next(reversed(turn.checks.items()), (job.worker, turn.work))
    if last is None or last.succeeded:
        said = turn.work.last_line if turn.work else job.said or (last.last_line if last else "")
        return _accept(site, job, task, said)
    who = f"the {'check' if turn.checks else 'worker'} {name}"
    if last.ending == "stopped":
        return site.record("unknown", task, f"{who} was stopped; the next run verifies it first")
    problem = _account(who, last, job)
    if last.could_not_run or (
        not turn.checks and last.ending == "exit" and NOT_A_FAULT.search(last.complaint[-80:])
    ):
        return block(site, task, problem)
    if job.unknown and task.is_open:
        return site.record("retry", task, "the earlier attempt did not finish it")
    # Neither a check by itself nor a command that has reached a limit would fare better a second time.
    again = job.worker and last.ending == "exit"
    signature = (
        digest(last.signature, turn.work.signature if turn.work else job.said) if again else ""
    )
    claimed = f"{job.worker} claimed success, but " if job.worker and turn.checks else ""
    return fail(site, job, task, claimed + problem, signature)


def _account(who: str, ran: Ran, job: Job) -> str:
    if ran.ending == "time":
        return f"{who} reached the time limit of {job.settings.step_seconds:g} seconds"
    if ran.ending == "output":
        return f"{who} reached the output limit of {job.settings.max_output:,} bytes"
    how = f"was ended by signal {-ran.code}" if ran.code < 0 else f"exited with {ran.code}"
    return f"{who} {how}: {ran.complaint}".removesuffix(": ")


def _accept(site: RunContext, job: Job, task: Task, said: str) -> RunEvent:
    try:
        answer = answered(task, site.writable(task, said))
    except OrgagentError as error:
        if job.unknown:
            return site.record("retry", task, "the earlier attempt left no answer")
        return fail(site, job, task, str(error), digest(said))
    if job.checks:
        why = f"{', '.join(job.checks)} passed"
        if REPEATING.match(task.planning.get("DEADLINE", "")):
            return _review(
                site, job, task, f"{why}, and finishing it moves its deadline", said, answer
            )
    elif task.is_closed:
        why = "it was marked done meanwhile"
    elif not is_group(task):
        interrupted = "it was interrupted, and no check can tell what came of it"
        why = (
            interrupted
            if job.unknown and not said
            else f"claimed done, with no check: {said}".removesuffix(": ")
        )
        return _review(site, job, task, why, said, answer)
    elif doubt := doubt_about(task, site.history):
        return _review(site, job, task, doubt, said, answer)
    else:
        why = "its tasks are finished"
    if task.is_open:
        site.require_writing()
        try:
            site.write(task, "done", f"Done: {said or why}" if job.checks else "", answer)
        except Refused as error:  # as for a TRIGGER that only Emacs can run
            return _review(site, job, task, f"{why}, but {error.cause}", said, answer)
    return site.record("done", task, why, names=tuple(job.checks))


def _review(
    site: RunContext, job: Job, task: Task, why: str, said: str, answer: Sequence[SetProperty]
) -> RunEvent:
    task = site.write(task, None, f"For review: {why}")
    operation = SetState(
        ref(task), "done", f"Done: {site.writable(task, said) or 'accepted on review'}"
    )
    proposal = propose(CLAIM, task, why, [operation, *answer], basis=str(job.claim.id), skill=SKILL)
    repair.queue(site, [proposal])
    return site.record("review", task, why)


def block(site: RunContext, task: Task, reason: str) -> RunEvent:
    return site.record("blocked", site.write(task, "waiting", OUR_BLOCK + reason), reason)


def fail(site: RunContext, job: Job, task: Task, problem: str, signature: str) -> RunEvent:
    """Count a failed attempt, and decide whether there is another."""
    workers = workers_of(task, job.settings) if job.claim.expires is None else []
    limit, taken_as = attempts_at(task, job.settings), job.claim.task.content
    earlier = failed_attempts(site.history(task), taken_as)
    if task.is_closed:
        problem, signature, workers = f"it was marked done meanwhile, but {problem}", "", []
    elif stated_attempts(task):
        signature = str(len(earlier))  # it asks for each of them, even if they fail alike
    move = next_move([*earlier, signature], workers, limit)
    task = site.write(task, "failed" if move.kind == "failed" else None, f"Failed: {problem}")
    site.record(
        "attempt",
        task,
        problem,
        content=taken_as,
        names=tuple(workers),
        limit=limit,
        signature=signature,
    )
    return site.record(move.kind, task, move.reason)
