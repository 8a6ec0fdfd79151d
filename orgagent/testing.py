"""Try a skill on some Org text in a test. docs/api.md has a worked example.

The skill runs through the real runner and the real gate (the safety checks on each change), but in
a temporary folder, with default settings and an empty journal. Nothing of the user's is changed,
and nothing is sent anywhere.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, TypeVar

import msgspec

from orgagent.agent import runner
from orgagent.agent.catalogue import Skill, find_skill, load_skill
from orgagent.agent.session import Session
from orgagent.api import Event, Finding, Forest, ModelError, OrgagentError, Proposal
from orgagent.change.journal import Journal
from orgagent.llm.client import Model
from orgagent.llm.question import Choice, Example
from orgagent.plan.events import EventKind
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace

__all__ = ["ScriptedModel", "SkillRun", "run_skill"]

Reply = TypeVar("Reply", bound=msgspec.Struct)


@dataclass(frozen=True)
class SkillRun:
    """What a skill gave, and what accepting all of it would make of the text."""

    text: str  # with every proposal applied that the gate lets through
    findings: list[Finding]
    proposals: list[Proposal]
    refused: list[str]  # why the gate refused each of the others
    warnings: list[str]  # among them, proposals that the skill was not allowed to make


class ScriptedModel(Model):
    """A model that gives prepared replies in order, and records what it was asked.

    A reply is a dict of the reply type's fields, or an exception to raise. One that does not fit
    the type, or that the skill's check refuses, counts as a failure, and is not asked for again.
    """

    def __init__(
        self,
        *replies: Mapping[str, Any] | str | Choice | Exception,
        room: int = 4000,
        is_small: bool = False,
    ) -> None:
        self.questions: list[str] = []
        self.unsent = None
        self.is_small = is_small
        self.concurrency = 1  # so that replies are given in order
        self._replies = list(replies)
        self._room = room

    def room(
        self, instructions: str, reply: type[msgspec.Struct], examples: Sequence[Example] = ()
    ) -> int:
        """Return the number of tokens that the test chose."""
        return self._room

    def choose(
        self, instructions: str, text: str, labels: Sequence[str], examples: Sequence[Example] = ()
    ) -> Choice:
        """Give the next reply, which is a label or a whole `Choice`."""
        prepared = self._next_reply(text)
        label = prepared.label if isinstance(prepared, Choice) else prepared
        if not isinstance(label, str) or label not in labels:
            raise ModelError(f"the reply is none of {', '.join(labels)}")
        if isinstance(prepared, Choice):
            return prepared
        return Choice.certain(label, labels)

    def _next_reply(self, text: str) -> object:
        """To ask for more replies than were prepared fails the test."""
        self.questions.append(text)
        if not self._replies:
            raise AssertionError(f"no reply is left for this question:\n{text}")
        prepared = self._replies.pop(0)
        if isinstance(prepared, Exception):
            raise prepared
        return prepared

    def ask(
        self,
        instructions: str,
        text: str,
        reply: type[Reply],
        check: Callable[[Reply], None],
        examples: Sequence[Example] = (),
    ) -> Reply:
        """Give the next reply, if it fits the type and passes the check."""
        prepared = self._next_reply(text)
        try:
            result = msgspec.convert(prepared, reply)
        except msgspec.ValidationError as error:
            raise ModelError(f"the reply does not fit the schema: {error}") from None
        check(result)
        return result


@dataclass
class _TestSession(Session):
    scripted: ScriptedModel | None = None

    def model(self, dry_run: bool = False, cached: bool = True) -> Model | None:
        return self.scripted


def run_skill(
    skill: str | Path | ModuleType,
    text: str,
    *,
    event: tuple[EventKind, str] | None = None,
    options: Mapping[str, Any] | None = None,
    model: ScriptedModel | None = None,
    today: date | None = None,
) -> SkillRun:
    """Run a skill on the whole of `text`, by hand or on an event.

    `skill` is a name, the Org file of a prompt or a rule, or a plugin's module, which need not be
    installed. `event` is a trigger and the title of the task that it is about.
    """
    # One question at a time, so that replies are given in order.
    config = Config(model_concurrency=1)
    declared = _declared(skill, config)
    with TemporaryDirectory() as name, closing(Journal(Path(name))) as journal:
        path = Path(name).resolve() / "plan.org"
        path.write_text(text, encoding="utf-8", newline="")
        session = _TestSession(config, Workspace(config), today=today, scripted=model)
        session.journal = journal
        forest = session.workspace.snapshot([path]).forest

        scope = forest.roots
        events = []
        if event:
            events.append(_event(declared, forest, *event))
            scope = [events[0].task.plan]
        outcome = runner.run_skill(session, declared, forest, scope, events, options)
        screened = session.screen(forest, outcome.proposals)

    for revision in screened.revisions:
        if revision.after.path == path:
            text = revision.after.text
    return SkillRun(
        text=text,
        findings=outcome.findings,
        proposals=outcome.proposals,
        refused=[error.cause for _, error in screened.refused],
        warnings=outcome.warnings,
    )


def _declared(skill: str | Path | ModuleType, config: Config) -> Skill:
    if isinstance(skill, str):
        return find_skill(skill, config)
    if isinstance(skill, Path):
        return load_skill(skill)
    return load_skill(_org_file_beside(skill), skill.__name__)


def _org_file_beside(module: ModuleType) -> Path:
    """Find a plugin's Org file: the one named like its module, or else the only one there."""
    source = Path(module.__file__ or "")
    if source.with_suffix(".org").exists():
        return source.with_suffix(".org")
    candidates = list(source.parent.glob("*.org"))
    if len(candidates) != 1:
        cause = f"cannot tell which Org file declares {module.__name__}"
        raise OrgagentError(cause, f"put {source.stem}.org beside it")
    return candidates[0]


def _event(skill: Skill, forest: Forest, kind: EventKind, title: str) -> Event:
    if kind not in skill.triggers:
        raise OrgagentError(f"the skill {skill.name} does not run on {kind}", "see its #+TRIGGER")
    for task in forest:
        if task.level and task.name == title:
            return Event(kind, task)
    raise OrgagentError(f"no task has the title {title!r}")
