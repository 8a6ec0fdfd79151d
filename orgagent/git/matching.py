"""Match the entries of two versions of a file, even if they were moved, edited or retitled.

An entry that is not recognised looks like one task deleted and another added, and so like work
done. In doubt, two entries are therefore taken to be the same.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from orgagent.git.entries import EntryReader
from orgagent.plan.task import Task
from orgagent.text.similarity import normalised, words_of

_LEAST_LIKENESS = 70  # of two titles, in per cent
_MOST_COMPARISONS = 250_000
_FEWEST_WORDS = 5  # in a body that can tell one entry from another
_NUMBER = re.compile(r"\d+")


class Comparison:
    """The difference between two versions. Entries are known by their positions in them."""

    def __init__(self, old: Sequence[str], new: Sequence[str], reader: EntryReader) -> None:
        # The hint makes the time grow with the number of differences, and not with the square.
        blocks = Levenshtein.opcodes(old, new, score_hint=1)
        self.unchanged = [block for block in blocks if block.tag == "equal"]
        self._replaced: dict[int, int] = {}  # the old position of each new one
        old_positions: list[int] = []
        new_positions: list[int] = []
        for block in blocks:
            if block.tag == "equal":
                continue
            went = range(block.src_start, block.src_end)
            came = range(block.dest_start, block.dest_end)
            old_positions += went
            new_positions += came
            self._replaced.update(zip(came, went, strict=False))
        new_texts = [new[position] for position in new_positions]
        self.old_text = "\n".join(old[position] for position in old_positions)
        self.new_text = "\n".join(new_texts)
        reader.note_declarations(self.new_text)
        tasks = reader.parse([old[position] for position in old_positions] + new_texts)
        # The changed entries, and those of them that have no partner yet.
        self.old = dict(zip(old_positions, tasks, strict=False))
        self.new = dict(zip(new_positions, tasks[len(old_positions) :], strict=True))
        self.gone = dict(self.old)
        self.arrived = dict(self.new)
        self.pairs: dict[int, int] = {}  # the old position of each new one
        self.by_place: set[int] = set()  # the new ones that have nothing else in common with it

    def pair_surely(self) -> None:
        """Pair the entries that have the same ID or title."""
        if len(self.gone) > 1 or len(self.arrived) > 1:  # several may have one title
            self._pair_by(lambda task: (task.keyword, task.heading, task.body))
        self._pair_by(lambda task: task.id)
        self._pair_by(lambda task: task.name.casefold())

    def pair_by_guess(self) -> None:
        """Pair the rest by their bodies, by similar titles, or by standing in the same place."""
        self._pair_by(_body_and_state)
        if len(self.gone) * len(self.arrived) <= _MOST_COMPARISONS:
            self._pair_similar_titles()
        for new, old in self._replaced.items():
            if old in self.gone and new in self.arrived and self._may_become(old, new):
                self._pair(old, new)
                self.by_place.add(new)

    def _pair_by(self, clue: Callable[[Task], Hashable]) -> None:
        """Entries with one value of the clue are paired in file order."""
        if not (self.gone and self.arrived):
            return
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for old, task in self.gone.items():
            if value := clue(task):
                waiting[value].append(old)
        for new, task in list(self.arrived.items()):
            if candidates := waiting.get(clue(task)):
                self._pair(candidates.popleft(), new)

    def _pair_similar_titles(self) -> None:
        titles = {old: normalised(task.name) for old, task in self.gone.items()}
        for new, task in list(self.arrived.items()):
            similar = process.extract(
                normalised(task.name),
                titles,
                scorer=fuzz.token_set_ratio,
                score_cutoff=_LEAST_LIKENESS,
            )
            for title, _, old in similar:
                # "Chapter 2" is not a new title for "Chapter 1".
                has_other_numbers = _NUMBER.findall(title) != _NUMBER.findall(task.name)
                if not has_other_numbers and self._may_become(old, new):
                    self._pair(old, new)
                    del titles[old]
                    break

    def _may_become(self, old: int, new: int) -> bool:
        """A mere guess must not undo a closing."""
        return self.new[new].is_closed or not self.old[old].is_closed

    def _pair(self, old: int, new: int) -> None:
        self.pairs[new] = old
        del self.gone[old]
        del self.arrived[new]


def _body_and_state(task: Task) -> Hashable:
    words = words_of(task.body)
    return (task.is_closed, *words) if len(words) >= _FEWEST_WORDS else None
