"""Match a goal against a pattern such as "Throw a party for {guest}"."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from orgagent.htn.conditions import PLACEHOLDER, Binding
from orgagent.text.similarity import BETWEEN_SPACES, words_of

# Matching tries every way to cut the goal up, so it needs limits.
_LONGEST_GOAL = 400  # characters
_MOST_PARAMETERS = 29
_MOST_READINGS = 20
_GAP = "\0"  # stands for a parameter; no title has it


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


def _tidied(goal: str) -> str:
    return " ".join(goal.split()).rstrip(".!")
