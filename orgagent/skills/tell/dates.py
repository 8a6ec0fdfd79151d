"""Decide which day a statement means. A small model cannot count days, so rules do it."""

import re
from datetime import date, time, timedelta

from orgagent.text.days import LENGTH, DayForm, Period, day_phrases, length_in, without_day_phrases
from orgagent.text.time_of_day import TIME_OF_DAY, time_in

_NEGATED_CLAUSE = re.compile(r"[^,;]*\b(?:\w+n't|not|nicht|pas)\b[^,;]*", re.IGNORECASE)
_OPEN_START = re.compile(r"\b(?:until|till|through|bis|jusqu|hasta|fino|até)\b", re.IGNORECASE)
_SHIFT = re.compile(rf"\b(?:by|back) {LENGTH}\b", re.IGNORECASE)
# After one of these, a day says which thing was done, as in "the minutes from yesterday".
_NAMES_A_THING = re.compile(r"\b(?:from|of|for|about|since|due|von|de) $", re.IGNORECASE)
_ON = re.compile(r"\b(?:on|am) $", re.IGNORECASE)
# "Booked the table on Friday" may well speak of the Friday to come.
_ARRANGES = re.compile(r"book|reserv|schedul|arrang|appointment|termin|bucht", re.IGNORECASE)


def day_named(text: str, today: date, current: date | None) -> Period | None:
    """Return the day that a task is to move to. `current` is where it stands now."""
    if shift := _SHIFT.search(text):
        day = (current or today) + length_in(shift)
        return Period(day, day)
    # In "on Friday, I can't make Monday", the day that is ruled out comes last.
    periods = _periods_ahead(_NEGATED_CLAUSE.sub("", text), today) or _periods_ahead(text, today)
    if periods:
        return periods[-1]
    if time_named(text) is not None:  # "moved to 3pm" keeps the day
        day = max(current or today, today)
        return Period(day, day)
    return None


def day_done(text: str, today: date) -> date:
    """Return the day on which something is said to have been done. With none, it is today."""
    for phrase in day_phrases(text, today):
        before = text[: phrase.start]
        if _NAMES_A_THING.search(before) or text[phrase.end :].startswith("'"):
            continue
        if phrase.form is DayForm.PAST:
            return phrase.period.first
        if phrase.form is DayForm.WEEKDAY and _ON.search(before) and not _ARRANGES.search(text):
            return phrase.period.first - timedelta(weeks=1)
    return today


def absence_named(text: str, today: date) -> Period | None:
    """Return the days of an absence, as in "from Monday to the 19th" or "until Friday"."""
    periods = _periods_ahead(text, today)
    if not periods:
        return None
    first = periods[0].first
    if len(periods) == 1 and _OPEN_START.search(text):
        first = today
    last = periods[-1].last
    if last < first:  # "from Friday to Tuesday" is counted from the Friday
        last = _periods_ahead(text, first)[-1].last
    return Period(first, max(first, last))


def without_days(text: str) -> str:
    """Return the text without its days, which say when and never which task."""
    return _SHIFT.sub(" ", without_day_phrases(text))


def time_named(text: str) -> time | None:
    """Return the time of day in the text, as in "at 14:30" or "3 pm"."""
    found = TIME_OF_DAY.search(text)
    return time_in(found) if found else None


def _periods_ahead(text: str, today: date) -> list[Period]:
    return [each.period for each in day_phrases(text, today) if each.form is not DayForm.PAST]
