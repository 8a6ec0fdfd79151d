"""Inline tasks: lines with very many stars, which are text of their entry and not headlines.

One may be closed by a line of stars and END. Otherwise it is that single line.
"""

import re
from collections.abc import Iterator, Sequence

from orgagent.org.levels import level_step
from orgagent.org.settings import Settings

_STARRED = re.compile(r"^\*+ [ \t]*(.*)", re.MULTILINE)


def fewest_stars(settings: Settings) -> int | None:
    """How many stars make an inline task in a file; None if the user has them switched off."""
    level = settings.defaults.inlinetask_min_level
    if level and level_step(settings) == 2:
        return 2 * (level - 1)
    return level or None


def headlines_among(lines: Sequence[re.Match[str]], fewest: int) -> Iterator[re.Match[str]]:
    """Drop the inline tasks from a file's starred lines, as the outline's pattern matches them.

    Org has inline tasks only once org-inlinetask is loaded, which a file does not tell. So an
    outline that reaches such a depth level by level, with no END, is taken at its word.
    """
    level = 0
    for index, line in enumerate(lines):
        stars = len(line[1]) + 1
        if stars >= fewest:
            near = lines[index : index + 2]
            closed = any(_is_end(each[3]) and len(each[1]) + 1 >= fewest for each in near)
            if closed or level + 2 < stars:
                continue
        level = stars
        yield line


def starred_lines(body: str) -> list[re.Match[str]]:
    """The opening lines of the inline tasks in a body. Group 1 is what follows the stars."""
    return [line for line in _STARRED.finditer(body) if not _is_end(line[1])]


def _is_end(heading: str) -> bool:
    return heading.strip() == "END"
