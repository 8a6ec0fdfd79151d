"""The patterns for a headline and what stands directly under it, shared by reader and writer."""

import re

from orgagent.org.timestamps import STAMP

COOKIE = re.compile(r"\[\d*(?:%|/\d*)\]")
PLANNING_LINE = re.compile(r"[ \t]*(?:CLOSED|DEADLINE|SCHEDULED):.*\n?", re.IGNORECASE)
PLANNING_ITEM = re.compile(
    rf"(CLOSED|DEADLINE|SCHEDULED):[ \t]*({STAMP}(?:--{STAMP})?|<%%\(.{{0,300}}?\)>|)", re.IGNORECASE
)
PROPERTY_DRAWER = re.compile(
    r"[ \t]*:PROPERTIES:[ \t\r]*\n((?:[ \t]*:\S+:(?:[ \t].*|\r)?\n)*?)[ \t]*:END:[ \t\r]*(?:\n|\Z)", re.IGNORECASE
)
PROPERTY = re.compile(r"^[ \t]*:(\S+):(?=\s)(.*)\n", re.MULTILINE)
LEADING_COMMENTS = re.compile(r"(?:[ \t]*(?:#(?: .*)?)?\r?\n)*")
PRIORITY_AND_COMMENT = re.compile(r"(?:\[#(.)\][ \t]*)?(COMMENT(?: |\r?$))?")

# Emacs counts combining marks as letters, and Python does not.
TAG_CHARACTERS = r"\w@#%\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e\u3099\u309a"
_TAG_RUN = re.compile(rf"[{TAG_CHARACTERS}:]+")
LINK = re.compile(r"\[\[([^][]+)\](?:\[([^][]+)\])?\]")


def split_tags(heading: str) -> tuple[str, str]:
    """Split a heading with no trailing blanks into what precedes its tags, and `:the:tags:`."""
    # Matching backwards keeps the time linear on a line full of colons.
    if heading.endswith(":") and (run := _TAG_RUN.match(heading[::-1])):
        start = heading.index(":", len(heading) - run.end())
        if len(heading) - start > 2:
            return heading[:start], heading[start:]
    return heading, ""


def without_links(text: str) -> str:
    """Each link gives way to its description, or else its target."""
    return LINK.sub(lambda link: link[2] or link[1], text)


def plain_title(title: str) -> str:
    """The title as Org shows it in an outline path: no cookies, and links as their descriptions."""
    if "[" in title:
        title = without_links(COOKIE.sub("", title))
    return " ".join(title.split())


def meta_spans(text: str, start: int, end: int) -> tuple[int, int]:
    """Where the planning line and the property drawer end, given the start of the line after a headline."""
    planning = PLANNING_LINE.match(text, start, end)
    planning_end = planning.end() if planning else start
    drawer = PROPERTY_DRAWER.match(text, planning_end, end)
    return planning_end, drawer.end() if drawer else planning_end
