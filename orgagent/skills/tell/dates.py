"""Read the days that a sentence names, such as "on Friday", "next week" or "the 23rd".

A small model cannot count days, so rules do it. Every day is taken to lie ahead. Names are known in
English, German, French, Spanish, Italian, Portuguese and Dutch.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from typing import NamedTuple

from orgagent.text.time_of_day import TIME_OF_DAY, time_in

_WEEKDAYS = (
    "monday|mon(?= \\d)|montag|lundi|lunes|lunedì|segunda-feira|maandag",
    "tuesday|tues|dienstag|mardi|martes|martedì|terça-feira|dinsdag",
    "wednesday|weds?|mittwoch|mercredi|miércoles|mercoledì|quarta-feira|woensdag",
    "thursday|thu|thurs|donnerstag|jeudi|jueves|giovedì|quinta-feira|donderdag",
    "friday|fri|freitag|vendredi|viernes|venerdì|sexta-feira|vrijdag",
    "saturday|sat(?= \\d)|samstag|samedi|sábado|sabato|zaterdag",
    "sunday|sun(?= \\d)|sonntag|dimanche|domingo|domenica|zondag",
)
_MONTHS = (
    "jan|january|januar|janvier|enero|gennaio|janeiro|januari",
    "feb|february|februar|février|febrero|febbraio|fevereiro|februari",
    "mar|march|märz|mars|marzo|março|maart",
    "apr|april|avril|abril|aprile",
    "may|mai|mayo|maggio|maio|mei",
    "jun|june|juni|juin|junio|giugno|junho",
    "jul|july|juli|juillet|julio|luglio|julho",
    "aug|august|août|agosto|augustus",
    "sep|sept|september|septembre|septiembre|settembre|setembro",
    "oct|october|oktober|octobre|octubre|ottobre|outubro",
    "nov|november|novembre|noviembre|novembro",
    "dec|december|dezember|décembre|diciembre|dicembre|dezembro",
)
_NUMBER_WORDS = ("an?|one", "two", "three", "four", "five", "six", "seven")
_WEEKDAY = "|".join(_WEEKDAYS)
_MONTH = "|".join(_MONTHS)
NUMBER = "|".join([r"\d{1,3}", *_NUMBER_WORDS])
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?:,? (?P<year>20\d\d))?"
# An ordinal that counts something, as in "the 2nd draft", is followed by no small word.
_NO_NOUN = r"(?! (?!(?:to|till|until|and|or|at|of|so|but|now|\w+ly|instead|then)\b)\w)"
_NEGATED_CLAUSE = re.compile(r"[^,;]*\b(?:\w+n't|not|nicht|pas)\b[^,;]*", re.IGNORECASE)
_NEXT_WEEK = (
    "next week|(?:nächste|kommende)n? woche|semaine prochaine|próxima semana|semana que viene"
    "|prossima settimana|settimana prossima|volgende week"
)
_OPEN_START = re.compile(r"\b(?:until|till|through|bis|jusqu|hasta|fino|até)\b", re.IGNORECASE)
_SHIFT = re.compile(rf"\b(?:by|back) (?P<count>{NUMBER}) (?P<unit>day|week)s?\b", re.IGNORECASE)
_SATURDAY = 5
_DAYS_IN = {"day": 1, "week": 7}
_LONGEST_MONTH = 31


class Period(NamedTuple):
    """Some days, with both ends included."""

    first: date
    last: date


def number_in(word: str) -> int:
    """Return the value of a word that matches `NUMBER`."""
    if word.isdigit():
        return int(word)
    return _position(word, _NUMBER_WORDS) + 1


def day_named(text: str, today: date, current: date | None) -> Period | None:
    """Return the day that a task is to move to. `current` is where it stands now."""
    if shift := _SHIFT.search(text):
        return _single((current or today) + _length(shift))
    # In "on Friday, I can't make Monday", the day that is ruled out comes last.
    periods = periods_in(_NEGATED_CLAUSE.sub("", text), today) or periods_in(text, today)
    return periods[-1] if periods else None


def absence_named(text: str, today: date) -> Period | None:
    """Return the days of an absence, as in "from Monday to the 19th" or "until Friday"."""
    periods = periods_in(text, today)
    if not periods:
        return None
    first = periods[0].first
    if len(periods) == 1 and _OPEN_START.search(text):
        first = today
    last = periods[-1].last
    if last < first:  # "from Friday to Tuesday" is counted from the Friday
        last = periods_in(text, first)[-1].last
    return Period(first, max(first, last))


def periods_in(text: str, today: date) -> list[Period]:
    """Return each day or stretch of days that the text names, in its order."""
    found = {}
    for pattern, read in _FORMS:
        for match in _as_words(pattern).finditer(text):
            with suppress(ValueError):  # there is no such day
                found[match.start()] = read(match, today)
            # The later, shorter forms must not read a part of it again.
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    return [found[start] for start in sorted(found)]


def without_days(text: str) -> str:
    """Return the text without its days, which say when and never which task."""
    for pattern, _ in _FORMS:
        text = re.sub(_as_words(pattern), " ", text)
    return _SHIFT.sub(" ", text)


def time_named(text: str) -> time | None:
    """Return the time of day in the text, as in "at 14:30" or "3 pm"."""
    found = TIME_OF_DAY.search(text)
    return time_in(found) if found else None


def _as_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.IGNORECASE)


def _position(word: str, names: Sequence[str]) -> int:
    matches = [bool(re.fullmatch(pattern, word, re.IGNORECASE)) for pattern in names]
    return matches.index(True)


def _single(day: date) -> Period:
    return Period(day, day)


def _length(match: re.Match[str]) -> timedelta:
    return timedelta(number_in(match["count"]) * _DAYS_IN[match["unit"].lower()])


def _week(today: date, ahead: int) -> Period:
    monday = today + timedelta(7 * ahead - today.weekday())
    return Period(max(monday, today), monday + timedelta(6))


def _next_weekday(weekday: int, today: date) -> date:
    return today + timedelta((weekday - today.weekday() - 1) % 7 + 1)


def _weekday(match: re.Match[str], today: date) -> Period:
    return _single(_next_weekday(_position(match["weekday"], _WEEKDAYS), today))


def _weekday_of_next_week(match: re.Match[str], today: date) -> Period:
    return _single(_week(today, 1).first + timedelta(_position(match["weekday"], _WEEKDAYS)))


def _weekend(_: re.Match[str], today: date) -> Period:
    saturday = _next_weekday(_SATURDAY, today - timedelta(1))
    return Period(saturday, saturday + timedelta(1))


def _day_and_month(match: re.Match[str], today: date) -> Period:
    month = _position(match["month"], _MONTHS) + 1
    day = date(int(match["year"] or today.year), month, int(match["day"]))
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


def _month_after(day: date) -> date:
    return (day.replace(day=1) + timedelta(_LONGEST_MONTH)).replace(day=1)


def _next_month(_: re.Match[str], today: date) -> Period:
    first = _month_after(today)
    return Period(first, _month_after(first) - timedelta(1))


def _named_month(match: re.Match[str], today: date) -> Period:
    month = _position(match["month"], _MONTHS) + 1
    year = today.year if month >= today.month else today.year + 1
    first = date(year, month, 1)
    return Period(max(first, today), _month_after(first) - timedelta(1))


def _days_ahead(count: int) -> Callable[[re.Match[str], date], Period]:
    return lambda _, today: _single(today + timedelta(count))


# Longer forms come first.
_FORMS: tuple[tuple[str, Callable[[re.Match[str], date], Period]], ...] = (
    (r"20\d\d-\d\d-\d\d", lambda match, _: _single(date.fromisoformat(match[0]))),
    (rf"(?P<start>\d\d?)(?:-|\u2013| to ){_DAY} (?P<month>{_MONTH}){_YEAR}", _days_of_a_month),
    (rf"(?:(?:{_WEEKDAY}),? )?{_DAY} (?:of |de )?(?P<month>{_MONTH}){_YEAR}", _day_and_month),
    (rf"(?:(?:{_WEEKDAY}),? )?(?P<month>{_MONTH})\.? {_DAY}{_YEAR}", _day_and_month),
    (rf"(?:(?:{_WEEKDAY}) (?:the )?)?(?P<day>\d\d?)(?:st|nd|rd|th){_NO_NOUN}", _day_of_month),
    ("a week (?:from )?tomorrow", _days_ahead(8)),
    ("a week (?:from )?(?:today|now)", _days_ahead(7)),
    (rf"(?P<weekday>{_WEEKDAY}) (?:of )?(?:{_NEXT_WEEK})", _weekday_of_next_week),
    (rf"(?:next|(?:{_NEXT_WEEK})(?: on| am)?) (?P<weekday>{_WEEKDAY})", _weekday_of_next_week),
    (rf"(?P<weekday>{_WEEKDAY})", _weekday),
    (_NEXT_WEEK, lambda _, today: _week(today, 1)),
    (
        "(?:this|the rest of the) week|diese woche|cette semaine|esta semana",
        lambda _, today: _week(today, 0),
    ),
    ("week-?end|wochenende|fin de semana", _weekend),
    ("next month|nächsten monat|mois prochain|mes que viene", _next_month),
    (rf"(?:in|to|until|till) (?P<month>{_MONTH})", _named_month),
    (
        rf"in (?P<count>{NUMBER}) (?P<unit>day|week)s?",
        lambda match, today: _single(today + _length(match)),
    ),
    (
        rf"for (?P<count>{NUMBER}) (?P<unit>day|week)s?",
        lambda match, today: Period(today, today + _length(match) - timedelta(1)),
    ),
    ("day after tomorrow|übermorgen|après-demain|pasado mañana|dopodomani", _days_ahead(2)),
    ("today|tonight|heute(?: morgen)?|aujourd'hui|hoy|oggi|hoje|vandaag", _days_ahead(0)),
    ("tomorrow|tmrw?|morgen|demain|(?<!la )(?<!esta )mañana|domani|amanhã", _days_ahead(1)),
)
