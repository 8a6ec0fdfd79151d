"""Define the interface through which a model or a connected agent answers a skill's questions."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import msgspec

from orgagent.llm.question import Choice, Example

Reply = TypeVar("Reply", bound=msgspec.Struct)


class Respondent(Protocol):
    """Answers a skill's questions. With no usable answer, it raises ModelError."""

    @property
    def is_small(self) -> bool:
        """Whether it needs short, narrow questions."""

    @property
    def concurrency(self) -> int:
        """How many questions are worth asking at once."""

    @property
    def unsent(self) -> list[str] | None:
        """In a dry run, the requests that would have been made."""

    def room(
        self, instructions: str, reply: type[msgspec.Struct], examples: Sequence[Example] = ()
    ) -> int:
        """How many tokens of text may go with these instructions and examples."""

    def ask(
        self,
        instructions: str,
        text: str,
        reply: type[Reply],
        check: Callable[[Reply], None],
        examples: Sequence[Example] = (),
    ) -> Reply:
        """Get a reply of the given type that passes `check`."""

    def choose(
        self, instructions: str, text: str, labels: Sequence[str], examples: Sequence[Example] = ()
    ) -> Choice:
        """Get one of the labels."""
