"""What to do about a blocked or failed branch: retry, prune, restructure or wait."""

import re
from collections import defaultdict
from datetime import date
from typing import Annotated, Literal, NamedTuple

import msgspec

from orgagent.api import Context, Evidence, Task, evidence
from orgagent.plan.context import SMALLEST_BUDGET, briefing
from orgagent.plan.dependencies import Graph
from orgagent.plan.dialects import Dependency
from orgagent.plan.failures import failure_count, failures
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.outcomes import brief, closed_on, latest_note, note_text, opening, outcome
from orgagent.skills.prune.rules import failure_evidence
from orgagent.skills.shared.prompts import check_quote
from orgagent.text.words import times

Choice = Literal["retry", "prune", "restructure", "wait"]

_WAITS_FOR = re.compile(
    r"\b(?:wait(?:s|ing)? (?:for|on)|blocked (?:by|on)|depends on|needs|until|after)\b:? *(.{1,200})",
    re.I,
)
_LINK = re.compile(r"\[\[([^][]+)\]")
_WORD = re.compile(r"\w+")
_ARTICLES = frozenset({"the", "a", "an"})


class Verdict(NamedTuple):
    choice: Choice
    reason: str
    evidence: tuple[Evidence, ...] = ()
    grounds: tuple[Task, ...] = ()
    actor: str = "rule"


def by_rule(context: Context, task: Task) -> Verdict:
    failed = failure_count(task) if task.status != "waiting" else 0
    since = _stopped_on(task)
    blockers = blockers_of(context.forest, task)
    proof = tuple(
        evidence(other, f"{other.name} is {other.status or 'a group'}") for other in blockers
    ) + failure_evidence(task)
    if problems := [d.problem for d in context.forest.derived(Graph).unmet(task) if d.problem]:
        return Verdict("restructure", problems[0], (*proof, evidence(task, problems[0])), blockers)
    stated = context.forest.derived(Graph).stated.get(task, ())
    met = {each.target for each in stated if each.truth == "satisfied"}
    for other in blockers:
        if other not in met and other.is_closed and other.status not in ("done", "closed"):
            return Verdict(
                "restructure",
                f"it waits for {other.label(task)}, which will not be done",
                proof,
                blockers,
            )
    if unfinished := [other for other in blockers if not (other.is_closed or other.is_finished)]:
        return Verdict(
            "wait",
            f"it waits for {unfinished[0].label(task)}, which is still open",
            proof,
            blockers,
        )
    freed = max(filter(None, map(closed_on, blockers)), default=None)
    # What finished before the task stopped cannot be what stopped it.
    if blockers and not (freed and since and freed < since):
        ended = "was cancelled" if blockers[0].is_cancelled else "finished"
        when = f" on {freed}" if freed else ""
        reason = f"what blocked it, {blockers[0].label(task)}, {ended}{when}"
        return Verdict("retry", reason, proof, blockers)
    if failed:
        why = brief(note_text(failures(task)[-1].text), 100).rstrip(".") if failures(task) else ""
        said = f"failed {times(failed)}{f' ({why})' if why else ''}"
        proof = proof or (evidence(task, "it is marked as failed"),)
        return (
            Verdict("retry", said, proof)
            if failed == 1
            else Verdict("restructure", f"{said}; try another way", proof)
        )
    why = brief(outcome(task) or latest_note(task) or opening(task), 100).rstrip(".")
    proof += (evidence(task, why or "its notes name nothing that it waits for"),)
    if (day := task.day("SCHEDULED")) and day > context.today:
        return Verdict("wait", f"it is due to be looked at on {day}", proof)
    if since and (context.today - since).days > context.config.stale_days:
        return Verdict(
            "restructure", f"waiting since {since}; chase it or find a way around", proof
        )
    return Verdict("wait", why or "no reason is recorded; note what it waits for", proof)


class Opinion(msgspec.Struct):
    verdict: Choice
    quote: Annotated[
        str, msgspec.Meta(max_length=160, description="words from the task's notes that support it")
    ]
    reason: Annotated[str, msgspec.Meta(min_length=5, max_length=200)]


def judge(context: Context, task: Task) -> Verdict:
    """The model is asked only where the rules had nothing but the task's own notes to go on."""
    ruled = by_rule(context, task)
    if not context.model or not context.shown([task]):
        return ruled
    context = context.public()
    task = context.forest.own(task)
    if ruled.choice == "restructure":
        # This reason goes on to the model, when it is asked for a new plan.
        public = by_rule(context, task)
        same = public.choice == ruled.choice
        ruled = ruled._replace(reason=public.reason if same else "it cannot go on as planned")
    if ruled.grounds or not (task.prose.paragraphs or any(entry.text for entry in task.prose.log)):
        return ruled
    text = briefing(context.forest, task, max(context.room(Opinion), SMALLEST_BUDGET)).text
    opinion = context.ask(task, text, Opinion, lambda reply: check_quote(reply.quote, task))
    if opinion is None:
        return ruled
    return Verdict(
        opinion.verdict,
        " ".join(opinion.reason.split()).rstrip("."),
        (evidence(task, opinion.quote),),
        actor="model",
    )


def _stopped_on(task: Task) -> date | None:
    entries = (
        failures(task)
        if task.status != "waiting"
        else [e for e in task.prose.log if e.state == task.keyword]
    )
    return entries[-1].when.date() if entries and entries[-1].when else None


def blockers_of(forest: Forest, task: Task) -> tuple[Task, ...]:
    """The tasks that it depends on, and those that its notes say it waits for."""
    found = [d.target for d in forest.derived(Graph).stated.get(task, ()) if _holds_or_held(d)]
    latest = next((entry.text for entry in reversed(task.prose.log) if entry.text), "")
    for note in (latest, *task.prose.paragraphs):
        for phrase in _WAITS_FOR.findall(note):
            for link in _LINK.findall(phrase):
                found.append(
                    forest.with_id(link[3:])
                    if link.startswith("id:")
                    else forest.derived(Links).resolve(task.file, link)
                )
            found.append(_named(forest, task, phrase))
    return tuple(
        dict.fromkeys(
            other
            for other in found
            if other and not other.contains(task) and (other.status or other.tasks_below)
        )
    )


def _holds_or_held(need: Dependency) -> bool:
    """A plain heading that org-edna does not wait for is no blocker."""
    ended = need.target is not None and (need.target.is_closed or need.target.is_finished)
    return need.truth == "refuted" or (need.firm and ended)


def _named(forest: Forest, task: Task, phrase: str) -> Task | None:
    """The one task in the file whose whole title starts the phrase."""
    titles, said = forest.derived(_titles), _words(phrase)
    for length in range(len(said), 0, -1):
        # One word is a title only if nothing follows it: "waiting for review" and not "needs review by legal".
        if (length > 1 or len(said) == 1) and len(
            found := titles.get((task.file, said[:length]), ())
        ) == 1:
            return next(iter(found))
    return None


def _titles(forest: Forest) -> dict[object, list[Task]]:
    titles: dict[object, list[Task]] = defaultdict(list)
    for task in forest:
        if task.status:
            titles[task.file, _words(task.name)].append(task)
    return titles


def _words(text: str) -> tuple[str, ...]:
    return tuple(word for word in _WORD.findall(text.casefold()) if word not in _ARTICLES)
