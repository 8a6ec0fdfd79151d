"""Let an outside agent claim a task, do it by its own means, and report the result.

The agent sees only the public view (the plan without private text), and only the subtrees that it
was given. Its claims are leases that each call renews. Its report of success counts only once the
task's verification command has passed.
"""

import time
from collections.abc import Callable
from typing import Literal

import msgspec

from orgagent.change.journal import Cause
from orgagent.errors import OrgagentError, Refused, Stale
from orgagent.htn.readiness import why_not
from orgagent.plan.forest import Forest
from orgagent.plan.handles import handle, handle_at
from orgagent.plan.identity import Anchor, anchor, content, locate
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.lookup import find_task
from orgagent.plan.overview import goals_in
from orgagent.plan.task import Task
from orgagent.plan.verification import checks_of
from orgagent.text.digest import digest
from orgagent.text.tokens import count_tokens
from orgagent.work import repair
from orgagent.work.consultation import Consultation
from orgagent.work.dispatcher import Dispatcher
from orgagent.work.jobs import Job, JobResult, run_job
from orgagent.work.ledger import Claim, RunEvent
from orgagent.work.recovery import recover_claims
from orgagent.work.results import (
    EDITED,
    block,
    conclude,
    current_task,
    fail,
    reason_to_revoke,
    tasks_in_review,
)
from orgagent.work.run_context import RunContext, retry_if_stale
from orgagent.work.steps import is_unwanted, is_within, unbound_check

Verdict = Literal["done", "failed", "blocked"]


class Edited(Refused):
    """The agent has yet to see its task as that now reads."""


