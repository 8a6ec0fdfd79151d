"""Run forecasts from a skill, and word the difference between two of them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from heapq import nlargest
from typing import NamedTuple

from orgagent.api import Context, Finding, Task, finding
from orgagent.forecast.baselines import reference
from orgagent.forecast.chances import Chances
from orgagent.forecast.outlook import Dates, OpenTaskCount, Outlook
from orgagent.skills.audit.baselines import BaselineStore

_MOST_DEADLINES = 6
_MOST_COMPARED = 12
_WORTH_SAYING = 0.03  # the smallest change in a chance


class _DeadlineEffect(NamedTuple):
    task: Task
    day: date
    old_chance: float
    new_chance: float

    @property
    def size(self) -> float:
        return abs(self.new_chance - self.old_chance)


def outlook_for(context: Context, scope: Sequence[Task]) -> Outlook:
    """Set up a forecast of the scope, which knows from the baselines how its plans have grown."""

    def census(plan: Task) -> OpenTaskCount | None:
        baseline = reference(BaselineStore(context, plan.file).baselines(plan), context.today)
        return OpenTaskCount(baseline.day, baseline.open) if baseline else None

    return Outlook(
        context.forest, scope, context.config.team, context.today, census, now=context.start
    )


def percent(chance: float) -> str:
    """Word a chance. A thousand samples cannot tell the last per cent from certainty."""
    if chance > 0.99:
        return "over 99%"
    if chance < 0.01:
        return "under 1%"
    return f"{chance:.0%}"


def change_of(before: Dates, after: Dates) -> str:
    """Say what happens to the finish."""
    if str(before) == str(after):
        return f"the finish stays at {after}"
    return f"the finish goes from {before} to {after}"


def deadline_effects(
    outlook: Outlook,
    rough_change: Callable[[Task, date], float],
    new_chance: Callable[[Task, date], float],
    chances: Chances,
) -> Iterator[Finding]:
    """Report the deadlines whose chances change most.

    An exact chance takes a simulation of the deadline's own plan, so `rough_change` picks the
    deadlines to look at. `chances` gives their old ones.
    """
    coming = [(task, day) for task, day in outlook.deadlines() if day >= outlook.today]
    likeliest = nlargest(_MOST_COMPARED, coming, key=lambda each: abs(rough_change(*each)))
    effects = []
    for task in chances.by_plan(task for task, _ in likeliest):
        day = outlook.project.deadlines[task]
        effects.append(_DeadlineEffect(task, day, chances.of(task, day), new_chance(task, day)))
    effects.sort(key=lambda effect: (-effect.size, effect.day))
    for effect in effects[:_MOST_DEADLINES]:
        if effect.size >= _WORTH_SAYING:
            change = f"from {percent(effect.old_chance)} to {percent(effect.new_chance)}"
            message = f"the chance of meeting {effect.day} goes {change}"
            yield finding("effect", effect.task, message)
