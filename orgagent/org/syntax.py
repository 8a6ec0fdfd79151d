"""The patterns for a headline and what stands directly under it, shared by reader and writer."""

import re
from itertools import takewhile

from orgagent.org import tag_characters
from orgagent.org.timestamps import STAMP

COOKIE = re.compile(r"\[\d*(?:%|/\d*)\]")
PLANNING_LINE = re.compile(r"[ \t]*(?:CLOSED|DEADLINE|SCHEDULED):.*\n?", re.IGNORECASE)
PLANNING_ITEM = re.compile(
    rf"(CLOSED|DEADLINE|SCHEDULED):[ \t]*({STAMP}(?:--{STAMP})?|<%%\(.{{0,300}}?\)>|)",
    re.IGNORECASE,
)
PROPERTY_DRAWER = re.compile(
    r"[ \t]*:PROPERTIES:[ \t\r]*\n((?:[ \t]*:\S+:(?:[ \t].*|\r)?\n)*?)[ \t]*:END:[ \t\r]*(?:\n|\Z)",
    re.IGNORECASE,
)
PROPERTY = re.compile(r"^[ \t]*:(\S+):(?=\s)(.*)\n", re.MULTILINE)
LEADING_COMMENTS = re.compile(r"(?:[ \t]*(?:#(?: .*)?)?\r?\n)*")
PRIORITY_AND_COMMENT = re.compile(r"(?:\[#(.)\][ \t]*)?(COMMENT(?: |\r?$))?")

TAG_CHARACTERS = tag_characters.TAG_CHARACTERS
_ASCII_TAG_RUN = re.compile(r"[\w@#%:]+")
LINK = re.compile(r"\[\[([^][]+)\](?:\[([^][]+)\])?\]")


def split_tags(heading: str) -> tuple[str, str]:
    """Split a heading with no trailing blanks into what precedes its tags, and `:the:tags:`."""
    if heading.endswith(":"):
        start = heading.index(":", len(heading) - _tag_run_length(heading))
        if len(heading) - start > 2:
            return heading[:start], heading[start:]
    return heading, ""


def _tag_run_length(heading: str) -> int:
    """How many tag characters and colons stand at the end of a heading that ends in a colon."""
    # Matching backwards keeps the time linear on a line full of colons.
    backwards = heading[::-1]
    if heading.isascii():
        run = _ASCII_TAG_RUN.match(backwards)
        return run.end() if run else 0
    run = re.match(rf"[{TAG_CHARACTERS}:]+", backwards)
    letters = takewhile(lambda each: not tag_characters.is_number_sign(each), run[0] if run else "")
    return len(list(letters))


def read_planning(line: str) -> dict[str, str]:
    """The stamps after CLOSED, DEADLINE and SCHEDULED in a line, by those words."""
    return {name.upper(): stamp for name, stamp in PLANNING_ITEM.findall(line)}


def without_links(text: str) -> str:
    """Each link gives way to its description, or else its target."""
    return LINK.sub(lambda link: link[2] or link[1], text)


def plain_title(title: str) -> str:
    """The title as Org shows it in an outline path: no cookies, and links as their descriptions."""
    if "[" in title:
        title = without_links(COOKIE.sub("", title))
    return " ".join(title.split())


def meta_spans(text: str, start: int, end: int) -> tuple[int, int]:
    """Where the planning line and property drawer end, given where a headline's line ends."""
    planning = PLANNING_LINE.match(text, start, end)
    planning_end = planning.end() if planning else start
    drawer = PROPERTY_DRAWER.match(text, planning_end, end)
    return planning_end, drawer.end() if drawer else planning_end
