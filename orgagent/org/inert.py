"""Alter generated text, so that neither Org nor Emacs reads markup or code in it.

What is put in is plain ASCII, which any encoding holds.
"""

import re
from collections.abc import Iterable
from unicodedata import east_asian_width

from orgagent.org.syntax import LINK

WIDTH = 78

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_HARMLESS_TARGET = re.compile(r"(?:https?|mailto|id|doi):\S+|file:(?!/[^/]*:)[^:|]+")
_DEFUSE = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"<(\d+-\d+-\d+[^<>]*)>", r"[\1]"),  # active timestamps
        (r"<(?=\d+-\d|<|%%)", "< "),  # the same unclosed, targets and diary expressions
        (r"<(?=(?!https?:|mailto:)[\w+-]+:)", "< "),  # an angle link may hold spaces
        (r"%%\(", "%% ("),
        (r"\[([ X-]|\d*%|\d*/\d*)\]", r"(\1)"),  # checkboxes and cookies
        (r"\[(?=#\w+\]|fn:|cite[:/])", "[ "),
        (r"\{(?=\{\{)", "{ "),  # macros
        (r"@(?=@)", "@ "),  # export snippets
        (r"#\+", "# +"),
        (r"-\*(?=-)", "-* "),  # a mode line
        (r"(local) (variables:)", r"\1-\2"),
        # Links that run something.
        (r"\b(e?shell|elisp|help|man|info|file\+sys|file\+emacs):(?=\S)", r"\1: "),
        (r"\bfile:(?=/[^/ ]*:)", "file: "),  # a remote file name starts a connection
        # Inline code, or a word too long to tell.
        (r"(?<![^\W_])(src|call)_(?=[^\s{(\[]{0,80}+\S)", r"\1-"),
        (r"\b(CLOCK|CLOSED|DEADLINE|SCHEDULED):(?= *[\[<=])", r"\1"),
        (r"\\begin\{", r"\\begin {"),
    ]
]
_WORD = re.compile(r"(?:\[\[[^][]+\](?:\[[^][]+\])?\]|\S)+")
_MAY_START_A_LINE = re.compile(
    r"(?!(?:\d+|[A-Za-z])[.)]$|(?i:clock|closed|deadline|scheduled):)[\w\"'(=~`/@]|\[[\[\d]"
    r"|(?:--|\.)\w"
)


def inert(text: str) -> str:
    """One line of plain words and harmless links. It may not start a line: see `fill`."""
    text = " ".join(_CONTROL.sub(" ", text).split())
    previous = None
    while text != previous:  # defusing one construct can expose another
        previous = text
        text = _defuse_links(text)
        for pattern, replacement in _DEFUSE:
            text = pattern.sub(replacement, text)
    return text


def _defuse_links(text: str) -> str:
    pieces = []
    position = 0
    for link in LINK.finditer(text):
        pieces.append(text[position : link.start()].replace("[[", "[ ["))
        target, description = link.groups()
        if _HARMLESS_TARGET.fullmatch(target):
            pieces.append(link[0])
        else:
            pieces.append(description or target)
        position = link.end()
    return "".join(pieces) + text[position:].replace("[[", "[ [")


def width(text: str) -> int:
    """The columns that the text takes in Emacs, where an East Asian letter takes two."""
    if text.isascii():
        return len(text)
    wide = [letter for letter in text if east_asian_width(letter) in ("W", "F")]
    return len(text) + len(wide)


def fill(text: str, first: str = "", rest: str = "", limit: int = WIDTH) -> list[str]:
    """Inert lines, none of which starts with anything that Org gives meaning to."""
    words = _WORD.findall(inert(text))
    if not words:
        return []
    if not first.strip() and not _MAY_START_A_LINE.match(words[0]):
        words[0] = "'" + words[0]
    lines = [[first + words[0]]]
    used = width(lines[0][0])
    for word in words[1:]:
        used += 1 + width(word)
        if used > limit and _MAY_START_A_LINE.match(word):
            lines.append([rest + word])
            used = width(rest + word)
        else:
            lines[-1].append(word)
    return [" ".join(line) for line in lines]


def inert_title(text: str, keywords: Iterable[str] = ()) -> str:
    """A title that brings no keyword, tag or COMMENT with it."""
    title = inert(text).rstrip(": ")
    first, space, rest = title.partition(" ")
    if first.startswith("COMMENT") or first in keywords:
        return f'"{first}"{space}{rest}'
    return title
