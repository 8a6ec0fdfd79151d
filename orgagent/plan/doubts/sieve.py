"""Pick the few entries that are worth reading closely, by the words in them.

A regexp with a hundred alternatives would take seconds on a large file. So the file's vocabulary is
listed once, and only the cues that are in it are searched for.
"""

import re
import string
from typing import NamedTuple

from orgagent.plan.doubts.statements import is_description
from orgagent.plan.task import PlanFile, Task

_PIECE = 1 << 16
_LONGEST_CUE = 32
_SEPARATORS = (string.punctuation + string.whitespace).encode()
_TO_WORDS = bytes.maketrans(
    string.ascii_uppercase.encode() + _SEPARATORS,
    string.ascii_lowercase.encode() + b" " * len(_SEPARATORS),
)


class _Words(NamedTuple):
    text: bytes  # lower-case words between spaces, with one byte for each character of the file
    vocabulary: set[bytes]


def cues(words: str) -> frozenset[bytes]:
    """Prepare lower-case English words for `with_any_word`."""
    return frozenset(words.encode().split())


def with_any_word(file: PlanFile, wanted: frozenset[bytes]) -> set[Task]:
    """The entries that have one of the words in any letter case, and the tasks they describe."""
    words = file.derived(_words)
    found: set[Task] = set()
    for word in words.vocabulary.intersection(wanted):
        # The literal comes first, which is the quickest to search for.
        pattern = re.compile(word + rb"\b(?<!\w" + word + rb")")
        found.update(file.at(match.start()) for match in pattern.finditer(words.text))
    return with_described(found)


def with_described(found: set[Task]) -> set[Task]:
    """Some entries, and the tasks whose description any of them is a part of."""
    parents = {entry.parent for entry in found if is_description(entry)}
    return found.union(parent for parent in parents if parent and parent.status)


def _words(file: PlanFile) -> _Words:
    text = file.text.encode("ascii", "replace").translate(_TO_WORDS)
    vocabulary: set[bytes] = set()
    # A piece at a time, since a list of all the words would take many times the file's memory.
    # The pieces overlap, so that each cue is whole in one of them.
    for start in range(0, len(text), _PIECE):
        words = text[start : start + _PIECE + _LONGEST_CUE].split()
        vocabulary.update(words)
    return _Words(text, vocabulary)
