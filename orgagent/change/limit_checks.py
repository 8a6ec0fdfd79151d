"""Refuse a change that goes over a subtree's BUDGET or someone's hours for a day.

`gate`, which runs the safety checks on each change, includes these. What is already past a limit
may stay so, but may not get worse.
"""

from collections.abc import Sequence
from datetime import date

from orgagent.change.before_after import BeforeAfter
from orgagent.change.parts import property_parts
from orgagent.change.refusals import would
from orgagent.org.timestamps import format_minutes
from orgagent.plan.limits import BookedHours, Booking, bookings, budgets
from orgagent.plan.team import Team


def check_budgets(change: BeforeAfter) -> None:
    """Refuse new costs that take a subtree over its BUDGET, or further over it."""
    for revision in change.revisions:
        before = {change.now(budget.task): budget for budget in budgets(revision.before)}
        for budget in budgets(revision.after):
            old = before.get(budget.task)
            if not old:
                continue
            if budget.excess > old.excess and budget.cost > old.cost:
                raise would(old.task, f"have {budget}", "cut a cost, or raise the BUDGET")
            if budget.unreadable > old.unreadable:
                outcome = "have a COST that is no number under its BUDGET"
                raise would(old.task, outcome, "write it like 1200.50")


def check_hours(change: BeforeAfter, team: Team, today: date) -> None:
    """Refuse to add work to a day that is then over someone's `hours_per_day`."""
    if not _may_book_hours(change, team):
        return
    old = list(bookings(change.before, team, today))
    new = list(bookings(change.after, team, today))
    before, after = _booked(old, team), _booked(new, team)
    unchanged = {booking._replace(task=change.now(booking.task)) for booking in old}
    # The day plan gives hours to what fits, even while other work overfills that day.
    given_hours = set(map(change.now, change.draft.given_hours))
    for booking in new:
        if booking in unchanged or booking.task in given_hours:
            continue
        for person, day, _ in after.spread(*booking[1:]):
            if not after.is_over(person, day):
                continue
            minutes = after.booked[person, day]
            if minutes > before.booked.get((person, day), 0):
                load = format_minutes(minutes)
                limit = format_minutes(team.minutes_a_day(person))
                outcome = f"bring {day} to {load} hours of work, over the limit of {limit}"
                raise would(booking.task, outcome, "choose another day, or raise `hours_per_day`")


def _may_book_hours(change: BeforeAfter, team: Team) -> bool:
    """Whether it adds a task, or changes when one is done, by whom, or how long it takes."""
    draft = change.draft
    deciding = {"SCHEDULED", *property_parts(["effort", *team.settings.assignee_properties])}
    return draft.replaces_any(deciding) or any(not node.origin for node in draft.permits)


def _booked(work: Sequence[Booking], team: Team) -> BookedHours:
    hours = BookedHours(team)
    for booking in work:
        hours.book(*booking[1:])
    return hours
