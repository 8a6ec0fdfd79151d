"""The main loop of `work`: start jobs and judge their results until nothing more can run.

Only the commands run in the pool. This thread does all reading and writing, and meanwhile watches
the plan, so that it can stop a job whose task the owner has edited or cancelled.
"""

import threading
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import NamedTuple

from orgagent.errors import Cancelled
from orgagent.plan.forest import Forest
from orgagent.plan.identity import locate
from orgagent.text.tokens import count_tokens
from orgagent.text.words import counted
from orgagent.work.dispatcher import Dispatcher
from orgagent.work.jobs import Job, JobResult, run_job, worker_briefing
from orgagent.work.ledger import TaskId
from orgagent.work.recovery import recover_claims
from orgagent.work.renames import SAVE_SECONDS
from orgagent.work.results import EDITED, block, conclude, reason_to_revoke
from orgagent.work.run_context import RunContext, retry_if_stale
from orgagent.work.steps import is_group, is_within
from orgagent.workspace.work_settings import WorkSettings

_POLL_SECONDS = 0.1
_TYPING_SECONDS = 2  # that an edited plan must rest before its job is started again
_LONGEST_TIMER = 1e9  # seconds; a timer overflows on much more


@dataclass
class Totals:
    """What a run used, and why it ended early if it did."""

    steps: int = 0  # runs of a worker
    tokens: int = 0  # of briefings and of workers' output
    limit: str | None = None  # the one that ended the run
    interrupted: bool = False


class _PendingRevocation(NamedTuple):
    """When a reason to revoke a job was first seen, and in which reading of the plan."""

    forest: Forest
    since: float


