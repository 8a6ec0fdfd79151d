"""Compare a few texts with very many: the cosine of TF-IDF vectors of character n-grams.

N-grams match "invoice" with "invoices" in any language, with no stemmer. All the texts are hashed
as one array, since a Python loop over the n-grams of 100,000 titles would take many seconds.
"""

import string
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
Indices = NDArray[np.intp]

_LENGTH = 4
_MULTIPLIER = np.uint32(2_654_435_761)  # Knuth's multiplicative hash
_MOST_HASH_BITS = 21
_SPARE_HASH_BITS = 5  # a table this much larger than the text has few collisions
_SPACE = np.uint32(ord(" "))
# By code point. The last stands for all that are not ASCII.
_IS_PUNCTUATION = np.array([chr(code) in string.punctuation for code in range(129)])
_NEWLINE = ord("\n")


class NgramIndex:
    """Says how alike each of some queries is to each of some texts. Each text is one line."""

    def __init__(self, texts: Sequence[str], queries: Sequence[str]) -> None:
        self._text_count = len(texts)
        hashes, owners, table_size = _ngrams([*texts, *queries])
        frequency = np.bincount(hashes, minlength=table_size)
        rarity = np.log1p((len(texts) + len(queries)) / frequency[hashes])
        lengths = np.sqrt(np.bincount(owners, rarity**2))

        # Only the n-grams that some query has can add to a score.
        in_query = np.zeros(table_size, dtype=bool)
        in_query[hashes[owners >= len(texts)]] = True
        kept = np.flatnonzero(in_query[hashes])
        self._hashes = hashes[kept]
        self._owners = owners[kept]
        self._weights = rarity[kept] / lengths[self._owners]
        self._table_size = table_size

    def similarities(self, query: int) -> Scores:
        """For the query with this position, a score from 0 to 1 for each text."""
        own = self._owners == self._text_count + query
        vector = np.bincount(self._hashes[own], self._weights[own], minlength=self._table_size)
        products = vector[self._hashes] * self._weights
        cosines = np.bincount(self._owners, products, minlength=self._text_count)
        # An n-gram that a text repeats is counted too often above.
        scores: Scores = np.minimum(cosines[: self._text_count], 1.0)
        return scores


def _ngrams(texts: Sequence[str]) -> tuple[Indices, Indices, int]:
    """The hash of every n-gram, the position of the text that has it, and the hashes' range."""
    joined = " " + " \n ".join(texts).casefold() + " "
    letters = np.frombuffer(joined.encode("utf-32-le", "replace"), dtype=np.uint32)
    letters = np.where(_IS_PUNCTUATION.take(letters, mode="clip"), _SPACE, letters)
    owner_at = np.cumsum(letters == _NEWLINE)
    bits = min(len(letters).bit_length() + _SPARE_HASH_BITS, _MOST_HASH_BITS)

    rolling = letters * _MULTIPLIER
    is_whole = letters != _NEWLINE  # whether the n-gram that starts here lies within one text
    for offset in range(1, _LENGTH):
        last = letters[offset:]
        rolling = (rolling[:-1] ^ last) * _MULTIPLIER
        is_whole = is_whole[:-1] & (last != _NEWLINE)
    hashes = rolling[is_whole] >> (32 - bits)
    return hashes.astype(np.intp), owner_at[: len(is_whole)][is_whole], 2**bits
