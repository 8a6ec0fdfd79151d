"""Find the repeating timestamps that Org acts on, and their dates after a task is completed."""

import re
from datetime import date, datetime, timedelta

from orgagent.org import opaque
from orgagent.org.blocks import VERBATIM, containers
from orgagent.org.syntax import LINK, meta_spans
from orgagent.org.timestamps import (
    HOURS_PER_UNIT,
    REPEATING,
    datetime_of,
    moment_of,
    moved_to,
    shifted,
)

_INLINE_TASK = re.compile(r"\n\*+ ")
_DELAY_OF_ONE_ROUND = re.compile(r" --\d+[hdwmy]")
# Markup in which Org reads no timestamp.
_QUOTING_PATTERNS = [
    r"^[ \t]*(?:: |# |#\+(?!caption)\S+:|%%\(|CLOCK:).*",  # fixed width, comment, keyword
    r"^[ \t]*\\begin\{(?P<name>[\w*]+)\}(?s:.{0,5000}?)\\end\{(?P=name)\}",
    opaque.VERBATIM_IN_PARAGRAPH,
    LINK.pattern,
    opaque.INLINE_SOURCE,
    r"\\\(.{0,500}?\\\)",
    opaque.EXPORT_SNIPPET,
    opaque.MACRO,
]
_QUOTED = re.compile("|".join(_QUOTING_PATTERNS), re.MULTILINE | re.IGNORECASE)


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
    metadata = _metadata_span(entry)
    markup = [*_QUOTED.finditer(entry, 0, metadata.start), *_QUOTED.finditer(entry, metadata.stop)]
    return verbatim_spans(entry) + [range(*each.span()) for each in markup]


def quoted_flags(entry: str) -> bytearray:
    """For each character, whether it lies in `quoted_spans`: a quick test, however many."""
    flags = bytearray(len(entry))
    for span in quoted_spans(entry):
        stop = min(span.stop, len(entry))
        flags[span.start : stop] = b"\1" * (stop - span.start)
    return flags


def live_repeaters(entry: str) -> list[re.Match[str]]:
    """The repeating timestamps that Org acts on, which leaves out those that are only quoted."""
    found = list(REPEATING.finditer(entry, 0, own_end(entry)))
    metadata = _metadata_span(entry)
    if all(stamp.start() in metadata for stamp in found):
        return found
    is_quoted = quoted_flags(entry)
    return [stamp for stamp in found if not is_quoted[stamp.start()]]


def _metadata_span(entry: str) -> range:
    """The planning line and the property drawer, where nothing is quoted."""
    second_line = entry.find("\n") + 1 or len(entry)
    _, body = meta_spans(entry, second_line, len(entry))
    return range(second_line, body)


def repeated(stamp: str, now: datetime, today: date) -> str:
    """Where completing a task moves a repeating stamp. Raises ValueError where Org would fail."""
    repeater = REPEATING.fullmatch(stamp)
    moment = datetime_of(stamp)
    if not (repeater and moment):
        raise ValueError("it is no date")
    kind, count, unit = repeater[1], int(repeater[2]), repeater[3]
    if unit == "h" and not isinstance(moment_of(stamp), datetime):
        raise ValueError("it repeats by the hour, but has no time of day")
    passed = now if unit == "h" else datetime.combine(today, moment.time())
    # `+` moves on once, `.+` once from today, and `++` until it lies ahead.
    if kind == ".+":
        moment = passed.replace(second=0)
    elif kind == "++" and unit in HOURS_PER_UNIT and moment < passed:
        # Skip most of the rounds at once.
        interval = timedelta(hours=count * HOURS_PER_UNIT[unit])
        moment += interval * ((passed - moment) // interval)
    moment = shifted(moment, count, unit)
    while kind == "++" and moment <= passed:
        moment = shifted(moment, count, unit)
    return _DELAY_OF_ONE_ROUND.sub("", moved_to(stamp, moment))
