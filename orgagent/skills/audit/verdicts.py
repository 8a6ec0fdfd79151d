"""Decide what to do about a blocked or failed branch: retry, prune, restructure or wait."""

from datetime import date
from typing import NamedTuple

from orgagent.api import Actor, Context, Evidence, Finding, Task, evidence, finding
from orgagent.api.doubts import waits_for_more
from orgagent.api.plan import (
    DependencyGraph,
    closed_on,
    failure_count,
    failures,
    latest_note,
    opening,
    outcome,
)
from orgagent.api.text import brief, times
from orgagent.skills.audit.blockers import blockers_of
from orgagent.skills.audit.verdict_questions import Choice, opinion_on
from orgagent.skills.shared.dead_branches import failure_evidence
from orgagent.skills.shared.prompts import one_line
from orgagent.skills.shared.revision import last_failure

_QUOTE_LENGTH = 100


class Verdict(NamedTuple):
    """The audit's advice for one task."""

    choice: Choice
    reason: str
    evidence: tuple[Evidence, ...] = ()
    grounds: tuple[Task, ...] = ()  # the blockers that it rests on
    actor: Actor = "rule"
    is_guess: bool = False  # only its notes name a blocker

    def as_finding(self, task: Task) -> Finding:
        """Report the verdict on its task."""
        message = f"{self.choice}: {self.reason}"
        return finding("verdict", task, message, verdict=self.choice, evidence=self.evidence)


def judge(context: Context, task: Task) -> Verdict:
    """Judge by rule. Ask the model only where the rules had just the task's own notes to go on."""
    ruled = _by_rule(context, task)
    if not context.model or not context.shown([task]):
        return ruled
    public = context.public()
    task = public.forest.own(task)
    if ruled.choice == "restructure":
        # This reason goes on to the model, when it is asked for a new plan, so it must be public.
        in_public = _by_rule(public, task)
        agrees = in_public.choice == ruled.choice
        ruled = ruled._replace(reason=in_public.reason if agrees else "it cannot go on as planned")
    has_notes = task.prose.paragraphs or any(entry.text for entry in task.prose.log)
    if ruled.grounds or not has_notes:
        return ruled

    opinion = opinion_on(public, task)
    if opinion is None:
        return ruled
    proof = (evidence(task, opinion.quote),)
    return Verdict(opinion.verdict, one_line(opinion.reason), proof, actor="model")


def _by_rule(context: Context, task: Task) -> Verdict:
    """Judge by the task's blockers if they tell, else by its failures, else by its wait."""
    blockers = blockers_of(context.forest, task)
    cited = [evidence(other, f"{other.name} is {other.status or 'a group'}") for other in blockers]
    proof = (*cited, *failure_evidence(task))
    if verdict := _by_blockers(context, task, blockers, proof):
        return verdict
    if task.status != "waiting" and failure_count(task):
        return _by_failures(task, proof)
    return _by_wait(context, task, proof)


def _by_blockers(
    context: Context, task: Task, blockers: tuple[Task, ...], proof: tuple[Evidence, ...]
) -> Verdict | None:
    graph = context.forest.derived(DependencyGraph)
    for need in graph.unmet(task):
        if need.problem:
            proof = (*proof, evidence(task, need.problem))
            return Verdict("restructure", need.problem, proof, blockers)
    if not blockers:
        return None

    met = {need.target for need in graph.stated.get(task, ()) if need.truth == "satisfied"}
    for other in blockers:
        if other not in met and other.is_closed and other.status not in ("done", "closed"):
            reason = f"it waits for {other.label(task)}, which will not be done"
            return Verdict("restructure", reason, proof, blockers)
    for other in blockers:
        if not (other.is_closed or other.is_finished):
            reason = f"it waits for {other.label(task)}, which is still open"
            return Verdict("wait", reason, proof, blockers)

    if task.status != "waiting" and all(other in met for other in blockers):
        return None  # it could be tried only once they had ended, so they did not make it fail
    is_guess = not met.issuperset(blockers)
    if is_guess and waits_for_more(context.forest, task):
        return None
    freed = max(filter(None, map(closed_on, blockers)), default=None)
    stopped = _stopped_on(task)
    if freed and stopped and freed < stopped:
        return None  # what finished before the task stopped cannot be what stopped it
    ended = "was cancelled" if blockers[0].is_cancelled else "finished"
    reason = f"what blocked it, {blockers[0].label(task)}, {ended}"
    if freed:
        reason += f" on {freed}"
    return Verdict("retry", reason, proof, blockers, is_guess=is_guess)


def _by_failures(task: Task, proof: tuple[Evidence, ...]) -> Verdict:
    """One failure is worth a retry. More call for another way."""
    count = failure_count(task)
    reason = f"failed {times(count)}"
    if quote := _quoted(last_failure(task)):
        reason += f" ({quote})"
    proof = proof or (evidence(task, "it is marked as failed"),)
    if count == 1:
        return Verdict("retry", reason, proof)
    return Verdict("restructure", f"{reason}; try another way", proof)


def _by_wait(context: Context, task: Task, proof: tuple[Evidence, ...]) -> Verdict:
    """Go on waiting, unless it has lasted longer than `stale_days` with no date to look again."""
    quote = _quoted(latest_note(task) or outcome(task) or opening(task))
    proof += (evidence(task, quote or "its notes name nothing that it waits for"),)
    scheduled = task.day("SCHEDULED")
    if scheduled and scheduled > context.today:
        return Verdict("wait", f"it is due to be looked at on {scheduled}", proof)
    since = _stopped_on(task)
    if since and (context.today - since).days > context.config.stale_days:
        reason = f"waiting since {since}; chase it or find a way around"
        return Verdict("restructure", reason, proof)
    return Verdict("wait", quote or "no reason is recorded; note what it waits for", proof)


def _quoted(text: str) -> str:
    return brief(text, _QUOTE_LENGTH).rstrip(".")


def _stopped_on(task: Task) -> date | None:
    """Return the day on which the log says that the task last failed, or began to wait."""
    if task.status == "waiting":
        entries = [entry for entry in task.prose.log if entry.state == task.keyword]
    else:
        entries = list(failures(task))
    if entries and entries[-1].when:
        return entries[-1].when.date()
    return None
