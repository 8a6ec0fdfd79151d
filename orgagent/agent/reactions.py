"""What happens on an event, such as a milestone that is reached or reopened."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orgagent.agent.audit_reports import keep_report
from orgagent.agent.catalogue import Skill, catalogue
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Finding, Proposal, RefreshCookies, SetSummary, Task, propose, ref
from orgagent.change.journal import Cause
from orgagent.change.writer import EVENT_MEMORY, Writer
from orgagent.errors import Busy, Cancelled, Stale
from orgagent.org.cookies import counts_recursively, wrong_cookies
from orgagent.plan.events import Event, EventKind
from orgagent.plan.forest import Forest
from orgagent.plan.timeline import timeline

_WORDS: dict[EventKind, str] = {
    "milestone": 'milestone "{}" reached',
    "reopened": '"{}" reopened',
    "failure": '"{}" failed',
    "done": '"{}" done',
    "near": '"{}" is near, and has no steps yet',
    "drift": '"{}" has drifted from its forecast',
}

# Findings that hold a plan up until the user acts, and so are told even when nothing is proposed.
_PRESSING = ("question", "conflict", "bound-reached", "failing-method")


@dataclass
class Reaction:
    """What was done, proposed and found on one event."""

    event: Event
    applied: list[Proposal] = field(default_factory=list)
    change: int | None = None  # the number in the journal of what was applied
    queued: list[Proposal] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # those that no proposal answers
    ready: list[Task] = field(default_factory=list)
    taken_back: int = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def cause(self) -> Cause:
        task = self.event.task
        return Cause(_WORDS[self.event.kind].format(task.name), str(task.file.path), task.key)

    @property
    def is_news(self) -> bool:
        happened = self.taken_back or self.queued or self.applied or self.warnings
        return self.event.kind == "milestone" or bool(happened)


def react(
    session: Session, roots: Sequence[Path], forest: Forest, events: Sequence[Event]
) -> list[Reaction]:
    """Run the skills that the events trigger, and apply or queue what they propose.

    Raises Busy or Stale if the file moves on meanwhile. Reacting again then does only what is left.
    """
    reactions = [Reaction(event) for event in events]
    by_plan: dict[Task, list[Reaction]] = {}
    for reaction in reactions:
        if reaction.event.kind == "reopened":
            _take_back(session, roots, reaction)
        else:
            by_plan.setdefault(reaction.event.task.plan, []).append(reaction)
    for plan, group in by_plan.items():
        _react_in_plan(session, roots, forest, plan, group)
    return [reaction for reaction in reactions if reaction.is_news]


def _react_in_plan(
    session: Session, roots: Sequence[Path], forest: Forest, plan: Task, group: list[Reaction]
) -> None:
    # The outermost milestone speaks for all that happened inside it.
    group.sort(key=lambda each: (each.event.kind != "milestone", each.event.task.level))
    first = group[0]
    skills, problems = catalogue(session.config)
    proposals: dict[str, Proposal] = {}
    for kind in dict.fromkeys(reaction.event.kind for reaction in group):
        events = [reaction.event for reaction in group if reaction.event.kind == kind]
        for skill in skills.values():
            if kind in skill.triggers:
                outcome = _run_guarded(session, skill, forest, plan, events)
                for proposal in outcome.proposals:
                    proposals.setdefault(proposal.key, proposal)
                first.warnings += outcome.warnings
                first.findings += outcome.findings if kind == "milestone" else []

    for reaction, share in _shared_out(plan, group, list(proposals.values())):
        _settle(session, roots, reaction, share)
    if first.event.kind == "milestone":
        first.warnings += problems
        _conclude_milestone(session, forest, first, list(proposals.values()))
    first.warnings = list(dict.fromkeys(first.warnings))


def _run_guarded(
    session: Session, skill: Skill, forest: Forest, plan: Task, events: list[Event]
) -> Outcome:
    try:
        outcome = run_skill(session, skill, forest, [plan], events)
    except (Busy, Stale, Cancelled):
        raise
    except Exception as error:  # a user's skill may do anything, and must not stop the others
        return Outcome(warnings=[f"the skill {skill.name} failed: {error}"])
    for each in outcome.findings:
        if each.rule in _PRESSING and each.file == str(plan.file.path):
            outcome.warnings.append(f'{each.file}:{each.line}: "{each.title}": {each.message}')
    outcome.findings = [each for each in outcome.findings if each.rule not in _PRESSING]
    return outcome


def _shared_out(
    plan: Task, group: list[Reaction], proposals: list[Proposal]
) -> Iterator[tuple[Reaction, list[Proposal]]]:
    """Credit each proposal to one event, so that reopening a milestone takes back its own part."""
    shares: list[list[Proposal]] = [[] for _ in group]
    tasks = [reaction.event.task for reaction in group]
    for proposal in proposals:
        target = plan.file.by_key[proposal.task.key]
        holders = (number for number, task in enumerate(tasks) if task.contains(target))
        shares[next(holders, 0)].append(proposal)

    recounted: set[Task] = set()
    for reaction, share in zip(group, shares, strict=True):
        if reaction.event.kind == "milestone":
            changed = [task for task in tasks if reaction.event.task.contains(task)]
            above = [task for task in _counting(changed) if task not in recounted]
            recounted.update(above)
            share.extend(_recounts(above))
        if share:
            yield reaction, share


def _counting(changed: Iterable[Task]) -> list[Task]:
    """The headlines whose cookies count one of these tasks, and the tasks themselves."""
    found: dict[Task, None] = {}
    for task in changed:
        for node in task.lineage():
            counts_it = task.keyword and (node is task.parent or counts_recursively(node))
            if node.level and (counts_it or (node is task and task.tasks_below)):
                found[node] = None
    return list(found)


def _recounts(tasks: Iterable[Task]) -> Iterator[Proposal]:
    for task in tasks:
        if task.is_protected or not task.file.settings.defaults.provide_todo_statistics:
            continue
        line_end = len(task.text.partition("\n")[0])
        new = [
            each.new for each in wrong_cookies(task) if each.start < line_end and not each.doubtful
        ]
        if new:
            reason = f"cookie {' '.join(new)}"
            operation = RefreshCookies(ref(task, "nothing"), only_headline=True)
            yield propose("recount", task, reason, [operation], basis=reason, skill="audit")


def _conclude_milestone(
    session: Session, forest: Forest, reaction: Reaction, proposals: list[Proposal]
) -> None:
    plan, now = reaction.event.task.plan, session.now()
    pruned = {
        operation.task.key
        for proposal in proposals
        if proposal.action == "prune"
        for operation in proposal.operations
    }
    ready = timeline(forest, now, session.config.calendar).ready([plan], now)
    reaction.ready = [task for task in ready if task.key not in pruned]
    answered = {proposal.line for proposal in proposals if not proposal.safe}
    # One finding for each task. The audit runs last, and its word is the weightiest.
    by_line = {each.line: each for each in reaction.findings if each.line not in answered}
    reaction.findings = list(by_line.values())
    keep_report(session, plan.file, reaction.cause.text, reaction.findings)


def _settle(
    session: Session, roots: Sequence[Path], reaction: Reaction, proposals: list[Proposal]
) -> None:
    """Apply, as one change, what the user's autonomy allows, and queue the rest."""
    contested = {proposal.key for group in competing(proposals) for proposal in group}
    allowed = [
        proposal
        for proposal in proposals
        if proposal.key not in contested and _may_apply(session, reaction.event, proposal)
    ]
    if allowed:
        anchor = ref(reaction.event.task)
        screened, entry = session.apply(
            roots, allowed, reaction.cause, reviewed=False, facts=[anchor]
        )
        reaction.applied = screened.passed
        reaction.change = entry.change if entry else None
        for proposal, error in screened.refused:
            if isinstance(error, Stale):
                raise error
            reaction.warnings.append(str(error))
            if not proposal.safe:
                reaction.queued.append(proposal)
    decided = {proposal.key for proposal in allowed}
    reaction.queued += [each for each in proposals if each.key not in decided and can_wait(each)]
    session.journal.queue(reaction.queued, reaction.cause, roots)


