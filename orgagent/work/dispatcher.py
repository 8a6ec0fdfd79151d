"""Hand out tasks, each to one holder at a time, and take back those whose holders have gone."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from orgagent.api import Task
from orgagent.change.refs import resolve
from orgagent.errors import Stale
from orgagent.htn.readiness import why_not
from orgagent.plan.dependencies import Graph
from orgagent.plan.forest import Forest
from orgagent.plan.identity import anchor, content, locate
from orgagent.plan.verification import checks_of
from orgagent.work import repair
from orgagent.work.jobs import Job
from orgagent.work.ledger import Claim, State
from orgagent.work.policy import failed_attempts, next_move, unverified
from orgagent.work.results import CLAIM, OUR_BLOCK, block
from orgagent.work.run_context import RunContext, afresh
from orgagent.work.steps import (
    attempts_at,
    is_group,
    is_startable,
    is_unwanted,
    missed_deadline,
    resources_of,
    unbound_check,
    unbound_worker,
    workers_of,
)
from orgagent.workspace.work_settings import WorkSettings

_MOST_LIFTS = 10  # two runs with different bindings must not block and lift a task for ever


class Dispatcher:
    """For `work`, or else for an agent, which is its own worker and whose claims expire."""

    def __init__(self, site: RunContext, for_agent: bool) -> None:
        self.site, self.for_agent = site, for_agent
        self.given_up: set[tuple[str, str]] = (
            set()
        )  # files and keys of the tasks that it will not hand out again
        self.awaited: set[str] = set()  # the resources that held a task back at the last look
        self._lifts: Counter[tuple[str, str]] = Counter()
        self._tidied: object = None

    def take(self) -> Job | None:
        """Claim the most urgent task that nobody holds. Any that cannot be dispatched is marked as blocked."""
        self.recover()
        if self._tidied is None:
            self.tidy()
        while True:
            if claimed := self.site.session.write(lambda _: self._claim_first()):
                if job := self._prepare(*claimed):
                    return job
            elif not self.tidy():
                return None

    def available(
        self, forest: Forest, scope: list[Task], settings: WorkSettings
    ) -> Iterator[Task]:
        # Claims are read first, since a task goes to review before its claim is released.
        claims = self.site.ledger.claims()
        held = {task for claim in claims if (task := locate(forest, claim.task))}
        busy = {
            name for claim in claims if self.site.ledger.is_live(claim) for name in claim.resources
        }
        unchecked = {task for task in held if task.is_closed}
        held |= self.in_review(forest)
        times, self.awaited = self.site.timeline(forest), set()
        for task in times.ready(scope, self.site.session.now()):
            wanted = (
                self.for_agent or task.tasks_below or checks_of(task) or workers_of(task, settings)
            )
            if (
                not wanted
                or task in held
                or _name(task) in self.given_up
                or not is_startable(task, times)
            ):
                continue
            if taken := busy.intersection(resources_of(task)):
                self.awaited |= taken
            elif not any(
                need.contains(other) for other in unchecked for need in _needs(forest, task)
            ):
                yield task

    def in_review(self, forest: Forest) -> set[Task]:
        found = set()
        for pending in self.site.session.journal.pending():
            if pending.proposal.action == CLAIM:
                with suppress(Stale):
                    found.add(resolve(forest, pending.proposal.facts[0]))
        return found

    def _claim_first(self) -> tuple[Claim, Forest, Task, WorkSettings] | None:
        settings, (forest, scope) = self.site.settings(), self.site.plan()
        if (task := next(self.available(forest, scope, settings), None)) is None:
            return None
        self.site.session.workspace.document(
            task.file.path
        ).check_writable()  # no work whose result would be lost
        return self.claim(task, settings), forest, task, settings

    def claim(self, task: Task, settings: WorkSettings) -> Claim:
        expires = time.time() + settings.claim_seconds if self.for_agent else None
        return self.site.ledger.hold(
            Claim(anchor(task), self.site.holder, self.site.run, resources_of(task), expires)
        )

    def _prepare(
        self, claim: Claim, forest: Forest, task: Task, settings: WorkSettings
    ) -> Job | None:
        history, job = self.site.history(task), Job(claim, forest, task, settings, checks_of(task))
        earlier = unverified(history)
        # With no check, an agent is told of the lapsed claim and can look for itself.
        if earlier and (job.checks or not self.for_agent):
            job.unknown, job.said = True, earlier.text if earlier.kind == "claimed" else ""
        elif self.for_agent and not is_group(task):
            job.worker, job.unknown = self.site.holder, bool(earlier)
        elif workers := workers_of(task, settings):
            attempts = failed_attempts(history, claim.task.content)
            job.worker = workers[next_move(attempts, workers, attempts_at(task, settings)).worker]
            job.attempt = len(attempts) + 1
        if reason := self.obstacle(forest, task, settings, bool(job.worker)):
            with suppress(Stale):
                block(self.site, task, reason)
            self.site.ledger.release(claim)
            return None
        if task.repeats and not job.unknown:
            self.given_up.add(_name(task))  # one round is enough
        return job

    def obstacle(
        self, forest: Forest, task: Task, settings: WorkSettings, dispatching: bool = True
    ) -> str | None:
        """Why a task that is ready must still not run."""
        if (reason := why_not(forest, task)) or (self.for_agent and dispatching):
            return reason
        if dispatching and (
            reason := unbound_worker(task, settings)
            or missed_deadline(task, self.site.session.now())
        ):
            return reason
        return unbound_check(task, settings)

    def recover(self) -> None:
        """Settle the books for claims that have lapsed, and revoke those of agents on pruned branches."""
        site = self.site
        site.require_writing()
        if not (
            claims := [
                each for each in site.ledger.claims() if each.expires or each.holder != site.holder
            ]
        ):
            return
        forest = site.read()
        for claim in claims:
            task = locate(forest, claim.task)
            if site.ledger.is_live(claim):
                if claim.expires and task and is_unwanted(task):
                    site.record(
                        "cancelled",
                        task,
                        f"its branch was pruned, so the claim of {claim.holder} is revoked",
                    )
                    site.ledger.release(claim)
            elif task and site.session.write(lambda _, claim=claim: self._adopt(claim)):  # type: ignore[misc]
                self._close_the_books(claim, task)
                site.ledger.release(claim)
            elif not task and any(str(path) == claim.task.file for path in forest.files):
                site.ledger.release(claim)

    def _adopt(self, claim: Claim) -> bool:
        if claim not in self.site.ledger.claims():
            return False
        expires = time.time() + self.site.settings().claim_seconds if self.for_agent else None
        self.site.ledger.hold(
            msgspec.structs.replace(claim, holder=self.site.holder, expires=expires)
        )
        return True

    def _close_the_books(self, claim: Claim, task: Task) -> None:
        site = self.site
        history = site.ledger.history(claim.task.file, claim.task.key)
        earlier = unverified(history)
        if task.status in ("done", "closed", "failed"):
            kind: State = "failed" if task.status == "failed" else "done"
            checkable = checks_of(task) and not unbound_check(task, site.settings())
            if earlier and kind == "done" and checkable and history[-1].kind != "passed":
                task = afresh(
                    lambda: self._reopen(
                        claim, "it was marked done while it ran, and has not been checked"
                    )
                )
                site.record("unknown", task, f"{claim.holder} left no result")
                return
            recorded = [event for event in history if event.kind in (kind, "running")][-1:]
            fresh = not recorded or recorded[0].kind != kind
            repair.follow_up(
                site, site.record(kind, task, "as the plan shows") if fresh else recorded[0]
            )
        elif (
            earlier
            and history[-1].kind != "unknown"
            and task.is_open
            and task not in self.in_review(site.read())
        ):
            why = "expired" if claim.expires else "was interrupted"
            site.record("unknown", task, f"the claim of {claim.holder} {why}")

    def _reopen(self, claim: Claim, reason: str) -> Task:
        task = self.site.find(claim.task)[1]
        assert task
        return self.site.write(task, "open", f"Reopened: {reason}.")

    def tidy(self, retry: bool = False) -> bool:
        """Take up what has become possible, and drop what has become pointless. Says whether anything changed."""
        state = self.site.read(), self.site.settings()
        if state == self._tidied and not retry:
            return False
        self._tidied = state
        return (
            afresh(lambda: repair.follow(self.site))
            | afresh(lambda: self._reopen_all(retry))
            | afresh(lambda: repair.prune(self.site))
        )

    def _reopen_all(self, retry: bool) -> bool:
        site = self.site
        settings, (forest, scope) = site.settings(), site.plan()
        changed = False
        for task in (
            task
            for top in scope
            for task in forest.active(top)
            if task.status in ("waiting", "failed")
        ):
            if not task.is_open or task.is_protected or is_unwanted(task):
                continue
            reason = self._lifting(forest, task, settings) if task.status == "waiting" else None
            if task.status == "failed":
                reason = "it was asked for" if retry else self._news(forest, task)
            if reason:
                site.record("reopened", site.write(task, "open", f"Retry: {reason}."), reason)
                self._lifts[_name(task)] += 1
                changed = True
        return changed

    def _lifting(self, forest: Forest, task: Task, settings: WorkSettings) -> str | None:
        latest = next((entry.text for entry in reversed(task.prose.log) if entry.text), "")
        spent = _name(task) in self.given_up or self._lifts[_name(task)] >= _MOST_LIFTS
        if spent or not latest.startswith(f"orgagent: {OUR_BLOCK}"):
            return None
        worked = not is_group(task) if self.for_agent else bool(workers_of(task, settings))
        dispatching = worked and not unverified(self.site.history(task))
        return (
            None
            if self.obstacle(forest, task, settings, dispatching)
            else "nothing is known to block it now"
        )

    def _news(self, forest: Forest, task: Task) -> str | None:
        """What has changed since we gave a task up."""
        verdicts = [
            event
            for event in self.site.history(task)
            if event.kind in ("failed", "reopened", "done")
        ]
        if not verdicts or verdicts[-1].kind != "failed":
            return None
        if verdicts[-1].content != content(task):
            return "it has been edited since it failed"
        redone = self.site.ledger.done_after_failure(*_name(task))
        news = (
            node for need in _needs(forest, task) for node in need.subtree if _name(node) in redone
        )
        return next((f"{node.label(task)} has been done again" for node in news), None)


def _needs(forest: Forest, task: Task) -> list[Task]:
    return [
        *(each.target for each in forest.derived(Graph).prerequisites(task) if each.target),
        *task.children,
    ]


def _name(task: Task) -> tuple[str, str]:
    return str(task.file.path), task.key
