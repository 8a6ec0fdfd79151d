"""Decide which day a statement means. A small model cannot count days, so rules do it."""

import re
from datetime import date, time, timedelta

from orgagent.text.days import LENGTH, DayForm, Period, day_phrases, length_in, without_day_phrases
from orgagent.text.time_of_day import TIME_OF_DAY, time_in

_CLAUSE_END = re.compile(r"[,;] (?!20\d\d)| (?:so|but|and|aber|mais) ", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:\w+n't|cannot|not|never|nicht|pas)\b", re.IGNORECASE)
# "Not before Monday" names the day, where "not on Monday" rules it out.
_LIMIT = re.compile(r"\b(?:before|until|till?|later than|vor|avant)\b", re.IGNORECASE)
_DUE = re.compile(r"\b(?:by|before|due(?: on| by)?|no later than|bis) $", re.IGNORECASE)
_LEAD = re.compile(r" *\b(?:on|by|before|for|due(?: on| by)?|no later than) $|$", re.IGNORECASE)
_OPEN_START = re.compile(r"\b(?:until|till|through|bis|jusqu|hasta|fino|até)\b", re.IGNORECASE)
_SHIFT = re.compile(rf"\b(?:by|back) {LENGTH}\b", re.IGNORECASE)
# After one of these, a day says which thing was done, as in "the minutes from yesterday".
_NAMES_A_THING = re.compile(r"\b(?:from|of|for|about|since|due|von|de) $", re.IGNORECASE)
_ON = re.compile(r"\b(?:on|am) $", re.IGNORECASE)
# "Booked the table on Friday" may well speak of the Friday to come.
_ARRANGES = re.compile(r"book|reserv|schedul|arrang|appointment|termin|bucht", re.IGNORECASE)


def day_named(text: str, today: date, current: date | None) -> Period | None:
    """Return the day that a task is to move to. `current` is where it stands now."""
    # In "on Friday, I can't make Monday", only the first is a day to move to.
    text = ", ".join(filter(_affirms, _CLAUSE_END.split(text)))
    if shift := _SHIFT.search(text):
        day = (current or today) + length_in(shift)
        return Period(day, day)
    if periods := _periods_ahead(text, today):
        return periods[-1]
    if time_named(text) is not None:  # "moved to 3pm" keeps the day
        day = max(current or today, today)
        return Period(day, day)
    return None


def _affirms(clause: str) -> bool:
    return not _NEGATION.search(clause) or bool(_LIMIT.search(clause))


def rules_out_a_day(text: str, today: date) -> bool:
    """Whether it names a day only to deny it, as in "not on Monday"."""
    return bool(_periods_ahead(text, today)) and day_named(text, today, None) is None


def is_due_day(text: str, today: date) -> bool:
    """Whether it gives its day as a limit, as in "by Friday"."""
    for clause in _CLAUSE_END.split(text):
        limits = [each for each in day_phrases(clause, today) if _DUE.search(clause, 0, each.start)]
        if limits and not _NEGATION.search(clause):
            return True
    return False


def without_final_day(title: str, today: date) -> str:
    """Return a title without the day and time at its end, which the task's date will hold."""
    rest = " ".join(TIME_OF_DAY.sub("", title).split())
    phrases = day_phrases(rest, today)
    if phrases and phrases[-1].end == len(rest):
        rest = _LEAD.sub("", rest[: phrases[-1].start]).strip()
    return rest or title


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
