"""Ask a small model for one other way to do a task that cannot go on as planned."""

from typing import Annotated

import msgspec

from orgagent.api import Context, ModelError, Step, Task
from orgagent.api.questions import Example
from orgagent.api.text import clip
from orgagent.skills.shared.model_steps import TakenTitle, alike
from orgagent.skills.shared.prompts import one_line

_TITLE_TOKENS = 40
_REASON_TOKENS = 100
_INSTRUCTIONS = """\
A task cannot be done as planned. Write the title of one new task that reaches the same end in \
another way, which the obstacle does not rule out. Use a few words."""


class _OtherWay(msgspec.Struct):
    title: Annotated[str, msgspec.Meta(min_length=3, max_length=80)]


def _question(title: str, because: str) -> str:
    return f"Task: {title}\nObstacle: {because}"


_EXAMPLES = (
    Example(
        _question("Ship it by air", "airlines refuse batteries, always"),
        _OtherWay("Ship it by road"),
    ),
    Example(
        _question("Ask the uncle for a lift", "he has no car any more"),
        _OtherWay("Book a taxi"),
    ),
    Example(
        _question("Read the logs with the old viewer", "it crashes on files over 2 GB"),
        _OtherWay("Split the logs into smaller files"),
    ),
    Example(
        _question("Get it funded by the city", "rejected, they don't fund sports"),
        _OtherWay("Ask local firms to sponsor it"),
    ),
)


def other_way(
    public: Context, task: Task, because: str, feedback: tuple[str, ...], taken: list[TakenTitle]
) -> Step | None:
    """Return one step that gets round the obstacle, or None if the model has no usable one."""

    def check(reply: _OtherWay) -> None:
        if not any(map(str.isalpha, reply.title)):
            raise ModelError("the task has no title")
        for title, objection in taken:
            if alike(reply.title, title):
                raise ModelError(f'"{reply.title}" {objection}')

    question = _question(clip(task.name, _TITLE_TOKENS), clip(because, _REASON_TOKENS))
    if feedback:
        question += f"\nThe owner asks: {clip('; '.join(feedback), _REASON_TOKENS)}"
    reply = public.ask(
        task, question, _OtherWay, check, instructions=_INSTRUCTIONS, examples=_EXAMPLES
    )
    return Step(one_line(reply.title)) if reply else None
