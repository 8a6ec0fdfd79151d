"""What `#+` lines, and failing those the user's own set-up, say about a file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from orgagent.org.blocks import VERBATIM, containers

CONVENTIONAL_KEYWORDS = (
    "TODO NEXT STARTED WAIT WAITING HOLD BLOCKED FAILED SOMEDAY MAYBE | DONE CANCELLED CANCELED CNCL KILL"
)
DEFAULT_ARCHIVE = "%s_archive::"

Logging = Literal["", "time", "note"]
Lines = dict[str, list[str]]

# A literal start lets the search skip through large files.
_KEYWORD_LINE = re.compile(r"#\+(\w+):(.*)")
_KEYWORD = re.compile(r"(.*?)(?:\([^!@/)]?([!@]?)(?:/([!@]))?.*?\))?")
_LOGGING: dict[str | None, Logging] = {"!": "time", "@": "note"}


class Defaults(NamedTuple):
    """Settings from outside the file. None means that we do not know the user's choice."""

    keywords: tuple[str, ...] = ()
    archive_location: str = DEFAULT_ARCHIVE
    log_done: Logging | None = None
    log_repeat: Logging = "time"
    log_drawer: str | None = None


class Keyword(NamedTuple):
    name: str
    done: bool
    sequence: int
    on_entry: Logging
    on_exit: Logging


@lru_cache(maxsize=256)
def read_keywords(sequences: tuple[str, ...]) -> dict[str, Keyword]:
    """Read lines such as `TODO(t) HOLD(h@/!) | DONE`. With no bar, the last word is the done one."""
    keywords: dict[str, Keyword] = {}
    for number, sequence in enumerate(sequences):
        words = sequence.split()
        first_done = words.index("|") if "|" in words else len(words) - 1
        for position, word in enumerate(words):
            if word != "|" and (parts := _KEYWORD.fullmatch(word)) and (name := parts[1]):
                done = position >= first_done or (name in keywords and keywords[name].done)
                keywords[name] = Keyword(name, done, number, _LOGGING.get(parts[2], ""), _LOGGING.get(parts[3], ""))
    if keywords and not any(keyword.done for keyword in keywords.values()):
        last = next(reversed(keywords))
        keywords[last] = keywords[last]._replace(done=True)
    return keywords


def keyword_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each `#+NAME: value` outside verbatim blocks, with the name in upper case."""
    entry_end = 0
    verbatim: list[tuple[int, int]] = []
    for match in _KEYWORD_LINE.finditer(text):
        start = match.start()
        if text[text.rfind("\n", 0, start) + 1 : start].strip(" \t"):
            continue
        if start >= entry_end:
            entry_start, entry_end = _entry_around(text, start)
            blocks = containers(text[entry_start:entry_end])
            verbatim = [(entry_start + b.start, entry_start + b.end) for b in blocks if b.name in VERBATIM][::-1]
        while verbatim and verbatim[-1][1] <= start:
            verbatim.pop()
        if not verbatim or start < verbatim[-1][0]:
            yield match[1].upper(), match[2].strip()


_STARS = re.compile(r"\n\*+ ")


def _entry_around(text: str, position: int) -> tuple[int, int]:
    start = text.rfind("\n*", 0, position)
    while start > 0 and not _STARS.match(text, start):
        start = text.rfind("\n*", 0, start)
    following = _STARS.search(text, position)
    return max(start, 0), following.start() if following else len(text)


class Settings:
    """`include` gives the keyword lines of a `#+SETUPFILE`."""

    def __init__(self, text: str, defaults: Defaults, include: Callable[[str], list[tuple[str, str]]]) -> None:
        self.defaults = defaults
        self.include = include
        self.lines: Lines = defaultdict(list)
        self.sources = [
            line
            for name, value in keyword_lines(text)
            for line in ((name, value), *(include(value) if name == "SETUPFILE" else ()))
        ]
        for name, value in self.sources:
            self.lines[name].append(value)
        sequences = (*self.lines["TYP_TODO"], *self.lines["TODO"], *self.lines["SEQ_TODO"]) or defaults.keywords
        self.sequences = sequences
        self.keywords = read_keywords(sequences or (CONVENTIONAL_KEYWORDS,))
        # We read the conventional set, but the user's Emacs may know only Org's own two.
        self.writable_keywords = read_keywords(sequences or ("TODO | DONE",))
        self.startup = " ".join(self.lines["STARTUP"]).lower().split()
        self.tags = tuple(" ".join(self.lines["FILETAGS"]).replace(":", " ").split())
        self.properties: dict[str, str] = {}
        for line in self.lines["PROPERTY"]:
            if len(words := line.split(None, 1)) == 2:
                add_property(self.properties, words[0], words[1])

    def first(self, name: str) -> str | None:
        return next(iter(self.lines.get(name, ())), None)


def add_property(properties: dict[str, str], name: str, value: str) -> None:
    """Record a property; `NAME+` adds to the value so far."""
    name = name.upper()
    if name.endswith("+") and len(name) > 1:
        name = name[:-1]
        value = f"{properties.get(name, '')} {value}".strip()
    properties[name] = value
