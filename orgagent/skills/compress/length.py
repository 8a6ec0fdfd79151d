"""Measure a summary in the lines that it will take in the file, and keep it within the limit."""

from collections.abc import Sequence
from functools import lru_cache

from orgagent.api import Task
from orgagent.api.text import WIDTH, fill, sentences

MOST_LINES = 10


def line_count(items: Sequence[str], host: Task) -> int:
    """Return how many lines the items take, at most, once they are filled under `host`."""
    limit = max(WIDTH - _deepest_indent(host), WIDTH // 2)
    return sum(_lines_of(item, limit) for item in items)


@lru_cache(maxsize=256)  # each item is measured again with every choice of the others
def _lines_of(item: str, limit: int) -> int:
    if item.startswith("- "):
        return len(fill(item[2:], "- ", "  ", limit))
    return len(fill(item, "", "", limit))


def fitted(items: Sequence[str], host: Task) -> tuple[str, ...]:
    """Drop sentences from the end until the items fit."""
    kept = list(items)
    while line_count(kept, host) > MOST_LINES:
        if shorter := " ".join(sentences(kept.pop())[:-1]):
            kept.append(shorter)
    return tuple(kept)


def _deepest_indent(host: Task) -> int:
    """A new block is indented like the body or under the title, and a renewed one as it was."""
    lines = [line for line in host.text.splitlines()[1:] if line.strip()]
    models = lines[:2] + [line for line in lines if " orgagent " in line]
    return max([host.level + 1, *(len(line) - len(line.lstrip()) for line in models)])
