"""Find the day that a capture's text names in English, as in "by Friday" or "on 3 March".

A wrong date does more harm than a missed one. So a day that the text only talks about, as in "notes
from Monday's meeting", is not read.
"""

import re
from datetime import date, time, timedelta
from typing import Literal, NamedTuple

from orgagent.org.timestamps import STAMP
from orgagent.text.day_names import ENGLISH
from orgagent.text.days import DayForm, DayPhrase, day_phrases
from orgagent.text.time_of_day import TIME_OF_DAY, time_in

_WEEK = timedelta(weeks=1)
# A day and month that seem further off than this have lately passed, and do not mean next year.
_FURTHEST_WITHOUT_YEAR = timedelta(days=304)
_LEAD = re.compile(
    r"\b(?:by|before|due(?: on| by)?|deadline(?::| is)?|no later than|is on|on|for) $",
    re.IGNORECASE,
)
# After one of these, a day is not when the task is to be done.
_OTHER_LEAD = re.compile(
    r"\b(?:last|from|since|of|every|each|after|about|until|till|black|good|cyber|the|a|was|were"
    r"|met|said|sent|called|asked|happened)\W+$",
    re.IGNORECASE,
)
# A day that is joined to its neighbours is part of a name, a path or a possessive.
_JOINED_BEFORE = ("/", ".", "=", "-")
_JOINED_AFTER = re.compile(r"['\u2019/-]|[.:]\w")
_END_OF_CLAUSE = re.compile(r" *(?:$|[.,;:)]|\d|(?:at|morning|afternoon|evening|to|about)\b)")
_END_OF_ORDINAL = re.compile(r" *(?:$|[.,;)]|at\b)")
_NOT_PROSE = re.compile(rf"{STAMP}|\[\[[^]]*\]|https?://\S+|\"[^\"]*\"")

_Which = Literal["SCHEDULED", "DEADLINE"]


class NamedDay(NamedTuple):
    """A date for a task, and the words that it comes from."""

    which: _Which
    day: date
    words: str
    start: time | None = None


def named_day(title: str, text: str, written: date) -> NamedDay | None:
    """The first day that a capture names. Relative days count from when it was `written`."""
    for is_title, source in ((True, title), (False, text)):
        prose = _NOT_PROSE.sub(";", source)
        for phrase in day_phrases(prose, written, ENGLISH):
            if found := _as_date_of_task(prose, phrase, is_title, written):
                return found
    return None


def _as_date_of_task(
    prose: str, phrase: DayPhrase, is_title: bool, written: date
) -> NamedDay | None:
    if not _names_one_day(prose, phrase):
        return None
    lead = _LEAD.search(prose, 0, phrase.start)
    start = lead.start() if lead else phrase.start
    words = prose[start : phrase.end].removeprefix("is ")
    which = _kind_of_date(prose, phrase, start, is_title)
    day = _day_meant(phrase, words, written)
    if not which or not day:
        return None
    for hour in TIME_OF_DAY.finditer(prose):
        if hour.start() == phrase.end + 1 or hour.end() == start - 1:
            return NamedDay(which, day, f"{words} {hour[0]}", time_in(hour))
    return NamedDay(which, day, words)


def _names_one_day(prose: str, phrase: DayPhrase) -> bool:
    if phrase.form in (DayForm.STRETCH, DayForm.PAST):
        return False
    if prose.endswith(_JOINED_BEFORE, 0, phrase.start) or _JOINED_AFTER.match(prose, phrase.end):
        return False
    if phrase.form is DayForm.DAY_OF_MONTH:
        has_article = "the " in prose[phrase.start : phrase.end].lower()
        return has_article and bool(_END_OF_ORDINAL.match(prose, phrase.end))
    return True


def _day_meant(phrase: DayPhrase, words: str, written: date) -> date | None:
    day = phrase.period.first
    if phrase.form is DayForm.WEEKDAY and day == written + _WEEK:
        return written  # "by Friday", jotted down on a Friday
    has_no_year = phrase.form is DayForm.DATE and str(day.year) not in words
    if day < written or (has_no_year and day - written > _FURTHEST_WITHOUT_YEAR):
        return None
    return day


def _kind_of_date(prose: str, phrase: DayPhrase, lead_start: int, is_title: bool) -> _Which | None:
    """What the words before a day make of it. The text below a title must be explicit."""
    lead = prose[lead_start : phrase.start].strip().lower()
    if lead not in ("", "on", "for"):
        return "DEADLINE"
    if not is_title or _OTHER_LEAD.search(prose, 0, lead_start):
        return None
    if lead == "for" or phrase.form is DayForm.END:
        return "DEADLINE"
    # With no word before it, a day inside a title is often a name, as in "the Friday report".
    if lead or phrase.form is DayForm.NEAR or _END_OF_CLAUSE.match(prose, phrase.end):
        return "SCHEDULED"
    return None
