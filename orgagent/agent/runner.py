"""Run one skill, and hold what it returns to its allowance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from orgagent.agent.catalogue import BUILT_IN, PROMPTED, Skill, built_in
from orgagent.agent.session import Session
from orgagent.api import Context, Finding, Proposal, Task
from orgagent.change.refs import resolve
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.match import compile_match
from orgagent.plan.task import topmost


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rejected: int = 0  # proposals left out because the user has turned them down before
    prompts: list[str] = field(default_factory=list)  # what a dry run would have sent


def new_context(session: Session, forest: Forest, scope: Sequence[Task], **more: Any) -> Context:
    def recall(task: Task, name: str) -> str | None:
        return next(
            (value for _, value in session.journal.memories(str(task.file.path), task.key, name)),
            None,
        )

    # Baselines and goals are those of the whole plan. A view may neither read nor replace them.
    if forest.original is forest:
        more |= {"kept": session.journal.recalled, "keep": session.journal.keep_all}
    return Context(
        forest, scope, session.now(), session.config, recall, progress=session.show_progress, **more
    )


def run_skill(
    session: Session,
    skill: Skill,
    forest: Forest,
    scope: Sequence[Task],
    events: Sequence[Event] = (),
    options: Mapping[str, Any] | None = None,
) -> Outcome:
    options = options or {}
    if skill.rule:
        from orgagent.skills.rule import subjects

        matches = compile_match(skill.match or "", session.now())
        scope = subjects(
            skill.rule, skill.triggers, skill.match or "", matches, forest, scope, events
        )
        options = {**options, "rule": skill.rule}
    elif skill.module == PROMPTED or skill.match:
        scope = _matching(
            session, skill, forest, [event.task for event in events] or scope, bool(events)
        )
    if not scope and (skill.rule or skill.module == PROMPTED or skill.match):
        return Outcome()
    session.count("skill_runs", skill.name)
    model = session.model(dry_run=bool(options.get("show_prompt"))) if skill.prompt else None
    context = new_context(
        session,
        forest,
        scope,
        events=events,
        options=options,
        model=model,
        skill=skill.name,
        allowed=skill.operations,
        properties=skill.properties,
        prompt=lambda name: skill.prompt if name == skill.name else built_in(name).prompt,
    )
    if model and skill.file.parent != BUILT_IN:
        # Only our own skills keep their rules apart from what they tell the model.
        context = context.public()
    rejected = () if options.get("again") else session.journal.rejections()
    allowed = {(task.parent or task).plan for task in scope} if skill.reaches_plan else set(scope)
    outcome = Outcome()
    for item in skill.run(context):
        if isinstance(item, Finding):
            outcome.findings.append(item)
        elif problem := _overreach(skill, forest, allowed, item):
            context.warnings.append(
                f'dropped a proposal of {skill.name} for "{item.title}": {problem}'
            )
        elif item in rejected:
            outcome.rejected += 1
        else:
            author = session.config.model if item.actor == "model" else None
            proof = tuple(each.anchored(forest) for each in item.evidence)
            outcome.proposals.append(
                msgspec.structs.replace(item, skill=skill.name, model=author, evidence=proof)
            )
    session.count("proposals", "made", len(outcome.proposals))
    if model and model.unsent is not None:
        outcome.prompts = model.unsent
    else:
        outcome.warnings = list(dict.fromkeys(context.warnings))
    return outcome


def _matching(
    session: Session, skill: Skill, forest: Forest, roots: Sequence[Task], alone: bool
) -> list[Task]:
    """The topmost headlines that the skill is for, among the roots or, unless `alone`, under them."""
    if not skill.match:
        return list(roots)
    tasks = roots if alone else (task for root in roots for task in forest.active(root))
    return list(topmost(tasks, compile_match(skill.match, session.now())))


def _overreach(skill: Skill, forest: Forest, scope: set[Task], proposal: Proposal) -> str | None:
    for operation in proposal.operations:
        if operation.name() not in skill.operations:
            return f"the skill may not {operation.name()}"
        targets = [
            operation.task,
            *(getattr(operation, name, operation.task) for name in ("to", "into")),
        ]
        if any(
            scope.isdisjoint(resolve(forest, target).lineage())
            for target in (*targets, *getattr(operation, "children", ()))
        ):
            return "it reaches outside the subtree that the skill was given"
    return None
