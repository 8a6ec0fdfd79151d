"""Assign a plan's tasks to runs of `orgagent work` and to agents, most urgent first.

Each task goes to only one of them at a time. It is chosen and claimed under the lock of the journal
(orgagent's database), so several can share a plan. When no task is available, the dispatcher looks
for tasks that can be unblocked or tried again.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from orgagent.api import Task
from orgagent.errors import Stale
from orgagent.htn.readiness import why_not
from orgagent.plan.forest import Forest
from orgagent.plan.identity import anchor, content, locate
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.verification import checks_of
from orgagent.work import repair
from orgagent.work.grants import grant_for
from orgagent.work.jobs import Job
from orgagent.work.ledger import Claim, TaskId
from orgagent.work.policy import failed_attempts, next_move, unjudged_attempt
from orgagent.work.recovery import recover_claims
from orgagent.work.renames import remember_outline
from orgagent.work.results import block, tasks_in_review
from orgagent.work.run_context import RunContext, retry_if_stale
from orgagent.work.steps import (
    active_tasks,
    attempt_limit,
    doubt_about,
    inputs_of,
    is_group,
    is_startable,
    is_unwanted,
    missed_deadline,
    resources_of,
    unbound_check,
    unbound_worker,
    workers_of,
)
from orgagent.workspace.work_settings import DEFAULT_CHECK, WorkSettings

# Two runs with different bindings must not block and unblock a task for ever.
_MOST_REOPENINGS = 10


class Dispatcher:
    """Claims tasks for a run of `work`, or else for an agent, which is its own worker."""

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self._for_agent = context.for_agent
        self.given_up: set[TaskId] = set()  # the tasks that it will not hand out again
        self.awaited: set[str] = set()  # the resources that held a task back at the last look
        self._reopenings: Counter[TaskId] = Counter()
        self._refreshed_for: tuple[Forest, WorkSettings] | None = None

    def take(self) -> Job | None:
        """Claim the most urgent task that nobody holds.

        A task that is ready but cannot be run is marked as blocked, and the next is tried.
        """
        recover_claims(self.context)
        if self._refreshed_for is None:
            self.refresh_plan()
        while True:
            job = self.context.session.write(lambda _: self._claim_first())
            if job is None:
                if not self.refresh_plan():
                    return None
            elif self._prepare(job):
                return job

    def available(
        self, forest: Forest, scope: list[Task], settings: WorkSettings
    ) -> Iterator[Task]:
        """The tasks that could be claimed now, most urgent first."""
        context = self.context
        held: set[Task] = set()
        resources_in_use: set[str] = set()
        # Claims are read first, since a task goes to review before its claim is released.
        for claim in context.ledger.claims():
            if claimed := locate(forest, claim.task):
                held.add(claimed)
            if context.ledger.is_live(claim):
                resources_in_use.update(claim.resources)
        unchecked = [task for task in held if task.is_closed]
        held |= tasks_in_review(context, forest)
        times = context.timeline(forest)
        self.awaited = set()
        for task in times.ready(scope, context.session.now()):
            if task in held or not self._is_ours(task, settings) or not is_startable(task, times):
                continue
            if contended := resources_in_use.intersection(resources_of(task)):
                self.awaited |= contended
            elif not _builds_on(forest, task, unchecked):
                yield task

    def claim(self, forest: Forest, task: Task, settings: WorkSettings) -> Job:
        """Claim a task, as a job with no worker yet. The caller holds the journal's lock."""
        context = self.context
        claim = Claim(
            task=anchor(task),
            holder=context.holder,
            run=context.run,
            resources=resources_of(task),
            expires=context.claim_expiry(),
        )
        remember_outline(context.session, task.file)
        return Job(context.ledger.hold(claim), forest, task, settings, checks=checks_of(task))

    def add_default_check(self, job: Job) -> None:
        """Give a job the check that covers its whole plan.

        It is only for work that someone says is done. It may pass before the work has begun, so it
        proves nothing about an attempt that was interrupted.
        """
        grant = grant_for(self.context.session.journal, job.task.file.path)
        if grant and grant.check:
            # It runs beside any VERIFY, or else an edit to the plan could replace it.
            checks = job.settings.checks | {DEFAULT_CHECK: grant.check}
            job.settings = msgspec.structs.replace(job.settings, checks=checks)
            job.checks = list(dict.fromkeys([*job.checks, DEFAULT_CHECK]))
        elif not job.checks and DEFAULT_CHECK in job.settings.checks:
            job.checks = [DEFAULT_CHECK]

    def obstacle(
        self, forest: Forest, task: Task, settings: WorkSettings, *, with_worker: bool
    ) -> str | None:
        """Why a task that is ready must still not run: with a worker, or its checks alone."""
        if reason := why_not(forest, task):
            return reason
        if with_worker and self._for_agent:
            return None  # its check need not be bound until it reports
        if with_worker:
            if reason := unbound_worker(task, settings):
                return reason
            if reason := missed_deadline(task, self.context.session.now()):
                return reason
        return unbound_check(task, settings)

    def refresh_plan(self, retry: bool = False) -> bool:
        """Reopen what has become possible, and cancel what has become pointless.

        With `retry`, every failed task is reopened. Returns whether the plan changed.
        """
        context = self.context
        current = (context.read(), context.settings())
        if current == self._refreshed_for and not retry:
            return False
        self._refreshed_for = current
        branched = retry_if_stale(lambda: repair.resolve_branches(context))
        reopened = retry_if_stale(lambda: self._reopen_tasks(retry))
        pruned = retry_if_stale(lambda: repair.prune(context))
        return branched or reopened or pruned

    def _is_ours(self, task: Task, settings: WorkSettings) -> bool:
        """Whether this holder has anything to do at the task. If not, it is left to a person."""
        if TaskId.of(task) in self.given_up:
            return False
        if self._for_agent or task.tasks_below:
            return True
        return bool(checks_of(task) or workers_of(task, settings))

    def _claim_first(self) -> Job | None:
        settings = self.context.settings()
        forest, scope = self.context.plan()
        for task in self.available(forest, scope, settings):
            # Start no work whose result would be lost.
            self.context.session.workspace.document(task.file.path).check_writable()
            return self.claim(forest, task, settings)
        return None

    def _prepare(self, job: Job) -> bool:
        """Make a job ready to run, or else block its task and release it. Returns which."""
        task = job.task
        self._assign_worker(job)
        if reason := self.obstacle(job.forest, task, job.settings, with_worker=bool(job.worker)):
            with suppress(Stale):
                block(self.context, task, reason)
            self.context.ledger.release(job.claim)
            return False
        if job.worker:
            self.add_default_check(job)
        if task.repeats and not job.was_interrupted:
            self.given_up.add(TaskId.of(task))  # one round is enough
        return True

    def _assign_worker(self, job: Job) -> None:
        """Choose who does the job. After an interrupted attempt, only the checks run."""
        history = self.context.history(job.task)
        earlier = unjudged_attempt(history)
        # With no check, an agent is told of the lapsed claim and can look for itself.
        if earlier and (job.checks or not self._for_agent):
            job.was_interrupted = True
            if earlier.kind == "claimed":
                job.reported = earlier.text
        elif self._for_agent and self._needs_agent(job.task):
            job.worker = self.context.holder
            job.was_interrupted = earlier is not None
        elif workers := workers_of(job.task, job.settings):
            attempts = failed_attempts(history, job.claim.task.content)
            decision = next_move(attempts, workers, attempt_limit(job.task, job.settings))
            job.worker = workers[decision.worker]
            job.attempt = len(attempts) + 1

    def _needs_agent(self, task: Task) -> bool:
        """Whether it is work, or a group that only the agent's word can close without review."""
        if not is_group(task):
            return True
        if checks_of(task) or not self.context.trusts_agent_with(task):
            return False
        return doubt_about(task, was_worked_on=self.context.history) is not None

    def _reopen_tasks(self, retry: bool) -> bool:
        """Reopen the blocked and failed tasks that now stand a chance, and say if any did."""
        context = self.context
        settings = context.settings()
        forest, scope = context.plan()
        changed = False
        for task in active_tasks(forest, scope):
            if task.status not in ("waiting", "failed") or not task.is_open:
                continue
            if task.is_protected or is_unwanted(task):
                continue
            if task.status == "waiting":
                reason = self._reason_to_unblock(forest, task, settings)
            elif retry:
                reason = "it was asked for"
            else:
                reason = self._reason_to_retry(forest, task)
            if reason:
                reopened = context.write(task, "open", NoteKind.RETRY.note(f"{reason}."))
                context.record("reopened", reopened, reason)
                self._reopenings[TaskId.of(task)] += 1
                changed = True
        return changed

    def _reason_to_unblock(self, forest: Forest, task: Task, settings: WorkSettings) -> str | None:
        task_id = TaskId.of(task)
        if task_id in self.given_up or self._reopenings[task_id] >= _MOST_REOPENINGS:
            return None
        if not _was_blocked_by_us(task):
            return None
        has_worker = not is_group(task) if self._for_agent else bool(workers_of(task, settings))
        with_worker = has_worker and not unjudged_attempt(self.context.history(task))
        if self.obstacle(forest, task, settings, with_worker=with_worker):
            return None
        return "nothing is known to block it now"

    def _reason_to_retry(self, forest: Forest, task: Task) -> str | None:
        """What has changed since we gave a task up. One that a person gave up stays so."""
        history = self.context.history(task)
        verdicts = [event for event in history if event.kind in ("failed", "reopened", "done")]
        if not verdicts or verdicts[-1].kind != "failed":
            return None
        if verdicts[-1].content != content(task):
            return "it has been edited since it failed"
        redone = self.context.ledger.done_after_failure(TaskId.of(task))
        for needed in inputs_of(forest, task):
            for node in needed.subtree:
                if TaskId.of(node) in redone:
                    return f"{node.label(task)} has been done again"
        return None


def _builds_on(forest: Forest, task: Task, others: list[Task]) -> bool:
    """Whether any of `others` is, or lies under, one of the task's inputs."""
    for other in others:
        if any(needed.contains(other) for needed in inputs_of(forest, task)):
            return True
    return False


def _was_blocked_by_us(task: Task) -> bool:
    """Whether the latest note is that of `block`. A person's WAITING is not ours to lift."""
    for entry in reversed(task.prose.log):
        if entry.text:
            return NoteKind.BLOCKED_BY_WORK.opens(entry.text)
    return False
