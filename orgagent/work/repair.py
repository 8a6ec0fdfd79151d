"""After `work` finishes or fails a task, run the skills that summarise, audit or replan.

The skills see the whole plan, because they keep private tasks in order too, on their owner's
behalf. What they say is therefore withheld from an outside agent if anything is private.
"""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from pathlib import Path

from orgagent.agent.catalogue import built_in
from orgagent.agent.reactions import react
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Finding, Proposal, SetState, Task
from orgagent.change.refs import resolve
from orgagent.errors import Stale
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.identity import Anchor, locate
from orgagent.plan.milestones import is_real_milestone
from orgagent.work.ledger import Decided, RunEvent, TaskId
from orgagent.work.run_context import RunContext, ScopedPlan, retry_if_stale
from orgagent.work.steps import active_tasks, is_unwanted, is_within

# These tidy a plan, where other skills offer a way to go on with it.
_HOUSEKEEPING_SKILLS = ("audit", "prune")
# The skill that takes a method's branches once their conditions are known.
_BRANCHING_SKILL = "follow"


def react_to(context: RunContext, event: RunEvent) -> None:
    """Run the skills that a done or failed task calls for.

    Doing it twice does no harm, so it is done again after a kill.
    """
    wanted = Anchor(file=event.file, key=event.task, content=event.content, children="")
    if event.kind == "done":
        retry_if_stale(lambda: _after_success(context, wanted))
    elif event.kind == "failed":
        retry_if_stale(lambda: _after_failure(context, wanted))


def _after_success(context: RunContext, wanted: Anchor) -> None:
    plan = context.plan()
    task = locate(plan.forest, context.after_renames(wanted))
    if task is None or not task.is_closed:
        return
    # A heading with no keyword is finished by its last task, and gets no event of its own.
    headings = [node for node in task.lineage() if not node.status and node.is_finished]
    events = [Event("done", task.original)]
    for node in (task, *headings):
        if is_real_milestone(node.original):
            events.append(Event("milestone", node.original))
    _run_triggered_skills(context, plan, events)
    if any(node.has_tag(ONE_OF) and node.open_below for node in task.lineage()):
        prune(context)


def _after_failure(context: RunContext, wanted: Anchor) -> None:
    """Trigger `replan`, which climbs from the task to the nearest alternative or method."""
    plan = context.plan()
    task = locate(plan.forest, context.after_renames(wanted))
    if task and task.status == "failed":
        _run_triggered_skills(context, plan, [Event("failure", task.original)])


def resolve_branches(context: RunContext) -> bool:
    """Decide the branches and goals that were freed by something other than a step of ours.

    Returns whether the plan changed.
    """
    plan = context.plan()
    outcome = _run_rules(context, _BRANCHING_SKILL, plan)
    for finding in outcome.findings:
        warning = f"{finding.file}:{finding.line}: {finding.message}"
        if public_task_of(plan.forest, finding) and warning not in context.warnings:
            context.warnings.append(warning)
    if plan.forest.original is not plan.forest:
        outcome = _run_rules(context, _BRANCHING_SKILL, _whole(plan))
    return bool(_apply(context, plan.forest, outcome.proposals))


def prune(context: RunContext) -> bool:
    """Cancel what is left open in unwanted branches, so that their parents can close.

    Returns whether the plan changed.
    """
    plan = context.plan()
    forest = plan.forest
    if not any(task.is_open and is_unwanted(task) for task in active_tasks(forest, plan.scope)):
        return False
    proposals = _run_rules(context, "prune", _whole(plan)).proposals
    in_unwanted = [each for each in proposals if is_unwanted(resolve(forest, each.task))]
    return bool(_apply(context, forest, in_unwanted))


def public_task_of(view: Forest, finding: Finding) -> Task | None:
    """The task that a finding on the public view is about, unless that is a private one."""
    file = view.known(Path(finding.file))
    if not file:
        return None
    task = file.at_line(finding.line)
    return None if task.is_placeholder else task


def without_model(session: Session) -> Session:
    """A copy of the session in which skills use their rules alone."""
    session = copy(session)
    session.config = session.config.with_model("none", None)
    return session


def _run_rules(context: RunContext, skill: str, plan: ScopedPlan) -> Outcome:
    return run_skill(without_model(context.session), built_in(skill), plan.forest, plan.scope)


def _whole(view: ScopedPlan) -> ScopedPlan:
    """The same plan with its private tasks."""
    return ScopedPlan(view.forest.original, [task.original for task in view.scope])


def _run_triggered_skills(context: RunContext, plan: ScopedPlan, events: Sequence[Event]) -> None:
    """Run the skills as the daemon would, and also apply what the run has consent for."""
    forest = plan.forest
    queued: list[Proposal] = []
    for reaction in react(context.session, context.roots, forest.original, events):
        if not context.must_withhold(forest):
            context.warnings += reaction.warnings
        _record(context, forest, "applied", reaction.applied)
        queued += reaction.queued
    consented = [each for each in _uncontested(queued) if _has_consent(plan, each)]
    applied = _apply(context, forest, consented)
    for_review = [each for each in queued if each not in applied and not each.safe]
    _record(context, forest, "proposed", for_review)


def _uncontested(proposals: Sequence[Proposal]) -> list[Proposal]:
    """Leave out the tasks for which two skills offer a way on: the owner must choose."""

    def target(proposal: Proposal) -> TaskId:
        return TaskId(proposal.task.file, proposal.task.key)

    rivals = defaultdict(set)
    for proposal in proposals:
        if proposal.skill not in _HOUSEKEEPING_SKILLS:
            rivals[target(proposal)].add(proposal.skill)
    return [proposal for proposal in proposals if len(rivals[target(proposal)]) < 2]


def _has_consent(plan: ScopedPlan, proposal: Proposal) -> bool:
    """Whether a proposal needs no review during a run.

    To ask for a plan to be carried out is to consent to its own branches, methods and rules, and
    to no more.
    """
    task = resolve(plan.forest, proposal.task)
    if proposal.actor != "rule" or not is_within(task, plan.scope):
        return False
    if proposal.skill in _HOUSEKEEPING_SKILLS:
        return proposal.action == "prune" and is_unwanted(task)
    return True


def _apply(context: RunContext, forest: Forest, proposals: Sequence[Proposal]) -> list[Proposal]:
    """Write the proposals that pass the gate, and return them. A refusal is only a warning."""
    if not proposals:
        return []
    screened, _ = context.session.apply(context.roots, proposals, context.cause, reviewed=False)
    _record(context, forest, "applied", screened.passed)
    for proposal, error in screened.refused:
        if context.must_withhold(forest):
            error = context.public_refusal(proposal, error, reviewed=False)
        if isinstance(error, Stale):
            raise error
        context.warnings.append(str(error))
    return screened.passed


def _record(
    context: RunContext, forest: Forest, kind: Decided, proposals: Sequence[Proposal]
) -> None:
    for proposal in proposals:
        changed = {}
        for operation in proposal.operations:
            if kind == "applied" and isinstance(operation, SetState):
                changed[operation.task.key] = operation.status
        text = proposal.action
        if not context.must_withhold(forest):
            text += f": {proposal.reason}"
        context.record(kind, resolve(forest, proposal.task), text, changed=changed)
