"""Find and move the plain timestamp that says when an appointment takes place."""

import re
from datetime import date, datetime, time

from orgagent.org.blocks import without_verbatim
from orgagent.org.relative_dates import stamp_like
from orgagent.org.timestamps import STAMP, datetime_of, moment_of, moved_to

_ACTIVE = r"<\d{4}-\d\d-\d\d(?: [^>\n]{0,80})?>"
_STAMP_OR_RANGE = re.compile(f"{_ACTIVE}(?:--?-?{_ACTIVE})?")
_ALONE_ON_A_LINE = re.compile(rf"^[ \t]*({_STAMP_OR_RANGE.pattern})[ \t\r]*$", re.MULTILINE)


def appointment_stamp(entry_text: str) -> str | None:
    """The entry's one active timestamp or range that is in its headline or alone on a line.

    A date that its text only mentions does not count, and of several none is the entry's own.
    """
    if "<" not in entry_text:
        return None
    headline, _, body = entry_text.partition("\n")
    stamps: list[str] = _STAMP_OR_RANGE.findall(headline)
    stamps += _ALONE_ON_A_LINE.findall(without_verbatim(body))
    if len(stamps) == 1 and entry_text.count(stamps[0]) == 1 and moment_of(stamps[0]):
        return stamps[0]
    return None


def moved_appointment(stamp: str, day: date, start: time | None) -> str:
    """The timestamp or range on another day. It keeps its length, and its hour unless given one."""
    before = datetime_of(stamp)
    assert before
    after = datetime.combine(day, before.time() if start is None else start)
    has_hour = isinstance(moment_of(stamp), datetime)

    def moved(end: re.Match[str]) -> str:
        moment = datetime_of(end[0])
        if moment and isinstance(moment_of(end[0]), datetime) and has_hour:
            return moved_to(end[0], moment + (after - before))
        if end.start() == 0 and start is not None:
            return stamp_like(end[0], after)
        return moved_to(end[0], moment + (day - before.date())) if moment else end[0]

    return re.sub(STAMP, moved, stamp)
