"""Ask a model for an object of a given type, or for one of some labels.

A reply is decoded and put to the caller's check. If either fails, the model is told why and asked
once more. Only replies that pass are cached.
"""

import math
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar

import msgspec

from orgagent.errors import ModelError, ModelInterrupted, ModelUnavailable
from orgagent.llm.backends import backend_for
from orgagent.llm.gptel import CallEmacs
from orgagent.llm.question import POLL_SECONDS, Answer, Call, Choice, Example, Message, Question
from orgagent.llm.schema import schema_of
from orgagent.llm.settings import ModelSettings
from orgagent.text.digest import digest
from orgagent.text.tokens import clip

Reply = TypeVar("Reply", bound=msgspec.Struct)
Error = TypeVar("Error", bound=ModelError)

_REPAIRS = 1  # how often a model may correct a reply
_REPAIR_TOKENS = 250  # kept free in each prompt, for a refused reply and the reason
_ERROR_CHARACTERS = 400
_CACHE_NAME_LENGTH = 40
_MOST_INTERRUPTIONS = 3  # in a row, after which the run goes on without the model
_FENCED = re.compile(r"```\w*\s*(\{.*?)```", re.DOTALL)
_BRACED = re.compile(r"\A[^{]*(\{.*\})", re.DOTALL)

_slots: dict[tuple[str, int], threading.Semaphore] = {}  # by the model and its concurrency


class Observer(Protocol):
    """The caller's means to count, limit and cancel calls."""

    cancelled: threading.Event

    def before_call(self, prompt_tokens: int) -> None:
        """May raise ModelUnavailable to stop the call."""

    def after_call(self, model: str, tokens_in: int, tokens_out: int) -> None:
        """Told of each answer, usable or not, with the tokens that the server counted."""

    def count(self, metric: str, label: str) -> None:
        """Add one to a metric."""

    @property
    def progress(self) -> Callable[[str], None]:
        """Shows what takes the time."""

    @property
    def warn(self) -> Callable[[str], None]:
        """Tells the user something that is no part of a result."""

    @property
    def call_emacs(self) -> CallEmacs | None:
        """The way to gptel, if there is one."""


class _Scores(msgspec.Struct):
    """The local model's answer to a question with labels."""

    probabilities: dict[str, float]


