"""Find the open task that a capture repeats."""

from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import similarity, words_of

_FILLER_LIST = "the an to for of and with about on at in by my our re"
_FILLERS = frozenset(_FILLER_LIST.split())
_STEM_LENGTH = 6
_LEAST_SIMILARITY = 0.6


def duplicate_of(forest: Forest, capture: Task, date_words: str) -> Task | None:
    """The open task whose title has all the words of the capture's, or the other way round.

    Titles that each have a word of their own, as "Fly to Oslo" and "Fly to Rome", are two tasks.
    `date_words` are the words in the capture that name a day, which do not count.
    """
    ours = _stems(capture.name.replace(date_words, ""))
    best = None
    best_score = 0.0
    for file in forest.files.values():
        for task, theirs in file.derived(_open_titles):
            if not (ours <= theirs or theirs <= ours):
                continue
            score = similarity(ours, theirs)
            if score > best_score and _is_separate(forest, task, capture):
                best = task
                best_score = score
    return best if best_score >= _LEAST_SIMILARITY else None


def _is_separate(forest: Forest, task: Task, capture: Task) -> bool:
    """Whether it is another task of the plan. Of two captures, the later is the duplicate."""
    if task.parent is capture.parent and task.index >= capture.index:
        return False
    return forest.is_active(task) and task not in capture.subtree


def _open_titles(file: PlanFile) -> list[tuple[Task, set[str]]]:
    return [(task, _stems(task.name)) for task in file.active if task.is_open]


def _stems(title: str) -> set[str]:
    words = words_of(title.replace(" a ", " "), ignoring=_FILLERS)
    return {word[:_STEM_LENGTH].removesuffix("s") if word.isalpha() else word for word in words}