def _may_apply(session: Session, event: Event, proposal: Proposal) -> bool:
    autonomy = session.config.autonomy
    if autonomy != "safe":
        return autonomy == "full"
    return proposal.safe and (event.kind != "milestone" or _keeps_to(event.task, proposal))


def _keeps_to(milestone: Task, proposal: Proposal) -> bool:
    """Whether it writes only inside the milestone, on cookies above it, or a tagged plan's audit."""
    for operation in proposal.operations:
        target = milestone.file.keyed(operation.task.key)
        if target is None or operation.task.file != str(milestone.file.path):
            return False
        is_cookie = isinstance(operation, RefreshCookies) and operation.only_headline
        is_audit = not can_wait(proposal) and target.has_tag("plan")
        if not (milestone.contains(target) or is_cookie or is_audit):
            return False
    return True


def can_wait(proposal: Proposal) -> bool:
    """Whether it may wait for review. An audit note is true only of the moment when it is made."""
    return not any(
        isinstance(operation, SetSummary) and operation.kind == "audit"
        for operation in proposal.operations
    )


def competing(proposals: Iterable[Proposal]) -> list[list[Proposal]]:
    """What different skills want for one task. Only a person chooses between them."""
    by_task: dict[tuple[str, str], list[Proposal]] = {}
    for proposal in proposals:
        if not proposal.safe:
            by_task.setdefault((proposal.task.file, proposal.task.key), []).append(proposal)
    # Pruning is part of an audit.
    return [
        group
        for group in by_task.values()
        if len({p.skill.replace("prune", "audit") for p in group}) > 1
    ]


def _take_back(session: Session, roots: Sequence[Path], reaction: Reaction) -> None:
    task, cause, journal = reaction.event.task, reaction.cause, session.journal
    outdated = [
        pending.proposal
        for pending in journal.pending()
        if (pending.cause.file, pending.cause.task) == (cause.file, cause.task)
    ]
    journal.withdraw(outdated)
    changes = {change for change, _ in journal.memories(cause.file, cause.task, EVENT_MEMORY)}
    if not changes or session.config.autonomy == "propose":
        return

    def revert(writer: Writer) -> None:
        for change in sorted(changes, reverse=True):
            if (entry := journal.standing(change)) and entry.kind in ("apply", "redo"):
                writer.revert(entry, "take back", session.wall_clock())
                reaction.taken_back += 1

    session.write(revert)
    # The cookies are now as they were before, which other edits may have outdated.
    file = session.read(roots).forest.files.get(task.file.path)
    if file and (now := file.keyed(task.key)):
        session.apply(roots, list(_recounts(_counting([now]))), Cause(cause.text), reviewed=False)
