"""`audit`: report the tasks that are late, stuck, already done or unneeded, and propose changes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from orgagent.agent.awaiting_review import AWAITS_REVIEW, awaiting_review
from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Finding, Task, finding
from orgagent.commands.render.audit_result import needs_decision, show_decisions
from orgagent.commands.render.display import Display
from orgagent.commands.render.findings import show_findings
from orgagent.commands.render.proposals import show_offers
from orgagent.commands.shared.changes import (
    Changes,
    ModelRequest,
    drop_minor_guesses,
    drop_overruled,
    run_by_hand,
)
from orgagent.plan.forest import Forest
from orgagent.plan.timeline import timeline
from orgagent.skills.audit.headings import GUESSED

# The statuses in the order in which they are told, with the words for them.
_STATES = {
    "done": "done",
    "active": "under way",
    "open": "to do",
    "waiting": "waiting",
    "failed": "failed",
    "someday": "set aside",
    "cancelled": "cancelled",
    "closed": "closed",
}


class Audit(Changes):
    """What the audit found and proposes, and how the plan stands."""

    tasks: dict[str, int] = {}  # how many have each status
    next: str | None = None  # the title of the task to start with

    def show(self, out: Display, request: Any) -> None:
        if request.all or request.show_prompt or self.diff is not None:
            super().show(out, request)
            return
        self.show_findings(out, everything=False)
        out.gap()
        # The audit's own note is nothing to decide, so it is mentioned only once it is written.
        told = [each for each in self.proposals if self.applied or each.action != "record"]
        listed = told
        if not self.applied and any(map(needs_decision, self.findings)):
            # The findings say what a guess would do. A revised branch has to be read.
            listed = [each for each in told if each.preview and not (each.guess or each.safe)]
        show_offers(out, listed, everything=False)
        out.gap()
        if told or not self._is_said_to_need_nothing:
            msgspec.structs.replace(self, proposals=told).show_outcome(out, request)
        else:
            self.show_remarks(out)

    @property
    def _is_said_to_need_nothing(self) -> bool:
        return bool(self.tasks) and not any(map(needs_decision, self.findings))

    def show_findings(self, out: Display, everything: bool) -> None:
        if everything:
            show_findings(out, self.findings, everything)
            out.gap()
        else:
            show_decisions(out, self.findings, self.proposals)
        if self.tasks:
            out.line(self._standing())

    def show_beside_review(self, out: Display) -> None:
        """Leave out each finding that a proposal in the review gives as its reason."""
        queued = [] if self.applied else self.proposals
        reasons = {(offer.file, offer.line, offer.reason) for offer in queued}
        others = [
            each for each in self.findings if (each.file, each.line, each.message) not in reasons
        ]
        show_decisions(out, others, self.proposals)
        if self.tasks:
            out.line(self._standing())

    def _standing(self) -> str:
        counts = [
            f"{self.tasks[key]:,} {word}" for key, word in _STATES.items() if key in self.tasks
        ]
        text = f"{', '.join(counts)}."
        if self._is_said_to_need_nothing:
            is_in_doubt = any(each.rule in (*GUESSED, "overdue") for each in self.findings)
            verdict = "The plan is healthy, with nothing to decide"
            if is_in_doubt:
                verdict = "Nothing needs a decision now"
            text = f"{verdict}: {text}"
            if self.next:
                text += f' Next is "{self.next}".'
        return text


def audit(session: Session, request: ModelRequest) -> Audit:
    """Say what to decide now: what is late, stuck, done or unneeded."""
    standing: dict[str, Any] = {}

    def complete(forest: Forest, scope: Sequence[Task], outcome: Outcome) -> None:
        outcome.findings[:0] = _reported_done(session, forest, scope)
        if request.only_findings:
            # An editor marks only what there is to act on.
            outcome.findings = [each for each in outcome.findings if each.verdict != "wait"]
            return
        if not request.all:
            drop_minor_guesses(outcome)
        statuses = Counter(task.status for root in set(scope) for task in forest.active(root))
        standing["tasks"] = {status: count for status, count in statuses.items() if status}
        now = session.now()
        first = next(timeline(forest, now, session.config.calendar).ready(scope, now), None)
        standing["next"] = first.name if first else None

    options = {"thorough": not request.only_findings, **_more_options(session)}
    changes = run_by_hand(session, request, "audit", options, complete=complete)
    return Audit(**msgspec.structs.asdict(changes), **standing)


def audit_findings(session: Session, forest: Forest, scope: Sequence[Task]) -> list[Finding]:
    """The findings for exactly these subtrees, where `audit` would take in their whole plans."""
    options = {"only_findings": True, **_more_options(session)}
    outcome = run_skill(session, built_in("audit"), forest, scope, options=options)
    drop_overruled(outcome)
    return _reported_done(session, forest, scope) + outcome.findings


def _more_options(session: Session) -> dict[str, bool]:
    return {"has_rejections": bool(session.journal.rejections())}


def _reported_done(session: Session, forest: Forest, scope: Sequence[Task]) -> list[Finding]:
    roots = set(scope)
    tasks = [
        task for task in awaiting_review(session, forest) if roots.intersection(task.lineage())
    ]
    tasks.sort(key=lambda task: (task.file.path, task.index))
    return [finding("awaits-review", task, AWAITS_REVIEW, severity="note") for task in tasks]
