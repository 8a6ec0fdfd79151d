"""What happens on an event, such as a milestone that is reached or reopened."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orgagent.agent.catalogue import Skill, catalogue
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Finding, Proposal, RefreshCookies, Task, propose, ref
from orgagent.change.journal import Cause
from orgagent.change.writer import EVENT_MEMORY, Writer
from orgagent.errors import Busy, Cancelled, Stale
from orgagent.plan.forest import Forest
from orgagent.plan.milestones import Event
from orgagent.plan.timeline import timeline

_WORDS = {"milestone": 'milestone "{}" reached', "reopened": '"{}" reopened', "failure": '"{}" failed'}
_WORDS |= {"done": '"{}" done', "near": '"{}" is near, and has no steps yet'}
_WORDS |= {"drift": '"{}" has drifted from its forecast'}
# Findings that hold a plan up until the user acts, and so are told even when nothing is proposed.
_PRESSING = ("question", "conflict", "bound-reached", "failing-method")


@dataclass
class Reaction:
    event: Event
    applied: list[Proposal] = field(default_factory=list)
    queued: list[Proposal] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    ready: list[Task] = field(default_factory=list)
    taken_back: int = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def cause(self) -> Cause:
        task = self.event.task
        return Cause(_WORDS[self.event.kind].format(task.name), str(task.file.path), task.key)


def react(session: Session, roots: Sequence[Path], forest: Forest, events: Sequence[Event]) -> list[Reaction]:
    """Raises Busy or Stale if the file moves on meanwhile. Reacting again then does only what is left."""
    reactions = [Reaction(event) for event in events]
    plans: dict[tuple[Task, str], list[Reaction]] = {}
    for reaction in reactions:
        if reaction.event.kind == "reopened":
            _take_back(session, roots, reaction)
        else:
            plans.setdefault((reaction.event.task.plan, reaction.event.kind), []).append(reaction)
    skills, problems = catalogue(session.config)
    for (plan, kind), group in plans.items():
        group[-1].warnings += problems if kind == "milestone" else ()
        if triggered := [skill for skill in skills.values() if kind in skill.triggers]:
            _run_skills(session, roots, forest, plan, triggered, group)
    return [
        reaction
        for reaction in reactions
        if reaction.event.kind == "milestone"
        or reaction.taken_back
        or reaction.queued
        or reaction.applied
        or reaction.warnings
    ]


def _run_skills(
    session: Session, roots: Sequence[Path], forest: Forest, plan: Task, skills: list[Skill], group: list[Reaction]
) -> None:
    # Each change is credited to one event, so that reopening a milestone takes back its own part alone.
    group.sort(key=lambda reaction: -reaction.event.task.level)
    proposals: dict[str, Proposal] = {}
    for skill in skills:
        try:
            outcome = run_skill(session, skill, forest, [plan], [reaction.event for reaction in group])
        except (Busy, Stale, Cancelled):
            raise
        except Exception as error:  # a user's skill may do anything, and must not stop the others
            outcome = Outcome(warnings=[f"the skill {skill.name} failed: {error}"])
        proposals |= {proposal.key: proposal for proposal in outcome.proposals if proposal.key not in proposals}
        group[-1].findings += outcome.findings
        pressing = (each for each in outcome.findings if each.rule in _PRESSING and each.file == str(plan.file.path))
        outcome.warnings += (
            f'{each.file}:{each.line}: "{each.title}": {each.message}'
            for each in pressing
            if not plan.file.at_line(each.line).is_private
        )
        group[-1].warnings += [warning for warning in outcome.warnings if warning not in group[-1].warnings]
    shares: dict[int, list[Proposal]] = {}
    places = {reaction.event.task: index for index, reaction in enumerate(group)}
    for proposal in proposals.values():
        lineage = plan.file.by_key[proposal.task.key].lineage()
        shares.setdefault(next((places[node] for node in lineage if node in places), len(group) - 1), []).append(
            proposal
        )
    for index, share in sorted(shares.items()):
        _settle(session, roots, group[index], share)
    if group[-1].event.kind != "milestone":
        return
    doomed = {operation.task.key for p in proposals.values() if p.action == "prune" for operation in p.operations}
    ready = timeline(forest, session.now(), session.config.calendar).ready([plan], session.now())
    group[-1].ready = [task for task in ready if task.key not in doomed]


def _settle(session: Session, roots: Sequence[Path], reaction: Reaction, proposals: list[Proposal]) -> None:
    autonomy = session.config.autonomy
    contested = {proposal.key for group in competing(proposals) for proposal in group}
    permitted = (each for each in proposals if autonomy == "full" or (autonomy == "safe" and each.safe))
    if allowed := [proposal for proposal in permitted if proposal.key not in contested]:
        anchor = ref(reaction.event.task)
        screened, _ = session.apply(roots, allowed, reaction.cause, reviewed=False, facts=[anchor])
        reaction.applied = screened.passed
        for proposal, error in screened.refused:
            if isinstance(error, Stale):
                raise error
            reaction.warnings.append(str(error))
            if not proposal.safe:
                reaction.queued.append(proposal)
    decided = {proposal.key for proposal in allowed}
    reaction.queued += [proposal for proposal in proposals if proposal.key not in decided]
    session.journal.queue(reaction.queued, reaction.cause, roots)


def competing(proposals: Iterable[Proposal]) -> list[list[Proposal]]:
    """What different skills want for one task. Only a person chooses between them, whatever the autonomy."""
    by_task: dict[tuple[str, str], list[Proposal]] = {}
    for proposal in proposals:
        if not proposal.safe:
            by_task.setdefault((proposal.task.file, proposal.task.key), []).append(proposal)
    # Pruning is part of an audit.
    return [group for group in by_task.values() if len({p.skill.replace("prune", "audit") for p in group}) > 1]


def _take_back(session: Session, roots: Sequence[Path], reaction: Reaction) -> None:
    task, cause, journal = reaction.event.task, reaction.cause, session.journal
    journal.withdraw(
        [
            pending.proposal
            for pending in journal.pending()
            if (pending.cause.file, pending.cause.task) == (cause.file, cause.task)
        ]
    )
    changes = {change for change, _ in journal.memories(cause.file, cause.task, EVENT_MEMORY)}
    if not changes or session.config.autonomy == "propose":
        return

    def revert(writer: Writer) -> None:
        for change in sorted(changes, reverse=True):
            if (entry := journal.standing(change)) and entry.kind in ("apply", "redo"):
                writer.revert(entry, "take back", session.now())
                reaction.taken_back += 1

    session.write(revert)
    recounts = [RefreshCookies(ref(node, "nothing")) for node in task.lineage() if node.level and not node.is_protected]
    session.apply(roots, [propose("recount", task, "cookies", recounts)], Cause(cause.text), reviewed=False)
