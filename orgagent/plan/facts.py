"""Find the facts that were noted in a task's log for other tasks, and the tasks that need them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from orgagent.plan.forest import Forest
from orgagent.plan.log_notes import NoteKind, unsigned
from orgagent.plan.task import Task
from orgagent.text.similarity import title_words

_OPENING = NoteKind.FACT.note("")
_HAS_FACT = re.compile(re.escape(_OPENING))


class LastingFact(NamedTuple):
    """One fact, with the task in whose log it stands."""

    task: Task
    text: str


def facts_in(forest: Forest, top: Task) -> Iterator[LastingFact]:
    """The facts that are recorded in a subtree, each task's newest first."""
    for task in top.file.matching(_HAS_FACT):
        if not (top.contains(task) and forest.is_active(task)):
            continue
        for entry in reversed(task.prose.log):
            note = unsigned(entry.text)
            if note.startswith(_OPENING):
                yield LastingFact(task, note.removeprefix(_OPENING))


def facts_bearing_on(forest: Forest, task: Task, inputs: list[Task]) -> list[LastingFact]:
    """The facts of other branches that a task may need, the likeliest first.

    They are those of its siblings, of its subtasks and of its `inputs`, and any that share a word
    with its title, or several with its text.
    """
    in_title = title_words(task.name)
    words = in_title | title_words(" ".join(task.prose.paragraphs))
    shared_words = {}
    for fact in facts_in(forest, task.plan):
        if fact.task.contains(task):
            continue  # a briefing has all the notes above its task anyway
        shared = words & title_words(f"{fact.task.name} {fact.text}")
        is_related = len(shared) > 1 or not shared.isdisjoint(in_title)
        is_input = any(top.file is task.file and top.contains(fact.task) for top in (task, *inputs))
        # What was learnt about dropped work seldom bears on the work beside it.
        is_near = (is_input or fact.task.parent is task.parent) and not fact.task.is_cancelled
        if is_related or is_near:
            shared_words[fact] = len(shared)
    return sorted(shared_words, key=shared_words.__getitem__, reverse=True)
