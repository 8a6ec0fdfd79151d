"""Match a goal against a pattern such as "Throw a party for {guest}"."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from orgagent.htn.conditions import PLACEHOLDER, Binding
from orgagent.text.similarity import BETWEEN_SPACES, words_of
from orgagent.text.words import closest

# Matching tries every way to cut the goal up, so it needs limits.
_LONGEST_GOAL = 400  # characters
_MOST_PARAMETERS = 29
_MOST_READINGS = 20
_GAP = "\0"  # stands for a parameter; no title has it
ARTICLES = ("a", "an", "the", "my", "our")
_ANY_ARTICLE = f"(?:(?:{'|'.join(ARTICLES)}) )?"
# A loose match backtracks over each parameter.
_LONGEST_LOOSE_GOAL = 120  # characters
_MOST_LOOSE_PARAMETERS = 3
_LIKE_WORD_PERCENT = 70


def goal_words(goal: str) -> list[str]:
    """The words of a goal, as they are compared with those of a pattern."""
    return words_of(_tidied(goal), BETWEEN_SPACES)


def fixed_words(pattern: str) -> list[str]:
    """The words that every goal must have to match the pattern."""
    words = words_of(PLACEHOLDER.sub(_GAP, _tidied(pattern)), BETWEEN_SPACES)
    return [word for word in words if _GAP not in word]


def readings(pattern: str, goal: str) -> list[Binding]:
    """The bindings that make the pattern equal the goal, in any letter case.

    A parameter takes one word or several. The shortest first parameter comes first.
    """
    pieces = PLACEHOLDER.split(_tidied(pattern))
    literals = pieces[::2]  # one before each parameter, and one after the last
    names = pieces[1::2]
    goal = _tidied(goal)
    if len(goal) > _LONGEST_GOAL or len(names) > _MOST_PARAMETERS:
        return []

    @cache
    def match_from(index: int, position: int) -> list[Binding]:
        """Match the pattern from one of its literals on, against the goal from a position on."""
        literal = literals[index]
        end = position + len(literal)
        if goal[position:end].casefold() != literal.casefold():
            return []
        if index < len(names):
            return list(islice(match_parameter(index, end), _MOST_READINGS))
        return [{}] if end == len(goal) else []

    def match_parameter(index: int, start: int) -> Iterator[Binding]:
        name = names[index].lower()
        for end in range(start + 1, len(goal) + 1):
            for rest in match_from(index + 1, end):
                value = goal[start:end]
                # A parameter that occurs twice has the same value both times.
                if rest.get(name, value).casefold() == value.casefold():
                    yield {name: value, **rest}

    return match_from(0, 0)


def loose_readings(pattern: str, goal: str) -> list[Binding]:
    """A binding that makes them equal but for articles, as in "Plan trip to Lisbon", if any."""
    names = [name.lower() for name in PLACEHOLDER.findall(pattern)]
    goal = _tidied(goal)
    if len(goal) > _LONGEST_LOOSE_GOAL or len(names) > _MOST_LOOSE_PARAMETERS:
        return []
    parts = []
    for word in PLACEHOLDER.sub(_GAP, _tidied(pattern)).split():
        if _GAP in word:
            parts.append("(.+?)".join(map(re.escape, word.split(_GAP))))
        elif word.casefold() not in ARTICLES:
            parts.append(_ANY_ARTICLE + re.escape(word))
    found = re.fullmatch(" ".join(parts), goal, re.IGNORECASE)
    if not found or len(set(names)) < len(names):
        return []
    return [dict(zip(names, found.groups(), strict=True))]


def nearness(pattern: str, goal: str) -> float:
    """The share of a pattern's own words that the goal has, in some spelling, from 0 to 1.

    It is 0 without the last of its longer words, which as a rule says what the goal is about.
    """
    wanted = [word for word in fixed_words(pattern) if word not in ARTICLES]
    words = goal_words(goal)
    present = [word for word in wanted if closest(word, words, _LIKE_WORD_PERCENT)]
    longer = [word for word in wanted if len(word) > len("for")]
    if not longer or longer[-1] not in present:
        return 0.0
    return len(present) / len(wanted)


def _tidied(goal: str) -> str:
    return " ".join(goal.split()).rstrip(".!")
