"""Run one skill, and hold what it returns to its allowance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from orgagent.agent.catalogue import Skill
from orgagent.agent.session import Session
from orgagent.api import Context, Finding, Proposal, Task
from orgagent.change.refs import resolve
from orgagent.plan.forest import Forest
from orgagent.plan.milestones import Event


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rejected: int = 0  # proposals left out because the user has turned them down before
    prompts: list[str] = field(default_factory=list)  # what a dry run would have sent


def run_skill(
    session: Session,
    skill: Skill,
    forest: Forest,
    scope: Sequence[Task],
    events: Sequence[Event] = (),
    options: Mapping[str, Any] | None = None,
) -> Outcome:
    options = options or {}

    def recall(task: Task, name: str) -> str | None:
        return next((value for _, value in session.journal.memories(str(task.file.path), task.key, name)), None)

    model = session.model(dry_run=bool(options.get("show_prompt"))) if skill.prompt else None
    context = Context(forest, scope, session.now(), session.config, recall, events, options, model, skill.prompt)
    rejected = set() if options.get("again") else session.journal.rejected_keys()
    allowed = set(scope)
    outcome = Outcome()
    for item in skill.run(context):
        if isinstance(item, Finding):
            outcome.findings.append(item)
        elif problem := _overreach(skill, forest, allowed, item):
            context.warnings.append(f'dropped a proposal of {skill.name} for "{item.title}": {problem}')
        elif item.key in rejected:
            outcome.rejected += 1
        else:
            author = session.config.model if item.actor == "model" else None
            outcome.proposals.append(msgspec.structs.replace(item, skill=skill.name, model=author))
    if model and model.unsent is not None:
        outcome.prompts = model.unsent
    else:
        outcome.warnings = list(dict.fromkeys(context.warnings))
    return outcome


def _overreach(skill: Skill, forest: Forest, scope: set[Task], proposal: Proposal) -> str | None:
    for operation in proposal.operations:
        if operation.name() not in skill.operations:
            return f"the skill may not {operation.name()}"
        if scope.isdisjoint(resolve(forest, operation.task).lineage()):
            return "it reaches outside the subtree that the skill was given"
    return None
