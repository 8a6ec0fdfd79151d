"""Find what a task waits for: its stated dependencies, and the tasks that its notes name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from orgagent.api import Forest, PlanFile, Task
from orgagent.api.plan import Dependency, DependencyGraph, Links
from orgagent.api.text import IDENTIFIER, words_of

_WAITS_FOR = re.compile(
    r"\b(?:wait(?:s|ing)? (?:for|on)|blocked (?:by|on)|depends on|needs|until|after)\b"
    r":? *(.{1,200})",
    re.IGNORECASE,
)
_LINK = re.compile(r"\[\[([^][]+)\]")
_ARTICLES = frozenset({"the", "a", "an"})


class _TitleKey(NamedTuple):
    file: PlanFile
    words: tuple[str, ...]


def blockers_of(forest: Forest, task: Task) -> tuple[Task, ...]:
    """Return the tasks that hold this one up, or did until they ended."""
    stated = forest.derived(DependencyGraph).stated.get(task, ())
    candidates = [need.target for need in stated if _holds_or_held(need)]
    candidates += _named_in_notes(forest, task)
    blockers: dict[Task, None] = {}
    for other in candidates:
        if other and not other.contains(task) and (other.status or other.tasks_below):
            blockers[other] = None
    return tuple(blockers)


def _holds_or_held(need: Dependency) -> bool:
    """A plain heading that org-edna does not wait for is no blocker."""
    has_ended = need.target is not None and (need.target.is_closed or need.target.is_finished)
    return need.truth == "refuted" or (need.firm and has_ended)


def _named_in_notes(forest: Forest, task: Task) -> Iterator[Task | None]:
    """Follow phrases such as "waiting for", in the latest log note and in the body."""
    logged = [entry.text for entry in task.prose.log if entry.text]
    for note in (*logged[-1:], *task.prose.paragraphs):
        for phrase in _WAITS_FOR.findall(note):
            for link in _LINK.findall(phrase):
                if link.startswith("id:"):
                    yield forest.with_id(link.removeprefix("id:"))
                else:
                    yield forest.derived(Links).resolve(task.file, link)
            yield _with_title_starting(forest, task.file, phrase)


def _with_title_starting(forest: Forest, file: PlanFile, phrase: str) -> Task | None:
    """Return the one task in the file whose whole title starts the phrase."""
    titles = forest.derived(_tasks_by_title)
    words = _words(phrase)
    # One word is a title only if nothing follows it: "waiting for review", but not "needs review
    # by legal".
    shortest = 1 if len(words) == 1 else 2
    for length in range(len(words), shortest - 1, -1):
        found = titles.get(_TitleKey(file, words[:length]), [])
        if len(found) == 1:
            return found[0]
    return None


def _tasks_by_title(forest: Forest) -> dict[_TitleKey, list[Task]]:
    titles: dict[_TitleKey, list[Task]] = defaultdict(list)
    for task in forest:
        if task.status:
            titles[_TitleKey(task.file, _words(task.name))].append(task)
    return titles


def _words(text: str) -> tuple[str, ...]:
    return tuple(words_of(text, IDENTIFIER, ignoring=_ARTICLES))
