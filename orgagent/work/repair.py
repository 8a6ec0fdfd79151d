"""After a step: summarise and audit, or mend the smallest part of the plan that lets the work go on."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from pathlib import Path

from orgagent.agent.catalogue import built_in
from orgagent.agent.reactions import react
from orgagent.agent.runner import Outcome, run_skill
from orgagent.api import Finding, Proposal, SetState, Task
from orgagent.change.refs import resolve
from orgagent.errors import Stale
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.identity import Anchor, locate
from orgagent.plan.milestones import is_real_milestone
from orgagent.work.ledger import Decided, RunEvent
from orgagent.work.run_context import RunContext, afresh
from orgagent.work.steps import is_unwanted


def follow_up(site: RunContext, event: RunEvent) -> None:
    """Doing it twice does no harm, so it is done again after a kill."""
    place = Anchor(event.file, event.task, event.content, "")
    if event.kind == "done":
        afresh(lambda: _after_success(site, place))
    elif event.kind == "failed":
        afresh(lambda: _after_failure(site, place))


def _after_success(site: RunContext, place: Anchor) -> None:
    forest, scope = site.plan()
    if (task := locate(forest, place)) is None or not task.is_closed:
        return
    finished = [task, *(node for node in task.lineage() if not node.status and node.is_finished)]
    reached = [node for node in finished if is_real_milestone(node.original)]
    _react(
        site, forest, scope, [Event("done", task), *(Event("milestone", node) for node in reached)]
    )
    if any(node.has_tag(ONE_OF) and node.open_below for node in task.lineage()):
        prune(site)


def _after_failure(site: RunContext, place: Anchor) -> None:
    """`replan` climbs from the task to the nearest alternative or method."""
    forest, scope = site.plan()
    if (task := locate(forest, place)) and task.status == "failed":
        _react(site, forest, scope, [Event("failure", task)])


def follow(site: RunContext) -> bool:
    """Settle the branches and goals that were freed by something other than a step of ours."""
    forest, scope = site.plan()
    outcome = by_the_rules(site, "follow", forest, scope)
    found = public_findings(forest, outcome)
    notices = (f"{each.file}:{each.line}: {each.message}" for _, each in found)
    site.warnings += [notice for notice in notices if notice not in site.warnings]
    if forest.original is not forest:
        outcome = _on_the_whole_plan(site, "follow", forest, scope)
    return bool(_apply(site, forest, outcome.proposals))


def public_findings(view: Forest, outcome: Outcome) -> list[tuple[Task, Finding]]:
    """The findings of a run on the public view, with their tasks, less those on placeholders."""
    found = []
    for finding in outcome.findings:
        file = view.known(Path(finding.file))
        if file and not (task := file.at_line(finding.line)).is_placeholder:
            found.append((task, finding))
    return found


def prune(site: RunContext) -> bool:
    """Cancel what is left open in branches that are no longer wanted, so that their parents can close."""
    forest, scope = site.plan()
    if not any(task.is_open and is_unwanted(task) for top in scope for task in forest.active(top)):
        return False
    proposals = _on_the_whole_plan(site, "prune", forest, scope).proposals
    return bool(
        _apply(
            site, forest, [each for each in proposals if is_unwanted(resolve(forest, each.task))]
        )
    )


def by_the_rules(
    site: RunContext, skill: str, forest: Forest, scope: Sequence[Task], **options: object
) -> Outcome:
    session = copy(site.session)
    session.config = session.config.with_model("none", None)
    return run_skill(session, built_in(skill), forest, scope, options=options)


def _on_the_whole_plan(
    site: RunContext, skill: str, view: Forest, scope: Sequence[Task]
) -> Outcome:
    """The rules keep private tasks in order too, on their owner's behalf."""
    return by_the_rules(site, skill, view.original, [task.original for task in scope])


def _react(
    site: RunContext, forest: Forest, scope: Sequence[Task], events: Sequence[Event]
) -> None:
    events = [event._replace(task=event.task.original) for event in events]
    reactions = react(site.session, site.roots, forest.original, events)
    queued = [proposal for reaction in reactions for proposal in reaction.queued]
    skills = defaultdict(set)
    for proposal in queued:
        skills[proposal.task.file, proposal.task.key].add(proposal.skill)
    for reaction in reactions:
        if not site.withholds(forest):
            site.warnings += reaction.warnings
        _record(site, forest, "applied", reaction.applied)
    uncontested = [
        each
        for each in queued
        if len(skills[each.task.file, each.task.key] - {"audit", "prune"}) < 2
    ]
    applied = _apply(
        site, forest, [each for each in uncontested if _is_part_of_the_work(forest, scope, each)]
    )
    _record(
        site, forest, "proposed", [each for each in queued if each not in applied and not each.safe]
    )


def _is_part_of_the_work(forest: Forest, scope: Sequence[Task], proposal: Proposal) -> bool:
    """Asking for a plan to be carried out is consent to its own branches, methods and rules, and no more."""
    task = resolve(forest, proposal.task)
    if proposal.actor != "rule" or not any(node in scope for node in task.lineage()):
        return False
    return proposal.skill not in ("audit", "prune") or (
        proposal.action == "prune" and is_unwanted(task)
    )


def _apply(site: RunContext, forest: Forest, proposals: Sequence[Proposal]) -> list[Proposal]:
    if not proposals:
        return []
    screened, _ = site.session.apply(site.roots, proposals, site.cause, reviewed=False)
    _record(site, forest, "applied", screened.passed)
    for proposal, error in screened.refused:
        if site.withholds(forest):
            error = site.public_refusal(proposal, error, reviewed=False)
        if isinstance(error, Stale):
            raise error
        site.warnings.append(str(error))
    return screened.passed


def _record(site: RunContext, forest: Forest, kind: Decided, proposals: Sequence[Proposal]) -> None:
    for proposal in proposals:
        states = [
            each for each in proposal.operations if isinstance(each, SetState) and kind == "applied"
        ]
        changed = {each.task.key: each.status for each in states}
        text = proposal.action
        if not site.withholds(forest):
            text += f": {proposal.reason}"
        site.record(kind, resolve(forest, proposal.task), text, changed=changed)


def queue(site: RunContext, proposals: Sequence[Proposal]) -> None:
    site.session.journal.queue(proposals, site.cause, site.roots)
