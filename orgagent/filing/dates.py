"""Find the day that a capture's text names in English, as in "by Friday" or "on 3 March".

A wrong date does more harm than a missed one. So "3/4", which depends on the country, is not read,
and neither is a day that the text only talks about, as in "notes from Monday's meeting".
"""

import calendar
import re
from datetime import date, time, timedelta
from typing import Literal, NamedTuple

from orgagent.org.timestamps import STAMP
from orgagent.text.time_of_day import TIME_OF_DAY, time_in

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_FRIDAY = _WEEKDAYS.index("fri")
_RECENT = timedelta(days=60)  # a day and month that passed this lately do not mean next year

_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri"
_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|(?:oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_ORDINAL = r"(?:st|nd|rd|th)"
_PHRASE = re.compile(
    rf"""(?<![\w/.=-])
    (?:(?P<lead>by|before|due(?:\ on|\ by)?|deadline(?::|\ is)?|no\ later\ than|is\ on|on|for)\ )?
    (?:
        (?P<iso>\d{{4}}-\d\d-\d\d)
      | (?:(?:{_WEEKDAY}),?\ )?
        (?:
            (?:the\ )?(?P<day>\d\d?){_ORDINAL}?(?:\ of)?\ (?P<month>{_MONTH})
          | (?P<month_first>{_MONTH})\ (?P<day_last>\d\d?){_ORDINAL}?
        )(?:,?\ (?P<year>20\d\d))?
      | (?:(?:{_WEEKDAY})\ )?the\ (?P<day_only>\d\d?){_ORDINAL}(?=\ *(?:$|[.,;)]|at\b))
      | (?:(?P<which>this|next)\ )?(?P<weekday>{_WEEKDAY})
      | (?P<near>today|tonight|tomorrow|next\ week|next\ month|(?:this|the)\ weekend)
      | (?:the\ )?end\ of\ (?:the\ |this\ )?(?P<end_of>week|month|year|{_MONTH})
      | in\ (?P<count>\d\d?|{"|".join(_COUNTS)})\ (?P<unit>day|week)s?
    )(?![\w'\u2019/-]|[.:]\w)""",
    re.IGNORECASE | re.VERBOSE,
)
# After one of these, a day is not when the task is to be done.
_OTHER_LEAD = re.compile(
    r"\b(?:last|from|since|of|every|each|after|about|until|till|black|good|cyber|the|a|was|were"
    r"|met|said|sent|called|asked|happened)\W+$",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(rf"{STAMP}|\[\[[^]]*\]|https?://\S+|\"[^\"]*\"")


class NamedDay(NamedTuple):
    """A date for a task, and the words that it comes from."""

    which: Literal["SCHEDULED", "DEADLINE"]
    day: date
    words: str
    start: time | None = None


def named_day(title: str, text: str, written: date) -> NamedDay | None:
    """The first day that a capture names. Relative days count from when it was `written`."""
    for is_title, source in ((True, title), (False, text)):
        prose = _NOT_PROSE.sub(";", source)
        for phrase in _PHRASE.finditer(prose):
            which = _kind_of_date(phrase, is_title)
            if not which:
                continue
            try:
                day = _day_of(phrase, written)
            except (ValueError, OverflowError):  # such as 31 February
                continue
            if day < written:
                continue
            words = phrase[0].removeprefix("is ")
            if hour := _time_beside(phrase):
                return NamedDay(which, day, f"{words} {hour[0]}", time_in(hour))
            return NamedDay(which, day, words)
    return None


def _time_beside(phrase: re.Match[str]) -> re.Match[str] | None:
    """The time of day that stands right after a day, or right before it."""
    for hour in TIME_OF_DAY.finditer(phrase.string):
        if hour.start() == phrase.end() + 1 or hour.end() == phrase.start() - 1:
            return hour
    return None


def _kind_of_date(phrase: re.Match[str], is_title: bool) -> Literal["SCHEDULED", "DEADLINE"] | None:
    """What the words before a day make of it. The text below a title must be explicit."""
    lead = (phrase["lead"] or "").lower()
    if lead not in ("", "on", "for"):
        return "DEADLINE"
    if not is_title or _OTHER_LEAD.search(phrase.string, 0, phrase.start()):
        return None
    if lead == "for" or phrase["end_of"]:
        return "DEADLINE"
    # With no word before it, a day inside a title is often a name, as in "the Friday report".
    rest = phrase.string[phrase.end() :]
    ends_the_clause = re.match(
        r" *(?:$|[.,;:)]|\d|(?:at|morning|afternoon|evening|to|about)\b)", rest
    )
    if lead or phrase["near"] or phrase["which"] or ends_the_clause:
        return "SCHEDULED"
    return None


def _day_of(phrase: re.Match[str], written: date) -> date:
    if phrase["iso"]:
        return date.fromisoformat(phrase["iso"])
    if month := phrase["month"] or phrase["month_first"]:
        number = int(phrase["day"] or phrase["day_last"])
        day = date(int(phrase["year"] or written.year), _month_number(month), number)
        if not phrase["year"] and day < written - _RECENT:
            return day.replace(year=day.year + 1)
        return day
    if phrase["day_only"]:
        number = int(phrase["day_only"])
        in_month = written if number >= written.day else _next_month(written)
        return in_month.replace(day=number)
    if phrase["weekday"]:
        weekday = _WEEKDAYS.index(phrase["weekday"][:3].lower())
        if (phrase["which"] or "").lower() == "next":
            return next_monday(written) + timedelta(weekday)
        return _coming(weekday, written)
    if phrase["count"]:
        count = _COUNTS.get(phrase["count"].lower()) or int(phrase["count"])
        is_weeks = phrase["unit"].lower() == "week"
        return written + (timedelta(weeks=count) if is_weeks else timedelta(days=count))
    if phrase["end_of"]:
        return _end_of(phrase["end_of"].lower(), written)
    near = {
        "today": written,
        "tonight": written,
        "tomorrow": written + timedelta(1),
        "next week": next_monday(written),
        "next month": _next_month(written),
    }
    weekend = max(written, next_monday(written) - timedelta(2))
    return near.get(phrase["near"].lower(), weekend)


def next_monday(day: date) -> date:
    """The first day of the week after this day's."""
    return day + timedelta(7 - day.weekday())


def _coming(weekday: int, written: date) -> date:
    return written + timedelta((weekday - written.weekday()) % 7)


def _next_month(day: date) -> date:
    return _last_of_month(day.year, day.month) + timedelta(1)


def _last_of_month(year: int, month: int) -> date:
    return date(year, month, calendar.monthrange(year, month)[1])


def _month_number(name: str) -> int:
    return _MONTHS.index(name[:3].lower()) + 1


def _end_of(period: str, written: date) -> date:
    if period == "week":
        return _coming(_FRIDAY, written)
    if period == "month":
        return _last_of_month(written.year, written.month)
    month = 12 if period == "year" else _month_number(period)
    year = written.year if month >= written.month else written.year + 1
    return _last_of_month(year, month)
