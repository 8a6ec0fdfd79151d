"""Compare texts by their words: one normaliser, and one measure of similarity."""

import re
from collections.abc import Collection, Set

# What counts as a word depends on the question. Chinese and Japanese have no spaces, so `WORD` and
# `_LONG_WORD` take a character of theirs that starts a word as a word by itself.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
LETTERS = re.compile(r"[^\W\d_]+")
IDENTIFIER = re.compile(r"\w+")
WITH_SYMBOLS = re.compile(r"[\w+#<>=*-]+")  # tells "C++" from "C#"
BETWEEN_SPACES = re.compile(r"\S+")  # stored digests are made of these, so it must not change
_LONG_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]{3,}")

_STOP_WORDS = frozenset({"the", "and", "for", "with", "from", "into", "our", "new", "all"})
_TITLE_STEM_LENGTH = 6
_PROSE_STEM_LENGTH = 5


def words_of(text: str, word: re.Pattern[str] = WORD, ignoring: Collection[str] = ()) -> list[str]:
    """The words of a text, in order and case-folded. `word` is one of the patterns above."""
    return [found for found in word.findall(text.casefold()) if found not in ignoring]


def normalised(text: str) -> str:
    """The text without differences of letter case and spacing."""
    return " ".join(words_of(text, BETWEEN_SPACES))


def title_words(title: str) -> set[str]:
    """The stems that say what kind of work a title names. Numbers and stop words do not."""
    words = words_of(title, _LONG_WORD, ignoring=_STOP_WORDS)
    return {word[:_TITLE_STEM_LENGTH].removesuffix("s") for word in words}


def prose_words(text: str, shortest: int = 4) -> set[str]:
    """The stems that say what a text states, numbers included."""
    return {
        word[:_PROSE_STEM_LENGTH]
        for word in words_of(text)
        if len(word) >= shortest or not word.isascii()
    }


def similarity(first: Set[str], second: Set[str]) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    return jaccard_index(len(first & second), len(first), len(second))


def jaccard_index(common: int, first_size: int, second_size: int) -> float:
    """The same measure from counts, for an index that does not keep the sets."""
    if not common:
        return 0.0
    return common / (first_size + second_size - common)