class WorkLoop:
    """One run of `work`."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._cancelled = context.session.cancelled
        self._dispatcher = Dispatcher(context)
        self._totals = Totals()
        self._running: dict[Future[JobResult], Job] = {}
        self._revocations: dict[Job, _PendingRevocation] = {}
        self._jobs_without_worker = 0  # these count against the limit of steps too
        self._restarts: Counter[TaskId] = Counter()

    def run(self, retry: bool = False) -> Totals:
        """Carry the plan out. With `retry`, the tasks that have failed are reopened first."""
        context = self._context
        settings = context.settings()
        timer = self._start_timer(settings)
        with (
            context.ledger.alive(context.holder) as lock,
            ThreadPoolExecutor(settings.jobs) as pool,
        ):
            try:
                recover_claims(context)
                self._dispatcher.refresh_plan(retry)
                self._dispatch(pool, settings.jobs, lock)
            except Cancelled:
                pass
            finally:
                timer.cancel()
                self._stop_all()
        self._totals.interrupted = self._cancelled.is_set() and not self._totals.limit
        return self._totals

    def _start_timer(self, settings: WorkSettings) -> threading.Timer:
        def end_run() -> None:
            self._totals.limit = f"the time limit of {settings.max_seconds:g} seconds"
            self._cancelled.set()

        seconds = min(settings.max_seconds or _LONGEST_TIMER, _LONGEST_TIMER)
        timer = threading.Timer(seconds, end_run)
        timer.daemon = True
        timer.start()
        return timer

    def _dispatch(self, pool: ThreadPoolExecutor, most_jobs: int, lock: int) -> None:
        """Keep the pool full until there is nothing left to start or to wait for."""
        while not self._cancelled.is_set():
            has_room = len(self._running) < most_jobs and not self._totals.limit
            job = self._dispatcher.take() if has_room else None
            if job:
                if self._admit(job):
                    self._running[pool.submit(run_job, job, [lock])] = job
            elif self._running:
                self._wait_for_jobs()
            elif self._totals.limit or not self._wait_for_others():
                return

    def _admit(self, job: Job) -> bool:
        """Brief a job and count it against the limits. If it exceeds one, release it instead."""
        if job.was_interrupted or is_group(job.task):
            return True  # these only complete the record of work that was counted before
        if job.worker:
            job.briefing = worker_briefing(job.forest, job.task, job.settings.budget)
        tokens = count_tokens(job.briefing)
        if limit := self._limit_reached(job.settings, tokens):
            self._totals.limit = limit
        if self._totals.limit:
            self._context.ledger.release(job.claim)
            return False
        if not job.worker:
            self._jobs_without_worker += 1
            return True
        self._totals.steps += 1
        self._totals.tokens += tokens
        text = job.worker
        if job.attempt > 1:
            text += f", attempt {job.attempt}"
        self._context.record("running", job.task, text, names=(job.worker,), tokens=tokens)
        return True

    def _limit_reached(self, settings: WorkSettings, more_tokens: int) -> str | None:
        if self._totals.steps + self._jobs_without_worker >= settings.max_steps:
            return f"the limit of {counted(settings.max_steps, 'step')}"
        model_tokens = sum(self._context.session.counts("model_tokens").values())
        tokens = self._totals.tokens + model_tokens + more_tokens
        if settings.max_tokens and tokens > settings.max_tokens:
            return f"the limit of {settings.max_tokens:,} tokens"
        return None

    def _wait_for_jobs(self) -> None:
        """Wait for a moment, or until a job ends."""
        for future in wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done:
            self._finish(self._running.pop(future), future.result())
        if self._running:
            self._revoke_outdated_jobs()

    def _wait_for_others(self) -> bool:
        """Wait for a moment, and say whether there may yet be work for this run.

        Another run may hold a task of this plan, or a resource that one needs.
        """
        context = self._context
        forest, scope = context.plan()
        for claim in context.ledger.claims():
            if claim.is_lease:
                continue
            task = locate(forest, claim.task)
            is_in_plan = task is not None and is_within(task, scope)
            if is_in_plan or self._dispatcher.awaited.intersection(claim.resources):
                context.session.announce_wait(f"waiting for {claim.holder}")
                time.sleep(_POLL_SECONDS)
                return True
        # A claim may have been released since we last looked, or the file read in mid-save.
        time.sleep(_POLL_SECONDS)
        if context.read() is not forest:
            return True
        return any(self._dispatcher.available(forest, scope, context.settings()))

    def _finish(self, job: Job, result: JobResult) -> None:
        self._revocations.pop(job, None)
        if result.worker:
            self._totals.tokens += count_tokens(result.worker.out)
        event = conclude(self._context, job, result)
        if event.kind == "cancelled" and event.text == EDITED:
            # A worker that edits its own task would otherwise be started again for ever.
            self._restarts[event.task_id] += 1
            if self._restarts[event.task_id] >= job.settings.attempts:
                retry_if_stale(lambda: self._block(job, "it keeps changing while it runs"))
                self._dispatcher.given_up.add(event.task_id)
        elif event.kind == "blocked":
            self._dispatcher.given_up.add(event.task_id)
        self._context.ledger.release(job.claim)

    def _block(self, job: Job, reason: str) -> None:
        task = self._context.find(job.claim.task)
        if task and task.is_open:
            block(self._context, task, reason)

    def _revoke_outdated_jobs(self) -> None:
        """Stop the jobs whose tasks have changed.

        The reason must last for a moment, since a file may be read in the middle of a save.
        """
        forest = self._context.read()
        now = time.monotonic()
        for job in self._running.values():
            job.claim = self._context.ledger.after_renames(job.claim)
            reason = reason_to_revoke(self._context, forest, job.claim)
            if not reason:
                self._revocations.pop(job, None)
                continue
            pending = self._revocations.setdefault(job, _PendingRevocation(forest, now))
            delay = _TYPING_SECONDS if reason == EDITED else SAVE_SECONDS
            if reason == EDITED and pending.forest is not forest:
                self._revocations[job] = _PendingRevocation(forest, now)  # still typing
            elif now - pending.since > delay:
                job.revoked = reason
                job.stop.set()

    def _stop_all(self) -> None:
        """Stop the running jobs. Their claims stay, so the next run finds out what came of each."""
        for job in self._running.values():
            job.stop.set()
        wait(self._running)
        for job in self._running.values():
            if job.worker:
                text = "it was stopped; the next run verifies it first"
                self._context.record("unknown", job.task, text)
