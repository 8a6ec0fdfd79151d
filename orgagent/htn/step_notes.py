"""Turn the body of a step in a method (a recipe for decomposing a task) into task notes."""

import re
from textwrap import dedent

from orgagent.org.blocks import containers

_ITEM = re.compile(r"(?:[-+*]|\d+[.)]) +(?P<checkbox>\[[ xX-]\] +)?")
_CODE_BLOCKS = ("#src", "#example")
_PROSE_BLOCKS = ("#quote", "#verse", "#center")


def notes_in(body: str) -> str:
    """The body as passages with blank lines between them. Drawers and comments are left out.

    A passage is a paragraph, an item that starts with `- ` or `- [ ] `, or a line of code or of a
    table that starts with `: `.
    """
    passages = []
    position = 0
    for container in containers(body):
        passages += _passages(body[position : container.start])
        contents = body[container.inner_start : container.inner_end]
        if container.name in _CODE_BLOCKS:
            passages += [f": {line}" for line in dedent(contents).splitlines() if line.strip()]
        elif container.name in _PROSE_BLOCKS:
            passages += _passages(contents)
        position = container.end
    passages += _passages(body[position:])
    return "\n\n".join(passages)


def _passages(text: str) -> list[str]:
    """The passages of a text without blocks. The lines of a paragraph or an item are joined."""
    passages: list[str] = []
    is_open = False  # the next line may continue the last passage
    for line in map(str.strip, text.splitlines()):
        if not line or line.startswith(("#", "CLOCK:")):
            is_open = False
        elif line.startswith((": ", "|")):
            passages.append(": " + line.removeprefix(": "))
            is_open = False
        elif item := _ITEM.match(line):
            bullet = "- [ ] " if item["checkbox"] else "- "
            passages.append(bullet + line[item.end() :])
            is_open = True
        elif is_open:
            passages[-1] += f" {line}"
        else:
            passages.append(line)
            is_open = True
    return passages
