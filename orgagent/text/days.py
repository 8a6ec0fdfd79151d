"""Find the phrases that name days in prose, such as "on Friday", "next week" or "the 23rd".

A day is taken to lie ahead unless its words say otherwise. "3/4" is not read, since its meaning
depends on the country. What a day means for a task is for the caller to decide.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from orgagent.text.day_names import ALL_LANGUAGES, DayNames

_NUMBER_WORDS = ("an?|one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
NUMBER = "|".join([r"\d{1,3}", *_NUMBER_WORDS])
LENGTH = rf"(?P<count>{NUMBER}) (?P<unit>day|week)s?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?:,? (?P<year>20\d\d))?"
# An ordinal that counts something, as in "the 2nd draft", is followed by no small word.
_NO_NOUN = r"(?! (?!(?:to|till|until|and|or|at|of|so|but|now|\w+ly|instead|then)\b)\w)"
_FRIDAY = 4
_SATURDAY = 5
_DAYS_IN = {"day": 1, "week": 7}
_LONGEST_MONTH = 31


class Period(NamedTuple):
    """Some days, with both ends included."""

    first: date
    last: date


class DayForm(Enum):
    """The ways to name a day."""

    DATE = auto()  # "3 March"
    DAY_OF_MONTH = auto()  # "the 23rd"
    WEEKDAY = auto()  # "Friday"
    NEAR = auto()  # "tomorrow", "next Friday", "next week"
    AHEAD = auto()  # "in two weeks"
    END = auto()  # "the end of the month"
    STRETCH = auto()  # "this week", "in March", "for three days"
    PAST = auto()  # "yesterday", "last Friday"


class DayPhrase(NamedTuple):
    """Where some words stand in a text, and the days that they name."""

    start: int
    end: int
    form: DayForm
    period: Period


_Reader = Callable[[re.Match[str], date], Period]


class _Wording(NamedTuple):
    pattern: re.Pattern[str]
    form: DayForm
    read: _Reader


def day_phrases(text: str, today: date, names: DayNames = ALL_LANGUAGES) -> list[DayPhrase]:
    """Return each phrase that names a day or a stretch of days, in the order of the text."""
    found = []
    for pattern, form, read in _wordings(names):
        for match in pattern.finditer(text):
            with suppress(ValueError, OverflowError):  # there is no such day
                found.append(DayPhrase(match.start(), match.end(), form, read(match, today)))
        # The later, shorter wordings must not read a part of it again.
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    return sorted(found, key=lambda phrase: phrase.start)


def without_day_phrases(text: str) -> str:
    """Return the text with a space in place of each such phrase."""
    for wording in _wordings(ALL_LANGUAGES):
        text = wording.pattern.sub(" ", text)
    return text


def number_in(word: str) -> int:
    """Return the value of a word that matches `NUMBER`."""
    if word.isdigit():
        return int(word)
    return _position(word, _NUMBER_WORDS) + 1


def length_in(match: re.Match[str]) -> timedelta:
    """Return the time that a match of `LENGTH` names."""
    return timedelta(number_in(match["count"]) * _DAYS_IN[match["unit"].lower()])


def next_monday(day: date) -> date:
    """The first day of the week after this day's."""
    return day + timedelta(7 - day.weekday())


@cache
def _wordings(names: DayNames) -> list[_Wording]:
    """Each way to name a day. The longer ones come first."""
    any_weekday = "|".join(names.weekdays)
    weekday = f"(?P<weekday>{any_weekday})"
    after_weekday = f"(?:(?:{any_weekday}),? )?(?:the )?"
    month = f"(?P<month>{'|'.join(names.months)})"
    next_week = f"(?:{names.next_week})"
    ordinal = rf"(?P<day>\d\d?)(?:st|nd|rd|th){_NO_NOUN}"
    return [
        _wording(r"20\d\d-\d\d-\d\d", DayForm.DATE, _iso_date),
        _wording(
            rf"(?P<start>\d\d?)(?:-|\u2013| to ){_DAY} {month}{_YEAR}",
            DayForm.STRETCH,
            _days_of_a_month,
        ),
        _wording(f"{after_weekday}{_DAY} (?:of |de )?{month}{_YEAR}", DayForm.DATE, _day_and_month),
        _wording(
            rf"(?:(?:{any_weekday}),? )?{month}\.? {_DAY}{_YEAR}", DayForm.DATE, _day_and_month
        ),
        _wording(f"{after_weekday}{ordinal}", DayForm.DAY_OF_MONTH, _day_of_month),
        _wording("a week (?:from )?tomorrow", DayForm.NEAR, _days_ahead(8)),
        _wording("a week (?:from )?(?:today|now)", DayForm.NEAR, _days_ahead(7)),
        _wording(f"{weekday} (?:of )?{next_week}", DayForm.NEAR, _weekday_of_next_week),
        _wording(
            f"(?:next|{next_week}(?: on| am)?) {weekday}", DayForm.NEAR, _weekday_of_next_week
        ),
        _wording(f"last {weekday}", DayForm.PAST, _last_weekday),
        _wording(f"this {weekday}", DayForm.NEAR, _this_weekday),
        _wording(weekday, DayForm.WEEKDAY, _coming_weekday),
        _wording(
            f"(?:the )?end of (?:the |this )?(?:(?P<unit>week|month|year)|{month})",
            DayForm.END,
            _end_of,
        ),
        _wording(next_week, DayForm.NEAR, _next_week),
        _wording(names.this_week, DayForm.STRETCH, _rest_of_week),
        _wording(f"(?:this|the) (?:{names.weekend})", DayForm.NEAR, _weekend),
        _wording(names.weekend, DayForm.STRETCH, _weekend),
        _wording(names.next_month, DayForm.NEAR, _next_month),
        _wording(f"(?:in|to|until|till) {month}", DayForm.STRETCH, _named_month),
        _wording(f"in {LENGTH}", DayForm.AHEAD, _after_length),
        _wording(f"for {LENGTH}", DayForm.STRETCH, _for_length),
        _wording(f"{LENGTH} ago", DayForm.PAST, _before_length),
        _wording(names.day_after_tomorrow, DayForm.NEAR, _days_ahead(2)),
        _wording("the day before yesterday", DayForm.PAST, _days_ahead(-2)),
        _wording(names.yesterday, DayForm.PAST, _days_ahead(-1)),
        _wording(names.today, DayForm.NEAR, _days_ahead(0)),
        _wording(names.tomorrow, DayForm.NEAR, _days_ahead(1)),
    ]


