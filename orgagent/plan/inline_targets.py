"""Find Org inline tasks by ID, so that a dependency on one can be evaluated.

An inline task is part of its entry's text and not a node of the outline, but org-id finds it, so a
blocker can name it. To evaluate such a blocker, the inline task is parsed as a file of one
headline. That headline is not in the `Forest` (the parsed Org files), and must not be passed on as
a `Dependency.target`.
"""

import re

from orgagent.org.inline_tasks import fewest_stars, starred_lines
from orgagent.org.outline import property_line
from orgagent.org.syntax import meta_spans
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_STARRED_LINE = re.compile(r"\n\*+ ")


class InlineTask(Task):
    """An inline task's heading, planning line and properties, read as a headline."""

    line = 0  # in the real file


class _InlineTaskFile(PlanFile):
    node_type = InlineTask


def inline_tasks_with_id(forest: Forest, identifier: str) -> list[Task]:
    """The inline tasks that have an ID, in the forest's files and their archives."""
    return forest.derived(_by_id).get(identifier, [])


def _by_id(forest: Forest) -> dict[str, list[Task]]:
    found: dict[str, list[Task]] = {}
    for file in (*forest.files.values(), *forest.archives):
        for task in file.derived(_inline_tasks):
            if task.id:
                found.setdefault(task.id, []).append(task)
    return found


def _inline_tasks(file: PlanFile) -> list[Task]:
    """The inline tasks of those entries that may hold one with an ID."""
    fewest = fewest_stars(file.settings)
    if not fewest or fewest > len(file.text) or "*" * fewest not in file.text:
        return []
    found = []
    for entry in file.matching(property_line("ID")):
        if _STARRED_LINE.search(file.text, entry.start, entry.end):
            for heading in starred_lines(entry.body):
                found.append(_read(entry, heading))
    return found


def _read(entry: Task, heading: re.Match[str]) -> Task:
    body = heading.string
    _, drawer_end = meta_spans(body, heading.end() + 1, len(body))
    text = "* " + body[heading.start(1) : drawer_end]
    file = entry.file
    task = _InlineTaskFile(file.path, text, file.settings, file.vocabulary).nodes[1]
    assert isinstance(task, InlineTask)
    position = entry.end - len(body) + heading.start()
    task.line = entry.line + file.text.count("\n", entry.start, position)
    return task
