"""Compare task titles, so that finished plans can be reused for similar goals.

It finds the words in which two titles differ, and puts parameters such as `{name}` in their place.
"""

import re
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from orgagent.htn.conditions import literal
from orgagent.text.similarity import BETWEEN_SPACES, similarity, title_words, words_of

Rename = Callable[[str], str]  # turns a task's text into a template

_SAME_STEP = 0.6  # the similarity at which two titles name one step


class WordChange(NamedTuple):
    """Words of one title, and those that stand in their place in another."""

    old: str
    new: str


def same_step(first: str, second: str) -> bool:
    """Whether two titles are alike enough to name the same step."""
    if first.casefold() == second.casefold():
        return True
    return similarity(title_words(first), title_words(second)) >= _SAME_STEP


def replacements(old: str, new: str) -> list[WordChange]:
    """Where two titles differ. Words that are only added or dropped do not count."""
    matcher = SequenceMatcher(
        a=words_of(old, BETWEEN_SPACES), b=words_of(new, BETWEEN_SPACES), autojunk=False
    )
    found = []
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation == "replace":
            old_words = old.split()[old_start:old_end]
            new_words = new.split()[new_start:new_end]
            found.append(WordChange(" ".join(old_words), " ".join(new_words)))
    return found


def renaming(names: Mapping[str, str]) -> Rename:
    """A function that puts `{name}` in place of each of the words that `names` has a name for."""
    if not any(names):
        return literal
    longest_first = sorted(names, key=len, reverse=True)
    words = "|".join(map(re.escape, longest_first))
    # Quotes go with the words, since a variable in a condition has none. Part of a word, or of a
    # version, is left alone.
    pattern = re.compile(rf'"(?P<quoted>{words})"|(?<![\w.-])(?P<bare>{words})(?![\w-]|\.\w)')

    def placeholder(found: re.Match[str]) -> str:
        name = names[found["quoted"] or found["bare"]]
        return f"{{{name}}}"

    return lambda text: pattern.sub(placeholder, literal(text))
