"""Statistics cookies, counted as `C-u M-x org-update-statistics-cookies` counts them."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from orgagent.org.blocks import VERBATIM, containers
from orgagent.org.hunks import split_lines
from orgagent.org.opaque import blanked
from orgagent.org.outline import Headline
from orgagent.org.syntax import COOKIE

_ITEM = re.compile(
    r"[ \t]*(?:[-+]|(?<=[ \t])\*|\d+[.)])(?:[ \t]+|\r?$)"
    r"(?:\[@\w+\][ \t]*)?(?:\[(?P<box>[ X-])\](?!\S))?"
)
_NOT_PROSE = re.compile(r"[ \t]*(?:[#:](?:\s|$)|#\+|\|)")
_LATER_STARRED_LINE = re.compile(r"\n\*+ ")
_NONZERO = re.compile("[1-9]")
_EMPTY = ("[%]", "[/]")


class Cookie(NamedTuple):
    """A cookie that Org would change."""

    start: int  # within the headline's own text
    old: str
    new: str
    doubtful: bool  # the user may mean something else by it than what Org would count


class _Tally(NamedTuple):
    done: int
    total: int

    def written_like(self, cookie: str) -> str:
        if "%" in cookie:
            return f"[{100 * self.done // max(self.total, 1)}%]"
        return f"[{self.done}/{self.total}]"


@dataclass
class _Item:
    """A list item. `box` is what its checkbox holds, if it has one."""

    indent: int
    box: str | None
    parent: "_Item | None"
    children: list["_Item"] = field(default_factory=list)


class _BodyCookie(NamedTuple):
    """A cookie below the headline, which counts checkboxes."""

    start: int
    text: str
    items: list[_Item]  # those that it counts
    in_paragraph: bool
    is_amid_words: bool  # on its line


def wrong_cookies(headline: Headline) -> list[Cookie]:
    """The cookies in a headline's own text that differ from Org's count."""
    text = headline.text
    if not COOKIE.search(text):
        return []
    own_data = headline.properties.get("COOKIE_DATA", "").lower()
    options = headline.outline.settings.defaults
    recursive = "recursive" in own_data or not options.checkbox_hierarchical_statistics
    top_items, in_body = _read_lists(headline.body, len(text) - len(headline.body))
    boxes = None if "todo" in own_data else _count_boxes(top_items, recursive)
    tasks = None
    if (headline.children or headline.inline_headings) and "checkbox" not in own_data:
        tasks = _count_tasks(headline)

    found = _headline_cookies(headline, tasks, boxes) if headline.level else []
    if boxes is not None:
        for cookie in in_body:
            count = _count_boxes(cookie.items, recursive)
            # In a sentence, "a discount of [15%]" is seldom about the list below.
            may_be_prose = cookie.in_paragraph and not _has_total(cookie.text, count)
            # An empty one may be a unit or pasted code, as in "(if (seq? %) % [%])".
            is_empty = cookie.text in _EMPTY
            may_be_code = is_empty and (cookie.is_amid_words or not count.total)
            found.append(_cookie(cookie.start, cookie.text, count, may_be_prose or may_be_code))
    return [cookie for cookie in found if cookie.old != cookie.new]


def counts_recursively(headline: Headline) -> bool:
    """Whether its cookie counts all the tasks below it, and not only its children."""
    if not headline.outline.settings.defaults.hierarchical_todo_statistics:
        return True
    return "recursive" in (headline.inherited("COOKIE_DATA") or "")


def _headline_cookies(
    headline: Headline, tasks: _Tally | None, boxes: _Tally | None
) -> list[Cookie]:
    """The headline's cookies count subtasks where there are any, and else checkboxes."""
    count = tasks or boxes
    if count is None:
        return []
    found = []
    amid_words = _cookies_amid_words(headline.title)
    for match in COOKIE.finditer(blanked(headline.text.partition("\n")[0])):
        old = match[0]
        meant_for_boxes = boxes is not None and boxes.total > 0 and boxes.written_like(old) == old
        # As in "Mail: [2/5] Add the parser".
        may_be_prose = old in amid_words and not _has_total(old, count)
        found.append(_cookie(match.start(), old, count, meant_for_boxes or may_be_prose))
    return found


