"""Extract the features of Org entries that are compared to decide where to file a capture.

The features are an entry's words, and how and when it was written. They are cached with the file's
version, so that filing one capture reads only two files again.
"""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from orgagent.org.timestamps import STAMP, day_of
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import words_of

_BODY_READ = 1200  # characters
_PROSE_KEPT = 600  # characters
_STEM_LENGTH = 5
# Drawers, planning, clocks, logged changes of state, and timestamps.
_BOOKKEEPING = re.compile(
    r'\n[ \t]*(?::|#(?!\+(?i:begin))|CLOCK:|CLOSED:|DEADLINE:|SCHEDULED:|- State ").*|' + STAMP
)
# A small plan has too few words to show by their frequency that these name no subject.
_COMMON_LIST = """
    a an the to for of and or with about on at in by from is are was be it this that my our we i
    as so if not no can will should you your me its some any up out into than then there when
    get make do go take put have has need ask buy call check find look see send write
"""
_COMMON = frozenset(_COMMON_LIST.split())
_INACTIVE_STAMP = re.compile(r"\[\d{4}-\d\d-\d\d")
_TITLE_FEATURES = {
    "code": re.compile(r"[=~`]"),
    "path or identifier": re.compile(r"[_/]"),
    "link": re.compile(r"\[\[|http"),
    "digit": re.compile(r"\d"),
    "colon": re.compile(r":\s"),
    "comma": re.compile(r","),
    "dash": re.compile(r" [-\u2013\u2014]+ "),
    "parenthesis": re.compile(r"\("),
    "question": re.compile(r"\?"),
    "full stop": re.compile(r"\.$"),
    "not ASCII": re.compile(r"[^\x00-\x7f]"),
    "capital first": re.compile(r"^[A-Z]"),
    "title case": re.compile(r" [A-Z][a-z]+ [A-Z]"),
}
_BODY_FEATURES = {
    "text": re.compile(r"\S"),
    "list": re.compile(r"\n[ \t]*[-+] "),
    "checkbox": re.compile(r"\n[ \t]*[-+] \["),
    "block": re.compile(r"#\+(?i:begin)"),
    "link": re.compile(r"\[\[|http"),
    "code": re.compile(r"[=~`]\w"),
    "paragraphs": re.compile(r"\S[ \t]*\n[ \t]*\n\s*\S"),
}
_SHAPES = {"9": re.compile(r"\d+"), "a": re.compile(r"[a-z]+"), "A": re.compile(r"[A-Z]+")}


class Profile(NamedTuple):
    """How and when one entry was written."""

    first_word: str
    first_shape: str  # as "Aa" for "Call", or "A-9:" for "BUG-12:"
    title_size: float  # the logarithm of its length
    title_features: tuple[bool, ...]
    body_features: tuple[bool, ...]
    day: int  # the ordinal of its first inactive timestamp, or 0


def stems_by_node(file: PlanFile) -> list[tuple[str, ...]]:
    """For each node, the stems of its title, its tags and the start of its text, each once."""
    return [_stems(node) for node in file.nodes]


def _stems(node: Task) -> tuple[str, ...]:
    words = words_of(f"{node.name} {_prose(node)[:_PROSE_KEPT]}", ignoring=_COMMON)
    stems = dict.fromkeys(map(_stem, words))
    return (*stems, *(f":{tag}" for tag in node.tags))


def title_stems(node: Task) -> set[str]:
    """The stems of its title alone."""
    return set(map(_stem, words_of(node.name, ignoring=_COMMON)))


@lru_cache(maxsize=2**16)  # equal stems then share one string
def _stem(word: str) -> str:
    return word.removesuffix("s")[:_STEM_LENGTH] or word


def profile_of(node: Task) -> Profile:
    """The profile of a headline. Only the children of the likeliest places are asked about."""
    known = node.file.derived(_known_profiles)
    if node.index not in known:
        known[node.index] = _profile(node)
    return known[node.index]


def _known_profiles(file: PlanFile) -> dict[int, Profile]:
    return {}


def _profile(node: Task) -> Profile:
    first_word = shape = node.name.partition(" ")[0]
    for symbol, characters in _SHAPES.items():
        shape = characters.sub(symbol, shape)
    prose = _prose(node)
    stamp = _INACTIVE_STAMP.search(_start_of_body(node))
    day = day_of(stamp[0]) if stamp else None
    return Profile(
        first_word=first_word.casefold(),
        first_shape=shape,
        title_size=math.log(len(node.name) + 10),  # very short titles all count as alike
        title_features=tuple(bool(each.search(node.title)) for each in _TITLE_FEATURES.values()),
        body_features=tuple(bool(each.search(prose)) for each in _BODY_FEATURES.values()),
        day=day.toordinal() if day else 0,
    )


def _prose(node: Task) -> str:
    return _BOOKKEEPING.sub("", _start_of_body(node))


def _start_of_body(node: Task) -> str:
    """The text below a headline, from the end of that line on."""
    text = node.file.text
    start = text.find("\n", node.start, node.end)
    if start < 0 or not node.level:
        return ""
    return text[start : min(node.end, start + _BODY_READ)]
