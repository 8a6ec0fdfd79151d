"""Quickly find the entries that contain given words, so that audit rules can skip the rest.

The `suspects` module supplies the words, such as those that suggest a task is done. A regexp with a
hundred alternatives would take seconds on a large file. So the file's vocabulary is listed once,
and only the words that occur in it are searched for.
"""

import re
import string

from orgagent.plan.doubts.statements import is_description
from orgagent.plan.task import PlanFile, Task

_PIECE = 1 << 16
_LONGEST_CUE = 32
_SEPARATORS = (string.punctuation + string.whitespace + string.digits).encode()
_TO_WORDS = bytes.maketrans(
    string.ascii_uppercase.encode() + _SEPARATORS,
    string.ascii_lowercase.encode() + b" " * len(_SEPARATORS),
)
# Org's own words, which would be cues in a sentence.
_SYNTAX = ("CLOSED: [", ":BLOCKER:")


def cues(words: str) -> frozenset[bytes]:
    """Prepare lower-case English words for `Sieve.with_any_word`."""
    return frozenset(words.encode().split())


class Sieve:
    """The words of one file. It holds a copy of the text, so it is not worth keeping."""

    def __init__(self, file: PlanFile) -> None:
        self._file = file
        text = file.text.encode("ascii", "replace")
        keywords = [f"* {keyword} " for keyword in file.settings.keywords if keyword.isascii()]
        for syntax in (*_SYNTAX, *keywords):
            text = text.replace(syntax.encode(), b" " * len(syntax))
        # Lower-case words between spaces, with one byte for each character of the file.
        self._text = text.translate(_TO_WORDS)
        self._vocabulary: set[bytes] = set()
        # A piece at a time, since a list of all the words would take many times the file's memory.
        # The pieces overlap, so that each cue is whole in one of them.
        for start in range(0, len(text), _PIECE):
            self._vocabulary.update(self._text[start : start + _PIECE + _LONGEST_CUE].split())

    def with_any_word(self, wanted: frozenset[bytes]) -> set[Task]:
        """The entries that have one of the words in any case, and the tasks they describe."""
        found: set[Task] = set()
        for word in self._vocabulary.intersection(wanted):
            # The literal comes first, which is the quickest to search for.
            pattern = re.compile(word + rb"\b(?<!\w" + word + rb")")
            found.update(self._file.at(match.start()) for match in pattern.finditer(self._text))
        return _with_described(found)

    def with_sign(self, signs: str, pattern: re.Pattern[str] | None = None) -> set[Task]:
        """The same for entries with one of some characters, or with a pattern that has one."""
        if not any(sign in self._file.text for sign in signs):
            return set()
        pattern = pattern or re.compile(f"[{re.escape(signs)}]")
        return _with_described(set(self._file.matching(pattern)))


def _with_described(found: set[Task]) -> set[Task]:
    parents = {entry.parent for entry in found if is_description(entry)}
    return found.union(parent for parent in parents if parent and parent.status)
