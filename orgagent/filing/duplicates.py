"""Find the open task that a capture repeats."""

from collections import Counter, defaultdict
from typing import NamedTuple

from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import similarity, words_of

_FILLER_LIST = "the an to for of and with about on at in by my our re"
_FILLERS = frozenset(_FILLER_LIST.split())
_STEM_LENGTH = 6
_LEAST_SIMILARITY = 0.6


class _Title(NamedTuple):
    task: Task
    stems: set[str]


class DuplicateFinder:
    """The titles of a forest's open tasks, indexed by their words."""

    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        self._titles = [
            each for file in forest.files.values() for each in file.derived(_open_titles)
        ]
        self._with_stem: dict[str, list[int]] = defaultdict(list)
        for number, title in enumerate(self._titles):
            for stem in title.stems:
                self._with_stem[stem].append(number)

    def original_of(self, capture: Task, date_words: str) -> Task | None:
        """The open task whose title has all the words of the capture's, or the other way round.

        Titles that each have a word of their own, as "Fly to Oslo" and "Fly to Rome", are two
        tasks. `date_words` are the words in the capture that name a day, which do not count.
        """
        ours = _stems(capture.name.replace(date_words, ""))
        best = None
        best_score = 0.0
        for task, theirs in self._candidates(ours):
            if not (ours <= theirs or theirs <= ours):
                continue
            score = similarity(ours, theirs)
            if score > best_score and _is_separate(self._forest, task, capture):
                best = task
                best_score = score
        return best if best_score >= _LEAST_SIMILARITY else None

    def _candidates(self, stems: set[str]) -> list[_Title]:
        """The titles with enough of the stems, in file order."""
        shared: Counter[int] = Counter()
        for stem in stems:
            shared.update(self._with_stem.get(stem, ()))
        enough = [each for each, count in shared.items() if count / len(stems) >= _LEAST_SIMILARITY]
        return [self._titles[number] for number in sorted(enough)]


def _is_separate(forest: Forest, task: Task, capture: Task) -> bool:
    """Whether it is another task of the plan. Of two captures, the later is the duplicate."""
    if task.parent is capture.parent and task.index >= capture.index:
        return False
    return forest.is_active(task) and task not in capture.subtree


def _open_titles(file: PlanFile) -> list[_Title]:
    return [_Title(task, _stems(task.name)) for task in file.active if task.is_open]


def _stems(title: str) -> set[str]:
    words = words_of(title.replace(" a ", " "), ignoring=_FILLERS)
    return {word[:_STEM_LENGTH].removesuffix("s") if word.isalpha() else word for word in words}
