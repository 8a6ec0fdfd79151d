"""Define the provider-neutral types that the model client and its backends exchange."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from orgagent.errors import Cancelled, ModelInterrupted
from orgagent.llm.schema import Schema
from orgagent.llm.settings import ModelSettings
from orgagent.text.tokens import count_tokens

Message = dict[str, str]  # a `role` and its `content`

POLL_SECONDS = 0.05  # how often a wait looks at its deadline
CUT_OFF = "the reply was cut off at the token limit; raise `reply_tokens` in the config"


class Example(NamedTuple):
    """A question and its right reply, which a model is shown before the real question."""

    text: str
    reply: msgspec.Struct | str  # for a choice, the label


class Choice(NamedTuple):
    """The label that a model chose."""

    label: str
    # By label, summing to 1. Only the local model has them; any other gives its choice 1.
    probabilities: dict[str, float]

    @classmethod
    def certain(cls, label: str, labels: Sequence[str]) -> "Choice":
        """The choice of a model that gives no probabilities."""
        return cls(label, {**dict.fromkeys(labels, 0.0), label: 1.0})


class Question(NamedTuple):
    """All that goes into one request."""

    system: str
    examples: list[Message]  # with `system`, the prefix that never changes, so that caches hit
    messages: list[Message]
    schema: Schema
    labels: tuple[str, ...] = ()  # to be scored; then nothing is written

    @property
    def prefix(self) -> list[Message]:
        """The messages that are the same for every question of this kind."""
        return [{"role": "system", "content": self.system}, *self.examples]

    @property
    def tokens(self) -> int:
        """An estimate of the prompt's length."""
        return sum(count_tokens(message["content"]) for message in (*self.prefix, *self.messages))


class Answer(NamedTuple):
    """All that is taken from one response."""

    text: str
    problem: str  # why the text must not be used; empty after a clean stop
    tokens_in: int
    tokens_out: int
    is_worth_resending: bool = False  # the problem is chance, so the same request may succeed


class Call(NamedTuple):
    """The limits on one call, and its ways to tell the user what takes the time."""

    deadline: float  # on the monotonic clock
    cancelled: threading.Event
    progress: Callable[[str], None]  # the next text replaces it
    notify: Callable[[str], None]  # it stays

    def pause(self, seconds: float) -> None:
        """Wait, but not past a cancellation or the deadline."""
        self.cancelled.wait(min(seconds, self.deadline - time.monotonic()))
        self.check()

    def check(self) -> None:
        """Raise if the user has cancelled, or the time is up."""
        if self.cancelled.is_set():
            raise Cancelled("cancelled")
        if time.monotonic() > self.deadline:
            raise ModelInterrupted(
                "the model did not answer in time", "raise `model_timeout` in the config"
            )


class Backend(ABC):
    """One way to reach a model: a server, a child process, a command or Emacs."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings

    @property
    def needs_download(self) -> bool:
        """Whether the first question would fetch the model."""
        return False

    def resolved_settings(self) -> ModelSettings:
        """The settings under the name of the model that will answer, which decides the limits."""
        return self.settings

    @abstractmethod
    def describe(self, question: Question) -> str:
        """What would be sent, and where. Replies are cached under it."""

    def prepare(self, call: Call) -> None:  # noqa: B027  # most have nothing to do
        """Do what must come before a call, and is not held to its deadline."""

    @abstractmethod
    def answer(self, question: Question, call: Call) -> Answer:
        """Ask once. No error that this raises holds a secret."""
