"""What the skills that simulate have in common."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

from orgagent.api import Context, Finding, Task, finding
from orgagent.forecast.baselines import reference
from orgagent.forecast.outlook import Census, Dates, Outlook
from orgagent.forecast.simulation import Futures
from orgagent.skills.audit.baselines import BaselineStore

_DEADLINES = 6
_WORTH_SAYING = 0.03


def outlook_for(context: Context, scope: Sequence[Task]) -> Outlook:
    def census(plan: Task) -> Census | None:
        baseline = reference(BaselineStore(context, plan.file).baselines(plan), context.today)
        return Census(baseline.day, baseline.open) if baseline else None

    return Outlook(context.forest, scope, context.config.team, context.today, census)


def percent(chance: float) -> str:
    """A thousand futures cannot tell the last per cent from certainty."""
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def change_of(before: Dates, after: Dates) -> str:
    if before == after:
        return f"the finish stays at {after}"
    return f"the finish goes from {before} to {after}"


def deadline_effects(
    outlook: Outlook, before: Futures, chance: Callable[[Task, date], float]
) -> Iterator[Finding]:
    """The deadlines whose chances change most. `chance` gives the new ones."""
    chances = [
        (task, day, outlook.chance(before, task, day), chance(task, day))
        for task, day in outlook.deadlines()
    ]
    for task, day, old, new in sorted(chances, key=lambda each: -abs(each[2] - each[3]))[
        :_DEADLINES
    ]:
        if abs(new - old) >= _WORTH_SAYING:
            yield finding(
                "effect",
                task,
                f"the chance of meeting {day} goes from {percent(old)} to {percent(new)}",
            )
