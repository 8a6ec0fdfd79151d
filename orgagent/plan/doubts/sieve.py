"""Pick the few entries that are worth reading closely, by the words in them."""

import string
from collections.abc import Iterable

from orgagent.plan.task import Task

_SEPARATORS = (string.punctuation + string.digits).encode()
_TO_WORDS = bytes.maketrans(
    string.ascii_uppercase.encode() + _SEPARATORS,
    string.ascii_lowercase.encode() + b" " * len(_SEPARATORS),
)


def cues(words: str) -> frozenset[bytes]:
    """Prepare lower-case English words for `with_any_word`."""
    return frozenset(words.encode().split())


def with_any_word(tasks: Iterable[Task], words: frozenset[bytes]) -> list[Task]:
    """The tasks with one of the words, or an empty checkbox, in their text after the keyword."""
    found = []
    # A hot loop. Splitting bytes is several times as fast as a regexp of so many alternatives.
    for task in tasks:
        start = task.start + task.level + 1 + len(task.keyword or "")
        text = task.outline.text[start : task.end]
        own_words = text.encode("ascii", "replace").translate(_TO_WORDS).split()
        if not words.isdisjoint(own_words) or " [ ]" in text:
            found.append(task)
    return found
