"""What a skill is given and what it returns. The built-in skills use nothing that a user's skill cannot."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from orgagent.change.operations.add_dependency import AddDependency
from orgagent.change.operations.add_tasks import AddTasks, Step
from orgagent.change.operations.archive import Archive, Restore
from orgagent.change.operations.in_place import (
    AddNote,
    RefreshCookies,
    SetDate,
    SetProperty,
    SetState,
    SetSummary,
    SetTags,
)
from orgagent.change.operations.move import Merge, Move, Reorder
from orgagent.change.proposal import AnyOperation, Evidence, Proposal
from orgagent.change.refs import Ref, ref
from orgagent.errors import ModelError, ModelUnavailable, Refused
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.timeline import Timeline, timeline
from orgagent.workspace.config import Config

if TYPE_CHECKING:
    from orgagent.llm.client import Model

__all__ = [
    "AddDependency",
    "AddNote",
    "AddTasks",
    "Archive",
    "Context",
    "Evidence",
    "Finding",
    "Merge",
    "ModelError",
    "Move",
    "Output",
    "Proposal",
    "RefreshCookies",
    "Reorder",
    "Restore",
    "SetDate",
    "SetProperty",
    "SetState",
    "SetSummary",
    "SetTags",
    "Step",
    "Task",
    "evidence",
    "finding",
    "propose",
    "ref",
]

Reply = TypeVar("Reply", bound=msgspec.Struct)
Item = TypeVar("Item")
Result = TypeVar("Result")


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """Something that the user should know. It changes nothing."""

    rule: str
    file: str
    line: int
    title: str
    message: str
    verdict: str | None = None
    evidence: tuple[Evidence, ...] = ()


Output = Iterator[Finding | Proposal]


@dataclass(frozen=True)
class Context:
    forest: Forest
    scope: Sequence[Task]  # the subtrees to work in; a file's root stands for the whole file
    now: datetime
    config: Config
    recall: Callable[[Task, str], str | None]  # what an applied proposal remembered for a task
    events: Sequence[Event] = ()  # empty when the skill is run by hand
    options: Mapping[str, Any] = field(default_factory=dict)
    model: "Model | None" = None
    skill: str = ""
    allowed: frozenset[str] = frozenset()  # the operations that the skill may propose
    properties: tuple[str, ...] = ()  # those that its prompt may set
    prompt: Callable[[str], str] = lambda _: ""  # of the skill with that name
    progress: Callable[[int, int, str], None] = lambda *_: (
        None
    )  # so many of so many done, and of what
    kept: Callable[[str], str | None] = lambda _: (
        None
    )  # what `keep` last put in the journal under that name
    keep: Callable[[Mapping[str, str]], None] = lambda _: (
        None
    )  # at once, whatever becomes of the proposals
    warnings: list[str] = field(default_factory=list)

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def timeline(self) -> Timeline:
        return timeline(self.forest, self.now, self.config.calendar)

    def tasks(self) -> Iterator[Task]:
        """Every headline in scope that is part of a plan, in file order."""
        for root in self.scope:
            yield from self.forest.active(root)

    def public(self) -> "Context":
        """The same context without the plan's private parts. A model is asked only from there."""
        from orgagent.plan.public_view import public_view

        view = public_view(self.forest)
        if view is self.forest:
            return self
        scope = [view.own(task) for task in self.scope]
        events = [event._replace(task=view.own(event.task)) for event in self.events]
        return replace(self, forest=view, scope=scope, events=events)

    def shown(self, tasks: Iterable[Task]) -> list[Task]:
        """Those of the tasks that a model may see, as it sees them."""
        view = self.public().forest
        return [task for task in map(view.own, tasks) if not task.is_placeholder]

    def room(self, reply: type[msgspec.Struct], skill: str = "") -> int:
        """How many tokens of text a question may hold."""
        return self.model.room(self.prompt(skill or self.skill), reply) if self.model else 0

    def ask(
        self,
        about: Task,
        text: str,
        reply: type[Reply],
        check: Callable[[Reply], None],
        skill: str = "",
    ) -> Reply | None:
        """The model's reply, if there is a model and `check` raises no ModelError. Otherwise the user is told why."""
        if self.model is None or about.is_placeholder:
            return None
        if self.public() is not self:
            raise Refused(f"the skill {self.skill} may ask a model only through `context.public()`")
        try:
            return self.model.ask(self.prompt(skill or self.skill), text, reply, check)
        except ModelUnavailable as error:
            self.warnings.append(f"went on by the rules alone: {error}")
        except ModelError as error:
            self.warnings.append(
                f'{about.file.path}:{about.line}: could not use the model for "{about.name}": {error}'
            )
        return None

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Do work that may call the model, several items at a time."""
        if self.model is None or len(items) < 2:
            return [work(item) for item in items]
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(self.config.model_concurrency)
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def finding(rule: str, task: Task, message: str, **more: Any) -> Finding:
    return Finding(
        rule=rule,
        file=str(task.file.path),
        line=task.line,
        title=task.name,
        message=message,
        **more,
    )


def evidence(task: Task, text: str) -> Evidence:
    return Evidence(str(task.file.path), task.line, text)


def propose(
    action: str,
    task: Task,
    reason: str,
    operations: Sequence[AnyOperation],
    facts: Iterable[Ref] = (),
    **more: Any,
) -> Proposal:
    """A proposal about `task`. It lapses when a target, or one of `facts`, changes."""
    return Proposal(
        action=action,
        task=ref(task, "nothing"),
        title=task.name,
        line=task.line,
        reason=reason,
        operations=tuple(operations),
        facts=(*(operation.task for operation in operations), *facts),
        **more,
    )
