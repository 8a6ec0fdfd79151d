"""Run skills on an event, such as reaching a milestone, and apply or queue their proposals.

Each event makes at most one change in the journal, so that reopening a milestone can take back
exactly what was written on reaching it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orgagent.agent.audit_reports import keep_plugin_findings, keep_report
from orgagent.agent.catalogue import Skill, catalogue
from orgagent.agent.recounts import headlines_counting, propose_recounts
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Event, Finding, Forest, Proposal, RefreshCookies, SetSummary, Task, ref
from orgagent.change.journal import Cause
from orgagent.change.writer import EVENT_MEMORY, Writer
from orgagent.errors import Busy, Cancelled, Stale
from orgagent.plan.events import EventKind
from orgagent.plan.timeline import timeline

_CAUSES: dict[EventKind, str] = {
    "milestone": 'milestone "{}" reached',
    "reopened": '"{}" reopened',
    "failure": '"{}" failed',
    "done": '"{}" done',
    "near": '"{}" is near, and has no steps yet',
    "drift": '"{}" has drifted from its forecast',
}
# A skill that another includes. The two never compete for a task.
_PART_OF = {"prune": "audit"}
# A task with one of these proposals is not announced as ready.
_AGAINST_STARTING = ("prune", "cancel", "close", "depend", "hold")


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
        """The event as the journal records it."""
        task = self.event.task
        return Cause(_CAUSES[self.event.kind].format(task.name), str(task.file.path), task.key)

    @property
    def is_news(self) -> bool:
        """Whether the user should be told of it."""
        if self.event.kind == "milestone":
            return True
        if self.taken_back or self.queued or self.applied or self.warnings:
            return True
        return any(finding.severity != "note" for finding in self.findings)


@dataclass
class _SkillResults:
    """What the skills gave on all the events in one plan."""

    proposals: dict[str, Proposal] = field(default_factory=dict)  # by key, so each is there once
    rejected: list[Proposal] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # for the report of a milestone
    plugin_findings: dict[str, list[Finding]] = field(default_factory=dict)  # by skill
    warnings: list[str] = field(default_factory=list)

    def add(self, skill: Skill, outcome: Outcome, kind: EventKind, plan: Task) -> None:
        """Take in one run. Our own skills speak only at a milestone, or of an error."""
        for proposal in outcome.proposals:
            self.proposals.setdefault(proposal.key, proposal)
        self.rejected += outcome.rejected_proposals
        self.warnings += outcome.warnings
        if skill.is_plugin:
            self.plugin_findings.setdefault(skill.name, []).extend(outcome.findings)
            return
        for finding in outcome.findings:
            if finding.severity != "error":
                if kind == "milestone":
                    self.findings.append(finding)
            elif finding.file == str(plan.file.path):
                self.warnings.append(_as_warning(finding))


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

    results = {}
    for plan, group in by_plan.items():
        # The first reaction, the outermost milestone, speaks for all that happened in the plan.
        group.sort(key=lambda each: (each.event.kind != "milestone", each.event.task.level))
        results[plan] = _react_in_plan(session, roots, forest, plan, group)
    # This comes last: a finding that is kept counts as told, so no retry may follow it.
    for plan, group in by_plan.items():
        _report_plugin_findings(session, forest, group[0], results[plan])
    return [reaction for reaction in reactions if reaction.is_news]


def can_wait(proposal: Proposal) -> bool:
    """Whether it may wait for review. An audit note is true only of the moment when it is made."""
    return not any(
        isinstance(operation, SetSummary) and operation.kind == "audit"
        for operation in proposal.operations
    )


def competing(proposals: Iterable[Proposal]) -> list[list[Proposal]]:
    """Group what different skills want for one task. Only a person chooses between them."""
    by_task: dict[tuple[str, str], list[Proposal]] = {}
    for proposal in proposals:
        if not proposal.safe:
            by_task.setdefault((proposal.task.file, proposal.task.key), []).append(proposal)
    contests = []
    for group in by_task.values():
        skills = {_PART_OF.get(proposal.skill, proposal.skill) for proposal in group}
        if len(skills) > 1:
            contests.append(group)
    return contests


def _react_in_plan(
    session: Session, roots: Sequence[Path], forest: Forest, plan: Task, group: list[Reaction]
) -> _SkillResults:
    skills, faulty_skills = catalogue(session.config)
    advisers = [skill for skill in skills.values() if _only_advises(session, skill, plan)]
    writers = [skill for skill in skills.values() if skill not in advisers]
    results = _SkillResults()

    _run_skills(session, forest, group, writers, results)
    shares = _share_among_events(plan, group, results.proposals.values())
    _add_recounts(group, shares)
    for reaction, share in zip(group, shares, strict=True):
        if share:
            _apply_or_queue(session, roots, reaction, share)

    # These read the whole plan, so the summary does not wait for them.
    dealt_with = set(results.proposals)
    _run_skills(session, forest, group, advisers, results)
    advice = [proposal for key, proposal in results.proposals.items() if key not in dealt_with]
    for reaction, share in zip(group, _share_among_events(plan, group, advice), strict=True):
        if share:
            reaction.queued += share
            session.journal.queue(share, reaction.cause, roots)

    first = group[0]
    first.warnings += results.warnings
    if first.event.kind == "milestone":
        first.warnings += faulty_skills
        _report_milestone(session, forest, first, results)
    first.warnings = list(dict.fromkeys(first.warnings))
    return results


def _only_advises(session: Session, skill: Skill, plan: Task) -> bool:
    """Whether all that a skill proposes waits for review, and so is no part of the change."""
    if session.config.autonomy == "full":
        return False
    writes_audit_note = plan.has_tag("plan")
    return skill.name in ("prune", "audit") and not writes_audit_note


def _run_skills(
    session: Session,
    forest: Forest,
    group: Sequence[Reaction],
    skills: Sequence[Skill],
    results: _SkillResults,
) -> None:
    """Run each of the skills on those of a plan's events that trigger it."""
    plan = group[0].event.task.plan
    events_by_kind: dict[EventKind, list[Event]] = {}
    for reaction in group:
        events_by_kind.setdefault(reaction.event.kind, []).append(reaction.event)
    for kind, events in events_by_kind.items():
        for skill in skills:
            if kind in skill.triggers:
                results.add(skill, _run_contained(session, skill, forest, plan, events), kind, plan)


