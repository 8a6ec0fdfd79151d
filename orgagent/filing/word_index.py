"""Score how similar a captured entry's words are to existing entries, to help refile it.

The text is compared with each entry, and with each group of an entry and its children. The index is
an inverted index in NumPy arrays, so a query's cost depends on how common its words are.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
Indices = NDArray[np.intp]

_SMOOTHING = 50  # words of the whole plan that are added to each group's own
_OTHER_WORDS = 1000  # added to the plan's, since a word is not common for being one of very few
_OWN_WORDS_WEIGHT = 2  # of a heading's words in its group, against those of one child


class WordIndex:
    """The words of some entries. An entry's group is itself and its children."""

    def __init__(self, texts: Sequence[Sequence[str]], parents: Indices) -> None:
        """`texts` hold each word once. `parents` has each entry's parent; a root's is itself."""
        self._size = size = len(texts)
        vocabulary = dict.fromkeys(chain.from_iterable(texts))
        self._numbers = {word: number for number, word in enumerate(vocabulary)}
        # There is one of each for every word of the plan, so they are kept narrow.
        words = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(texts)), np.int32)
        entries = np.repeat(np.arange(size, dtype=np.int32), [len(text) for text in texts])
        frequency = np.bincount(words)

        self._rarity = np.log1p(size / frequency)
        weights = self._rarity[words]
        weights /= np.sqrt(np.bincount(entries, weights**2))[entries]
        self._tf_idf = _SparseTable(words, entries, weights, size)
        self.sibling_cosines = _sibling_cosines(self._tf_idf, parents)

        self._lift = counts = _group_counts(self._tf_idf, parents)
        group_lengths = np.bincount(counts.columns, counts.values, minlength=size)
        self._unseen_word = np.log(_SMOOTHING / (group_lengths + _SMOOTHING))
        expected = _SMOOTHING * frequency / (len(words) + _OTHER_WORDS)
        self._lift.values = np.log1p(counts.values / expected[counts.rows])

    def cosines(self, text: Sequence[str]) -> Scores:
        """How alike a text is to each entry, from 0 to 1: the cosine of their TF-IDF vectors."""
        known = self._known(text)
        weights = self._rarity[known]
        unknown_squares = (len(text) - len(known)) * np.log1p(self._size) ** 2
        length = np.sqrt((weights**2).sum() + unknown_squares)
        return self._tf_idf.weighted_sum(known, weights / max(length, 1e-9))

    def likelihoods(self, text: Sequence[str]) -> Scores:
        """For each group, how much likelier its words make the text than those of the whole plan.

        It is the logarithm of that ratio, under unigram models with Dirichlet smoothing. Words are
        not independent, so a long text counts by the root of its length.
        """
        known = self._known(text)
        seen = self._lift.weighted_sum(known, np.ones(len(known)))
        ratios: Scores = (seen + len(known) * self._unseen_word) / np.sqrt(max(len(known), 1))
        return ratios

    def _known(self, text: Sequence[str]) -> list[int]:
        return [self._numbers[word] for word in text if word in self._numbers]


class _SparseTable:
    """A table that is mostly zeros, stored row by row. Values given for one cell are added up."""

    def __init__(
        self, rows: NDArray[np.int32], columns: NDArray[np.int32], values: Scores, width: int
    ) -> None:
        order = np.lexsort((columns, rows))
        rows = rows[order]
        columns = columns[order]
        starts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(columns, prepend=-1))
        self.rows = rows[starts]
        self.columns = columns[starts]
        self.values = np.asarray(np.add.reduceat(values[order], starts), np.float64)
        self._width = width

    def weighted_sum(self, rows: Sequence[int], weights: Scores) -> Scores:
        """The sum of some rows, each multiplied by its weight."""
        total = np.zeros(self._width)
        for row, weight in zip(rows, weights, strict=True):
            cells = slice(*self.rows.searchsorted(np.array([row, row + 1], np.int32)))
            total[self.columns[cells]] += weight * self.values[cells]
        return total


def _sibling_cosines(vectors: _SparseTable, parents: Indices) -> Scores:
    """For each entry, the sum of the cosines between its children, each pair in both orders."""
    of_child = parents[vectors.columns] != vectors.columns
    groups = parents.astype(np.int32)[vectors.columns[of_child]]
    weights = vectors.values[of_child]
    # The square of a sum of vectors is that of each, and the product of each two.
    sums = _SparseTable(vectors.rows[of_child], groups, weights, len(parents))
    squares = np.bincount(sums.columns, sums.values**2, minlength=len(parents))
    return (squares - np.bincount(groups, weights**2, minlength=len(parents))).astype(float)


def _group_counts(vectors: _SparseTable, parents: Indices) -> _SparseTable:
    """How often each word occurs in each entry and its children."""
    of_child = parents[vectors.columns] != vectors.columns
    groups = parents.astype(np.int32)[vectors.columns[of_child]]
    return _SparseTable(
        np.concatenate([vectors.rows[of_child], vectors.rows]),
        np.concatenate([groups, vectors.columns]),
        np.repeat([1.0, _OWN_WORDS_WEIGHT], [len(groups), len(vectors.columns)]),
        len(parents),
    )
