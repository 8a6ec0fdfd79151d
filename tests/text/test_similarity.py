"""Words, similarity and suggestions."""

import sys

from orgagent.text.similarity import (
    BETWEEN_SPACES,
    WITH_SYMBOLS,
    prose_words,
    similarity,
    title_words,
    words_of,
)
from orgagent.text.words import closest, suggestion


def test_the_words_of_stored_digests_are_split_at_every_kind_of_space():
    text = "x".join(map(chr, range(sys.maxunicode + 1)))
    assert words_of(text, BETWEEN_SPACES) == text.casefold().split()


def test_numbers_count_in_prose_and_not_in_titles():
    assert title_words("Write the 2026 reports") == {"write", "report"}
    assert prose_words("Write the 2026 reports") == {"write", "2026", "repor"}


def test_symbols_can_tell_words_apart():
    assert words_of("Learn the C++", WITH_SYMBOLS, ignoring={"the"}) == ["learn", "c++"]


def test_similarity_is_the_share_of_common_words():
    assert similarity(title_words("Book the hall"), title_words("Book flights")) == 1 / 3
    assert similarity(set(), set()) == 0


def test_only_a_close_choice_is_suggested():
    assert closest("book the hal", ["Pack", "Book the Hall"]) == "Book the Hall"
    assert suggestion("nxet", ["next", "audit"], "see --help") == "did you mean `next`?"
    assert suggestion("zzz", ["next", "audit"], "see --help") == "see --help"
