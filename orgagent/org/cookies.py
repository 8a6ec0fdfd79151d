"""Statistics cookies, counted as `C-u M-x org-update-statistics-cookies` counts them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from orgagent.org.blocks import VERBATIM, Container, containers
from orgagent.org.hunks import split_lines
from orgagent.org.outline import Headline
from orgagent.org.syntax import COOKIE

_ITEM = re.compile(r"([ \t]*)(?:[-+]|(?<=[ \t])\*|\d+[.)])(?:[ \t]+|\r?$)(?:\[@\w+\][ \t]*)?(?:\[([ X-])\](?!\S))?")
_NOT_PROSE = re.compile(r"[ \t]*(?:[#:](?:\s|$)|#\+|\|)")
_NO_COOKIES_INSIDE = re.compile(r"\[\[[^][]+\]|(?<![^\s('\"{-])([=~])(?=\S).{1,300}?(?<=\S)\1(?![^\s.,;:!?'\")}\[\\-])")


class Cookie(NamedTuple):
    start: int  # within the headline's own text
    old: str
    new: str
    doubtful: bool  # the user may mean something else by it than what Org would count


@dataclass
class _Item:
    indent: int
    box: str | None
    parent: "_Item | None"
    children: list["_Item"] = field(default_factory=list)


def wrong_cookies(headline: Headline) -> list[Cookie]:
    text = headline.text
    if not COOKIE.search(text):
        return []
    own_data = headline.properties.get("COOKIE_DATA", "").lower()
    body_start = len(text) - len(headline.body)
    top, in_body = _read_lists(headline.body, body_start)
    recursive = "recursive" in own_data
    found = []
    boxes = None if "todo" in own_data else _count(top, recursive)
    tasks = _count_tasks(headline) if headline.children and "checkbox" not in own_data else None
    if headline.level and (counts := tasks or boxes):
        for match in _cookies_in(text.partition("\n")[0]):
            meant_for_boxes = bool(boxes and boxes[1]) and match[0] == _format(match[0], *(boxes or counts))
            found.append(_cookie(match, 0, counts, meant_for_boxes))
    if boxes is not None:
        found += [_cookie(match, offset, _count(items, recursive), False) for offset, match, items in in_body]
    return [cookie for cookie in found if cookie.old != cookie.new]


def _cookie(match: re.Match[str], offset: int, counts: tuple[int, int], doubtful: bool) -> Cookie:
    counts_nothing = not counts[1] and any(character in "123456789" for character in match[0])
    return Cookie(offset + match.start(), match[0], _format(match[0], *counts), doubtful or counts_nothing)


def _format(like: str, done: int, total: int) -> str:
    return f"[{100 * done // max(total, 1)}%]" if "%" in like else f"[{done}/{total}]"


def _cookies_in(line: str) -> Iterator[re.Match[str]]:
    if COOKIE.search(line):
        yield from COOKIE.finditer(_NO_COOKIES_INSIDE.sub(lambda match: " " * len(match[0]), line))


def _count_tasks(headline: Headline) -> tuple[int, int]:
    if "recursive" in (headline.inherited("COOKIE_DATA") or ""):
        counted = headline.subtree[1:]
    else:
        # Where levels are skipped, Org counts the level of the child that it visits last.
        counted = [node for node in headline.subtree[1:] if node.level == headline.children[-1].level]
    return sum(node.done for node in counted), sum(node.keyword is not None for node in counted)


def _count(items: list[_Item], recursive: bool) -> tuple[int, int]:
    counted = list(items)
    if recursive:
        for item in counted:
            counted += item.children
    return sum(item.box == "X" for item in counted), sum(item.box is not None for item in counted)


def _read_lists(text: str, offset: int) -> tuple[list[_Item], list[tuple[int, re.Match[str], list[_Item]]]]:
    """The top items of every list in the text, and each cookie with its line's offset and the items that it counts."""
    top: list[_Item] = []
    cookies: list[tuple[int, re.Match[str], list[_Item]]] = []
    blocks: dict[int, Container] = {block.start: block for block in containers(text)}
    current: _Item | None = None
    position = resume = blank_lines = 0
    for line in split_lines(text):
        start, position = position, position + len(line)
        if start < resume:
            continue
        blank_lines = 0 if line.strip() else blank_lines + 1
        if blank_lines:
            current = current if blank_lines < 2 else None
            continue
        spaced = line.expandtabs()
        indent = len(spaced) - len(spaced.lstrip(" "))
        while current and indent <= current.indent:
            current = current.parent
        if block := blocks.get(start):
            resume = block.end
            if block.name not in VERBATIM:
                inner, found = _read_lists(text[block.inner_start : block.inner_end], offset + block.inner_start)
                top += [] if current else inner
                cookies += found
            continue
        if bullet := _ITEM.match(line):
            item = _Item(indent, bullet[2], current)
            (current.children if current else top).append(item)
            current = item
        if not _NOT_PROSE.match(line):
            cookies += [(offset + start, match, current.children if current else top) for match in _cookies_in(line)]
    return top, cookies
