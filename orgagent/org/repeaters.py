"""Repeating timestamps: which of an entry's are real, and where completing it moves them."""

import re
from datetime import date, datetime, timedelta

from orgagent.org.blocks import VERBATIM, containers
from orgagent.org.syntax import meta_spans
from orgagent.org.timestamps import REPEATING, datetime_of, moment_of, moved_to, shifted

_INLINE_TASK = re.compile(r"\n\*+ ")
_DELAY_OF_ONE_ROUND = re.compile(r" --\d+[hdwmy]")
_HOURS = {"h": 1, "d": 24, "w": 168}
# Markup in which Org reads no timestamp.
_QUOTED = re.compile(
    r"""
    ^[ \t]*(?::[ ]|\#[ ]|\#\+(?!caption)\S+:|%%\(|CLOCK:).*         # fixed width, comment, keyword
    | ^[ \t]*\\begin\{(?P<name>[\w*]+)\}(?s:.{0,5000}?)\\end\{(?P=name)\}
    | (?<![^\s\-({'"])(?P<mark>[=~])(?=\S)(?:.|\n(?![ \t]*(?:[\n:|\#]|[-+][ ]))){1,500}?
      (?<=\S)(?P=mark)(?![^\s\-.,;:!?'")}\[\\])                      # verbatim and code
    | \[\[[^][]+\](?:\[[^][]+\])?\]                                  # link
    | \bsrc_[^\s\[{]{1,40}(?:\[[^]\n]{0,500}\])?\{[^}]{0,500}\}      # inline source
    | \\\(.{0,500}?\\\) | @@[\w-]+:.{0,500}?@@ | \{\{\{.{0,500}?\}\}\}
    """,
    re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)


def own_end(entry: str) -> int:
    """Where Org's commands stop looking in an entry: at its first inline task, or its end."""
    inline_task = _INLINE_TASK.search(entry)
    return inline_task.start() + 1 if inline_task else len(entry)


def verbatim_spans(entry: str) -> list[range]:
    """The source, example, export and comment blocks, those in drawers and other blocks too."""
    spans = []
    pending = [range(len(entry))]
    while pending:
        part = pending.pop()
        for block in containers(entry[part.start : part.stop]):
            if block.name in VERBATIM:
                spans.append(range(part.start + block.start, part.start + block.end))
            else:
                pending.append(range(part.start + block.inner_start, part.start + block.inner_end))
    return spans


def quoted_spans(entry: str) -> list[range]:
    """The parts of an entry in which Org reads no timestamp."""
    second_line = entry.find("\n") + 1 or len(entry)
    body = meta_spans(entry, second_line, len(entry))[1]
    markup = [*_QUOTED.finditer(entry, 0, second_line), *_QUOTED.finditer(entry, body)]
    return [*verbatim_spans(entry), *(range(*each.span()) for each in markup)]


def live_repeaters(entry: str) -> list[re.Match[str]]:
    """The repeating timestamps that Org acts on, which leaves out those that are only quoted."""
    second_line = entry.find("\n") + 1 or len(entry)
    body = meta_spans(entry, second_line, len(entry))[1]
    found = list(REPEATING.finditer(entry, 0, own_end(entry)))
    if all(second_line <= stamp.start() < body for stamp in found):
        return found
    quoted = bytearray(len(entry))
    for span in quoted_spans(entry):
        quoted[span.start : span.stop] = b"\1" * (min(span.stop, len(entry)) - span.start)
    return [stamp for stamp in found if not quoted[stamp.start()]]


def repeated(stamp: str, now: datetime, today: date) -> str:
    """Where completing a task moves a repeating stamp. Raises ValueError where Org would fail."""
    repeater, moment = REPEATING.fullmatch(stamp), datetime_of(stamp)
    if not (repeater and moment):
        raise ValueError("it is no date")
    kind, count, unit = repeater[1], int(repeater[2]), repeater[3]
    if unit == "h" and not isinstance(moment_of(stamp), datetime):
        raise ValueError("it repeats by the hour, but has no time of day")
    passed = now if unit == "h" else datetime.combine(today, moment.time())
    if kind == ".+":
        moment = passed.replace(second=0)
    elif kind == "++" and unit in _HOURS and moment < passed:
        interval = timedelta(hours=count * _HOURS[unit])
        moment += interval * ((passed - moment) // interval)
    moment = shifted(moment, count, unit)
    while kind == "++" and moment <= passed:
        moment = shifted(moment, count, unit)
    return _DELAY_OF_ONE_ROUND.sub("", moved_to(stamp, moment))
