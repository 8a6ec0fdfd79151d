"""The gate's check of the user's limits. What is past one may stay so, but may not get worse."""

from collections.abc import Sequence
from datetime import date

from orgagent.change.before_after import BeforeAfter
from orgagent.errors import Refused
from orgagent.org.timestamps import format_minutes
from orgagent.plan.forest import Forest
from orgagent.plan.limits import BookedHours, Booking, bookings, budgets
from orgagent.plan.task import Task
from orgagent.plan.team import Team


def check_budgets(aftermath: BeforeAfter) -> None:
    for revision in aftermath.revisions:
        before = {aftermath.now(budget.task): budget for budget in budgets(revision.before)}
        for budget in budgets(revision.after):
            if not (old := before.get(budget.task)):
                continue
            if budget.excess > old.excess and budget.cost > old.cost:
                raise _refusal(old.task, f"have {budget}", "cut a cost, or raise the BUDGET")
            if budget.unreadable > old.unreadable:
                raise _refusal(
                    old.task,
                    "have a COST that is no number under its BUDGET",
                    "write it like 1200.50",
                )


def check_hours(aftermath: BeforeAfter, team: Team, today: date) -> None:
    deciding = {
        "SCHEDULED",
        *(f"property {name.upper()}" for name in ("effort", *team.settings.assignee_properties)),
    }
    if all(
        node.origin and deciding.isdisjoint(claim.replaces)
        for node, claim in aftermath.draft.claims.items()
    ):
        return
    (old, before), (new, after) = (
        _diary(forest, team, today) for forest in (aftermath.before, aftermath.after)
    )
    unchanged = {booking._replace(task=aftermath.now(booking.task)) for booking in old}
    for booking in (booking for booking in new if booking not in unchanged):
        for person, day, _ in after.spread(*booking[1:]):
            if after.is_over(person, day) and after.booked[person, day] > before.booked.get(
                (person, day), 0
            ):
                load, limit = map(
                    format_minutes, (after.booked[person, day], team.minutes_a_day(person))
                )
                otherwise = f"bring {day} to {load} hours of work, over the limit of {limit}"
                raise _refusal(
                    booking.task, otherwise, "choose another day, or raise `hours_per_day`"
                )


def _diary(forest: Forest, team: Team, today: date) -> tuple[Sequence[Booking], BookedHours]:
    booked, diary = list(bookings(forest, team, today)), BookedHours(team)
    for booking in booked:
        diary.book(*booking[1:])
    return booked, diary


def _refusal(task: Task, otherwise: str, hint: str) -> Refused:
    return Refused(f'refused: "{task.name}" would {otherwise}', hint, task.file.path, task.line)