def _wording(pattern: str, form: DayForm, read: _Reader) -> _Wording:
    return _Wording(re.compile(rf"\b(?:{pattern})(?!\w)", re.IGNORECASE), form, read)


def _position(word: str, names: Sequence[str]) -> int:
    matches = [bool(re.fullmatch(pattern, word, re.IGNORECASE)) for pattern in names]
    return matches.index(True)


def _weekday_in(match: re.Match[str]) -> int:
    # A short name such as "sat" matches only beside other words, so it is matched in its place.
    for number, pattern in enumerate(ALL_LANGUAGES.weekdays):
        if re.compile(pattern, re.IGNORECASE).match(match.string, match.start("weekday")):
            return number
    raise ValueError(match["weekday"])


def _month_in(match: re.Match[str]) -> int:
    return _position(match["month"], ALL_LANGUAGES.months) + 1


def _single(day: date) -> Period:
    return Period(day, day)


def _on_or_after(day: date, weekday: int) -> date:
    return day + timedelta((weekday - day.weekday()) % 7)


def _month_after(day: date) -> date:
    return (day.replace(day=1) + timedelta(_LONGEST_MONTH)).replace(day=1)


def _rest_of_month(day: date) -> Period:
    return Period(day, _month_after(day) - timedelta(1))


def _iso_date(match: re.Match[str], _: date) -> Period:
    return _single(date.fromisoformat(match[0]))


def _day_and_month(match: re.Match[str], today: date) -> Period:
    day = date(int(match["year"] or today.year), _month_in(match), int(match["day"]))
    if day < today and not match["year"]:
        day = day.replace(year=today.year + 1)
    return _single(day)


def _days_of_a_month(match: re.Match[str], today: date) -> Period:
    last = _day_and_month(match, today).last
    return Period(last.replace(day=int(match["start"])), last)


def _day_of_month(match: re.Match[str], today: date) -> Period:
    for offset in range(2 * _LONGEST_MONTH):
        day = today + timedelta(offset)
        if day.day == int(match["day"]):
            return _single(day)
    raise ValueError(match[0])


def _coming_weekday(match: re.Match[str], today: date) -> Period:
    return _single(_on_or_after(today + timedelta(1), _weekday_in(match)))


def _this_weekday(match: re.Match[str], today: date) -> Period:
    return _single(_on_or_after(today, _weekday_in(match)))


def _last_weekday(match: re.Match[str], today: date) -> Period:
    return _single(_on_or_after(today - timedelta(7), _weekday_in(match)))


def _weekday_of_next_week(match: re.Match[str], today: date) -> Period:
    return _single(next_monday(today) + timedelta(_weekday_in(match)))


def _rest_of_week(_: re.Match[str], today: date) -> Period:
    return Period(today, next_monday(today) - timedelta(1))


def _next_week(match: re.Match[str], today: date) -> Period:
    return _rest_of_week(match, next_monday(today))


def _weekend(_: re.Match[str], today: date) -> Period:
    sunday = next_monday(today) - timedelta(1)
    return Period(min(_on_or_after(today, _SATURDAY), sunday), sunday)


def _next_month(_: re.Match[str], today: date) -> Period:
    return _rest_of_month(_month_after(today))


def _named_month(match: re.Match[str], today: date) -> Period:
    month = _month_in(match)
    year = today.year if month >= today.month else today.year + 1
    return _rest_of_month(max(date(year, month, 1), today))


def _end_of(match: re.Match[str], today: date) -> Period:
    if match["month"]:
        return _single(_named_month(match, today).last)
    ends = {
        "week": _on_or_after(today, _FRIDAY),
        "month": _rest_of_month(today).last,
        "year": date(today.year, 12, 31),
    }
    return _single(ends[match["unit"].lower()])


def _after_length(match: re.Match[str], today: date) -> Period:
    return _single(today + length_in(match))


def _before_length(match: re.Match[str], today: date) -> Period:
    return _single(today - length_in(match))


def _for_length(match: re.Match[str], today: date) -> Period:
    return Period(today, today + length_in(match) - timedelta(1))


def _days_ahead(count: int) -> _Reader:
    return lambda _, today: _single(today + timedelta(count))
