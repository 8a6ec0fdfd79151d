"""Read the text under a headline as log entries, paragraphs and links."""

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
    # Some people type no capitals. A stop after a long word is hardly that of an abbreviation.
    r"|(?<=[a-z]{5}\.)(?<!approx\.) +"
)
WEB_LINK = re.compile(
    r"\[\[(https?://[^][\s]+)\](?:\[[^][]+\])?\]|(https?://[^][\s<>\"]*[^][\s<>\".,;:!?)'=~])"
)


class LogEntry(NamedTuple):
    """One item of a task's log: a change of state, a closing note or a plain note."""

    when: datetime | None
    state: str | None  # the keyword that was entered
    closing: bool
    text: str


class Prose(NamedTuple):
    """What a person wrote in a body, without its blocks, tables and markup lines."""

    log: list[LogEntry]  # oldest first
    paragraphs: list[str]  # list items count as paragraphs
    opens_with_list: bool


def logs_newest_first(settings: Settings) -> bool:
    """`org-log-states-order-reversed`, as it holds in a file."""
    return bool(settings.option("log_states_order_reversed"))


def read_prose(body: str, newest_first: bool = True) -> Prose:
    """Split a body into its log and its paragraphs. `newest_first` is how the log was written."""
    log = _log_in_drawers(body)
    paragraphs = []
    loose = without(body)
    for paragraph in _paragraphs(loose):
        if entry := _log_entry(paragraph):
            log.append(entry)
        else:
            paragraphs.append(paragraph)

    # The sort is stable, so the order of writing decides between entries of the same minute.
    if newest_first:
        log.reverse()
    log.sort(key=lambda entry: entry.when or datetime.min)
    opens_with_list = len(paragraphs) > 1 and _follows_a_bullet(paragraphs[0], loose)
    return Prose(log, paragraphs, opens_with_list)


def _log_in_drawers(body: str) -> list[LogEntry]:
    log = []
    for block in containers(body):
        inner = body[block.inner_start : block.inner_end]
        if block.name == ":logbook":
            log += [_log_entry(item) or _free_entry(item) for item in _paragraphs(inner)]
        elif block.name.startswith(":"):  # the log's drawer may have any name
            log += filter(None, map(_log_entry, _paragraphs(inner)))
    return log


def _follows_a_bullet(paragraph: str, text: str) -> bool:
    opening = re.escape(paragraph[:20])  # no more, since its lines have been joined
    return re.search(rf"[-+*.)\]] {opening}", text) is not None


def sentences(paragraph: str) -> list[str]:
    """Split a paragraph, but not at `e.g.`, `etc.` and the like."""
    return [sentence for sentence in _SENTENCE_END.split(paragraph) if sentence]


def _log_entry(item: str) -> LogEntry | None:
    """Read an item that starts with one of `org-log-note-headings`."""
    heading = _LOG_ITEM.match(item)
    if not heading:
        return None
    return LogEntry(
        when=datetime_of(heading["stamp"]),
        state=heading["state"],
        closing=bool(heading["closing"]),
        text=item[heading.end() :].strip(),
    )


def _free_entry(item: str) -> LogEntry:
    """Read an item that the user wrote into the logbook, perhaps after a timestamp."""
    when = None
    if stamp := _LEADING_STAMP.match(item):
        when = datetime_of(stamp[1])
        item = item[stamp.end() :]
    return LogEntry(when, state=None, closing=False, text=item.strip())


def _is_next_dated_line(line: str, first_line: str) -> bool:
    """People keep a log in lines that each start with a date, with no blank line between."""
    return line[0] in "[<" and bool(_LEADING_STAMP.match(line) and _LEADING_STAMP.match(first_line))


def _paragraphs(text: str) -> list[str]:
    """Each paragraph and list item as one line, without its bullet."""
    found: list[list[str]] = []
    item_indent = None  # of the list item being read
    open_paragraph = False
    for line in text.split("\n"):
        words = line.strip()
        indent = len(line) - len(line.lstrip())
        continues = open_paragraph if item_indent is None else indent > item_indent
        if not words or _NOT_PROSE.match(words):
            open_paragraph = False
        elif bullet := _BULLET.match(words):
            found.append([words[bullet.end() :]])
            item_indent, open_paragraph = indent, True
        elif continues and not _is_next_dated_line(words, found[-1][0]):
            found[-1].append(words)
        else:
            found.append([words])
            item_indent, open_paragraph = None, True
    return [" ".join(lines) for lines in found]
