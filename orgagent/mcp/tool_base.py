"""Define the base class of the MCP tools, and helpers that keep replies within a size budget."""

from typing import Annotated, ClassVar

import msgspec

from orgagent.plan.context import heading
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.text.tokens import clip, count_tokens
from orgagent.work.agents import Agent

Text = Annotated[str, msgspec.Meta(max_length=4000)]

LINE_TOKENS = 100
_FOOTER_TOKENS = 20  # for the count of the lines that were left out


class Tool(msgspec.Struct, forbid_unknown_fields=True):
    """One call of a tool. A subclass's fields are its arguments.

    The agent reads a subclass's docstring as the tool's description, and pays for each word.
    """

    read_only: ClassVar[bool] = False

    def run(self, agent: Agent) -> str:
        """Do what the agent asks, and return the text of the reply."""
        raise NotImplementedError


def visible_tasks(forest: Forest, top: Task) -> list[Task]:
    """The headlines of a subtree that an agent may see."""
    return [task for task in forest.active(top) if task.level and not task.is_placeholder]


def task_line(agent: Agent, task: Task) -> str:
    """A task as replies list it, starting with the handle by which the agent can name it."""
    return f"{agent.handle(task)} {heading(task)}"


def within_budget(agent: Agent, lines: list[str], line_tokens: int = LINE_TOKENS) -> str:
    """As many lines as one reply holds, each clipped, and a count of the rest."""
    room = agent.context.settings().budget - _FOOTER_TOKENS
    kept: list[str] = []
    for line in lines:
        clipped = clip(line, line_tokens)
        room -= count_tokens(clipped) + 1  # and its newline
        if room < 0:
            kept.append(f"And {len(lines) - len(kept):,} more.")
            break
        kept.append(clipped)
    return "\n".join(kept)
