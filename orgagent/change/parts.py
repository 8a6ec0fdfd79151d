"""Name the parts of an Org entry (a tag, a property, a line) that an edit may replace.

Each operation declares those parts, and `gate` (the safety checks on each change) refuses a change
that loses any other. Besides the names that are made here, there are `title`, `keyword`,
`priority`, `SCHEDULED`, `DEADLINE` and `CLOSED`.
"""

from collections.abc import Iterable

from orgagent.org.syntax import COOKIE
from orgagent.plan.task import Task

GOAL = "goal"  # a title and the paragraph after it, replaced as one; this always needs review


def property_parts(names: Iterable[str]) -> list[str]:
    """The parts for some properties, whose names Org reads in any case."""
    return [f"property {name.upper()}" for name in names]


def tag_parts(tags: Iterable[str]) -> list[str]:
    """The parts for some of a headline's own tags."""
    return [f"tag {tag}" for tag in tags]


def line_parts(text: str) -> list[str]:
    """The parts for the lines of some body text. Cookies are left out, since any may change."""
    return [f"line {COOKIE.sub('', line)}" for line in text.split("\n")]


def parts_of(task: Task) -> dict[str, str]:
    """The value of each part that a task has outside its body."""
    parts = {f"property {name}": value for name, value in task.properties.items()}
    parts.update(task.planning)
    if task.title:
        parts["title"] = COOKIE.sub("[/]", task.title)
    if task.keyword:
        parts["keyword"] = task.keyword
    if task.priority:
        parts["priority"] = task.priority
    for tag in task.tags:
        parts[f"tag {tag}"] = tag
    return parts
