"""Counts, lists and "did you mean" for messages in plain English."""

from collections.abc import Sequence

_LIKELY_TYPO_PERCENT = 60


def counted(count: int, noun: str, plural: str = "s") -> str:
    """A number with its noun, as "1,200 tasks". `plural` is the ending to add."""
    ending = "" if count == 1 else plural
    return f"{count:,} {noun}{ending}"


def times(count: int) -> str:
    """How often, as "twice" or "3 times"."""
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def listed(items: Sequence[str], most: int, separator: str = "; ") -> str:
    """The first items and how many more there are. A single extra item is shown, not counted."""
    if len(items) <= most + 1:
        return separator.join(items)
    shown = separator.join(items[:most])
    return f"{shown}{separator}and {len(items) - most} more"


def closest(typed: str, choices: Sequence[str], percent: int = _LIKELY_TYPO_PERCENT) -> str | None:
    """The choice that was probably meant, if one is at least `percent` alike in any letter case."""
    from rapidfuzz import fuzz, process  # only a mistake pays for this import

    best = process.extractOne(
        typed, choices, scorer=fuzz.ratio, processor=str.casefold, score_cutoff=percent
    )
    return best[0] if best else None


def suggestion(word: str, choices: Sequence[str], otherwise: str) -> str:
    """The hint for an unknown name: "did you mean", or `otherwise` if no choice is close."""
    if meant := closest(word, choices):
        return f"did you mean `{meant}`?"
    return otherwise
