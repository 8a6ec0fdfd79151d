"""The events of iCalendar (.ics) files, in local time, with their recurrences expanded."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import icalendar
import recurring_ical_events

from orgagent.errors import OrgagentError
from orgagent.plan.calendar import TimeSpan, midnight

_ONE_DAY = timedelta(days=1)


class CalendarEvent(NamedTuple):
    """One occurrence of an event."""

    file: str
    title: str
    period: TimeSpan
    is_all_day: bool
    is_busy: bool


def events_between(name: str, first: date, last: date) -> list[CalendarEvent]:
    """The occurrences in a file from the first day to the last. Raises if it cannot be read."""
    try:
        status = Path(name).stat()
        return _events(name, (status.st_mtime_ns, status.st_size), first, last)
    except OSError as error:
        problem = f"cannot read the calendar: {error.strerror}"
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        problem = f"this is no valid calendar: {str(error)[:100]}"
    raise OrgagentError(problem, "see `calendars` in the config", Path(name))


@lru_cache(maxsize=16)
def _parsed(name: str, version: object) -> Any:
    """A file's calendar. `version` changes with the file, so that the daemon reads it again."""
    return icalendar.Calendar.from_ical(Path(name).read_bytes())


@lru_cache(maxsize=64)
def _events(name: str, version: object, first: date, last: date) -> list[CalendarEvent]:
    query = recurring_ical_events.of(_parsed(name, version), skip_bad_series=True)
    # A day more on each side covers the events of any other time zone.
    return list(_occurrences(name, query.between(first - _ONE_DAY, last + 2 * _ONE_DAY)))


def _occurrences(name: str, events: list[Any]) -> Iterator[CalendarEvent]:
    for event in events:
        if str(event.get("STATUS", "")).upper() == "CANCELLED":
            continue
        period = TimeSpan(_local(event.start), _local(event.end))
        is_all_day = not isinstance(event.start, datetime)
        # A single day that says nothing of it is more often a birthday than an absence.
        is_one_day = is_all_day and period.end - period.start <= _ONE_DAY
        transparency = event.get("TRANSP", "TRANSPARENT" if is_one_day else "OPAQUE")
        title = " ".join(str(event.get("SUMMARY", "")).split()) or "Busy"
        is_busy = str(transparency).upper() == "OPAQUE"
        yield CalendarEvent(name, title, period, is_all_day, is_busy)


def _local(moment: date | datetime) -> datetime:
    if isinstance(moment, datetime):
        return moment.astimezone().replace(tzinfo=None, second=0, microsecond=0)
    return midnight(moment)
