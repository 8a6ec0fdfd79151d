"""Stopping an entry's running clock, as `org-clock-out` does."""

import re
from datetime import datetime

from orgagent.org.repeaters import own_end, verbatim_spans
from orgagent.org.timestamps import (
    STAMP,
    datetime_of,
    format_minutes,
    format_moment,
    minutes_between,
)

_OPEN_CLOCK = re.compile(rf"^([ \t]*CLOCK:[ \t]*({STAMP}))[ \t]*(?=\r?$)", re.MULTILINE)


def clocked_out(entry: str, now: datetime) -> str:
    """The entry with its running clock stopped.

    Only one clock runs at a time, so any older line without an end was left by accident, and stays.
    """
    quoted = verbatim_spans(entry)
    started = {}
    for line in _OPEN_CLOCK.finditer(entry, 0, own_end(entry)):
        start = datetime_of(line[2])
        if start and not any(line.start() in span for span in quoted):
            started[start] = line
    if not started:
        return entry
    start = max(started)
    end = max(start, now.replace(second=0, microsecond=0))
    line = started[start]
    duration = format_minutes(minutes_between(start, end))
    stopped = f"{line[1]}--[{format_moment(end)}] => {duration:>5}"
    return entry[: line.start()] + stopped + entry[line.end() :]