def _cookies_amid_words(line: str) -> set[str]:
    """The cookies that have words of the line both before and after them."""
    words = COOKIE.sub(lambda cookie: " " * len(cookie[0]), line)
    first = len(words) - len(words.lstrip())
    return {cookie[0] for cookie in COOKIE.finditer(line, first, len(words.rstrip()))}


def _has_total(cookie: str, count: _Tally) -> bool:
    """Whether the cookie could have been written by Org for this many items."""
    if not _NONZERO.search(cookie):
        return True
    if "%" not in cookie:
        return cookie.endswith(f"/{count.total}]")
    possible = (_Tally(done, count.total) for done in range(count.total + 1))
    return any(each.written_like(cookie) == cookie for each in possible)


def _cookie(start: int, old: str, count: _Tally, doubtful: bool) -> Cookie:
    counts_nothing = count.total == 0 and bool(_NONZERO.search(old))
    return Cookie(start, old, count.written_like(old), doubtful or counts_nothing)


def _count_tasks(headline: Headline) -> _Tally:
    """Count as `org-update-parent-todo-statistics` does."""
    settings = headline.outline.settings
    below = headline.subtree[1:]
    if counts_recursively(headline) or not headline.children:
        inline = (heading for node in headline.subtree for heading in node.inline_headings)
        words = [node.keyword for node in below] + [heading.partition(" ")[0] for heading in inline]
    else:
        # Where levels are skipped, Org counts the level of the child that it visits last.
        words = [node.keyword for node in below if node.level == headline.children[-1].level]
    keywords = [settings.keywords[word] for word in words if word in settings.keywords]
    done = [keyword.name for keyword in keywords if keyword.done]
    not_done = [keyword.name for keyword in keywords if not keyword.done]

    counted = settings.defaults.provide_todo_statistics
    if counted == "all-headlines":
        # Org then counts every starred line below, at any depth, and inline tasks too.
        text = headline.outline.text[headline.start : headline.subtree_end]
        return _Tally(len(done), len(_LATER_STARRED_LINE.findall(text)))
    if isinstance(counted, tuple) and counted:
        not_done = [name for name in not_done if name in counted[0]]
        if len(counted) > 1:
            done = [name for name in done if name in counted[1]]
    return _Tally(len(done), len(done) + len(not_done))


def _count_boxes(items: list[_Item], recursive: bool) -> _Tally:
    """Count the checkboxes of some items, and with `recursive` those of all items below them."""
    counted = list(items)
    if recursive:
        for item in counted:
            counted += item.children
    ticked = sum(item.box == "X" for item in counted)
    return _Tally(ticked, sum(item.box is not None for item in counted))


def _read_lists(text: str, offset: int) -> tuple[list[_Item], list[_BodyCookie]]:
    """The top items of every list in the text, and the cookies in it."""
    top: list[_Item] = []
    cookies: list[_BodyCookie] = []
    blocks = {block.start: block for block in containers(text)}
    markup = blanked(text) if COOKIE.search(text) else ""
    current: _Item | None = None
    position = 0
    resume = 0  # the end of the block that is being passed over
    blank_lines = 0  # two in a row end every list
    for line in split_lines(text):
        start, position = position, position + len(line)
        if start < resume:
            continue
        if not line.strip():
            blank_lines += 1
            if blank_lines > 1:
                current = None
            continue
        blank_lines = 0
        spaced = line.expandtabs()
        indent = len(spaced) - len(spaced.lstrip(" "))
        while current and indent <= current.indent:
            current = current.parent

        if block := blocks.get(start):
            resume = block.end
            if block.name not in VERBATIM:
                inner_text = text[block.inner_start : block.inner_end]
                inner_items, inner_cookies = _read_lists(inner_text, offset + block.inner_start)
                cookies += inner_cookies
                if not current:
                    top += inner_items
            continue
        if bullet := _ITEM.match(line):
            siblings = current.children if current else top
            current = _Item(indent, bullet["box"], current)
            siblings.append(current)
        if not _NOT_PROSE.match(line):
            items = current.children if current else top
            on_line = list(COOKIE.finditer(markup, start, position))
            if not on_line:
                continue
            words = line[bullet.end() :] if bullet else line
            amid_words = _cookies_amid_words(words.rstrip(":. \r\n"))
            for match in on_line:
                place = offset + match.start()
                is_amid_words = match[0] in amid_words
                cookies.append(_BodyCookie(place, match[0], items, not current, is_amid_words))
    return top, cookies
