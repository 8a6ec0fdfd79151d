"""The parts of a short, narrow question to a small model, for `Context.choose` and `ask`."""

from orgagent.api.context import MultipleChoice
from orgagent.llm.question import Example

__all__ = ["Example", "MultipleChoice"]
