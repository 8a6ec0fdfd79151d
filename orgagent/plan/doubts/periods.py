"""Find headlines such as "March 2026" or "Q1 2026" that have a sibling for a later period.

The audit's rule `stale` uses them to find open tasks that were left in an earlier period.
"""

import re
from calendar import monthrange
from collections import defaultdict
from datetime import date
from typing import NamedTuple

from orgagent.plan.task import PlanFile, Task

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH_NUMBERS = {name: number for number, name in enumerate(_MONTHS.split(), 1)}
_PERIOD = re.compile(
    r"(?:(?P<year_before>(?:19|20)\d\d)[ -])?"
    r"(?:q(?P<quarter>[1-4])|(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?"
    r"|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))"
    r"(?:,? (?P<year_after>(?:19|20)\d\d))?",
    re.IGNORECASE | re.ASCII,
)
_MONTHS_IN_QUARTER = 3


class _Period(NamedTuple):
    headline: Task
    end: date


def past_periods(file: PlanFile) -> dict[Task, date]:
    """The last day of each period that has a later one beside it. Use it through `derived`."""
    by_parent: dict[Task | None, list[_Period]] = defaultdict(list)
    for headline in file.active[1:]:
        if not headline.tasks_below or headline.status:
            continue
        if named := _PERIOD.fullmatch(headline.name):
            siblings = by_parent[headline.parent]
            if end := _last_day(named, siblings):
                siblings.append(_Period(headline, end))
    found: dict[Task, date] = {}
    for siblings in by_parent.values():
        ends = [period.end for period in siblings]
        latest = max(ends, default=date.min)
        found |= {period.headline: period.end for period in siblings if period.end < latest}
    return found


def _last_day(named: re.Match[str], above: list[_Period]) -> date | None:
    """When a period ends. One with no year is taken to follow the one above it.

    In a list that runs backwards, that makes it newer than it is, and so raises no false alarm.
    """
    if named["quarter"]:
        month = int(named["quarter"]) * _MONTHS_IN_QUARTER
    else:
        month = _MONTH_NUMBERS[named["month"][:3].casefold()]
    if written := named["year_before"] or named["year_after"]:
        year = int(written)
    elif not above:
        return None
    elif month > above[-1].end.month:
        year = above[-1].end.year
    else:
        year = above[-1].end.year + 1
    _, days = monthrange(year, month)
    return date(year, month, days)