class Model:
    """One run's use of a model.

    Once the model has proved unavailable, the run does not wait for it again. A time-out or a rate
    limit costs only its own question, unless several come in a row.
    """

    def __init__(self, settings: ModelSettings, observer: Observer, dry_run: bool = False) -> None:
        self._name = settings.name
        # In a dry run, the requests that would have been made.
        self.unsent: list[str] | None = [] if dry_run else None
        self._backend = backend_for(settings, observer.call_emacs)
        self._is_local = settings.provider == "local"
        self._observer = observer
        self._unavailable: ModelUnavailable | None = None
        self._interruptions = 0  # in a row

    @cached_property
    def settings(self) -> ModelSettings:
        """The settings of the model that answers. For gptel, Emacs is asked on first use."""
        return self._backend.resolved_settings()

    @cached_property
    def is_small(self) -> bool:
        """Whether the model needs short, narrow questions."""
        return self.settings.is_small

    @cached_property
    def concurrency(self) -> int:
        """How many calls are worth making at once."""
        return self.settings.limits.concurrency

    @property
    def needs_download(self) -> bool:
        """Whether the first question would fetch the model."""
        return self._backend.needs_download

    def room(
        self, instructions: str, reply: type[msgspec.Struct], examples: Sequence[Example] = ()
    ) -> int:
        """How many tokens of text may go with these instructions and examples."""
        used = self._question(instructions, "", reply, examples).tokens + _REPAIR_TOKENS
        return self.settings.limits.context_tokens - used

    def ask(
        self,
        instructions: str,
        text: str,
        reply: type[Reply],
        check: Callable[[Reply], None],
        examples: Sequence[Example] = (),
    ) -> Reply:
        """Get a reply of the given type that passes `check`, from the cache or the model.

        `check` raises ModelError with a reason, which the model is shown when it tries again.
        The instructions and examples come first, where a model can keep them cached.
        """
        return self._ask(self._question(instructions, text, reply, examples), reply, check)

    def choose(
        self, instructions: str, text: str, labels: Sequence[str], examples: Sequence[Example] = ()
    ) -> Choice:
        """Get one of the labels. The local model only reads for this, so it is far faster."""
        labels = tuple(dict.fromkeys(labels))
        if self._is_local:
            question = Question(instructions, _turns(examples), [_user(text)], {}, labels)
            scores = self._ask(question, _Scores, _accept).probabilities
            return Choice(max(scores, key=scores.__getitem__), scores)
        reply: Any = msgspec.defstruct("Chosen", [("answer", Literal[labels])])
        examples = [Example(example.text, reply(example.reply)) for example in examples]
        label = self.ask(instructions, text, reply, _accept, examples).answer
        return Choice.certain(label, labels)

    def _question(
        self, instructions: str, text: str, reply: type[msgspec.Struct], examples: Sequence[Example]
    ) -> Question:
        schema = schema_of(reply)
        # Local servers enforce the schema without showing it to the model, so the prompt has it.
        # Our own model learns the form from examples, and its prefix then suits every schema.
        if not (examples and self._is_local):
            described = msgspec.json.encode(schema).decode()
            instructions += f"\n\nReply with one JSON object of this schema:\n{described}"
        return Question(instructions, _turns(examples), [_user(text)], schema)

    def _ask(self, question: Question, reply: type[Reply], check: Callable[[Reply], None]) -> Reply:
        if question.tokens + _REPAIR_TOKENS > self.settings.limits.context_tokens:
            raise ModelError("the prompt does not fit", "raise `context_tokens` in the config")
        request = self._backend.describe(question)
        if self.unsent is not None:
            self.unsent.append(request)
            raise ModelUnavailable("the prompt was only shown")
        if self.settings.replies is None:
            return self._ask_with_repairs(question, reply, check)
        cached = self.settings.replies / digest(request, length=_CACHE_NAME_LENGTH)
        # A cached reply is checked again, since the check may depend on more than the prompt.
        with suppress(OSError, ModelError):
            result = _parsed(cached.read_text(encoding="utf-8"), reply)
            check(result)
            return result
        result = self._ask_with_repairs(question, reply, check)
        with suppress(OSError):
            cached.write_bytes(msgspec.json.encode(result))
        return result

    def _ask_with_repairs(
        self, question: Question, reply: type[Reply], check: Callable[[Reply], None]
    ) -> Reply:
        repairs_left = _REPAIRS
        while True:
            answer = self._call(question)
            try:
                return self._validated(answer, reply, check)
            except ModelError as error:
                if not repairs_left:
                    raise _shortened(error) from None
                repairs_left -= 1
                question.messages.extend(_repair_messages(answer, error))

    def _validated(
        self, answer: Answer, reply: type[Reply], check: Callable[[Reply], None]
    ) -> Reply:
        """Decode and check an answer, and count how far it got."""
        outcome = "malformed"
        try:
            result = _parsed(answer.text, reply)
            outcome = "refused"
            check(result)
            outcome = "accepted"
            return result
        finally:
            self._observer.count("model_replies", outcome)

    def _call(self, question: Question) -> Answer:
        """Make one call, when there is a free slot for it."""
        with _slot(self._name, self.concurrency, self._call_limits(math.inf)):
            if self._unavailable:
                raise self._unavailable
            earlier_interruptions = self._interruptions
            try:
                return self._exchange(question)
            except ModelInterrupted as error:
                # Calls that were under way together met one and the same trouble.
                self._interruptions = earlier_interruptions + 1
                if self._interruptions >= _MOST_INTERRUPTIONS:
                    self._unavailable = _shortened(error)
                raise _shortened(error) from None
            except ModelUnavailable as error:
                self._unavailable = _shortened(error)
                raise self._unavailable from None
            except ModelError as error:
                raise _shortened(error) from None

    def _exchange(self, question: Question) -> Answer:
        self._backend.prepare(self._call_limits(math.inf))
        self._observer.before_call(question.tokens)
        answer = self._backend.answer(question, self._call_limits(self.settings.limits.timeout))
        self._interruptions = 0
        self._observer.after_call(self._name, answer.tokens_in, answer.tokens_out)
        if answer.problem:
            self._observer.count("model_replies", "malformed")
            raise ModelError(answer.problem)
        return answer

    def _call_limits(self, seconds: float) -> Call:
        observer = self._observer
        return Call(
            time.monotonic() + seconds, observer.cancelled, observer.progress, observer.warn
        )


def _accept(reply: msgspec.Struct) -> None:
    """The check of a reply whose type says all."""


def _user(text: str) -> Message:
    return {"role": "user", "content": text}


def _turns(examples: Sequence[Example]) -> list[Message]:
    """The examples as the start of a conversation."""
    messages = []
    for text, reply in examples:
        if not isinstance(reply, str):
            reply = msgspec.json.format(msgspec.json.encode(reply).decode(), indent=0)
        messages += [_user(text), {"role": "assistant", "content": reply}]
    return messages


def _shortened(error: Error) -> Error:
    """An error of a readable length, whatever a server or a model has put in it."""
    return type(error)(error.cause[:_ERROR_CHARACTERS], error.hint)


def _repair_messages(refused: Answer, error: ModelError) -> list[Message]:
    """The two messages that show a model its mistake, within the tokens kept free for them."""
    quoted = clip(refused.text, _REPAIR_TOKENS // 2) or "{}"
    reason = clip(error.cause, _REPAIR_TOKENS // 3)
    return [
        {"role": "assistant", "content": quoted},
        {"role": "user", "content": f"That reply was refused: {reason}. Answer again."},
    ]


def _parsed(text: str, reply: type[Reply]) -> Reply:
    """Decode a reply as it stands, or else without the thoughts, fence or words round it."""
    after_thoughts = text.rpartition("</think>")[2]
    candidates = [text, *_FENCED.findall(after_thoughts), *_BRACED.findall(after_thoughts)]
    for candidate in candidates:
        try:
            return msgspec.json.decode(candidate, type=reply)
        except msgspec.ValidationError as error:
            raise ModelError(f"the reply does not fit the schema: {error}") from None
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            continue
    raise ModelError("the reply is not JSON")


@contextmanager
def _slot(name: str, concurrency: int, wait: Call) -> Iterator[None]:
    """Wait for a turn at a model. The turns are shared by all runs in this process."""
    slots = _slots.setdefault((name, concurrency), threading.Semaphore(concurrency))
    while not slots.acquire(timeout=POLL_SECONDS):
        wait.check()
    try:
        yield
    finally:
        slots.release()
