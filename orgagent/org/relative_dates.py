"""The dates that org-edna's `scheduled!` and `deadline!` take, such as `++1d` or `float 2 Tue`."""

import re
from calendar import monthrange
from datetime import date, datetime, time, timedelta

from orgagent.errors import Refused
from orgagent.org.timestamps import datetime_of, format_moment, moment_of, moved_to, shifted

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS: dict[str, set[int]] = {
    **{name: {number} for number, name in enumerate(_DAYS)},
    **{name[:3]: {number} for number, name in enumerate(_DAYS)},
    "weekday": {0, 1, 2, 3, 4},
    "wkdy": {0, 1, 2, 3, 4},
    "weekend": {5, 6},
    "wknd": {5, 6},
}
_NAMED = f"(?i:{'|'.join(_WEEKDAYS)})"
_SHIFT = re.compile(
    rf"(?P<signs>[-+]{{1,2}})(?P<count>\d{{1,6}})(?P<unit>[Mhdmy]|{_NAMED})"
    rf"(?: +(?P<towards>[-+]?)(?P<landing>{_NAMED}))?"
)
_FLOAT = re.compile(
    rf"float (?P<signs>[-+]{{0,2}})(?P<count>[1-9]\d?) "
    rf"(?P<weekday>[0-6]|(?i:{'|'.join(_DAYS)}|\w\w\w))"
    r"(?: (?P<month>\d\d?|[A-Za-z]{3,9})(?: (?P<day>\d\d?))?)?"
)
_ABSOLUTE = re.compile(r"[<\[]?(\d{4}-\d\d-\d\d(?: [A-Za-z]+)?(?: \d?\d:\d\d)?)[>\]]?")
_MARKS = re.compile(r"(?: [-+.]{1,2}\d+[hdwmy](?:/\d+[hdwmy])?)+")


def new_stamp(when: str, old: str | None, now: datetime, with_time: bool) -> str:
    """The timestamp that replaces `old`. One sign counts from it, and two count from now.

    `with_time` gives a time of day to a date where there was none before.
    """
    if absolute := _ABSOLUTE.fullmatch(when):
        moment = moment_of(f"<{absolute[1]}>")
        if moment:
            return stamp_like(old, moment)
    found = _SHIFT.fullmatch(when) or _FLOAT.fullmatch(when)
    if not found:
        raise Refused(f"only Emacs can read the date {when}")
    from_now = len(found["signs"]) == 2
    start = now if from_now else datetime_of(old)
    if not start:
        raise Refused(f"there is no date for {when} to count from")
    if old:
        with_time = isinstance(moment_of(old), datetime)
    elif found.re is _SHIFT and found["unit"] in ("h", "M"):
        with_time = True
    if not with_time:
        start = datetime.combine(start, time())
    try:
        end = _shift(found, start) if found.re is _SHIFT else _nth_weekday(found, start)
    except (ValueError, KeyError):
        raise Refused(f"{when} leads to no date") from None
    if old and not from_now:
        return moved_to(old, end)
    return stamp_like(old, end if with_time else end.date())


def stamp_like(old: str | None, moment: date | datetime, until: time | None = None) -> str:
    """A new timestamp with the repeater and the warning of the old one.

    `until` is the end of a range of hours.
    """
    inside = format_moment(moment)
    if until is not None:
        inside += f"-{until:%H:%M}"
    if marks := _MARKS.search(old or ""):
        inside += marks[0]
    return f"<{inside}>"


def without_marks(stamp: str) -> str:
    """The stamp less its repeater and warning."""
    return _MARKS.sub("", stamp)


def _shift(found: re.Match[str], start: datetime) -> datetime:
    """Apply a form such as `+2d`, `-1mon` or `++1m +wkdy`."""
    step = -1 if found["signs"].endswith("-") else 1
    count, unit = int(found["count"]), found["unit"]
    if unit == "M":
        return start + timedelta(minutes=step * count)
    if unit == "h":
        return shifted(start, step * count, unit)
    if unit in ("d", "m", "y"):
        end = shifted(start, step * count, unit)
    else:
        end = _weekdays_on(start, _WEEKDAYS[unit.lower()], count, step)
    if found["landing"]:
        towards = -1 if found["towards"] == "-" else 1
        end = _on_weekday(end, _WEEKDAYS[found["landing"].lower()], towards)
    return end


def _weekdays_on(start: datetime, days: set[int], count: int, step: int) -> datetime:
    """Count some Mondays, say, or some working days."""
    if len(days) > 1:  # org-edna counts every day, and only then leaves the weekend
        return _on_weekday(start + timedelta(step * count), days, step)
    nearest = _on_weekday(start + timedelta(step), days, step)
    return nearest + timedelta(weeks=step * max(count - 1, 0))


def _nth_weekday(found: re.Match[str], start: datetime) -> datetime:
    """As `calendar-nth-named-day`, in the month that is named, or else the next or the last."""
    step = -1 if found["signs"].endswith("-") else 1
    name = found["weekday"].lower()
    # Emacs numbers the days from Sunday, and Python from Monday.
    days = {(int(name) - 1) % 7} if name.isdigit() else _WEEKDAYS[name]
    first = shifted(start.replace(day=1), step, "m")
    if month := found["month"]:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        months_away = (step * (number - first.month)) % 12
        first = shifted(first, step * months_away, "m")
    edge = 1 if step > 0 else monthrange(first.year, first.month)[1]
    anchor = first + timedelta(int(found["day"] or edge) - 1)
    return _on_weekday(anchor, days, step) + timedelta(weeks=step * (int(found["count"]) - 1))


def _on_weekday(moment: datetime, days: set[int], step: int) -> datetime:
    """The nearest moment on one of these weekdays, going forwards (1) or backwards (-1)."""
    while moment.weekday() not in days:
        moment += timedelta(step)
    return moment
