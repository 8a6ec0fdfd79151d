"""Reduce a forecast's working hours by the part of today that has passed, and by time away.

Time away means appointments. Where the pace of work was measured, it already allows for the usual
meetings, so only absences of a whole day count.
"""

from datetime import date, datetime
from typing import NamedTuple

from orgagent.plan.calendar import Calendar
from orgagent.plan.forest import Forest
from orgagent.schedule.free_time import minutes_before, periods_of_day


class MinutesGone(NamedTuple):
    """The part of today that has passed."""

    working: int = 0
    free: int = 0  # those of them that no appointment took


def minutes_gone(forest: Forest, calendar: Calendar, now: datetime) -> MinutesGone:
    """Return how much of its day has passed at a moment."""
    return MinutesGone(
        working=minutes_before(calendar.work_periods(now.date()), now),
        free=minutes_before(periods_of_day(calendar, forest, now.date()), now),
    )


def with_absences_only(calendar: Calendar) -> Calendar:
    """Return the calendar with just those appointments that fill a day."""
    day_minutes = round(calendar.hours_per_day * 60)
    absences = [(day, minutes) for day, minutes in calendar.taken if minutes >= day_minutes]
    return calendar._replace(taken=tuple(absences))


def with_day_shortened(calendar: Calendar, day: date, minutes: int) -> Calendar:
    """Return the calendar with more minutes taken of one day."""
    if not minutes:
        return calendar
    taken = dict(calendar.taken)
    taken[day] = taken.get(day, 0) + minutes
    return calendar._replace(taken=tuple(sorted(taken.items())))
