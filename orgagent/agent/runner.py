"""Run one skill, and check that it proposes only the edits it may make, in its own subtree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from orgagent.agent.catalogue import PROMPT_MODULE, Skill, built_in
from orgagent.agent.session import Session
from orgagent.api import Context, Event, Finding, Forest, ModelFailure, Proposal, RunOptions, Task
from orgagent.change.refs import resolve
from orgagent.plan.match import compile_match
from orgagent.plan.task import topmost


@dataclass
class Outcome:
    """All that one run of a skill gave. Nothing has been written."""

    findings: list[Finding] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rejected: int = 0  # proposals left out because the user has turned them down before
    rejected_proposals: list[Proposal] = field(default_factory=list)  # the same, in full
    prompts: list[str] = field(default_factory=list)  # what a dry run would have sent
    model_failures: list[ModelFailure] = field(default_factory=list)  # also among the warnings


def new_context(session: Session, forest: Forest, scope: Sequence[Task], **more: Any) -> Context:
    """Make a skill's context from a session. `more` sets other fields of it."""

    def recall(task: Task, name: str) -> str | None:
        for _, value in session.journal.memories(str(task.file.path), task.key, name):
            return value
        return None

    # Baselines and goals are those of the whole plan. A view may neither read nor replace them.
    if forest.original is forest:
        more |= {"kept": session.journal.kept_value, "keep": session.journal.keep_all}
    return Context(
        forest=forest,
        scope=scope,
        now=session.now(),
        is_whole_day=session.today is not None,
        config=session.config,
        recall=recall,
        progress=session.show_progress,
        **more,
    )


def run_skill(
    session: Session,
    skill: Skill,
    forest: Forest,
    scope: Sequence[Task],
    events: Sequence[Event] = (),
    options: Mapping[str, Any] | None = None,
) -> Outcome:
    """Run a skill on some subtrees, by hand or on events."""
    context = new_context(
        session,
        forest,
        scope,
        events=events,
        options=options or {},
        skill=skill.name,
        allowed=skill.operations,
        properties=skill.properties,
        prompt=lambda name: skill.prompt if name == skill.name else built_in(name).prompt,
    )
    if skill.rule or skill.match or skill.module == PROMPT_MODULE:
        context = replace(context, scope=_subjects(skill, context))
        if not context.scope:
            return Outcome()
    session.count("skill_runs", skill.name)
    session.on_stage(f"running {skill.name}")
    if skill.prompt:
        dry_run = context.options_as(RunOptions).show_prompt
        context = replace(context, model=session.model(dry_run=dry_run))

    outcome = _collect(session, skill, context)
    session.count("proposals", "made", len(outcome.proposals))
    if context.model and context.model.unsent is not None:
        outcome.prompts = context.model.unsent
    else:
        outcome.warnings = list(dict.fromkeys(context.warnings))
        outcome.model_failures = list(dict.fromkeys(context.model_failures))
    return outcome


def _subjects(skill: Skill, context: Context) -> list[Task]:
    """Return the tasks that a rule, a prompt or a skill with a `#+MATCH` is for."""
    if skill.rule:
        return skill.rule.subjects(context, skill.triggers, skill.match or "")
    event_tasks = [event.task for event in context.events]
    if not skill.match:
        return event_tasks or list(context.scope)
    candidates = event_tasks or context.tasks()
    return list(topmost(candidates, compile_match(skill.match, context.now)))


def _collect(session: Session, skill: Skill, context: Context) -> Outcome:
    """Run the skill's code, and sort what it yields."""
    forest = context.forest
    roots = set(context.scope)
    if skill.reaches_plan:
        roots = {(task.parent or task).plan for task in roots}
    rejections = () if context.options_as(RunOptions).again else session.journal.rejections()
    if context.model and not skill.is_built_in:
        # Only our own skills keep their rules apart from what they tell the model.
        context = context.public()

    outcome = Outcome()
    for item in skill.run(context):
        if isinstance(item, Finding):
            outcome.findings.append(item)
        elif problem := _why_not_allowed(skill, forest, roots, item):
            dropped = f'dropped a proposal of {skill.name} for "{item.title}"'
            context.warnings.append(f"{dropped}: {problem}")
        elif item in rejections:
            outcome.rejected += 1
            outcome.rejected_proposals.append(item)
        else:
            outcome.proposals.append(_signed(session, skill, forest, item))
    return outcome


def _signed(session: Session, skill: Skill, forest: Forest, proposal: Proposal) -> Proposal:
    """Record who made a proposal, and tie its evidence to tasks, so that it survives edits."""
    model = session.config.model if proposal.actor == "model" else None
    evidence = tuple(each.anchored(forest) for each in proposal.evidence)
    return msgspec.structs.replace(proposal, skill=skill.name, model=model, evidence=evidence)


def _why_not_allowed(
    skill: Skill, forest: Forest, roots: set[Task], proposal: Proposal
) -> str | None:
    """The guard: only the declared operations, and only on tasks under the roots."""
    for operation in proposal.operations:
        if operation.name() not in skill.operations:
            return f"the skill may not {operation.name()}"
        for target in operation.targets:
            if roots.isdisjoint(resolve(forest, target).lineage()):
                return "it reaches outside the subtree that the skill was given"
    return None
