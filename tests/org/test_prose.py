"""Splitting notes into sentences."""

import pytest

from orgagent.org.prose import sentences


@pytest.mark.parametrize(
    ("paragraph", "count"),
    [
        ("It hangs. We restarted it.", 2),
        ("rang the plumber. he comes on friday", 2),
        ("It takes approx. two days, incl. the trip, e.g. by train.", 1),
        ("Still waiting... no answer", 1),
    ],
)
def test_sentences_end_at_full_stops_but_not_at_abbreviations(paragraph, count):
    assert len(sentences(paragraph)) == count