def _run_contained(
    session: Session, skill: Skill, forest: Forest, plan: Task, events: list[Event]
) -> Outcome:
    """Run a skill. A user's may do anything, so its failure is a warning and stops no other."""
    try:
        return run_skill(session, skill, forest, [plan], events)
    except (Busy, Stale, Cancelled):
        raise
    except Exception as error:
        return Outcome(warnings=[f"the skill {skill.name} failed: {error}"])


def _as_warning(finding: Finding) -> str:
    return f'{finding.file}:{finding.line}: "{finding.title}": {finding.message}'


def _share_among_events(
    plan: Task, group: Sequence[Reaction], proposals: Iterable[Proposal]
) -> list[list[Proposal]]:
    """Credit each proposal to one event."""
    tasks = [reaction.event.task for reaction in group]
    shares: list[list[Proposal]] = [[] for _ in group]
    for proposal in proposals:
        target = plan.file.by_key[proposal.task.key]
        shares[_first_holder(tasks, target)].append(proposal)
    return shares


def _add_recounts(group: Sequence[Reaction], shares: Sequence[list[Proposal]]) -> None:
    """Add to each milestone's share the cookies that it changes."""
    tasks = [reaction.event.task for reaction in group]
    recounted: set[Task] = set()
    for reaction, share in zip(group, shares, strict=True):
        if reaction.event.kind == "milestone":
            changed = filter(reaction.event.task.contains, tasks)
            above = [task for task in headlines_counting(changed) if task not in recounted]
            recounted.update(above)
            share.extend(propose_recounts(above))


def _first_holder(tasks: Sequence[Task], target: Task) -> int:
    """Return the index of the first task that holds the target, or else 0."""
    for index, task in enumerate(tasks):
        if task.contains(target):
            return index
    return 0


def _report_milestone(
    session: Session, forest: Forest, reaction: Reaction, results: _SkillResults
) -> None:
    """Work out what can be started now, and which findings the user has yet to deal with."""
    plan = reaction.event.task.plan
    now = session.now()
    proposals = results.proposals.values()
    in_doubt: set[str] = set()
    for proposal in proposals:
        if proposal.action in _AGAINST_STARTING:
            in_doubt.update(operation.task.key for operation in proposal.operations)
    ready = timeline(forest, now, session.config.calendar).ready([plan], now)
    reaction.ready = [task for task in ready if task.key not in in_doubt]

    answered = {proposal.line for proposal in proposals if not proposal.safe}
    answered |= _lines_in_guesses([*proposals, *results.rejected], plan)
    spared = {proposal.line for proposal in results.rejected if proposal.action == "prune"}
    # One finding for each task. The audit runs last, and so has the last word.
    by_line = {}
    for finding in results.findings:
        advises_pruning = finding.rule == "dead-branch" or finding.verdict == "prune"
        was_overruled = advises_pruning and finding.line in spared
        asks_nothing = finding.minor or finding.verdict == "wait"
        if finding.line not in answered and not (was_overruled or asks_nothing):
            by_line[finding.line] = finding
    reaction.findings = list(by_line.values())
    keep_report(session, plan.file, reaction.cause.text, reaction.findings)


