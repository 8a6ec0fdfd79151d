"""What a body says: its log, its paragraphs and its links."""

import re
from datetime import datetime
from typing import NamedTuple

from orgagent.org.blocks import containers, without
from orgagent.org.settings import Settings
from orgagent.org.timestamps import STAMP, datetime_of

_LOG_ITEM = re.compile(
    r'(?:State +"(?P<state>[^"]*)"(?: +from(?: +"(?P<before>[^"]*)")?)?'
    r"|(?P<closing>CLOSING NOTE)|Note taken on"
    r"|(?P<moved>Rescheduled|Refiled|New deadline|Removed deadline|Not scheduled)"
    r'(?:[^"\[<]|"[^"]*")*+)'
    rf" *(?P<stamp>{STAMP}) *(?:\\\\)?"
)
_LEADING_STAMP = re.compile(rf"({STAMP}):? *(?:\\\\)?")
_BULLET = re.compile(r"(?:[-+*]|\d+[.)]) +(?:\[[ X-]\] +)?")
_NOT_PROSE = re.compile(r"[#:|]|CLOCK:|CLOSED:|DEADLINE:|SCHEDULED:|-{5}|```")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[ei]\.[ge]\.)(?<!\betc\.)(?<!\bvs\.) +(?=[^a-z])|(?<=\u3002)"
)
WEB_LINK = re.compile(
    r"\[\[(https?://[^][\s]+)\](?:\[[^][]+\])?\]|(https?://[^][\s<>\"]*[^][\s<>\".,;:!?)'=~])"
)


class LogEntry(NamedTuple):
    when: datetime | None
    state: str | None  # the keyword that was entered
    closing: bool
    text: str


class Prose(NamedTuple):
    log: list[LogEntry]  # oldest first
    paragraphs: list[str]  # list items count as paragraphs
    opens_with_list: bool


def logs_newest_first(settings: Settings) -> bool:
    """`org-log-states-order-reversed`, as it holds in a file."""
    for word in reversed(settings.startup):
        if word in ("logstatesreversed", "nologstatesreversed"):
            return word == "logstatesreversed"
    return settings.defaults.log_states_order_reversed


def read_prose(body: str, newest_first: bool = True) -> Prose:
    log, paragraphs = [], []
    for block in containers(body):
        inner = body[block.inner_start : block.inner_end]
        if block.name == ":logbook":
            log += [_log_entry(item) or _free_entry(item) for item in _paragraphs(inner)]
        elif block.name.startswith(":"):  # the log's drawer may have any name
            log += filter(None, map(_log_entry, _paragraphs(inner)))
    loose = without(body)
    for paragraph in _paragraphs(loose):
        if entry := _log_entry(paragraph):
            log.append(entry)
        else:
            paragraphs.append(paragraph)
    listed = len(paragraphs) > 1 and bool(
        re.search(rf"[-+*.)\]] {re.escape(paragraphs[0][:20])}", loose)
    )
    # The order of writing decides between entries of the same minute.
    if newest_first:
        log.reverse()
    return Prose(sorted(log, key=lambda entry: entry.when or datetime.min), paragraphs, listed)


def sentences(paragraph: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(paragraph) if sentence]


def _log_entry(item: str) -> LogEntry | None:
    if match := _LOG_ITEM.match(item):
        return LogEntry(
            datetime_of(match["stamp"]),
            match["state"],
            bool(match["closing"]),
            item[match.end() :].strip(),
        )
    return None


def _free_entry(item: str) -> LogEntry:
    stamp = _LEADING_STAMP.match(item)
    return LogEntry(
        datetime_of(stamp[1]) if stamp else None,
        None,
        False,
        item[stamp.end() if stamp else 0 :].strip(),
    )


def _paragraphs(text: str) -> list[str]:
    found: list[list[str]] = []
    item_indent = None  # of the list item being read
    open_paragraph = False
    for line in text.split("\n"):
        words = line.strip()
        indent = len(line) - len(line.lstrip())
        if not words or _NOT_PROSE.match(words):
            open_paragraph = False
        elif bullet := _BULLET.match(words):
            found.append([words[bullet.end() :]])
            item_indent, open_paragraph = indent, True
        elif open_paragraph if item_indent is None else indent > item_indent:
            found[-1].append(words)
        else:
            found.append([words])
            item_indent, open_paragraph = None, True
    return [" ".join(lines) for lines in found]
