"""The common diary expressions, such as `%%(diary-float t 4 3)`, read without evaluating Lisp.

An expression is parsed as data and matched against a table of known functions. The `diary-`
functions take their dates in Emacs's default order, month first, unless the year's place shows
another order.
"""

import re
from calendar import isleap, monthrange
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache, partial
from typing import Any

import sexpdata

from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.calendar import days_from

_LONGEST_EXPRESSION = 500  # characters; it also bounds the nesting
_DAYS_IN_A_YEAR = 366
_LARGEST_DAY = 31
_YEARS_WITHOUT_A_YEAR = 100  # the age that Emacs gives an anniversary with no year
_SUFFIXES = {1: "st", 2: "nd", 3: "rd"}
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[()]')


class UnknownExpression(Exception):
    """The expression is malformed, or uses Lisp that only Emacs can evaluate."""


class _Count(int):
    """A match that counts years or cycles, for the `%d` in an entry's text. Zero is a match too."""

    def __bool__(self) -> bool:
        return True


def split_expression(line: str) -> tuple[str, str]:
    """Split a line that starts with a parenthesis into the expression and the text after it."""
    depth = 0
    for token in _TOKEN.finditer(line, 0, _LONGEST_EXPRESSION):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            return line[: token.end()], line[token.end() :].strip()
    return line, ""


def diary_text(expression: str, text: str, day: date) -> str | None:
    """The entry's text if the expression applies on the day, with any count filled in."""
    try:
        result = _value(_parse(expression), day)
    except (TypeError, ValueError, ArithmeticError, LookupError) as error:
        raise UnknownExpression(expression) from error
    if not result:
        return None
    if isinstance(result, _Count):
        return text.replace("%d", str(int(result)), 1).replace("%s", _ordinal_suffix(result), 1)
    return text


@lru_cache(maxsize=1024)
def _parse(expression: str) -> Any:
    if len(expression) > _LONGEST_EXPRESSION:
        raise UnknownExpression(expression)
    try:
        return sexpdata.loads(expression)
    except Exception as error:  # its errors have no narrower common base
        raise UnknownExpression(expression) from error


def _ordinal_suffix(number: int) -> str:
    if number % 100 in (11, 12, 13):
        return "th"
    return _SUFFIXES.get(number % 10, "th")


def _value(form: Any, day: date) -> Any:
    """What a form stands for on a day. `t` is True, and `nil` is the empty list."""
    if isinstance(form, sexpdata.Quoted):
        return form.x
    if isinstance(form, sexpdata.Symbol):
        return {"date": day}[str(form)]
    if not (isinstance(form, list) and form):
        return form
    function = _FUNCTIONS[str(form[0])]
    return function(day, *(_value(argument, day) for argument in form[1:]))


def _fits(wanted: Any, number: int) -> bool:
    """Whether a number fits an argument that is `t`, a number or a list of numbers."""
    if isinstance(wanted, list):
        return number in wanted
    return wanted is True or wanted == number


def _in_iso_order(first: Any, second: Any, third: Any) -> tuple[Any, Any, Any]:
    """The year, month and day among the three arguments of a `diary-` function."""
    if isinstance(first, int) and first > _LARGEST_DAY:
        return first, second, third
    if isinstance(first, int) and first > 12:
        return third, second, first
    return third, first, second


def _date(today: date, year: Any, month: Any, day: Any, mark: Any = None) -> bool:
    return _fits(year, today.year) and _fits(month, today.month) and _fits(day, today.day)


def _anniversary(today: date, year: Any, month: int, day: int, mark: Any = None) -> _Count | None:
    if (month, day) == (2, 29) and not isleap(today.year):
        month, day = 3, 1
    years = today.year - year if year else _YEARS_WITHOUT_A_YEAR
    if years > 0 and (month, day) == (today.month, today.day):
        return _Count(years)
    return None


def _cyclic(
    today: date, every: int, year: int, month: int, day: int, mark: Any = None
) -> _Count | None:
    cycles, rest = divmod((today - date(year, month, day)).days, every)
    return _Count(cycles) if cycles >= 0 and not rest else None


def _block(today: date, *ends: int) -> bool:
    return date(*ends[:3]) <= today <= date(*ends[3:6])


def _class(today: date, *arguments: Any) -> bool:
    """A weekday between two dates, less some ISO weeks. Holidays are known only to Emacs."""
    weekday, *skipped_weeks = arguments[6:]
    if not all(isinstance(week, int) for week in skipped_weeks):
        raise ValueError("it skips holidays")
    if today.isocalendar().week in skipped_weeks:
        return False
    return _weekday(today) == weekday and _block(today, *arguments)


def _float(
    today: date, months: Any, weekday: int, count: int, day: Any = None, mark: Any = None
) -> bool:
    """The nth such weekday from a day of the month on, or back from it if `count` is negative."""
    if _weekday(today) != weekday:
        return False
    # The days from which the count would arrive at today.
    direction = 1 if count > 0 else -1
    for offset in range(7):
        origin = today - direction * timedelta(days=7 * (abs(count) - 1) + offset)
        usual = 1 if count > 0 else monthrange(origin.year, origin.month)[1]
        if origin.day == (day or usual) and _fits(months, origin.month):
            return True
    return False


def _weekday(day: date) -> int:
    """The day of the week as Emacs numbers it, from Sunday."""
    return day.isoweekday() % 7


def _month_first(
    function: Callable[..., Any], today: date, month: Any, day: Any, year: Any = None, *mark: Any
) -> Any:
    return function(today, *_in_iso_order(month, day, year))


def _diary_cyclic(today: date, every: int, *origin: Any) -> _Count | None:
    return _cyclic(today, every, *_in_iso_order(*origin[:3]))


def _diary_block(today: date, *ends: Any) -> bool:
    return _block(today, *_in_iso_order(*ends[:3]), *_in_iso_order(*ends[3:6]))


def _and(_: date, *values: Any) -> Any:
    return all(values) and values[-1]


# Each gets the day, and then the values of its arguments.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "org-date": _date,
    "org-anniversary": _anniversary,
    "org-cyclic": _cyclic,
    "org-block": _block,
    "org-class": _class,
    "diary-date": partial(_month_first, _date),
    "diary-anniversary": partial(_month_first, _anniversary),
    "diary-cyclic": _diary_cyclic,
    "diary-block": _diary_block,
    "diary-float": _float,
    "calendar-day-of-week": lambda today, _: _weekday(today),
    "and": _and,
    "when": _and,
    "or": lambda _, *values: any(values),
    "not": lambda _, value: not value,
    "memq": lambda _, value, values: value in values,
    "member": lambda _, value, values: value in values,
    "=": lambda _, one, other: one == other,
    "eq": lambda _, one, other: one == other,
}


@lru_cache(maxsize=1024)
def next_day(stamp: str, today: date) -> date | None:
    """The first day within a year on which a `<%%(...)>` timestamp applies, from today on."""
    expression, _ = split_expression(stamp[len("<%%") : -1])
    with suppress(UnknownExpression):
        for day in days_from(today, days_later(today, _DAYS_IN_A_YEAR)):
            if diary_text(expression, "", day) is not None:
                return day
    return None