def _lines_in_guesses(proposals: Iterable[Proposal], plan: Task) -> set[int]:
    """The lines of all the tasks that the rules' guesses settle, since one may settle many.

    A model's evidence is a quote from some other task, which its proposal leaves as it is.
    """
    lines: set[int] = set()
    for proposal in proposals:
        if proposal.guess and proposal.actor == "rule":
            cited = proposal.evidence
            lines.update(each.line for each in cited if each.file == str(plan.file.path))
    return lines


def _report_plugin_findings(
    session: Session, forest: Forest, reaction: Reaction, results: _SkillResults
) -> None:
    """Keep the plugins' findings for review, and tell the user of those that are new."""
    for skill, findings in results.plugin_findings.items():
        for finding in keep_plugin_findings(session, forest, skill, reaction.cause.text, findings):
            if finding.severity == "error":
                reaction.warnings.append(_as_warning(finding))
            else:
                reaction.findings.append(finding)


def _apply_or_queue(
    session: Session, roots: Sequence[Path], reaction: Reaction, proposals: list[Proposal]
) -> None:
    """Apply, as one change, what the user's autonomy allows, and queue the rest."""
    contested = {proposal.key for group in competing(proposals) for proposal in group}
    allowed = []
    waiting = []
    for proposal in proposals:
        if proposal.key not in contested and _may_apply(session, reaction.event, proposal):
            allowed.append(proposal)
        elif can_wait(proposal):
            waiting.append(proposal)
    if allowed:
        _apply(session, roots, reaction, allowed)
    reaction.queued += waiting
    session.journal.queue(reaction.queued, reaction.cause, roots)


def _apply(
    session: Session, roots: Sequence[Path], reaction: Reaction, proposals: list[Proposal]
) -> None:
    """Apply without review. What the gate refuses may still pass with one, so it is queued."""
    facts = [ref(reaction.event.task)]
    screened, entry = session.apply(roots, proposals, reaction.cause, reviewed=False, facts=facts)
    reaction.applied = screened.passed
    reaction.change = entry.change if entry else None
    for proposal, error in screened.refused:
        if isinstance(error, Stale):
            raise error
        reaction.warnings.append(str(error))
        if not proposal.safe:
            reaction.queued.append(proposal)


def _may_apply(session: Session, event: Event, proposal: Proposal) -> bool:
    if proposal.guess:
        return False
    if proposal.skill == "compress" and proposal.action == "archive":
        return False  # it is an offer, and about other work than the event's
    autonomy = session.config.autonomy
    if autonomy != "safe":
        return autonomy == "full"
    return proposal.safe and (event.kind != "milestone" or _stays_within(event.task, proposal))


def _stays_within(milestone: Task, proposal: Proposal) -> bool:
    """Whether it writes only inside the milestone, on cookies above, or a tagged plan's audit."""
    for operation in proposal.operations:
        target = milestone.file.keyed(operation.task.key)
        if target is None or operation.task.file != str(milestone.file.path):
            return False
        is_cookie = isinstance(operation, RefreshCookies) and operation.only_headline
        is_audit = not can_wait(proposal) and target.has_tag("plan")
        if not (milestone.contains(target) or is_cookie or is_audit):
            return False
    return True


def _take_back(session: Session, roots: Sequence[Path], reaction: Reaction) -> None:
    """Withdraw what was queued, and revert what was written, when the task was closed."""
    journal = session.journal
    cause = reaction.cause
    outdated = [
        pending.proposal
        for pending in journal.pending()
        if pending.cause.file == cause.file and pending.cause.task == cause.task
    ]
    journal.withdraw(outdated)
    changes = {change for change, _ in journal.memories(cause.file, cause.task, EVENT_MEMORY)}
    if not changes or session.config.autonomy == "propose":
        return

    def revert(writer: Writer) -> None:
        for change in sorted(changes, reverse=True):
            entry = journal.latest_entry(change)
            if entry and entry.kind in ("apply", "redo"):
                writer.revert(entry, "take back", session.wall_clock())
                reaction.taken_back += 1

    session.write(revert)
    # The cookies are now as they were before, which other edits may have outdated.
    reopened = reaction.event.task
    file = session.read(roots).forest.files.get(reopened.file.path)
    current = file.keyed(reopened.key) if file else None
    if current:
        recounts = list(propose_recounts(headlines_counting([current])))
        session.apply(roots, recounts, Cause(cause.text), reviewed=False)
