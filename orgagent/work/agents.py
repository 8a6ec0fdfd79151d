"""An outside agent's side of the work: it takes a task, does it by its own means, and reports."""

import time
from collections.abc import Callable
from typing import Literal

import msgspec

from orgagent.change.journal import Cause
from orgagent.errors import Refused
from orgagent.htn.readiness import why_not
from orgagent.plan.forest import Forest
from orgagent.plan.handles import handle_at
from orgagent.plan.identity import anchor, content, locate
from orgagent.plan.lookup import find_task
from orgagent.plan.task import Task
from orgagent.plan.verification import checks_of
from orgagent.text.digest import digest
from orgagent.text.tokens import count_tokens
from orgagent.work import repair
from orgagent.work.dispatcher import Dispatcher
from orgagent.work.jobs import Job, take_turn
from orgagent.work.ledger import Claim, RunEvent
from orgagent.work.results import EDITED, block, disturbance, fail, settle
from orgagent.work.run_context import RunContext, afresh
from orgagent.work.steps import is_unwanted, unbound_check

Verdict = Literal["done", "failed", "blocked"]


class Edited(Refused):
    """The agent has yet to see its task as that now reads."""


class Agent:
    def __init__(self, site: RunContext) -> None:
        self.site, self.desk = site, Dispatcher(site, for_agent=True)
        site.actor, site.cause = "model", Cause(f"agent {site.holder}")
        site.for_agent = True

    def claims(self) -> list[Claim]:
        return [claim for claim in self.site.ledger.claims() if claim.holder == self.site.holder]

    def find(self, name: str) -> tuple[Forest, Task]:
        """A task that this agent may see. The name of one that it holds is good even after a rename."""
        forest, scope = self.site.plan()
        identity_of = self.site.session.journal.identities().identity_of
        held = [
            claim.task
            for claim in self.claims()
            for file in (claim.task.file, identity_of(claim.task.file))
            if handle_at(file, claim.task.key) == name
        ]
        task = next(filter(None, (locate(forest, each) for each in held)), None)
        if task is None or task.is_placeholder:
            task = find_task(forest, name)
        if not any(node in scope for node in task.lineage()):
            raise Refused(f"{name} lies outside the plan that this agent was given")
        return forest, task

    def take(self, context: Callable[[Job], str]) -> Job | None:
        """The next task that needs doing. Finished groups and lapsed claims are checked on the way."""
        while job := self.desk.take():
            if job.worker:
                job.context = context(job)
                self.site.record(
                    "running", job.task, self.site.holder, tokens=count_tokens(job.context)
                )
                return job
            self._check(job)
            self.site.ledger.release(job.claim)
        return None

    def renew(self, seen: Task | None = None) -> None:
        """Any sign of life extends its claims. It now knows the task that it has `seen` as that reads."""

        def extend(_: object) -> None:
            expires = time.time() + self.site.settings().claim_seconds
            for claim in self.claims():
                if claim.expires and self.site.ledger.is_live(claim):
                    task = claim.task
                    if seen and locate(self.site.read(), task) is seen:
                        task = msgspec.structs.replace(task, content=content(seen))
                    self.site.ledger.hold(
                        msgspec.structs.replace(claim, task=task, expires=expires)
                    )

        if self.claims():
            self.site.session.write(extend)

    def leave(self) -> None:
        """Let its claims lapse now."""
        for claim in self.claims():
            if claim.expires:
                self.site.ledger.hold(msgspec.structs.replace(claim, expires=time.time()))

    def note(self, task: Task, text: str) -> None:
        afresh(lambda: self.site.write(self.site.find(anchor(task))[1] or task, None, text))

    def report(self, task: Task, verdict: Verdict, note: str) -> RunEvent:
        site = self.site
        self.desk.recover()
        job = site.session.write(lambda _: self._hold(task))
        site.run, job.said = job.claim.run, note
        if job.claim.expires is None:
            raise Refused(
                "`work` is running this task, and takes its result from the exit status",
                "leave a note",
            )
        if verdict == "done":
            site.record("claimed", job.task, note)
            event = self._check(job)
        else:
            event = afresh(lambda: self._give_up(job, verdict, note or "no reason was given"))
        if event.kind == "retry" and verdict == "done":  # the check's complaint is its to mend
            self._extend(job.claim, 0)
        else:
            site.ledger.release(job.claim)
        return event

    def _hold(self, wanted: Task) -> Job:
        """A report needs no claim, so long as the task could have been claimed."""
        site, settings = self.site, self.site.settings()
        forest, task = site.find(anchor(wanted))
        claim = next(
            (each for each in site.ledger.claims() if task and locate(forest, each.task) is task),
            None,
        )
        if task is None or is_unwanted(task):
            raise Refused(
                "this task was cancelled, and any claim on it revoked",
                "stop, and take the next one",
            )
        if claim and claim.holder != site.holder:
            raise Refused(f'"{task.name}" is held by {claim.holder}', "take the next task")
        if claim and (reason := disturbance(site, forest, task, claim.task.content)):
            if reason == EDITED:
                raise Edited(f'"{task.name}" was edited after you took it')
            site.record("cancelled", task, reason)
            site.ledger.release(claim)
            raise Refused(f'the claim on "{task.name}" is revoked: {reason}', "take the next task")
        if not claim and (reason := self._why_not_free(forest, task)):
            raise Refused(
                f'"{task.name}" cannot be reported on: {reason}', "ask why, or take the next task"
            )
        return Job(
            claim or self.desk.claim(task, settings),
            forest,
            task,
            settings,
            checks_of(task),
            site.holder,
        )

    def _why_not_free(self, forest: Forest, task: Task) -> str | None:
        if task.status != "open" and task.status != "active":
            return f"it is {task.status or 'no task'}"
        if task in self.desk.in_review(forest):
            return "it waits for review"
        free = task in self.desk.available(forest, [task], self.site.settings())
        return why_not(forest, task) if free else "it cannot be started now"

    def _extend(self, claim: Claim, more: float) -> None:
        expires = time.time() + self.site.settings().claim_seconds + more
        self.site.ledger.hold(msgspec.structs.replace(claim, expires=expires))

    def _check(self, job: Job) -> RunEvent:
        if reason := unbound_check(job.task, job.settings):
            return afresh(
                lambda: block(self.site, self.site.find(job.claim.task)[1] or job.task, reason)
            )
        self._extend(job.claim, job.settings.step_seconds * len(job.checks))
        job.stop = self.site.session.cancelled
        event = settle(self.site, job, take_turn(job))
        if event.kind == "blocked":
            self.desk.given_up.add((event.file, event.task))
        return event

    def _give_up(self, job: Job, verdict: Verdict, note: str) -> RunEvent:
        site = self.site
        task = site.find(job.claim.task)[1] or job.task
        if task.is_closed:
            raise Refused(f'"{task.name}" has been closed meanwhile', "leave a note")
        if verdict == "blocked":
            return site.record("blocked", site.write(task, "waiting", f"Blocked: {note}"), note)
        repair.follow_up(site, event := fail(site, job, task, note, digest(note)))
        return event
