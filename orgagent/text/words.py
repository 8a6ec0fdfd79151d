"""Counts and lists in plain English."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def listed(items: Sequence[str], most: int, separator: str = "; ") -> str:
    if len(items) <= most + 1:
        return separator.join(items)
    return f"{separator.join(items[:most])}{separator}and {len(items) - most} more"


def suggestion(word: str, choices: Sequence[str], otherwise: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, choices, 1)
    return f"did you mean `{close[0]}`?" if close else otherwise
