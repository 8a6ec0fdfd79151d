"""`work`: dispatch, watch, settle, and go on until the plan is finished or nothing more can be done."""

import threading
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from orgagent.errors import Cancelled
from orgagent.plan.forest import Forest
from orgagent.plan.identity import locate
from orgagent.text.tokens import count_tokens
from orgagent.text.words import counted
from orgagent.work.dispatcher import Dispatcher
from orgagent.work.jobs import Job, Turn, context_for, take_turn
from orgagent.work.results import EDITED, block, disturbance, settle
from orgagent.work.run_context import RunContext, afresh
from orgagent.work.steps import is_group
from orgagent.workspace.work_settings import WorkSettings

_POLL = 0.1
_SETTLED = (
    0.3  # seconds that a disturbance must last, since a file may be read in the middle of a save
)
_TYPING = 2
_FOR_EVER = 1e9


@dataclass
class Totals:
    steps: int = 0
    tokens: int = 0
    limit: str | None = None  # the one that ended the run
    interrupted: bool = False


class Run:
    def __init__(self, site: RunContext) -> None:
        self.site, self.desk = site, Dispatcher(site, for_agent=False)
        self.totals = Totals()
        self._running: dict[Future[Turn], Job] = {}
        self._doubted: dict[
            Job, tuple[Forest, float]
        ] = {}  # as of which version of the plan, and since when
        self._lone_checks = 0
        self._restarts: Counter[tuple[str, str]] = Counter()

    def carry_out(self, retry: bool = False) -> Totals:
        settings = self.site.settings()
        alarm = threading.Timer(
            min(settings.max_seconds or _FOR_EVER, _FOR_EVER), self._out_of_time, [settings]
        )
        alarm.daemon = True
        alarm.start()
        with (
            self.site.ledger.alive(self.site.holder) as lock,
            ThreadPoolExecutor(settings.jobs) as pool,
        ):
            try:
                self.desk.recover()
                self.desk.tidy(retry)
                while not self.site.session.cancelled.is_set():
                    if (
                        len(self._running) < settings.jobs
                        and not self.totals.limit
                        and (job := self.desk.take())
                    ):
                        if self._begin(job):
                            self._running[pool.submit(take_turn, job, [lock])] = job
                    elif not self._wait():
                        break
            except Cancelled:
                pass
            finally:
                alarm.cancel()
                self._stop_all()
        self.totals.interrupted = self.site.session.cancelled.is_set() and not self.totals.limit
        return self.totals

    def _out_of_time(self, settings: WorkSettings) -> None:
        self.totals.limit = f"the time limit of {settings.max_seconds:g} seconds"
        self.site.session.cancelled.set()

    def _begin(self, job: Job) -> bool:
        site, totals, settings = self.site, self.totals, job.settings
        if job.unknown or is_group(job.task):
            return True
        job.context = context_for(job.forest, job.task, settings.budget) if job.worker else ""
        tokens = count_tokens(job.context)
        spent = totals.tokens + sum(site.session.counts("model_tokens").values())
        if totals.steps + self._lone_checks >= settings.max_steps:
            totals.limit = f"the limit of {counted(settings.max_steps, 'step')}"
        elif settings.max_tokens and spent + tokens > settings.max_tokens:
            totals.limit = f"the limit of {settings.max_tokens:,} tokens"
        if totals.limit:
            site.ledger.release(job.claim)
            return False
        if not job.worker:
            self._lone_checks += 1
            return True
        totals.steps, totals.tokens = totals.steps + 1, totals.tokens + tokens
        text = job.worker + (f", attempt {job.attempt}" if job.attempt > 1 else "")
        site.record("running", job.task, text, names=(job.worker,), tokens=tokens)
        return True

    def _wait(self) -> bool:
        """Wait for a moment, or until a turn ends. Says whether there is anything to wait for."""
        if not self._running:
            return not self.totals.limit and self._wait_for_others()
        for future in wait(self._running, _POLL, FIRST_COMPLETED).done:
            self._finish(self._running.pop(future), future.result())
        if self._running:
            self._revoke_disturbed()
        return True

    def _wait_for_others(self) -> bool:
        """Another run may hold a task of this plan, or a resource that one needs."""
        forest, scope = self.site.plan()
        for claim in self.site.ledger.claims():
            task = locate(forest, claim.task)
            ours = task and any(node in scope for node in task.lineage())
            if claim.expires is None and (ours or self.desk.awaited.intersection(claim.resources)):
                self.site.session.progress(f"waiting for {claim.holder}")
                time.sleep(_POLL)
                return True
        # What another run held may have been released since we last looked, or the file read in mid-save.
        time.sleep(_POLL)
        return self.site.read() is not forest or any(
            self.desk.available(forest, scope, self.site.settings())
        )

    def _finish(self, job: Job, turn: Turn) -> None:
        self._doubted.pop(job, None)
        self.totals.tokens += count_tokens(turn.work.out) if turn.work else 0
        event = settle(self.site, job, turn)
        name = event.file, event.task
        if event.kind == "cancelled" and event.text == EDITED:
            self._restarts[name] += 1
            if self._restarts[name] >= job.settings.attempts:
                afresh(lambda: self._block(job, "it keeps changing while it runs"))
                self.desk.given_up.add(name)
        elif event.kind == "blocked":
            self.desk.given_up.add(name)
        self.site.ledger.release(job.claim)

    def _block(self, job: Job, reason: str) -> None:
        if (task := self.site.find(job.claim.task)[1]) and task.is_open:
            block(self.site, task, reason)

    def _revoke_disturbed(self) -> None:
        forest, now = self.site.read(), time.monotonic()
        for job in self._running.values():
            task = locate(forest, job.claim.task)
            reason = disturbance(self.site, forest, task, job.claim.task.content)
            if not reason:
                self._doubted.pop(job, None)
                continue
            seen, since = self._doubted.setdefault(job, (forest, now))
            if reason == EDITED and seen is not forest:
                self._doubted[job] = forest, now
            elif now - since > (_TYPING if reason == EDITED else _SETTLED):
                job.revoked = reason
                job.stop.set()

    def _stop_all(self) -> None:
        """The claims stay, so that the next run finds out what came of each."""
        for job in self._running.values():
            job.stop.set()
        wait(self._running)
        for job in self._running.values():
            if job.worker:
                self.site.record(
                    "unknown", job.task, "it was stopped; the next run verifies it first"
                )