class Agent:
    """What one outside agent can do to a plan, whether through MCP or the command line."""

    def __init__(self, context: RunContext) -> None:
        context.actor = "model"
        context.cause = Cause(f"agent {context.holder}")
        context.for_agent = True
        self.context = context
        self._ledger = context.ledger
        self._dispatcher = Dispatcher(context)
        # A server replaces this, to let the agent's other calls run during a check.
        self.run_job: Callable[[Job], JobResult] = self._run_until_cancelled
        self.consultation: Consultation | None = None  # whose question it was last asked
        self._last_reported: Anchor | None = None
        self._being_checked: set[int] = set()  # claims, by number
        self._known_as: dict[str, Anchor] = {}  # by handle, with the journal's names for files
        self._shown_as: dict[tuple[str, str], str] = {}  # first handles, by present file and key

    def find(self, name: str) -> tuple[Forest, Task]:
        """Look up a task that this agent may see, and return it with the view that it is in."""
        forest, scope = self.context.plan()
        task = self._known_task(forest, name)
        if task is None or task.is_placeholder:
            task = find_task(forest, name)
        if not is_within(task, scope):
            raise Refused(f"{name} lies outside the plan that this agent was given")
        return forest, task

    def find_or_goal(self, name: str) -> tuple[Forest, Task]:
        """The same, but with no name it is the goal of the plan."""
        if name:
            return self.find(name)
        forest, scope = self.context.plan()
        if len(scope) != 1:
            raise OrgagentError("the plan is not one file", "name a task")
        goals = goals_in(scope[0])
        if len(goals) > 1:
            choices = ", ".join(f'{self.handle(goal)} "{goal.name}"' for goal in goals)
            raise OrgagentError("the plan has several goals", f"name one: {choices}")
        if goals[0].is_placeholder:
            raise Refused("the plan is private")
        return forest, goals[0]

    def last_reported(self) -> Task | None:
        """The task of the agent's latest report, as it now reads."""
        return self.context.find(self._last_reported) if self._last_reported else None

    def handle(self, task: Task) -> str:
        """A task's handle, which will go on naming it for this agent if it moves or gets an ID."""
        known = self.context.session.journal.identities().stored(anchor(task))
        name = self._shown_as.get((known.file, known.key))
        # A new task in its former place may have taken that handle over.
        if name is None or self._known_as[name].key != known.key:
            name = handle(task)
        self._known_as[name] = known
        return name

    def with_first_handles(self, text: str) -> str:
        """A text in which each task has the handle that the agent first knew it by."""
        identities = self.context.session.journal.identities()
        for first in self._shown_as.values():
            known = identities.current(self._known_as[first])
            text = text.replace(handle_at(known.file, known.key), first)
        return text

    def holders(self, forest: Forest) -> dict[Task, str]:
        """Who holds each claimed task, in the words of a reply."""
        holders = {}
        for claim in filter(self._ledger.is_live, self._ledger.claims()):
            if task := locate(forest, claim.task):
                is_own = claim.holder == self.context.holder
                holders[task] = "you" if is_own else claim.holder
        return holders

    def note_edit(self, before: Task, after: Task) -> None:
        """Keep the handles and claims of a task that the agent itself has changed."""
        identities = self.context.session.journal.identities()
        old = identities.stored(anchor(before))
        new = identities.stored(anchor(after))
        for name, known in self._known_as.items():
            if (known.file, known.key) == (old.file, old.key):
                self._known_as[name] = new
        first_handle = self._shown_as.pop((old.file, old.key), handle(before))
        self._known_as[first_handle] = new
        self._shown_as[new.file, new.key] = first_handle
        for claim in self._claims():
            if (claim.task.file, claim.task.key) == (str(before.file.path), before.key):
                self._ledger.hold(msgspec.structs.replace(claim, task=anchor(after)))

    def take(self, brief: Callable[[Job], str]) -> Job | None:
        """Claim the next task that needs doing, with the briefing that `brief` writes.

        Finished groups and interrupted attempts are checked on the way.
        """
        while job := self._dispatcher.take():
            if job.worker:
                self.handle(job.task)
                job.briefing = brief(job)
                tokens = count_tokens(job.briefing)
                self.context.record("running", job.task, self.context.holder, tokens=tokens)
                return job
            self._run_checks(job)
            self._ledger.release(job.claim)
        return None

    def renew(self, seen: Task | None = None) -> None:
        """Extend the agent's claims. It now knows the task that it has `seen` as that reads."""

        def under_lock(_writer: object) -> None:
            for claim in self._claims():
                if not claim.is_lease or not self._ledger.is_live(claim):
                    continue
                if claim.id in self._being_checked:
                    continue  # it was extended for as long as its checks may take
                if seen and locate(self.context.read(), claim.task) is seen:
                    as_seen = msgspec.structs.replace(claim.task, content=content(seen))
                    claim = msgspec.structs.replace(claim, task=as_seen)
                self._extend(claim)

        if self._claims():
            self.context.session.write(under_lock)

    def give_back(self, task: Task) -> None:
        """End the agent's claim on a task that it has made to wait for another."""
        forest = self.context.read()
        current = locate(forest, self.context.after_renames(anchor(task)))
        for claim in self._claims():
            if current and locate(forest, claim.task) is current:
                self.context.record("cancelled", current, "it was made to wait")
                self._ledger.release(claim)

    def leave(self) -> None:
        """Let the agent's claims lapse now, so that whoever comes next checks its tasks."""
        for claim in self._claims():
            if claim.is_lease:
                self._ledger.hold(msgspec.structs.replace(claim, expires=time.time()))

    def note(self, task: Task, text: str) -> None:
        """Add a note to a task, which the agent need not hold."""

        def write() -> None:
            current = self.context.find(anchor(task)) or task
            self.context.write(current, None, text)

        retry_if_stale(write)

    def report(self, task: Task, verdict: Verdict, note: str) -> RunEvent:
        """Take the agent's word on a task, check it if that is "done", and return the outcome."""
        context = self.context
        recover_claims(context)
        job = context.session.write(lambda _: self._job_to_report_on(anchor(task)))
        context.run = job.claim.run
        job.worker = context.holder
        job.reported = note
        if not job.claim.is_lease:
            raise Refused(
                "`work` is running this task, and takes its result from the exit status",
                "leave a note",
            )
        if verdict == "done":
            context.record("claimed", job.task, note)
            self._dispatcher.add_default_check(job)
            event = self._run_checks(job)
        else:
            reason = note or "no reason was given"
            event = retry_if_stale(lambda: self._give_up(job, verdict, reason))
        self._last_reported = job.claim.task
        if event.kind in ("retry", "unknown") and verdict == "done":
            self._extend(job.claim)  # it keeps the task, to fix what the check found
        else:
            self._ledger.release(job.claim)
        return event

    def _claims(self) -> list[Claim]:
        return [claim for claim in self._ledger.claims() if claim.holder == self.context.holder]

    def _known_task(self, forest: Forest, name: str) -> Task | None:
        """The task that had this handle when the agent saw it, even if its file is renamed."""
        identities = self.context.session.journal.identities()
        if name in self._known_as:
            return locate(forest, identities.current(self._known_as[name]))
        # An agent with a shell has a new process for each call, so only its claims remember.
        for claim in self._claims():
            held = claim.task
            first_path = identities.identity_of(held.file)
            if name in (handle_at(held.file, held.key), handle_at(first_path, held.key)):
                return locate(forest, held)
        return None

    def _job_to_report_on(self, wanted: Anchor) -> Job:
        """The agent's job at a task. A report needs no claim, if the task could be claimed."""
        settings = self.context.settings()
        forest = self.context.read_with(wanted)
        wanted = self.context.after_renames(wanted)
        if forest.named(wanted.file) is None:
            raise Stale("the plan's file has been moved", "try again")
        task = locate(forest, wanted)
        if task is None or is_unwanted(task):
            raise Refused(
                "this task was cancelled, and any claim on it revoked",
                "stop, and take the next one",
            )
        for claim in self._ledger.claims():
            if locate(forest, claim.task) is task:
                self._require_valid(claim, forest, task)
                return Job(claim, forest, task, settings, checks=checks_of(task))
        if task.status in ("failed", "waiting"):
            raise Refused(
                f'"{task.name}" cannot be reported on: it is {task.status}', "reopen it first"
            )
        if reason := self._why_not_free(forest, task):
            raise Refused(
                f'"{task.name}" cannot be reported on: {reason}', "ask why, or take the next task"
            )
        return self._dispatcher.claim(forest, task, settings)

    def _require_valid(self, claim: Claim, forest: Forest, task: Task) -> None:
        """Refuse a report under another's claim, or under one that the plan has overtaken."""
        if claim.holder != self.context.holder:
            raise Refused(f'"{task.name}" is held by {claim.holder}', "take the next task")
        if claim.id in self._being_checked:
            raise Refused(f'"{task.name}" is being checked', "wait for that reply")
        reason = reason_to_revoke(self.context, forest, claim)
        if reason == EDITED:
            raise Edited(f'"{task.name}" was edited after you took it')
        if reason:
            self.context.record("cancelled", task, reason)
            self._ledger.release(claim)
            raise Refused(f'the claim on "{task.name}" is revoked: {reason}', "take the next task")

    def _why_not_free(self, forest: Forest, task: Task) -> str | None:
        if task.status not in ("open", "active"):
            return f"it is {task.status or 'no task'}"
        if task in tasks_in_review(self.context, forest):
            return "it waits for review"
        if task.open_below:
            return "it has open subtasks"
        if task not in self._dispatcher.available(forest, [task], self.context.settings()):
            return "it cannot be started now"
        return why_not(forest, task)

    def _extend(self, claim: Claim, extra_seconds: float = 0) -> None:
        expires = time.time() + self.context.settings().claim_seconds + extra_seconds
        self._ledger.hold(msgspec.structs.replace(claim, expires=expires))

    def _run_checks(self, job: Job) -> RunEvent:
        if reason := unbound_check(job.task, job.settings):
            return retry_if_stale(
                lambda: block(self.context, current_task(self.context, job), reason)
            )
        # The lease must outlast the checks, however long each may take.
        self._extend(job.claim, extra_seconds=job.settings.step_seconds * len(job.checks))
        listener = self.context.on_event
        self._being_checked.add(job.claim.id)
        try:
            result = self.run_job(job)
        finally:
            self._being_checked.discard(job.claim.id)
            self.context.on_event = listener  # another call may have set its own meanwhile
        event = conclude(self.context, job, result)
        if event.kind == "blocked":
            self._dispatcher.given_up.add(event.task_id)
        return event

    def _run_until_cancelled(self, job: Job) -> JobResult:
        job.stop = self.context.session.cancelled
        return run_job(job)

    def _give_up(self, job: Job, verdict: Verdict, reason: str) -> RunEvent:
        context = self.context
        task = current_task(context, job)
        if task.is_closed:
            raise Refused(f'"{task.name}" has been closed meanwhile', "leave a note")
        if verdict == "blocked":
            task = context.write(task, "waiting", NoteKind.BLOCKED.note(reason))
            return context.record("blocked", task, reason)
        event = fail(context, job, task, reason, signature=digest(reason))
        repair.react_to(context, event)
        return event
