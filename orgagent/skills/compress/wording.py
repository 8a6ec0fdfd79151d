"""Have a model, if there is one, write the summary of finished work.

Otherwise the caller writes the summary by fixed rules.
"""

from collections.abc import Sequence
from typing import NamedTuple

from orgagent.api import Actor, Context, Task
from orgagent.api.plan import decisions, outcome
from orgagent.skills.compress.facts import retelling_of
from orgagent.skills.compress.length import fitted
from orgagent.skills.compress.model_summary import summarise_by_model


class SummaryJob(NamedTuple):
    """Finished children, and the headline that is to hold their summary."""

    host: Task
    children: list[Task]


class SummaryText(NamedTuple):
    """A summary as it is written into the file."""

    lines: tuple[str, ...]
    author: Actor


def worded_by_model(context: Context, job: SummaryJob) -> SummaryText | None:
    """Ask the model, unless there is none, or the tasks have only titles to tell it."""
    if context.model is None:
        return None
    tasks = [task for child in job.children for task in context.forest.active(child)]
    if not _have_text(tasks, job.host):
        return None
    below = {task: text for task in tasks if (text := retelling_of(task))}
    lines = summarise_by_model(context, job.host, job.children, below)
    if not lines:
        return None
    lines = fitted(lines, job.host)
    has_more_than_counts = len(lines) > 1
    return SummaryText(lines, "model") if has_more_than_counts else None


def _have_text(tasks: Sequence[Task], host: Task) -> bool:
    for task in tasks:
        if not task.quotable_in(host):
            continue
        if task.prose.paragraphs or any(entry.text for entry in task.prose.log):
            return True
        if outcome(task) or decisions(task) or retelling_of(task):
            return True
    return False
