"""`Context`: give a skill the plan, the reason for its run, its options and any language model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from orgagent.errors import ModelError, ModelUnavailable, OrgagentError, Refused
from orgagent.plan.calendar import midnight
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.timeline import Timeline, timeline
from orgagent.workspace.config import Config

if TYPE_CHECKING:
    from orgagent.api.respondent import Respondent
    from orgagent.llm.question import Example

Options = TypeVar("Options", bound=msgspec.Struct)
Reply = TypeVar("Reply", bound=msgspec.Struct)
Item = TypeVar("Item")
Result = TypeVar("Result")


class RunOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options that any skill may be run with. Subclass it to read more."""

    again: bool = False  # offer even what the user has rejected, undone or deleted
    apply: bool = False  # the proposals will be written
    queue: bool = False  # the proposals will wait for review
    show_prompt: bool = False  # prompts are shown and not sent, so store nothing
    only_findings: int | bool = False  # an editor asks: be quick, and store nothing


class ModelFailure(NamedTuple):
    """A question to the model that got no usable reply."""

    message: str  # as the user is told
    is_unavailable: bool  # the model was not reached; otherwise its reply was refused


class MultipleChoice(NamedTuple):
    """The fixed part of a question that a model answers with one label."""

    instructions: str  # they say what each label means
    examples: Sequence["Example"] = ()
    least_probability: float = 0.5  # below it, the model counts as unsure
    stricter: Mapping[str, float] = {}  # the same for labels that it picks too readily


@dataclass(frozen=True)
class Context:
    """The argument of a skill's `run`. The forest in it is a snapshot, and never changes."""

    forest: Forest
    # The subtrees to work in. A file's root stands for the whole file.
    scope: Sequence[Task]
    now: datetime
    config: Config
    # What an applied proposal remembered for a task, under a name.
    recall: Callable[[Task, str], str | None]
    # The user has named the day, so all of it is still ahead.
    is_whole_day: bool = False
    # What set the skill off. Empty when it is run by hand.
    events: Sequence[Event] = ()
    # The flags of the command. `options_as` reads them with types.
    options: Mapping[str, Any] = field(default_factory=dict)
    model: "Respondent | None" = None
    skill: str = ""
    # The names of the operations that the skill may propose.
    allowed: frozenset[str] = frozenset()
    # The properties that its prompt may set.
    properties: tuple[str, ...] = ()
    # The prompt of the skill with a given name.
    prompt: Callable[[str], str] = lambda _: ""
    # Report progress: how many are done, of how many, and of what.
    progress: Callable[[int, int, str], None] = lambda *_: None
    # The value that `keep` last saved under a name.
    kept: Callable[[str], str | None] = lambda _: None
    # Save values now, even if the proposals are rejected.
    keep: Callable[[Mapping[str, str]], None] = lambda _: None
    # What the user is told about the run itself. Append to it.
    warnings: list[str] = field(default_factory=list)
    model_failures: list[ModelFailure] = field(default_factory=list)

    @property
    def today(self) -> date:
        """The day to plan by."""
        return self.now.date()

    @property
    def start(self) -> datetime:
        """The moment from which there is time to work."""
        return midnight(self.today) if self.is_whole_day else self.now

    @property
    def timeline(self) -> Timeline:
        """When each task is due, and which can be started."""
        return timeline(self.forest, self.now, self.config.calendar)

    @cached_property
    def roots(self) -> frozenset[Task]:
        """The scope as a set, for asking whether a task is one of its roots."""
        return frozenset(self.scope)

    @property
    def has_small_model(self) -> bool:
        """Whether the model needs short, narrow questions."""
        return self.model is not None and self.model.is_small

    def options_as(self, kind: type[Options]) -> Options:
        """Read the options that a struct has fields for. One that is unset takes its default."""
        given = {name: value for name, value in self.options.items() if value is not None}
        try:
            return msgspec.convert(given, kind)
        except msgspec.ValidationError as error:
            raise OrgagentError(f"bad option for the skill {self.skill}: {error}") from None

    def tasks(self) -> Iterator[Task]:
        """Yield every headline in scope that is part of a plan, in file order."""
        for root in self.scope:
            yield from self.forest.active(root)

    def public(self) -> "Context":
        """Return this context without the plan's private parts. Only that one may ask a model."""
        from orgagent.plan.public_view import public_view

        view = public_view(self.forest)
        if view is self.forest:
            return self
        scope = [view.own(task) for task in self.scope]
        events = [event._replace(task=view.own(event.task)) for event in self.events]
        return replace(self, forest=view, scope=scope, events=events)

    def shown(self, tasks: Iterable[Task]) -> list[Task]:
        """Return those of the tasks that a model may see, as it sees them."""
        view = self.public().forest
        return [task for task in map(view.own, tasks) if not task.is_placeholder]

    def room(self, reply: type[msgspec.Struct], skill: str = "") -> int:
        """Return how many tokens of text a question may hold."""
        if self.model is None:
            return 0
        return self.model.room(self.prompt(skill or self.skill), reply)

    def ask(
        self,
        about: Task,
        text: str,
        reply: type[Reply],
        check: Callable[[Reply], None] = lambda _: None,
        skill: str = "",
        *,
        instructions: str = "",
        examples: Sequence["Example"] = (),
    ) -> Reply | None:
        """Ask the model for a `reply`, under `instructions`, or else under a skill's prompt.

        `check` refuses a reply by raising ModelError. The result is None if there is no model or
        no usable reply, and in the second case the user is told why.
        """
        instructions = instructions or self.prompt(skill or self.skill)
        return self._call(
            about, lambda model: model.ask(instructions, text, reply, check, examples)
        )

    def choose(
        self, about: Task, question: MultipleChoice, text: str, labels: Sequence[str]
    ) -> str | None:
        """Have the model pick one of the labels. As for `ask`, but None also if it is unsure."""

        def pick(model: "Respondent") -> str | None:
            choice = model.choose(question.instructions, text, labels, question.examples)
            least = question.stricter.get(choice.label, question.least_probability)
            is_sure = choice.probabilities[choice.label] >= least
            return choice.label if is_sure else None

        return self._call(about, pick)

    def caution(self, limits: str) -> None:
        """Tell the user what the model does badly, unless the skill is running unasked."""
        if not self.events:
            self.warnings.append(limits)

    def _call(self, about: Task, call: Callable[["Respondent"], Result]) -> Result | None:
        """Use the model from the public view only, and turn its failure into a warning."""
        if self.model is None or about.is_placeholder:
            return None
        if self.public() is not self:
            raise Refused(f"the skill {self.skill} may ask a model only through `context.public()`")
        try:
            return call(self.model)
        except ModelUnavailable as error:
            failure = ModelFailure(f"went on by the rules alone: {error}", is_unavailable=True)
        except ModelError as error:
            place = f"{about.file.path}:{about.line}"
            message = f'{place}: could not use the model for "{about.name}": {error}'
            failure = ModelFailure(message, is_unavailable=False)
        self.model_failures.append(failure)
        self.warnings.append(failure.message)
        return None

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Do work that may call the model, several items at a time. Results keep their order."""
        if self.model is None or len(items) < 2:
            return [work(item) for item in items]
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(self.model.concurrency)
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
